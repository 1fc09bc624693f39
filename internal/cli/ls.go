package cli

import (
	"bufio"
	"context"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// listPage is the most entries that the service sends at once.
const listPage = 10_000

type lsCommand struct {
	Source        string   `arg:"" help:"${source}"`
	Globs         []string `arg:"" name:"glob" optional:"" help:"${glob}"`
	HumanReadable bool     `short:"h" help:"Print sizes such as 1.5 MiB."`
	Long          bool     `short:"l" help:"Also print modes and times."`
	JSON          bool     `name:"json" help:"Print one JSON object per entry."`
}

func (*lsCommand) Help() string {
	return `Each line has an entry's size in bytes and its path. Only the archive's directory is fetched.

Examples:

  artifact ls -h https://gitlab.com/group/project/-/jobs/123
  artifact ls s3://bucket/artifacts.zip '**/*.xml' logs
  artifact ls artifacts.zip 'logs.tar.gz!/**'
  artifact ls --json artifacts.zip | jq -r .path`
}

func (c *lsCommand) Run(ctx context.Context, s *session) error {
	a, err := s.openSource(ctx, c.Source)
	if err != nil {
		return err
	}
	defer a.close()

	out := bufio.NewWriterSize(s.stdout, outputBuffer)
	write := c.writeEntry
	if c.JSON {
		write = writeEntryJSON
	}
	gaps := gapReport{
		archive: a, done: "listed",
		again:    func(_, glob string) string { return a.source.command("ls", glob) },
		diagnose: a.source.listInside,
	}
	var status error
	err = a.listAll(ctx, a.source.globs(c.Globs), func(glob string, page *pb.ListEntriesResponse) error {
		for _, entry := range page.GetEntries() {
			if err := write(Output{Writer: out, Terminal: s.stdout.Terminal}, entry); err != nil {
				return err
			}
		}
		if err := out.Flush(); err != nil {
			return err
		}
		for _, entry := range page.GetEntries() {
			a.noteEntry(entry)
		}
		if glob != "" && selectsNothing(page) {
			s.stderr.complain(noMatch(glob))
			status = exitStatus(exitFailure)
		}
		if page.GetNextCursor() == "" {
			if gaps.write(page.GetSkipped(), page.GetCaveats()); len(page.GetSkipped()) > 0 {
				status = exitStatus(exitFailure)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return status
}

// listAll hands handle every page of each glob in turn, less the entries that an earlier glob had.
func (a *archive) listAll(ctx context.Context, globs []string, handle func(glob string, page *pb.ListEntriesResponse) error) error {
	if len(globs) == 0 {
		globs = []string{""}
	}
	seen := map[string]bool{}
	for i, glob := range globs {
		for query, more := (client.ListQuery{Glob: glob, Limit: listPage}), true; more; more = query.Cursor != "" {
			page, err := a.list(ctx, query)
			if err != nil {
				return err
			}
			fresh := page.GetEntries()[:0]
			for _, entry := range page.GetEntries() {
				if !seen[entry.GetPath()] {
					fresh = append(fresh, entry)
				}
				if i < len(globs)-1 {
					seen[entry.GetPath()] = true
				}
			}
			page.Entries, query.Cursor = fresh, page.GetNextCursor()
			if err := handle(glob, page); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *lsCommand) writeEntry(out Output, entry *pb.Entry) error {
	var details, remark string
	switch {
	case entry.GetLinkTarget() != "":
		remark = "  [symlink to " + entry.GetLinkTarget() + "]"
	case entry.GetType() == pb.EntryType_ENTRY_TYPE_SYMLINK:
		remark = "  [symlink]"
	case entry.GetUnreadable() != "":
		remark = "  [unreadable: " + entry.GetUnreadable() + "]"
	}
	if c.Long {
		modified := "-"
		if entry.GetModifiedUnix() != 0 {
			modified = time.Unix(entry.GetModifiedUnix(), 0).Format(time.DateTime)
		}
		details = fmt.Sprintf("%s  %-*s", fs.FileMode(entry.GetMode()).Perm().String()[1:], len(time.DateTime), modified)
	}
	size := strconv.FormatInt(entry.GetSize(), 10)
	if c.HumanReadable {
		size = humanize.IBytes(uint64(entry.GetSize()))
	}
	_, err := fmt.Fprintf(out, "%s%12s  %s\n", details, size, out.show(entry.GetPath()+remark))
	return err
}

type entryJSON struct {
	Path            string `json:"path"`
	Type            string `json:"type"`
	Size            int64  `json:"size"`
	CompressedSize  int64  `json:"compressed_size"`
	CRC32           string `json:"crc32"`
	Unreadable      string `json:"unreadable,omitempty"`
	LinkTarget      string `json:"link_target,omitempty"`
	HidesDuplicates bool   `json:"hides_duplicates,omitempty"`
	CutShort        bool   `json:"cut_short,omitempty"`
}

func writeEntryJSON(out Output, entry *pb.Entry) error {
	return writeJSON(out, entryJSON{
		Path: entry.GetPath(), Type: strings.ToLower(strings.TrimPrefix(entry.GetType().String(), "ENTRY_TYPE_")),
		Size: entry.GetSize(), CompressedSize: entry.GetCompressedSize(),
		CRC32: fmt.Sprintf("%08x", entry.GetCrc32()), Unreadable: entry.GetUnreadable(),
		LinkTarget: entry.GetLinkTarget(), HidesDuplicates: entry.GetHidesDuplicates(), CutShort: entry.GetCutShort(),
	})
}

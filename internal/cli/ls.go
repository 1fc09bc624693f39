package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// listPage is the most entries that the service sends at once.
const listPage = 10_000

type lsCommand struct {
	Source string `arg:"" help:"${source}"`
	Glob   string `arg:"" optional:"" help:"${glob}"`
	JSON   bool   `name:"json" help:"Print one JSON object per entry."`
}

func (*lsCommand) Help() string {
	return `Each line has an entry's size in bytes and its path. Only the archive's directory is fetched.

Examples:

  artifact ls https://gitlab.com/group/project/-/jobs/123
  artifact ls s3://bucket/artifacts.zip '**/*.xml'
  artifact ls artifacts.zip 'trace.zip!/**'
  artifact ls --json artifacts.zip | jq -r .path`
}

func (c *lsCommand) Run(ctx context.Context, s *session) error {
	src, err := s.parseSource(c.Source)
	if err != nil {
		return err
	}
	a, err := s.open(ctx, src)
	if err != nil {
		return err
	}
	defer a.close()

	out := bufio.NewWriterSize(s.stdout, outputBuffer)
	write := writeEntry
	if c.JSON {
		write = writeEntryJSON
	}
	query := client.ListQuery{Glob: src.glob(c.Glob), Limit: listPage}
	for {
		page, err := a.list(ctx, query)
		if err != nil {
			return err
		}
		if page.GetTotalEntries() == 0 && query.Glob != "" {
			return noMatch(query.Glob)
		}
		for _, entry := range page.GetEntries() {
			if err := write(Output{Writer: out, Terminal: s.stdout.Terminal}, entry); err != nil {
				return err
			}
		}
		query.Cursor = page.GetNextCursor()
		if err := out.Flush(); err != nil || query.Cursor == "" {
			return err
		}
	}
}

func writeEntry(out Output, entry *pb.Entry) error {
	var remark string
	switch {
	case entry.GetType() == pb.EntryType_ENTRY_TYPE_SYMLINK:
		remark = "  [symlink]"
	case entry.GetUnreadable() != "":
		remark = "  [unreadable: " + entry.GetUnreadable() + "]"
	}
	_, err := fmt.Fprintf(out, "%12d  %s\n", entry.GetSize(), out.show(entry.GetPath()+remark))
	return err
}

type entryJSON struct {
	Path           string `json:"path"`
	Type           string `json:"type"`
	Size           int64  `json:"size"`
	CompressedSize int64  `json:"compressed_size"`
	CRC32          string `json:"crc32"`
	Unreadable     string `json:"unreadable,omitempty"`
}

func writeEntryJSON(out Output, entry *pb.Entry) error {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(entryJSON{
		Path: entry.GetPath(), Type: strings.ToLower(strings.TrimPrefix(entry.GetType().String(), "ENTRY_TYPE_")),
		Size: entry.GetSize(), CompressedSize: entry.GetCompressedSize(),
		CRC32: fmt.Sprintf("%08x", entry.GetCrc32()), Unreadable: entry.GetUnreadable(),
	})
	if err != nil {
		return err
	}
	// JSON leaves some controls alone. Escaped, they are still JSON.
	_, err = io.WriteString(out, out.show(strings.TrimSuffix(line.String(), "\n"))+"\n")
	return err
}

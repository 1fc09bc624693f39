package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

type getCommand struct {
	Source string   `arg:"" help:"${source}"`
	Globs  []string `arg:"" name:"glob" optional:"" help:"${glob}"`
	Output string   `short:"o" required:"" placeholder:"DIR" help:"Write below DIR, which is made if need be."`
	Force  bool     `short:"f" help:"Replace files that exist."`
}

func (*getCommand) Help() string {
	return `Each file lands at the path that ls lists, with its mode and time, and only once it is whole and has passed its CRC. Nothing is written outside DIR, and no link that leads out of it is made. What is skipped is named on standard error, and the exit status is then 1.

Examples:

  artifact get https://gitlab.com/group/project/-/jobs/123 playwright-report -o .
  artifact get artifacts.zip '**/*.png' '**/*.xml' -o out
  artifact get artifacts.zip 'logs.tar.gz!/**' -o out`
}

func (c *getCommand) Run(ctx context.Context, s *session) error {
	a, err := s.openSource(ctx, c.Source)
	if err != nil {
		return err
	}
	defer a.close()
	globs := a.source.globs(c.Globs)
	x := &extraction{archive: a, tree: newTree(c.Output, c.Force)}
	if s.stderr.capable() {
		x.bar = newProgress(s.stderr)
		if err := x.measure(ctx, globs); err != nil {
			return err
		}
	}
	if err := x.run(ctx, globs); err != nil {
		return err
	}
	selects := true
	if x.entries == 0 || len(globs) > 1 {
		if selects, err = a.requireEntries(ctx, globs); err != nil {
			return err
		}
	}
	if x.skipped > 0 || s.stderr.Terminal && x.entries > 0 {
		s.stderr.note("%s", x.summary(c.Output))
	}
	if x.skipped > 0 || !selects {
		return exitStatus(exitFailure)
	}
	return nil
}

// An extraction writes the pieces of an archive's entries into a tree.
type extraction struct {
	*archive
	tree *tree
	// bar is nil unless a person is watching.
	bar *progress

	// entry is the one whose pieces are coming. file is nil unless they are written.
	entry *pb.Entry
	file  *newFile
	// links wait for the end, so that no file is written through one.
	links []*pb.Entry

	entries, files, bytes, skipped, existing int64
}

// measure tells the bar how much will come, unless that takes reading an inner archive.
func (x *extraction) measure(ctx context.Context, globs []string) error {
	if slices.ContainsFunc(globs, func(glob string) bool { return strings.Contains(glob, entrypath.InnerSeparator) }) {
		return nil
	}
	var total int64
	err := x.listAll(ctx, globs, func(_ string, page *pb.ListEntriesResponse) error {
		for _, entry := range page.GetEntries() {
			if entry.GetType() == pb.EntryType_ENTRY_TYPE_FILE && entry.GetUnreadable() == "" {
				total += entry.GetSize()
			}
		}
		return nil
	})
	x.bar.expect(total)
	return err
}

func (x *extraction) run(ctx context.Context, globs []string) error {
	ctx, stop := catchSignals(ctx)
	defer stop()
	defer x.tree.close()
	if x.bar != nil {
		defer x.bar.finish()
	}
	err := x.call(ctx, func() error {
		return x.client.Extract(ctx, x.grant, globs, func(piece *pb.Piece) error {
			if x.redirectable = false; ctx.Err() != nil {
				return ctx.Err()
			}
			return x.take(piece)
		})
	})
	if x.file != nil {
		x.file.discard()
	}
	if err != nil {
		return err
	}
	for _, link := range x.links {
		if err := x.settle(link, x.tree.link(link)); err != nil {
			return err
		}
	}
	return x.tree.finishDirectories()
}

// take handles the next piece. Its error ends the extraction.
func (x *extraction) take(piece *pb.Piece) error {
	if x.bar != nil {
		_, _ = x.bar.Write(piece.GetData())
	}
	if entry := piece.GetEntry(); entry != nil {
		x.entry, x.entries = entry, x.entries+1
		if err := x.tree.open(); err != nil {
			return err
		}
		if err := x.begin(piece); err != nil {
			return x.settle(entry, err)
		}
	}
	file := x.file
	switch {
	case file == nil:
		return nil
	case piece.GetFailure() != "":
		file.discard()
		x.file = nil
		return x.settle(x.entry, errors.New(piece.GetFailure()))
	}
	// A disk that refuses data would refuse that of the next file too.
	if _, err := file.Write(piece.GetData()); err != nil {
		return fmt.Errorf("cannot write %s: %w", x.entry.GetPath(), cause(err))
	}
	if !piece.GetLast() {
		return nil
	}
	x.file = nil
	return x.settle(x.entry, file.keep())
}

// begin handles the first piece of an entry. Its error concerns that entry.
func (x *extraction) begin(piece *pb.Piece) (err error) {
	switch entry := piece.GetEntry(); {
	case piece.GetFailure() != "":
		return errors.New(piece.GetFailure())
	case entry.GetCutShort():
		return fmt.Errorf("it is cut short; for what is left of it: %s", x.source.command("cat", entry.GetPath()))
	case entry.GetType() == pb.EntryType_ENTRY_TYPE_DIRECTORY:
		return x.tree.directory(entry)
	case entry.GetType() == pb.EntryType_ENTRY_TYPE_SYMLINK:
		x.links = append(x.links, entry)
	default:
		x.file, err = x.tree.create(entry, piece.GetLast())
	}
	return err
}

// settle counts an entry as written, or with an error names it as skipped. It
// returns the error if the next entries would meet it too.
func (x *extraction) settle(entry *pb.Entry, err error) error {
	switch {
	case err == nil:
		x.files, x.bytes = x.files+1, x.bytes+entry.GetSize()
		return nil
	case isDiskFault(err):
		return fmt.Errorf("cannot write %s: %w", entry.GetPath(), cause(err))
	case errors.Is(err, fs.ErrExist):
		x.existing, err = x.existing+1, errors.New("it exists")
	}
	if x.skipped++; x.bar != nil {
		x.bar.clear()
	}
	x.stderr.note("skipped %s: %v", entry.GetPath(), cause(err))
	return nil
}

func (x *extraction) summary(dir string) string {
	text := fmt.Sprintf("wrote %s (%s) below %s", count(x.files, "file", "files"), humanize.IBytes(uint64(x.bytes)), dir)
	if x.skipped > 0 {
		text += fmt.Sprintf(", and skipped %d", x.skipped)
	}
	if x.existing > 0 {
		text += "; --force replaces files that exist"
	}
	return text
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

type catCommand struct {
	Source   string        `arg:"" help:"${source}"`
	Path     string        `arg:"" optional:"" help:"The file, as ls lists it, or 'inner.zip!/file'. The URL of a job's file needs none."`
	Tail     *int64        `placeholder:"N" xor:"start,end" help:"Write the last N lines, as UTF-8."`
	Lines    *lineRange    `placeholder:"A:B" xor:"start,end" help:"Write lines A to B, counted from 1, as UTF-8. Either may be left out."`
	Plain    *bool         `negatable:"" help:"Write lines as a terminal would leave them, without escape sequences or overwritten text. On a terminal, --tail and --lines do so anyway."`
	Encoding encodingFlags `embed:""`
	Offset   *int64        `placeholder:"N" xor:"start" help:"Skip the first N bytes."`
	Length   *int64        `placeholder:"N" xor:"end" help:"Write at most N bytes."`
	Output   string        `short:"o" placeholder:"FILE" help:"Write to FILE, which appears only once it is complete."`
}

func (*catCommand) Help() string {
	return `The bytes are exactly those archived. --tail, --lines, --plain, --encoding and -a read text instead: it is converted to UTF-8, and a gzip, zstd, xz or bzip2 file is read as its content.

Examples:

  artifact cat https://gitlab.com/group/project/-/jobs/123 logs/test.log --tail 50
  artifact cat artifacts.zip 'logs.tar.gz!/api.log' --lines 1000:1020
  artifact cat s3://bucket/artifacts.zip dist/app.img -o app.img`
}

// Validate is called by kong.
func (c *catCommand) Validate() error {
	for _, n := range []*int64{c.Offset, c.Length, c.Tail} {
		if n != nil && *n < 0 {
			return errors.New("--offset, --length and --tail must not be negative")
		}
	}
	if c.readsText() && (c.Offset != nil || c.Length != nil) {
		return errors.New("--offset and --length select bytes, so they cannot be used together with --plain, --encoding or -a")
	}
	return nil
}

func (c *catCommand) readsText() bool {
	return c.Tail != nil || c.Lines != nil || c.Plain != nil && *c.Plain || c.Encoding.name() != ""
}

func (c *catCommand) Run(ctx context.Context, s *session) error {
	src, err := s.parseSource(ctx, c.Source)
	if err != nil {
		return err
	}
	path, err := src.file(c.Path)
	if err != nil {
		return err
	}
	a, err := s.open(ctx, src)
	if err != nil {
		return err
	}
	defer a.close()

	if c.readsText() {
		return c.writeText(ctx, a, path)
	}
	var entry *pb.Entry
	err = s.writeTo(ctx, c.Output, func(ctx context.Context, w io.Writer, expect func(size int64)) (err error) {
		entry, err = c.writeBytes(ctx, w, a, path, expect)
		return err
	})
	a.noteEntry(entry)
	return err
}

func (c *catCommand) writeText(ctx context.Context, a *archive, path string) error {
	text := &textReader{archive: a, path: path, encoding: c.Encoding.name()}
	watched := a.stdout.Terminal && isStdout(c.Output)
	text.plain = *cmp.Or(c.Plain, &watched)
	text.watched = text.plain && watched
	err := a.writeTo(ctx, c.Output, func(ctx context.Context, w io.Writer, _ func(int64)) error {
		if c.Tail != nil {
			return text.writeTail(ctx, w, *c.Tail)
		}
		return text.writeLines(ctx, w, *cmp.Or(c.Lines, &allLines))
	})
	text.note()
	return err
}

// writeBytes returns the entry if it was found.
func (c *catCommand) writeBytes(ctx context.Context, w io.Writer, a *archive, path string, expect func(size int64)) (*pb.Entry, error) {
	query := client.CopyQuery{Path: path, Length: c.Length}
	most := int64(math.MaxInt64)
	if c.Offset != nil {
		query.Offset = *c.Offset
	}
	if c.Length != nil {
		most = *c.Length
	}
	var started *pb.Entry
	query.Start = func(entry *pb.Entry) error {
		a.redirectable, started = false, entry
		expect(min(most, entry.GetSize()-query.Offset))
		return nil
	}
	err := a.call(ctx, func() error { return a.client.Copy(ctx, w, a.grant, query) })
	return started, err
}

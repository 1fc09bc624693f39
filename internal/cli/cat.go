package cli

import (
	"context"
	"errors"
	"io"
	"math"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

type catCommand struct {
	Source string     `arg:"" help:"${source}"`
	Path   string     `arg:"" optional:"" help:"The file, as ls lists it, or 'inner.zip!/file'. The URL of a job's file needs none."`
	Offset *int64     `placeholder:"N" xor:"start" help:"Skip the first N bytes."`
	Length *int64     `placeholder:"N" xor:"end" help:"Write at most N bytes."`
	Tail   *int64     `placeholder:"N" xor:"start,end" help:"Write the last N lines, as UTF-8."`
	Lines  *lineRange `placeholder:"A:B" xor:"start,end" help:"Write lines A to B, counted from 1, as UTF-8. Either may be left out."`
	Output string     `short:"o" placeholder:"FILE" help:"Write to FILE, which appears only once it is complete."`
}

func (*catCommand) Help() string {
	return `The bytes are exactly those archived. --tail and --lines read text instead: UTF-16 is converted, and a gzip file is read as its content.

Examples:

  artifact cat https://gitlab.com/group/project/-/jobs/123 logs/test.log --tail 50
  artifact cat https://gitlab.com/group/project/-/jobs/123/artifacts/file/report.xml
  artifact cat artifacts.zip logs/test.log.gz --lines 1000:1020
  artifact cat s3://bucket/artifacts.zip dist/app.img -o app.img`
}

// Validate is called by kong.
func (c *catCommand) Validate() error {
	for _, n := range []*int64{c.Offset, c.Length, c.Tail} {
		if n != nil && *n < 0 {
			return errors.New("--offset, --length and --tail must not be negative")
		}
	}
	return nil
}

func (c *catCommand) Run(ctx context.Context, s *session) error {
	src, err := s.parseSource(c.Source)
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

	text := &textReader{archive: a, path: path}
	err = s.writeTo(ctx, c.Output, func(ctx context.Context, w io.Writer, expect func(size int64)) error {
		switch {
		case c.Tail != nil:
			return text.writeTail(ctx, w, *c.Tail)
		case c.Lines != nil:
			return text.writeLines(ctx, w, *c.Lines)
		}
		return c.writeBytes(ctx, w, a, path, expect)
	})
	if text.replaced {
		s.stderr.note("bytes that are not valid text became U+FFFD; without --tail and --lines, cat is exact")
	}
	return err
}

func (c *catCommand) writeBytes(ctx context.Context, w io.Writer, a *archive, path string, expect func(size int64)) error {
	query := client.CopyQuery{Path: path, Length: c.Length}
	most := int64(math.MaxInt64)
	if c.Offset != nil {
		query.Offset = *c.Offset
	}
	if c.Length != nil {
		most = *c.Length
	}
	query.Start = func(entry *pb.Entry) error {
		a.redirectable = false
		expect(min(most, entry.GetSize()-query.Offset))
		return nil
	}
	return a.call(ctx, func() error { return a.client.Copy(ctx, w, a.grant, query) })
}

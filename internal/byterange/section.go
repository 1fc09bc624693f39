package byterange

import (
	"context"
	"io"
)

// MinRequest is fetched when a read outruns its plan. Each further request
// doubles, so a bad plan costs few requests and at most twice the bytes.
const MinRequest = 256 << 10

// A Section is the bytes [Start, End) of Base, for a reader that does not know
// how many of them it will need.
type Section struct {
	Base       Reader
	Start, End int64
}

// Open streams s from its offset off to its end. It asks Base for no more than
// want bytes until those have been read.
func (s Section) Open(ctx context.Context, off, want int64) (io.ReadCloser, error) {
	return &requests{ctx: ctx, src: s.Base, off: s.Start + off, end: s.End, plan: want}, nil
}

type requests struct {
	ctx      context.Context
	src      Reader
	off, end int64
	plan     int64

	open     io.ReadCloser
	openLeft int64
}

func (r *requests) Read(p []byte) (int, error) {
	if r.off >= r.end {
		return 0, io.EOF
	}
	if r.open == nil {
		r.openLeft = min(max(r.plan, 1), r.end-r.off)
		r.plan = max(2*r.openLeft, MinRequest)
		open, err := r.src.OpenRange(r.ctx, r.off, r.openLeft)
		if err != nil {
			return 0, err
		}
		r.open = open
	}
	n, err := r.open.Read(p)
	r.off += int64(n)
	if r.openLeft -= int64(n); r.openLeft == 0 {
		return n, r.Close()
	}
	return n, err
}

func (r *requests) Close() error {
	if r.open != nil {
		r.open.Close()
		r.open = nil
	}
	return nil
}

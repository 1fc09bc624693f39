package byterange

import (
	"context"
	"io"
	"sync"
)

// A Forward serves ranges that are read one after another, in ascending order,
// from one stream of Base. It is for bytes of which each request is costly. Any
// other range is still served, by a new request. It is safe for concurrent use.
type Forward struct {
	Base Reader
	// MaxGap is the most that is read and dropped to save a request.
	MaxGap int64
	// RunEnd returns how far the ranges that follow one at off will reach, with
	// no greater gap between them.
	RunEnd func(off int64) int64

	busy     sync.Mutex // Held while a range is open.
	stream   io.ReadCloser
	pos, end int64
}

// OpenRange implements [Reader]. The stream that it may open lasts as long as ctx.
func (f *Forward) OpenRange(ctx context.Context, off, n int64) (io.ReadCloser, error) {
	if !f.busy.TryLock() {
		return f.Base.OpenRange(ctx, off, n)
	}
	if err := f.seek(ctx, off, n); err != nil {
		f.drop()
		f.busy.Unlock()
		return nil, err
	}
	return &forwardRange{forward: f, end: off + n}, nil
}

func (f *Forward) seek(ctx context.Context, off, n int64) (err error) {
	if f.stream != nil && off >= f.pos && off-f.pos <= f.MaxGap && off+n <= f.end {
		_, err = io.CopyN(io.Discard, f.stream, off-f.pos)
		f.pos = off
		return err
	}
	f.drop()
	f.pos, f.end = off, max(f.RunEnd(off), off+n)
	stream, err := f.Base.OpenRange(ctx, off, f.end-off)
	if err == nil {
		f.stream = stream
	}
	return err
}

func (f *Forward) drop() {
	if f.stream != nil {
		f.stream.Close()
		f.stream = nil
	}
}

// Close ends the stream, once no range is open.
func (f *Forward) Close() {
	f.busy.Lock()
	defer f.busy.Unlock()
	f.drop()
}

type forwardRange struct {
	forward *Forward // Nil once closed.
	end     int64
	err     error
}

func (r *forwardRange) Read(p []byte) (n int, _ error) {
	f := r.forward
	switch {
	case r.err != nil:
		return 0, r.err
	case f.pos == r.end:
		return 0, io.EOF
	}
	n, r.err = f.stream.Read(p[:min(int64(len(p)), r.end-f.pos)])
	if f.pos += int64(n); r.err != nil {
		f.drop()
	}
	return n, r.err
}

func (r *forwardRange) Close() error {
	if r.forward != nil {
		r.forward.busy.Unlock()
		r.forward, r.err = nil, io.ErrClosedPipe
	}
	return nil
}

package rangezip

import (
	"bytes"
	"context"
	"errors"
	"io"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/readahead"
)

const (
	// parallelPart is the content that one goroutine decodes with one request.
	parallelPart = 4 << 20
	// parallelAhead parts hide the wait for storage behind the decoding.
	parallelAhead = 12
)

// OpenRange implements [Source].
func (f *File) OpenRange(ctx context.Context, off, n int64) (io.ReadCloser, error) {
	r, err := f.Open(ctx, off, n)
	if err != nil {
		return nil, err
	}
	return readCloser{io.LimitReader(r, n), r}, nil
}

// Open implements [text.File].
func (f *File) Open(ctx context.Context, off, want int64) (io.ReadCloser, error) {
	k := f.index.snapshot()
	if k.mismatch != nil {
		return nil, k.mismatch
	}
	extent := f.Extent()
	if extent.HasSize {
		want = min(want, extent.Size-off)
	}
	switch memory := f.inMemory(k); {
	case extent.HasSize && off >= extent.Size:
		return io.NopCloser(bytes.NewReader(nil)), nil
	case want <= int64(len(memory))-off:
		return f.then(ctx, io.NopCloser(bytes.NewReader(memory[off:])), int64(len(memory)), 0), nil
	}
	if end := f.parallelEnd(k, off, want); end-off >= 2*parallelPart {
		return f.then(ctx, f.openParallel(ctx, k, off, end), end, want-(end-off)), nil
	}
	// The way to a far offset is the same for everyone, so one reader goes first.
	done, err := f.index.lead(ctx, func(k known) bool {
		return !f.isStored() && !f.isZstd() && k.end == nil && k.mismatch == nil && off-k.last().Offset > 2*k.thinning*outputSpacing
	})
	if err != nil {
		return nil, err
	}
	defer done()
	return f.openPass(ctx, off, want)
}

func (f *File) openPass(ctx context.Context, off, want int64) (io.ReadCloser, error) {
	p, err := f.startPass(ctx, off, want)
	if err != nil {
		return nil, err
	}
	if err := p.skipTo(off); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// parallelEnd returns how far from off there are checkpoints to decode from.
func (f *File) parallelEnd(k known, off, want int64) int64 {
	if f.call.ReadAhead == nil || f.isStored() || len(k.checkpoints) == 1 {
		return off
	}
	end := k.last().Offset
	if k.end != nil {
		end = k.end.Offset
	}
	return off + min(end-off, want)
}

func (f *File) openParallel(ctx context.Context, k known, off, end int64) io.ReadCloser {
	return f.call.ReadAhead.Open(ctx, readahead.Plan{
		Start: off, End: end, Ahead: parallelAhead, Open: f.openPass,
		PartEnd: func(off int64) int64 {
			// Parts end at checkpoints, so that nothing is decoded twice.
			i := max(k.after(off+parallelPart)-1, k.after(off))
			if i == len(k.checkpoints) {
				return end
			}
			return k.checkpoints[i].Offset
		},
	})
}

// then returns first, followed by the content from off if that is ever read.
func (f *File) then(ctx context.Context, first io.ReadCloser, off, want int64) io.ReadCloser {
	return &sequence{ReadCloser: first, next: func() (io.ReadCloser, error) {
		return f.Open(ctx, off, max(want, minRequest))
	}}
}

type sequence struct {
	io.ReadCloser
	next func() (io.ReadCloser, error)
}

func (s *sequence) Read(p []byte) (int, error) {
	n, err := s.ReadCloser.Read(p)
	if !errors.Is(err, io.EOF) || s.next == nil {
		return n, err
	}
	next, err := s.next()
	if err != nil {
		return n, err
	}
	s.Close()
	s.ReadCloser, s.next = next, nil
	if n > 0 {
		return n, nil
	}
	return next.Read(p)
}

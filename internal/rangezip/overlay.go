package rangezip

import (
	"bytes"
	"context"
	"io"
)

// An Overlay is a [Source] of which one span has been fetched already. Only the
// bytes outside that span are asked of Base.
type Overlay struct {
	Base   Source
	Offset int64
	Data   []byte
}

// Prefetch returns src with the n bytes from off fetched.
func Prefetch(ctx context.Context, src Source, off, n int64) (Source, error) {
	overlay := &Overlay{Base: src, Offset: off, Data: make([]byte, n)}
	if err := Fill(ctx, src, overlay.Data, off); err != nil {
		return src, err
	}
	return overlay, nil
}

// OpenRange implements [Source].
func (o *Overlay) OpenRange(ctx context.Context, off, n int64) (io.ReadCloser, error) {
	start, end := off-o.Offset, off+n-o.Offset
	switch {
	case end <= 0 || end > int64(len(o.Data)):
		return o.Base.OpenRange(ctx, off, n)
	case start >= 0:
		return io.NopCloser(bytes.NewReader(o.Data[start:end])), nil
	}
	before, err := o.Base.OpenRange(ctx, off, -start)
	if err != nil {
		return nil, err
	}
	return readCloser{io.MultiReader(before, bytes.NewReader(o.Data[:end])), before}, nil
}

type readCloser struct {
	io.Reader
	io.Closer
}

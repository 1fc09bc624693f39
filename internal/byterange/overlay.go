package byterange

import (
	"bytes"
	"context"
	"io"
)

// FromMemory streams data.
func FromMemory(data []byte) io.ReadCloser { return io.NopCloser(bytes.NewReader(data)) }

// An Overlay is a [Reader] of which one span has been fetched already. Only the
// bytes outside that span are asked of Base.
type Overlay struct {
	Base   Reader
	Offset int64
	Data   []byte
}

// Prefetch returns src with the n bytes from off fetched.
func Prefetch(ctx context.Context, src Reader, off, n int64) (*Overlay, error) {
	overlay := &Overlay{Base: src, Offset: off, Data: make([]byte, n)}
	return overlay, Fill(ctx, src, overlay.Data, off)
}

// Holds reports whether o has fetched all of [start, end).
func (o *Overlay) Holds(start, end int64) bool {
	return start >= o.Offset && end <= o.Offset+int64(len(o.Data))
}

// OpenRange implements [Reader].
func (o *Overlay) OpenRange(ctx context.Context, off, n int64) (io.ReadCloser, error) {
	start, end, size := off-o.Offset, off+n-o.Offset, int64(len(o.Data))
	switch {
	case start >= 0 && end <= size:
		return FromMemory(o.Data[start:end]), nil
	case end <= 0 || start >= size || start < 0 && end > size:
		return o.Base.OpenRange(ctx, off, n)
	case start >= 0:
		return Then(FromMemory(o.Data[start:]), func() (io.ReadCloser, error) {
			return o.Base.OpenRange(ctx, o.Offset+size, end-size)
		}), nil
	}
	before, err := o.Base.OpenRange(ctx, off, -start)
	if err != nil {
		return nil, err
	}
	return Then(before, func() (io.ReadCloser, error) { return FromMemory(o.Data[:end]), nil }), nil
}

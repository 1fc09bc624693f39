package text

import (
	"context"
	"io"
)

// A File is content that can be read from any offset, though perhaps at a cost.
type File interface {
	// Open streams from off to the end. The caller expects to read want bytes,
	// which decides only how much is fetched ahead.
	Open(ctx context.Context, off, want int64) (io.ReadCloser, error)

	// Extent returns what is known of the file's length, at no cost. Once a
	// stream has reached the end, or started past it, the size is known.
	Extent() Extent

	// Around returns the last known mark with fewer than feeds line feeds before
	// it, or else the start, and the next known mark if there is one.
	Around(feeds int64) (before, after Mark, hasAfter bool)
}

// An Extent is a file's length, as far as it is known.
type Extent struct {
	Size, Lines       int64
	HasSize, HasLines bool
}

// readAt returns n bytes from off, or as many as there are.
func readAt(ctx context.Context, f File, off, n int64) ([]byte, error) {
	r, err := f.Open(ctx, off, n)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return readUpTo(r, f, off, n)
}

// readUpTo returns up to n bytes from r, which is at off in f.
func readUpTo(r io.Reader, f File, off, n int64) ([]byte, error) {
	if extent := f.Extent(); extent.HasSize {
		n = max(0, min(n, extent.Size-off))
	}
	buf := make([]byte, n)
	got, err := io.ReadFull(r, buf)
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		err = nil
	}
	return buf[:got], err
}

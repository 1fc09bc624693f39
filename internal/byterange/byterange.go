// Package byterange reads ranges of bytes that are costly to reach, in few requests.
package byterange

import (
	"context"
	"io"
)

// A Reader is bytes that can be read from any offset. Its errors pass through the
// packages above it as they are.
type Reader interface {
	// OpenRange streams the bytes [off, off+n), which exist.
	OpenRange(ctx context.Context, off, n int64) (io.ReadCloser, error)
}

// Fill reads len(buf) bytes of src from off.
func Fill(ctx context.Context, src Reader, buf []byte, off int64) error {
	r, err := src.OpenRange(ctx, off, int64(len(buf)))
	if err != nil {
		return err
	}
	defer r.Close()
	_, err = io.ReadFull(r, buf)
	return err
}

// Limit returns the first n bytes of r.
func Limit(r io.ReadCloser, n int64) io.ReadCloser {
	return struct {
		io.Reader
		io.Closer
	}{io.LimitReader(r, n), r}
}

// Then returns first followed by next, which is opened only if it is read.
func Then(first io.ReadCloser, next func() (io.ReadCloser, error)) io.ReadCloser {
	return &sequence{ReadCloser: first, next: next}
}

type sequence struct {
	io.ReadCloser
	next func() (io.ReadCloser, error)
}

func (s *sequence) Read(p []byte) (int, error) {
	n, err := s.ReadCloser.Read(p)
	if err != io.EOF || s.next == nil {
		return n, err
	}
	if n > 0 {
		return n, nil
	}
	s.Close()
	s.ReadCloser = FromMemory(nil)
	next, err := s.next()
	if err != nil {
		return 0, err
	}
	s.ReadCloser, s.next = next, nil
	return next.Read(p)
}

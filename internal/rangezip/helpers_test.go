package rangezip

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync/atomic"
	"testing"
)

var testLimits = Limits{Entries: 1 << 20, DirectoryBytes: 64 << 20}

// countingSource is an archive in memory that refuses ranges out of bounds.
type countingSource struct {
	data            []byte
	requests, bytes atomic.Int64
}

func (s *countingSource) OpenRange(_ context.Context, off, n int64) (io.ReadCloser, error) {
	if off < 0 || n <= 0 || off+n > int64(len(s.data)) {
		return nil, errors.New("range out of bounds")
	}
	s.requests.Add(1)
	s.bytes.Add(n)
	return io.NopCloser(bytes.NewReader(s.data[off : off+n])), nil
}

// take returns the counts since it was last called.
func (s *countingSource) take() (requests, bytes int64) { return s.requests.Swap(0), s.bytes.Swap(0) }

type testArchive struct {
	*Directory
	source *countingSource
}

func readArchive(ctx context.Context, data []byte) (testArchive, error) {
	source := &countingSource{data: data}
	dir, err := ReadDirectory(ctx, source, int64(len(data)), testLimits, func(int64) error { return nil })
	source.take()
	return testArchive{dir, source}, err
}

func mustRead(t *testing.T, data []byte) testArchive {
	t.Helper()
	a, err := readArchive(t.Context(), data)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func newIndex() *Index { return NewIndex(64<<20, func(int64) bool { return true }) }

func newCall() *Call {
	return &Call{Reserve: func(context.Context, int64) (func(), error) { return func() {}, nil }}
}

func (a testArchive) open(t *testing.T, name string, index *Index, call *Call) *File {
	t.Helper()
	i, ok := a.Lookup(name)
	if !ok {
		t.Fatalf("no entry %q", name)
	}
	f, err := Open(a.source, a.Entry(i), index, call)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func (a testArchive) content(ctx context.Context, i int) ([]byte, error) {
	f, err := Open(a.source, a.Entry(i), newIndex(), newCall())
	if err != nil {
		return nil, err
	}
	if _, err := f.Head(ctx, 0); err != nil {
		return nil, err
	}
	return window(ctx, f, 0, 1<<26)
}

func window(ctx context.Context, f *File, off, n int64) ([]byte, error) {
	r, err := f.OpenRange(ctx, off, n)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

// central returns the archive's central record number n, for a test to forge.
func central(data []byte, n int) []byte {
	for range n + 1 {
		data = data[1+bytes.Index(data[1:], []byte(centralSignature)):]
	}
	return data
}

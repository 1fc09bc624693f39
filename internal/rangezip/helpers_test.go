package rangezip

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"sync/atomic"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/catalog"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/fault"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/seekable"
)

var le = binary.LittleEndian

var testLimits = catalog.Limits{Entries: 1 << 20, DirectoryBytes: 64 << 20}

// countingSource is an archive in memory that refuses ranges out of bounds.
type countingSource struct {
	data     []byte
	requests atomic.Int64
}

func (s *countingSource) OpenRange(_ context.Context, off, n int64) (io.ReadCloser, error) {
	if off < 0 || n <= 0 || off+n > int64(len(s.data)) {
		return nil, errors.New("range out of bounds")
	}
	s.requests.Add(1)
	return io.NopCloser(bytes.NewReader(s.data[off : off+n])), nil
}

// take returns the requests since it was last called.
func (s *countingSource) take() int64 { return s.requests.Swap(0) }

type testArchive struct {
	*catalog.Table
	source *countingSource
}

func readArchive(ctx context.Context, data []byte) (testArchive, error) {
	source := &countingSource{data: data}
	dir, err := ReadDirectory(ctx, source, int64(len(data)), testLimits, budget.Weightless)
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

// content reads entry i, if it is stored or deflated.
func (a testArchive) content(ctx context.Context, i int) ([]byte, error) {
	e := a.Entry(i)
	codec := map[catalog.Method]seekable.Codec{catalog.Store: seekable.Stored, catalog.Deflate: seekable.Deflate, catalog.Zstd: seekable.Zstd}[e.Method]
	if codec == nil || e.Has(catalog.Encrypted) {
		return nil, fault.UnsupportedEntry("%s, encrypted: %v", MethodName(e.Method), e.Has(catalog.Encrypted))
	}
	data, err := NewData(a.source, e, &LocalHeader{})
	if err != nil {
		return nil, err
	}
	declared := seekable.Declaration{Size: e.Size, InputSize: e.CompressedSize, CRC32: e.CRC32, HasCRC: true}
	content := seekable.New(data, codec, declared, seekable.NewMemo(0, budget.Weightless), &seekable.Allowance{Budget: budget.Unlimited})
	if _, err := content.Head(ctx, 0); err != nil {
		return nil, err
	}
	r, err := content.OpenRange(ctx, 0, 1<<26)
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

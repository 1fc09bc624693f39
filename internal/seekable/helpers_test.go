package seekable

import (
	"bytes"
	"context"
	"hash/crc32"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/klauspost/compress/flate"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/byterange"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

// A source is bytes in memory that count what is asked of them.
type source struct {
	data            []byte
	requests, bytes atomic.Int64
	// wrap, if set, is applied to each stream.
	wrap func(io.Reader) io.Reader
}

func (s *source) OpenRange(_ context.Context, off, n int64) (io.ReadCloser, error) {
	s.requests.Add(1)
	s.bytes.Add(n)
	var r io.Reader = bytes.NewReader(s.data[off : off+n])
	if s.wrap != nil {
		r = s.wrap(r)
	}
	return io.NopCloser(r), nil
}

// take returns the counts since it was last called.
func (s *source) take() (requests, bytes int64) { return s.requests.Swap(0), s.bytes.Swap(0) }

// A subject is an entry, and what all calls share of it.
type subject struct {
	*source
	codec       Codec
	declared    Declaration
	file        Codec // Set if the entry is a compressed file.
	entry, memo *Memo
}

func newMemo() *Memo { return NewMemo(64<<20, budget.Weightless) }

func newAllowance() *Allowance { return &Allowance{Budget: budget.Unlimited, FewRequests: true} }

func newSubject(codec Codec, content, input []byte) *subject {
	declared := Declaration{Size: int64(len(content)), InputSize: int64(len(input)), CRC32: crc32.ChecksumIEEE(content), HasCRC: true}
	return &subject{source: &source{data: input}, codec: codec, declared: declared, entry: newMemo(), memo: newMemo()}
}

// storedFile returns a compressed file that is an uncompressed entry.
func storedFile(file []byte) *subject {
	s := newSubject(Stored, file, file)
	s.file = Detect(file)
	return s
}

// content returns the content for a new call.
func (s *subject) content(a *Allowance) *Content {
	c := New(byterange.Section{Base: s.source, End: int64(len(s.data))}, s.codec, s.declared, s.entry, a)
	if s.file != nil {
		return c.Decode(s.file, s.memo)
	}
	return c
}

func window(ctx context.Context, c *Content, off, n int64) ([]byte, error) {
	r, err := c.OpenRange(ctx, off, n)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

func deflate(data []byte) []byte {
	var b bytes.Buffer
	w, _ := flate.NewWriter(&b, 5)
	_, _ = w.Write(data)
	_ = w.Close()
	return b.Bytes()
}

// largeContent has a part that does not compress, so ratios mislead.
var largeContent = sync.OnceValue(func() []byte {
	return slices.Concat(fixture.LogBytes(1, 9<<20), fixture.Random(1, 2<<20), fixture.LogBytes(2, 9<<20+77))
})

// A layout is one way to keep [largeContent].
type layout struct {
	name string
	// fromStart is set if it has no checkpoints, and isFile if it is a compressed file.
	fromStart, isFile bool
	build             func() *subject
}

func newLayout(name string, fromStart, isFile bool, build func([]byte) *subject) layout {
	first := sync.OnceValue(func() *subject { return build(largeContent()) })
	return layout{name: name, fromStart: fromStart, isFile: isFile, build: func() *subject {
		s := *first()
		s.source, s.entry, s.memo = &source{data: s.data}, newMemo(), newMemo()
		return &s
	}}
}

func gzipMembers(data []byte, n int) []byte {
	return fixture.Gzip(slices.Collect(slices.Chunk(data, len(data)/n+1))...)
}

var layouts = []layout{
	newLayout("deflate", false, false, func(data []byte) *subject { return newSubject(Deflate, data, deflate(data)) }),
	newLayout("stored", false, false, func(data []byte) *subject { return newSubject(Stored, data, data) }),
	newLayout("zstd", true, false, func(data []byte) *subject { return newSubject(Zstd, data, fixture.Zstd.Compress(data)) }),
	newLayout("zstd file", true, true, func(data []byte) *subject { return storedFile(fixture.Zstd.Compress(data)) }),
	newLayout("gzip in stored", false, true, func(data []byte) *subject { return storedFile(gzipMembers(data, 400)) }),
	newLayout("gzip in deflate", false, true, func(data []byte) *subject {
		file := gzipMembers(data, 3)
		s := newSubject(Deflate, file, deflate(file))
		s.file = Gzip
		return s
	}),
}

func forEachLayout(t *testing.T, test func(t *testing.T, l layout, s *subject)) {
	for _, l := range layouts {
		t.Run(l.name, func(t *testing.T) { test(t, l, l.build()) })
	}
}

func (s *subject) checkWindow(t *testing.T, a *Allowance, off, n int64) {
	t.Helper()
	want := largeContent()[off:]
	if got, err := window(t.Context(), s.content(a), off, n); err != nil || !bytes.Equal(got, want[:min(n, int64(len(want)))]) {
		t.Errorf("%d bytes at %d: got %d wrong ones, or %v", n, off, len(got), err)
	}
}

package rangezip

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/iotest"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/readahead"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

// A layout is one way to keep large content in an archive.
type layout struct {
	name    string
	method  fixture.Method
	members int // Of a gzip file.
}

var layouts = []layout{
	{name: "deflate"}, {name: "stored", method: fixture.Store}, {name: "zstd", method: fixture.Zstd},
	{name: "gzip in deflate", members: 3}, {name: "gzip in stored", method: fixture.Store, members: 400},
}

// largeContent has a part that does not compress, so ratios mislead.
var largeContent = sync.OnceValue(func() []byte {
	return slices.Concat(fixture.LogBytes(1, 9<<20), fixture.Random(1, 2<<20), fixture.LogBytes(2, 9<<20+77))
})

type large struct {
	testArchive
	layout
	entry, gzip *Index
}

func (l layout) build(t *testing.T, forge func([]byte)) *large {
	data := largeContent()
	if l.members > 0 {
		data = fixture.Gzip(slices.Collect(slices.Chunk(data, len(data)/l.members+1))...)
	}
	archive := fixture.Zip(fixture.File{Name: "f", Data: data, Method: l.method})
	if forge != nil {
		forge(archive)
	}
	return &large{mustRead(t, archive), l, newIndex(), newIndex()}
}

// file returns the content for a new call, which shares the earlier ones' indexes.
func (l *large) file(t *testing.T, call *Call) *File {
	f := l.open(t, "f", l.entry, call)
	if l.members > 0 {
		return f.Gunzip(l.gzip)
	}
	return f
}

func (l *large) checkWindow(t *testing.T, call *Call, off, n int64) {
	t.Helper()
	want := largeContent()[off:]
	if got, err := window(t.Context(), l.file(t, call), off, n); err != nil || !bytes.Equal(got, want[:min(n, int64(len(want)))]) {
		t.Errorf("%d bytes at %d: got %d wrong ones, or %v", n, off, len(got), err)
	}
}

func forEachLayout(t *testing.T, test func(t *testing.T, l layout)) {
	for _, l := range layouts {
		t.Run(l.name, func(t *testing.T) { test(t, l) })
	}
}

func TestWindowsAfterOnePass(t *testing.T) {
	forEachLayout(t, func(t *testing.T, layout layout) {
		l, content := layout.build(t, nil), largeContent()
		size := int64(len(content))
		l.checkWindow(t, newCall(), 0, 1<<40)
		if got := l.file(t, newCall()).Extent(); got.Size != size || got.Lines != int64(bytes.Count(content, []byte("\n"))) {
			t.Errorf("extent %+v", got)
		}
		rng := rand.New(rand.NewPCG(1, 1))
		for range 20 {
			l.source.take()
			off := rng.Int64N(size)
			l.checkWindow(t, newCall(), off, 1<<20)
			if requests, fetched := l.source.take(); l.method != fixture.Zstd && (requests != 1 || fetched >= 2<<20 && l.members == 0) {
				t.Errorf("the window at %d took %d requests for %d bytes", off, requests, fetched)
			}
			if mark, _, _ := l.file(t, newCall()).Around(off / 100); mark.Feeds != int64(bytes.Count(content[:mark.Offset], []byte("\n"))) {
				t.Errorf("wrong mark %+v", mark)
			}
		}
		parallel := newCall()
		parallel.ReadAhead = readahead.NewPool(64 << 20)
		l.checkWindow(t, parallel, 12345, 1<<40)
	})
}

func TestPagingIsLinearAndVerified(t *testing.T) {
	forEachLayout(t, func(t *testing.T, layout layout) {
		if layout.method == fixture.Zstd {
			t.Skip("zstd streams from its start")
		}
		l := layout.build(t, func(data []byte) { data[bytes.LastIndex(data, []byte(centralSignature))+16]++ })
		const page = 1<<20 - 3
		var (
			off int64
			err error
			got []byte
		)
		for ; err == nil; off += page {
			if got, err = window(t.Context(), l.file(t, newCall()), off, page); err == nil && len(got) < page {
				t.Fatal("the last page was returned")
			}
		}
		if _, fetched := l.source.take(); !errors.Is(err, ErrCorrupt) || off+page < int64(len(largeContent())) || fetched > int64(4+min(l.members, 2))*int64(len(l.source.data)) {
			t.Errorf("stopped at %d after fetching %d bytes: %v", off, fetched, err)
		}
		if _, err := window(t.Context(), l.file(t, newCall()), 0, 10); !errors.Is(err, ErrCorrupt) {
			t.Errorf("after the mismatch the start reads with %v", err)
		}
	})
}

func TestLyingSizes(t *testing.T) {
	for _, size := range []int{1000, 3 << 20} {
		for _, lie := range []int{-1, 1} {
			data := fixture.Zip(fixture.File{Name: "f", Data: fixture.LogBytes(1, size)})
			le.PutUint32(central(data, 0)[24:], uint32(size+lie))
			if got, err := mustRead(t, data).content(t.Context(), 0); !errors.Is(err, ErrCorrupt) || len(got) >= size+lie {
				t.Errorf("size %d declared as %d: %d bytes, %v", size, size+lie, len(got), err)
			}
		}
	}
}

func TestRepeatedCallsGetPastTheInflateLimit(t *testing.T) {
	forEachLayout(t, func(t *testing.T, layout layout) {
		if layout.method != fixture.Deflate {
			t.Skip("there is no way to go, or no checkpoint on it")
		}
		l, size := layout.build(t, nil), int64(len(largeContent()))
		for calls := 1; calls < 60; calls++ {
			call := newCall()
			call.MaxInflate = 2 << 20
			got, err := window(t.Context(), l.file(t, call), size-10, 10)
			if errors.Is(err, ErrInflateLimit) {
				continue
			}
			if err != nil || calls < 5 || !bytes.Equal(got, largeContent()[size-10:]) {
				t.Errorf("call %d: %q, %v", calls, got, err)
			}
			return
		}
		t.Error("the calls make no progress")
	})
}

func TestCheckpointsThinOut(t *testing.T) {
	const room = 100 << 10
	l := layouts[0].build(t, nil)
	var accounted int64
	l.entry = NewIndex(room, func(n int64) bool { accounted += n; return true })
	l.checkWindow(t, newCall(), 0, 1<<40)
	if k := l.entry.snapshot(); accounted > room || accounted != l.entry.bytes || k.thinning == 1 || k.last().Offset < 10<<20 {
		t.Errorf("%d bytes in %d checkpoints up to %d", accounted, len(k.checkpoints), k.last().Offset)
	}
	l.checkWindow(t, newCall(), 15<<20, 1<<20)
}

func TestConcurrentReadersShareOnePass(t *testing.T) {
	l := layouts[0].build(t, nil)
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() { l.checkWindow(t, newCall(), int64(len(largeContent()))-100, 100) })
	}
	wg.Wait()
	if _, fetched := l.source.take(); fetched > 2*int64(len(l.source.data)) {
		t.Errorf("fetched %d bytes of %d", fetched, len(l.source.data))
	}
}

// brokenSource fails every stream after some bytes.
type brokenSource struct{ Source }

var errBroken = errors.New("connection lost")

func (s brokenSource) OpenRange(ctx context.Context, off, n int64) (io.ReadCloser, error) {
	r, err := s.Source.OpenRange(ctx, off, n)
	return readCloser{io.MultiReader(io.LimitReader(r, 1<<20), iotest.ErrReader(errBroken)), r}, err
}

func TestFailedFetchIsNotCorruptionAndKeepsProgress(t *testing.T) {
	forEachLayout(t, func(t *testing.T, layout layout) {
		l := layout.build(t, nil)
		f, _ := Open(brokenSource{l.source}, l.Entry(0), l.entry, newCall())
		if l.members > 0 {
			f = f.Gunzip(l.gzip)
		}
		if _, err := window(t.Context(), f, 0, 1<<40); !errors.Is(err, errBroken) || errors.Is(err, ErrCorrupt) {
			t.Errorf("got %v", err)
		}
		if f.Reached() == 0 && l.method != fixture.Zstd {
			t.Error("no checkpoint was kept")
		}
		l.checkWindow(t, newCall(), 19<<20, 1<<40)
	})
}

func TestGzipEndings(t *testing.T) {
	sound := fixture.Gzip([]byte("one\n"), nil, []byte("two\n"))
	badCRC := slices.Clone(sound)
	badCRC[len(badCRC)-6]++
	for name, tt := range map[string]struct {
		data []byte
		want error
	}{
		"sound":     {sound, nil},
		"padded":    {slices.Concat(sound, make([]byte, 700)), nil},
		"garbage":   {slices.Concat(sound, []byte("trailing garbage")), ErrCorrupt},
		"cut short": {sound[:len(sound)-3], ErrCorrupt},
		"bad CRC":   {badCRC, ErrCorrupt},
	} {
		f := mustRead(t, fixture.Zip(fixture.File{Name: "f", Data: tt.data})).open(t, "f", newIndex(), newCall()).Gunzip(newIndex())
		if got, err := f.Head(t.Context(), 0); !errors.Is(err, tt.want) || err == nil && string(got) != "one\ntwo\n" {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}

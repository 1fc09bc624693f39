package seekable

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/iotest"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/fault"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

func TestWindowsAfterOnePass(t *testing.T) {
	forEachLayout(t, func(t *testing.T, l layout, s *subject) {
		content := largeContent()
		size := int64(len(content))
		s.checkWindow(t, newAllowance(), 0, 1<<40)
		if got := s.content(newAllowance()).Extent(); got.Size != size || got.Lines != int64(bytes.Count(content, []byte("\n"))) {
			t.Errorf("extent %+v", got)
		}
		rng := rand.New(rand.NewPCG(1, 1))
		for range 20 {
			s.take()
			off := rng.Int64N(size)
			s.checkWindow(t, newAllowance(), off, 1<<20)
			if requests, fetched := s.take(); !l.fromStart && (requests > 1 || fetched >= 2<<20 && !l.isFile) {
				t.Errorf("the window at %d took %d requests for %d bytes", off, requests, fetched)
			}
			if mark, _, _ := s.content(newAllowance()).Around(off / 100); mark.Feeds != int64(bytes.Count(content[:mark.Offset], []byte("\n"))) {
				t.Errorf("wrong mark %+v", mark)
			}
		}
		s.checkWindow(t, &Allowance{Budget: budget.Unlimited}, 12345, 1<<40)
	})
}

func TestPagingIsLinearAndVerified(t *testing.T) {
	forEachLayout(t, func(t *testing.T, l layout, s *subject) {
		s.declared.CRC32++
		// Each page starts a little before the last one ended, as a text window does.
		const page, overlap = 1<<20 - 3, 16
		var (
			off, decoded int64
			err          error
			got          []byte
		)
		for ; err == nil; off += page {
			a := newAllowance()
			a.MaxInflate = Rest
			if got, err = window(t.Context(), s.content(a), off, page+overlap); err == nil && len(got) < page {
				t.Fatal("the last page was returned")
			}
			decoded += a.inflated.Load()
		}
		size := int64(len(largeContent()))
		if _, fetched := s.take(); !errors.Is(err, fault.ErrCorrupt) || off+page < size && !l.isFile || fetched > 6*int64(len(s.data)) || l.fromStart && decoded > size*3/2 {
			t.Errorf("stopped at %d after fetching %d bytes and decoding %d: %v", off, fetched, decoded, err)
		}
		if _, err := window(t.Context(), s.content(newAllowance()), 0, 10); !errors.Is(err, fault.ErrCorrupt) {
			t.Errorf("after the mismatch the start reads with %v", err)
		}
	})
}

func TestResumingStoredContentVerifiesIt(t *testing.T) {
	s := layouts[1].build()
	s.declared.CRC32++
	r, err := s.content(newAllowance()).Resume(t.Context(), 15<<20, 1<<40)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if _, err := io.Copy(io.Discard, r); !errors.Is(err, fault.ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}

func TestLyingSizes(t *testing.T) {
	for _, size := range []int{1000, 3 << 20} {
		content := fixture.LogBytes(1, size)
		for _, lie := range []int64{-1, 1} {
			s := newSubject(Deflate, content, deflate(content))
			s.declared.Size += lie
			if got, err := window(t.Context(), s.content(newAllowance()), 0, 1<<40); !errors.Is(err, fault.ErrCorrupt) || int64(len(got)) >= s.declared.Size {
				t.Errorf("size %d declared as %d: %d bytes, %v", size, s.declared.Size, len(got), err)
			}
		}
	}
}

func TestRepeatedCallsGetPastTheInflateLimit(t *testing.T) {
	forEachLayout(t, func(t *testing.T, _ layout, s *subject) {
		if s.codec == Stored && s.file == nil {
			t.Skip("there is no way to go")
		}
		size, reached := int64(len(largeContent())), int64(0)
		for calls := 1; calls < 60; calls++ {
			a := newAllowance()
			a.MaxInflate = 2 << 20
			got, err := window(t.Context(), s.content(a), size-10, 10)
			if errors.Is(err, ErrInflateLimit) && a.Reached() > reached {
				reached = a.Reached()
				continue
			}
			if err != nil || calls < 5 || !bytes.Equal(got, largeContent()[size-10:]) {
				t.Errorf("call %d, which reached %d after %d: %q, %v", calls, a.Reached(), reached, got, err)
			}
			return
		}
		t.Error("the calls make no progress")
	})
}

// A scale is a weight that has no room while it is full.
type scale struct {
	budget.Weight
	bytes int64
	full  bool
}

func (*scale) OnShortage(func()) {}

func (s *scale) Adjust(n int64) bool {
	if n > 0 && s.full {
		return false
	}
	s.bytes += n
	return true
}

func TestCheckpointsThinOut(t *testing.T) {
	const room = 100 << 10
	s, weight := layouts[0].build(), &scale{}
	s.entry = NewMemo(room, weight)
	s.checkWindow(t, newAllowance(), 0, 1<<40)
	if k := s.entry.snapshot(); weight.bytes > room || weight.bytes != s.entry.bytes || k.thinning == 1 || k.last().Offset < 10<<20 {
		t.Errorf("%d bytes in %d checkpoints up to %d", weight.bytes, len(k.checkpoints), k.last().Offset)
	}
	s.checkWindow(t, newAllowance(), 15<<20, 1<<20)
}

func TestCheckpointsThatFoundNoRoomAreMadeLater(t *testing.T) {
	s, weight := layouts[0].build(), &scale{}
	s.entry = NewMemo(64<<20, weight)
	r, err := s.content(newAllowance()).Open(t.Context(), 0, Rest)
	if err != nil {
		t.Fatal(err)
	}
	for _, weight.full = range []bool{false, true, true, true, false} {
		_, _ = io.CopyN(io.Discard, r, 4<<20)
	}
	r.Close()
	for _, most := range []int64{8 << 20, 1 << 20} {
		s.take()
		s.checkWindow(t, newAllowance(), 14<<20, 100)
		if _, fetched := s.take(); fetched > most || fetched < most/8 && most > 1<<20 {
			t.Errorf("fetched %d bytes, want up to %d", fetched, most)
		}
	}
}

func TestConcurrentTailsShareOnePass(t *testing.T) {
	forEachLayout(t, func(t *testing.T, _ layout, s *subject) {
		var wg sync.WaitGroup
		for range 30 {
			wg.Go(func() {
				size, err := s.content(newAllowance()).Size(t.Context())
				if err != nil {
					t.Error(err)
				}
				s.checkWindow(t, newAllowance(), size-100, 100)
			})
		}
		wg.Wait()
		if _, fetched := s.take(); fetched > int64(len(s.data))*3/2 {
			t.Errorf("fetched %d bytes of %d", fetched, len(s.data))
		}
	})
}

var errBroken = errors.New("connection lost")

func TestFailedFetchIsNotCorruptionAndKeepsProgress(t *testing.T) {
	forEachLayout(t, func(t *testing.T, _ layout, s *subject) {
		s.wrap = func(r io.Reader) io.Reader {
			return io.MultiReader(io.LimitReader(r, 1<<20), iotest.ErrReader(errBroken))
		}
		a := newAllowance()
		if _, err := window(t.Context(), s.content(a), 0, 1<<40); !errors.Is(err, errBroken) || errors.Is(err, fault.ErrCorrupt) {
			t.Errorf("got %v", err)
		}
		if a.Reached() == 0 {
			t.Error("no place to resume from was kept")
		}
		s.wrap = nil
		s.checkWindow(t, newAllowance(), 19<<20, 1<<40)
	})
}

func TestAStreamNearTheEndGivesWhatItHasBeforeAFailure(t *testing.T) {
	s := layouts[0].build()
	s.declared.CRC32++
	const left = 900 << 10
	if got, err := window(t.Context(), s.content(newAllowance()), s.declared.Size-left, Rest); !errors.Is(err, fault.ErrCorrupt) || len(got) == 0 || len(got) == left {
		t.Errorf("got %d bytes and %v", len(got), err)
	}
}

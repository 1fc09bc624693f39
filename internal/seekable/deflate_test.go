package seekable

import (
	"bytes"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/fault"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

// A meter is a Budget of one turn, so that a pass that asks for two at once hangs.
type meter struct {
	turn                      chan struct{}
	refusal                   error
	held, reservations, loans atomic.Int64
}

func newMeter() *meter { return &meter{turn: make(chan struct{}, 1)} }

func (m *meter) hold(n int64, count *atomic.Int64) func() {
	count.Add(1)
	m.held.Add(n)
	return func() { m.held.Add(-n) }
}

func (m *meter) Reserve(_ context.Context, n int64) (func(), error) {
	if m.refusal != nil {
		return nil, m.refusal
	}
	return m.hold(n, &m.reservations), nil
}

func (m *meter) Borrow(n int64) (func(), bool) { return m.hold(n, &m.loans), true }

func (m *meter) Turn(ctx context.Context) (func(), error) {
	select {
	case m.turn <- struct{}{}:
		return func() { <-m.turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func TestOnlyLongPassesAskForMore(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	forEachLayout(t, func(t *testing.T, l layout, s *subject) {
		if l.fromStart || s.codec == Stored && s.file == nil {
			t.Skip("it is not deflated")
		}
		long, short := newMeter(), newMeter()
		s.checkWindow(t, &Allowance{Budget: long}, 0, 1<<40)
		if long.reservations.Load() == 0 || long.loans.Load() == 0 || long.held.Load() != 0 || len(long.turn) != 0 {
			t.Errorf("the whole took %d reservations and %d loans, and kept %d bytes", long.reservations.Load(), long.loans.Load(), long.held.Load())
		}
		mark, _, _ := s.content(newAllowance()).Around(30_000)
		s.checkWindow(t, &Allowance{Budget: short}, mark.Offset+100, 32<<10)
		if short.reservations.Load() != 0 && !l.isFile || short.loans.Load() != 0 {
			t.Errorf("a window took %d reservations and %d loans", short.reservations.Load(), short.loans.Load())
		}
	})
}

func TestARefusedPassIsNotCorruption(t *testing.T) {
	m := newMeter()
	m.refusal = budget.ErrOverloaded
	if _, err := window(t.Context(), layouts[0].build().content(&Allowance{Budget: m}), 0, 1<<40); !errors.Is(err, m.refusal) || errors.Is(err, fault.ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}

func TestALongPassResumesFromAShortOnesCheckpoints(t *testing.T) {
	s := layouts[0].build()
	for off := int64(0); off < 3<<20; off += 100 << 10 {
		s.checkWindow(t, newAllowance(), off, 100<<10)
	}
	if in := s.entry.snapshot().last().in; in == 0 {
		t.Fatal("the windows left no checkpoint")
	}
	s.checkWindow(t, newAllowance(), 3<<20, 1<<40)
}

func TestEndingsOfALongGzipFile(t *testing.T) {
	content := largeContent()[:8<<20]
	for _, members := range []int{1, 2000} {
		sound := gzipMembers(content, members)
		for ending, tt := range map[string]struct {
			file []byte
			want Damage
		}{
			"padded":           {slices.Concat(sound, make([]byte, 600<<10)), Undamaged},
			"garbage":          {slices.Concat(sound, fixture.Random(1, 1<<20)), TrailingBytes},
			"cut in a trailer": {sound[:len(sound)-3], CutShort},
			"cut in a header":  {slices.Concat(sound, sound[:5]), CutShort},
		} {
			if got, damage, err := decodeFile(t, tt.file); err != nil || damage != tt.want || !bytes.Equal(got, content) {
				t.Errorf("%d members, %s: %d bytes, damage %d, %v", members, ending, len(got), damage, err)
			}
		}
		sound[len(sound)-6]++
		if _, _, err := decodeFile(t, sound); !errors.Is(err, fault.ErrCorrupt) {
			t.Errorf("%d members, a wrong CRC: %v", members, err)
		}
	}
}

func BenchmarkFirstPass(b *testing.B) {
	log, noise := fixture.LogBytes(1, 64<<20), fixture.Random(1, 64<<20)
	for _, tt := range []struct {
		name    string
		subject *subject
	}{
		{"deflate", newSubject(Deflate, log, deflate(log))},
		{"stored blocks", newSubject(Deflate, noise, deflate(noise))},
		{"gzip", storedFile(fixture.Gzip(log))},
		{"gzip in members of 64 KiB", storedFile(gzipMembers(log, 1<<10))},
		{"gzip in members of 1 KiB", storedFile(gzipMembers(log, 64<<10))},
	} {
		b.Run(tt.name, func(b *testing.B) {
			b.SetBytes(int64(len(log)))
			for s := tt.subject; b.Loop(); {
				s.entry, s.memo = newMemo(), newMemo()
				r, err := s.content(newAllowance()).Open(b.Context(), int64(len(log))-10, 10)
				if err != nil {
					b.Fatal(err)
				}
				if n, err := io.Copy(io.Discard, r); n != 10 || err != nil {
					b.Fatal(n, err)
				}
				r.Close()
			}
		})
	}
}

func TestACutGzipFileEndsAtOnePlaceForAllReads(t *testing.T) {
	file := fixture.Gzip(largeContent()[:3<<20])
	for cut := 100; cut < 110; cut++ {
		s := storedFile(file[:len(file)-cut])
		all, err := window(t.Context(), s.content(newAllowance()), 0, 1<<40)
		if err != nil {
			t.Fatal(err)
		}
		end := int64(len(all))
		if got, err := window(t.Context(), s.content(newAllowance()), end-100, 100); err != nil || !bytes.Equal(got, all[end-100:]) {
			t.Errorf("less %d bytes: got %d of the last 100, and %v", cut, len(got), err)
		}
	}
}

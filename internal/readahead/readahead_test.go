package readahead

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
)

// A source counts its streams. The tests run in synctest bubbles, which fail if
// a goroutine is left behind.
type source struct {
	data []byte
	// part, if set, makes each stream from the bytes it should hold.
	part func(ctx context.Context, off int64, data []byte) (io.Reader, error)

	mu                 sync.Mutex
	open, peak, opened int
}

func newSource(size int) *source {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return &source{data: data}
}

func (s *source) plan(partSize int64, ahead int) Plan {
	return Plan{End: int64(len(s.data)), Ahead: ahead, PartEnd: func(off int64) int64 { return off + partSize }, Open: s.openPart}
}

func (s *source) openPart(ctx context.Context, off, n int64) (_ io.ReadCloser, err error) {
	data := s.data[off : off+n]
	var r io.Reader = bytes.NewReader(data)
	if s.part != nil {
		if r, err = s.part(ctx, off, data); err != nil {
			return nil, err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open++
	s.opened++
	s.peak = max(s.peak, s.open)
	return stream{r, s}, nil
}

type stream struct {
	io.Reader
	source *source
}

func (s stream) Close() error {
	s.source.mu.Lock()
	defer s.source.mu.Unlock()
	s.source.open--
	return nil
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func after(wait time.Duration, data []byte) io.Reader {
	return io.MultiReader(readerFunc(func([]byte) (int, error) {
		time.Sleep(wait)
		return 0, io.EOF
	}), bytes.NewReader(data))
}

// closeAndCheck closes r twice, and checks that all it held is given back.
func closeAndCheck(t *testing.T, r io.ReadCloser, s *source, pool *lender, poolSize int64) {
	t.Helper()
	r.Close()
	r.Close()
	if _, err := r.Read(make([]byte, 1)); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("Read after Close = %v", err)
	}
	if s.open != 0 || pool.free.Load() != poolSize {
		t.Errorf("%d streams are open, or a buffer was kept", s.open)
	}
}

func TestOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		for range 300 {
			s, poolSize := newSource(random.IntN(3000)), random.Int64N(2000)
			s.part = func(_ context.Context, off int64, data []byte) (io.Reader, error) {
				return iotest.DataErrReader(after(time.Duration(off*7919%101), data)), nil
			}
			pool, plan := newLender(poolSize), s.plan(1+random.Int64N(500), random.IntN(8))
			plan.Start = random.Int64N(plan.End + 1)
			r := Open(t.Context(), pool, plan)
			if err := iotest.TestReader(r, s.data[plan.Start:]); err != nil {
				t.Fatal(err)
			}
			closeAndCheck(t, r, s, pool, poolSize)
		}
	})
}

func TestPartsAtOnce(t *testing.T) {
	for _, tt := range []struct {
		name        string
		poolSize    int64
		ahead, peak int
	}{
		{"limited by the plan", 1 << 20, 4, 5},
		{"limited by the pool, in whole buffers", 3*128 - 1, 8, 3},
		{"empty pool", 0, 8, 1},
	} {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, pool := newSource(2000), newLender(tt.poolSize)
				s.part = func(_ context.Context, _ int64, data []byte) (io.Reader, error) { return after(time.Second, data), nil }
				r := Open(t.Context(), pool, s.plan(100, tt.ahead))
				if got, err := io.ReadAll(r); err != nil || !bytes.Equal(got, s.data) {
					t.Errorf("got %d bytes, %v", len(got), err)
				}
				closeAndCheck(t, r, s, pool, tt.poolSize)
				if s.peak != tt.peak || s.opened != 20 {
					t.Errorf("opened %d parts, %d at once; want 20, %d at once", s.opened, s.peak, tt.peak)
				}
			})
		})
	}
}

func TestIdleReaderStarvesNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, idle, busy := newLender(256), newSource(2000), newSource(2000)
		first := Open(t.Context(), pool, idle.plan(128, 8))
		if _, err := first.Read(make([]byte, 1)); err != nil {
			t.Fatal(err)
		}
		second := Open(t.Context(), pool, busy.plan(128, 8))
		if got, err := io.ReadAll(second); err != nil || !bytes.Equal(got, busy.data) || busy.peak != 1 {
			t.Errorf("got %d bytes from %d streams at once, %v", len(got), busy.peak, err)
		}
		second.Close()
		closeAndCheck(t, first, idle, pool, 256)
	})
}

func TestErrorComesAfterTheBytesBeforeIt(t *testing.T) {
	broken := errors.New("broken")
	for _, tt := range []struct {
		name             string
		good             int64 // Bytes of the failing part.
		open, read, want error
	}{
		{name: "in the part", good: 30, read: broken, want: broken},
		{name: "short part", good: 30, read: io.EOF, want: io.ErrUnexpectedEOF},
		{name: "empty part", read: io.EOF, want: io.ErrUnexpectedEOF},
		{name: "on opening", open: broken, want: broken},
		{name: "EOF on opening", open: io.EOF, want: io.ErrUnexpectedEOF},
	} {
		for _, poolSize := range []int64{0, 1 << 20} {
			synctest.Test(t, func(t *testing.T) {
				s, pool := newSource(1000), newLender(poolSize)
				s.part = func(_ context.Context, off int64, data []byte) (io.Reader, error) {
					if off != 300 {
						return after(time.Second, data), nil
					}
					return io.MultiReader(bytes.NewReader(data[:tt.good]), iotest.ErrReader(tt.read)), tt.open
				}
				r := Open(t.Context(), pool, s.plan(100, 4))
				got, err := io.ReadAll(r)
				_, again := r.Read(make([]byte, 1))
				if !bytes.Equal(got, s.data[:300+tt.good]) || !errors.Is(err, tt.want) || !errors.Is(again, tt.want) {
					t.Errorf("%s, pool of %d: got %d bytes, %v, then %v", tt.name, poolSize, len(got), err, again)
				}
				closeAndCheck(t, r, s, pool, poolSize)
			})
		}
	}
}

func TestPanicAheadBecomesAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, pool := newSource(1000), newLender(1024)
		s.part = func(_ context.Context, off int64, data []byte) (io.Reader, error) {
			if off == 100 {
				return readerFunc(func([]byte) (int, error) { panic("broken") }), nil
			}
			return bytes.NewReader(data), nil
		}
		r := Open(t.Context(), pool, s.plan(100, 4))
		if got, err := io.ReadAll(r); len(got) != 100 || err == nil || !strings.Contains(err.Error(), "panic: broken") {
			t.Errorf("got %d bytes, %v", len(got), err)
		}
		closeAndCheck(t, r, s, pool, 1024)
	})
}

func TestStalledParts(t *testing.T) {
	for _, tt := range []struct {
		name string
		read int64
		want error
	}{
		{"Close before reading", 0, nil},
		{"Close in the first part", 50, nil},
		{"Close in a loaded part", 150, nil},
		{"deadline", 1000, context.DeadlineExceeded},
	} {
		synctest.Test(t, func(t *testing.T) {
			s, pool := newSource(1000), newLender(1024)
			s.part = func(ctx context.Context, off int64, data []byte) (io.Reader, error) {
				if off < 200 {
					return bytes.NewReader(data), nil
				}
				return readerFunc(func([]byte) (int, error) {
					<-ctx.Done()
					return 0, ctx.Err()
				}), nil
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			r := Open(ctx, pool, s.plan(100, 4))
			_, err := io.CopyN(io.Discard, r, tt.read)
			closeAndCheck(t, r, s, pool, 1024)
			if !errors.Is(err, tt.want) || !errors.Is(ctx.Err(), tt.want) {
				t.Errorf("%s: the read gave %v, and the context %v", tt.name, err, ctx.Err())
			}
		})
	}
}

// A lender is a budget that lends exactly so much.
type lender struct {
	budget.Budget
	free atomic.Int64
}

func newLender(size int64) *lender {
	l := &lender{}
	l.free.Store(size)
	return l
}

func (l *lender) Borrow(n int64) (release func(), ok bool) {
	release = func() { l.free.Add(n) }
	if l.free.Add(-n) < 0 {
		release()
		return nil, false
	}
	return release, true
}

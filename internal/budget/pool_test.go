package budget

import (
	"context"
	"math"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func leaseOf(t *testing.T, p *Pool, caller string) *Lease {
	return p.Lease(WithCaller(t.Context(), caller))
}

func reserve(t *testing.T, l *Lease, n int64, want error) (release func()) {
	t.Helper()
	release, err := l.Reserve(t.Context(), n)
	wantErr(t, err, want)
	return release
}

// fillShare starts calls of 1 MiB for a caller until one is refused.
func fillShare(t *testing.T, p *Pool, caller string) (calls []*Lease) {
	for {
		l := leaseOf(t, p, caller)
		if _, err := l.Reserve(t.Context(), mib); err != nil {
			wantErr(t, err, ErrOverloaded)
			l.Release()
			return calls
		}
		calls = append(calls, l)
	}
}

func TestEachCallerGetsHalfOfWhatIsLeft(t *testing.T) {
	withPool(t, 64*mib, func(t *testing.T, p *Pool) {
		for i, want := range []int{32, 16, 8, 4} {
			calls := fillShare(t, p, string(rune('a'+i)))
			if len(calls) != want {
				t.Errorf("caller %d started %d calls, want %d", i, len(calls), want)
			}
			for _, l := range calls {
				defer l.Release()
			}
		}
	})
}

func TestWorkInProgressGoesOnWhenNewWorkWaits(t *testing.T) {
	withPool(t, 64*mib, func(t *testing.T, p *Pool) {
		calls := fillShare(t, p, "a")
		part := calls[0].Part()
		reserve(t, part, 16*mib, nil)
		reserve(t, calls[1], 1, ErrOverloaded)
		part.Release()
		reserve(t, calls[1], 1, nil)
		for _, l := range calls {
			l.Release()
		}
	})
}

func TestOneCallMayHaveThreeQuarters(t *testing.T) {
	withPool(t, 64*mib, func(t *testing.T, p *Pool) {
		l, start := leaseOf(t, p, "a"), time.Now()
		reserve(t, l, math.MaxInt64, ErrTooLarge)
		reserve(t, l, 48*mib+1, ErrTooLarge)
		release := reserve(t, l, 48*mib, nil)
		if waited := time.Since(start); waited != 0 {
			t.Errorf("waited %v", waited)
		}
		reserve(t, l, 1, ErrTooLarge) // No other call is to blame.
		l.Release()
		release()
	})
}

func TestBorrowingLeavesRoomForNeeds(t *testing.T) {
	withPool(t, 64*mib, func(t *testing.T, p *Pool) {
		l := leaseOf(t, p, "a")
		defer l.Release()
		release, ok := l.Borrow(16 * mib)
		if _, more := l.Borrow(1); !ok || more {
			t.Fatal("a caller cannot borrow exactly a quarter")
		}
		release()
		reserve(t, l, 32*mib, nil)
		if _, ok := l.Borrow(1); ok {
			t.Error("a caller who holds half can borrow")
		}
	})
}

func TestWaiting(t *testing.T) {
	for _, tt := range []struct {
		name                    string
		freeAfter, deadline, in time.Duration
		want                    error
	}{
		{"room is made", time.Second, time.Hour, time.Second, nil},
		{"overload", time.Minute, time.Hour, maxWait, ErrOverloaded},
		{"deadline", time.Minute, time.Second, time.Second, context.DeadlineExceeded},
	} {
		withPool(t, 100*mib, func(t *testing.T, p *Pool) {
			holder, waiter := leaseOf(t, p, "a"), leaseOf(t, p, "b")
			defer holder.Release()
			defer waiter.Release()
			time.AfterFunc(time.Second/2, reserve(t, holder, mib, nil)) // Too little, and no reason to wait longer.
			time.AfterFunc(tt.freeAfter, reserve(t, holder, 70*mib, nil))
			ctx, cancel := context.WithTimeout(t.Context(), tt.deadline)
			defer cancel()
			start := time.Now()
			_, err := waiter.Reserve(ctx, 50*mib)
			wantErr(t, err, tt.want)
			if got := time.Since(start); got != tt.in {
				t.Errorf("%s: waited %v, want %v", tt.name, got, tt.in)
			}
		})
	}
}

func TestANewcomerOvertakesThoseWhoComputeMuch(t *testing.T) {
	withPool(t, mib, func(t *testing.T, p *Pool) {
		var (
			mu      sync.Mutex
			waits   = map[string]time.Duration{}
			running []string
			calls   sync.WaitGroup
		)
		work := func(caller, name string, turns int) {
			l, start := leaseOf(t, p, caller), time.Now()
			defer l.Release()
			for range turns {
				release, err := l.Turn(t.Context())
				wantErr(t, err, nil)
				mu.Lock()
				waits[name] = time.Since(start)
				running = append(running, caller)
				mu.Unlock()
				time.Sleep(time.Second)
				release()
			}
		}
		for range 20 {
			calls.Go(func() { work("greedy", "long", 10) })
		}
		synctest.Wait()
		mu.Lock()
		if !slices.Equal(running, []string{"greedy", "greedy"}) {
			t.Errorf("one caller has the turns %v, want two", running)
		}
		mu.Unlock()
		time.Sleep(30*time.Second + time.Second/2)
		calls.Go(func() { work("other", "other", 1) })
		calls.Go(func() { work("greedy", "short", 1) })
		calls.Wait()
		if waits["other"] != 0 || waits["short"] > 2*time.Second {
			t.Errorf("waits = %v, want none for the other caller and a turn or two for the short call", waits)
		}
	})
}

func TestACallDoesNotWaitForItself(t *testing.T) {
	withPool(t, 64*mib, func(t *testing.T, p *Pool) {
		l, start := leaseOf(t, p, "a"), time.Now()
		defer l.Release()
		reserve(t, l, 40*mib, nil)
		reserve(t, l, 10*mib, ErrTooLarge)
		if waited := time.Since(start); waited != 0 {
			t.Errorf("waited %v", waited)
		}
		// Other work of the call may end, and is waited for.
		fork := l.Fork()
		reserve(t, fork, 8*mib, nil)
		time.AfterFunc(time.Millisecond, fork.Release)
		reserve(t, l, 8*mib, nil)
	})
}

func TestACallStartsAgainWithoutWhatItHasBorrowed(t *testing.T) {
	withPool(t, 64*mib, func(t *testing.T, p *Pool) {
		l := leaseOf(t, p, "a")
		defer l.Release()
		wantErr(t, l.Attempt(t.Context(), func(part *Lease) error {
			part.Borrow(16 * mib)
			_, err := Load(t.Context(), part, "table", func(w Weight) (int, error) { return 0, w.Grow(t.Context(), 40*mib) })
			return err
		}), nil)
	})
}

func TestAValueGivesWayToTheCallThatHoldsIt(t *testing.T) {
	withPool(t, 64*mib, func(t *testing.T, p *Pool) {
		l := leaseOf(t, p, "a")
		defer l.Release()
		_, err := Load(t.Context(), l, "decoder", func(w Weight) (int, error) {
			w.OnShortage(sync.OnceFunc(func() { w.Adjust(-20 * mib) }))
			return 0, w.Grow(t.Context(), 20*mib)
		})
		wantErr(t, err, nil)
		reserve(t, l, 40*mib, nil)
	})
}

func TestCallsThatBlockEachOtherStartAgainWithAllThatTheyNeed(t *testing.T) {
	withPool(t, 64*mib, func(t *testing.T, p *Pool) {
		var calls sync.WaitGroup
		for range 32 {
			calls.Go(func() {
				l := leaseOf(t, p, "a")
				defer l.Release()
				wantErr(t, l.Attempt(t.Context(), func(part *Lease) error {
					for _, n := range []int64{mib, mib / 2, 10 * mib} {
						if _, err := part.Reserve(t.Context(), n); err != nil {
							return err
						}
						time.Sleep(time.Millisecond)
					}
					return nil
				}), nil)
			})
		}
		calls.Wait()
	})
}

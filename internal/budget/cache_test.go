package budget

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const (
	mib     = 1 << 20
	maxWait = 10 * time.Second
)

var errBroken = errors.New("broken")

// withPool runs test on a fake clock, and then checks that nothing is held and
// that evicting everything brings the accounts to zero.
func withPool(t *testing.T, budget int64, test func(*testing.T, *Pool)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		p := NewPool(Limits{Memory: budget, Turns: 2, Wait: maxWait})
		test(t, p)
		for key := range p.items {
			p.Forget(key)
		}
		if p.resources[memory].held != 0 || p.Stats().Used != 0 || len(p.items) != 0 || p.idle.Len() != 0 || len(p.callers) != 0 {
			t.Errorf("left %d bytes held, %d used, %d items, %d idle", p.resources[memory].held, p.Stats().Used, len(p.items), p.idle.Len())
		}
	})
}

func wantErr(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("error = %v, want %v", err, want)
	}
}

// hold loads a value that weighs 1 MiB in all, and reports whether it was cached.
func hold(t *testing.T, l *Lease, key string) (cached bool) {
	t.Helper()
	cached = true
	got, err := Load(t.Context(), l, key, func(a Weight) (string, error) {
		cached = false
		return key, a.Grow(t.Context(), mib-itemOverhead-int64(len(key)))
	})
	if err != nil || got != key {
		t.Errorf("Load(%q) = %q, %v", key, got, err)
	}
	return cached
}

func touch(t *testing.T, p *Pool, key string) (cached bool) {
	t.Helper()
	l := p.Lease(t.Context())
	defer l.Release()
	return hold(t, l, key)
}

func TestEvictsLeastRecentlyUsed(t *testing.T) {
	withPool(t, 3*mib, func(t *testing.T, p *Pool) {
		for _, key := range []string{"a", "b", "c", "a", "d"} {
			touch(t, p, key)
		}
		if want := (Stats{Budget: 3 * mib, Used: 3 * mib, Hits: 1, Misses: 4, Evictions: 1}); p.Stats() != want {
			t.Errorf("Stats = %+v, want %+v", p.Stats(), want)
		}
		if !touch(t, p, "a") || !touch(t, p, "c") || !touch(t, p, "d") || touch(t, p, "b") {
			t.Error("b is not the one that was evicted")
		}
	})
}

func TestForgottenValueCountsWhileHeld(t *testing.T) {
	withPool(t, 8*mib, func(t *testing.T, p *Pool) {
		l := p.Lease(t.Context())
		hold(t, l, "a")
		p.Forget("a")
		if touch(t, p, "a") || p.Stats().Used != 2*mib {
			t.Errorf("the forgotten value was served, or is not counted: %+v", p.Stats())
		}
		l.Release()
		if !touch(t, p, "a") || p.Stats().Used != mib {
			t.Errorf("releasing the old value harmed the new: %+v", p.Stats())
		}
	})
}

func TestAdjust(t *testing.T) {
	withPool(t, 8*mib, func(t *testing.T, p *Pool) {
		touch(t, p, "idle")
		l := p.Lease(t.Context())
		defer l.Release()
		account, err := Load(t.Context(), l, "", func(a Weight) (Weight, error) { return a, nil })
		wantErr(t, err, nil)
		if !account.Adjust(6*mib-itemOverhead) || account.Adjust(1) {
			t.Error("a value cannot grow to exactly three quarters of the budget")
		}
		if !account.Adjust(-4*mib) || p.Stats().Used != 3*mib {
			t.Errorf("after shrinking, Stats = %+v", p.Stats())
		}
	})
}

func TestBudgetHoldsUnderRandomUse(t *testing.T) {
	const budget = 64 * mib
	withPool(t, budget, func(t *testing.T, p *Pool) {
		var callers sync.WaitGroup
		for seed := range uint64(30) {
			callers.Go(func() {
				random := rand.New(rand.NewPCG(seed, 0))
				for range 200 {
					randomCall(t, p, random)
				}
			})
		}
		callers.Wait()
		if s := p.Stats(); s.Hits == 0 || s.Evictions == 0 {
			t.Errorf("the run was too easy: %+v", s)
		}
	})
}

func randomCall(t *testing.T, p *Pool, random *rand.Rand) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Duration(random.IntN(30))*time.Second)
	defer cancel()
	l := p.Lease(WithCaller(ctx, fmt.Sprint(random.IntN(4))))
	defer l.Release()
	for range 3 {
		switch key, n := fmt.Sprint(random.IntN(20)), random.Int64N(12*mib); random.IntN(5) {
		case 0:
			p.Forget(key)
		case 1:
			if release, err := l.Reserve(ctx, n); err == nil && n%2 == 0 {
				release()
			}
			l.Borrow(n / 4)
		default:
			got, err := Load(ctx, l, key, func(a Weight) (string, error) {
				err := a.Grow(ctx, n)
				time.Sleep(time.Second)
				if a.Adjust(mib); random.IntN(4) == 0 {
					err = errBroken
				}
				return key, err
			})
			if err == nil && got != key {
				t.Errorf("Load(%q) = %q", key, got)
			}
		}
		if s := p.Stats(); s.Used < 0 || s.Used > s.Budget {
			t.Errorf("Stats = %+v", s)
		}
	}
}

func TestHeldValueIsNotEvicted(t *testing.T) {
	withPool(t, 4*mib, func(t *testing.T, p *Pool) {
		first, second := leaseOf(t, p, "first"), leaseOf(t, p, "second")
		defer second.Release()
		hold(t, first, "held")
		hold(t, second, "held")
		first.Release()
		if got := p.callers["second"].held[memory]; got != mib {
			t.Errorf("the remaining holder is charged %d bytes", got)
		}
		for _, key := range []string{"a", "b", "c", "d", "e"} {
			touch(t, p, key)
		}
		if !touch(t, p, "held") || touch(t, p, "a") {
			t.Error("a held value was evicted, or an idle one was not")
		}
	})
}

func TestHoldingIdleValuesNeedsRoom(t *testing.T) {
	withPool(t, 8*mib, func(t *testing.T, p *Pool) {
		greedy := leaseOf(t, p, "greedy")
		defer greedy.Release()
		for _, key := range []string{"last", "a", "b", "c", "d", "e", "f"} {
			touch(t, p, key)
		}
		for _, key := range []string{"a", "b", "c", "d", "e", "f"} {
			hold(t, greedy, key)
		}
		_, err := Load(t.Context(), greedy, "last", func(Weight) (string, error) { return "", errBroken })
		wantErr(t, err, ErrTooLarge)
	})
}

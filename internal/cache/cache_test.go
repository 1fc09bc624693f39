package cache

import (
	"context"
	"errors"
	"fmt"
	"math"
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

// withCache runs test on a fake clock, and then checks that nothing is held and
// that evicting everything brings the accounts to zero.
func withCache(t *testing.T, budget int64, test func(*testing.T, *Cache)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		c := New(budget, maxWait)
		test(t, c)
		for key := range c.items {
			c.Forget(key)
		}
		if c.held != 0 || c.Stats().Used != 0 || len(c.items) != 0 || c.idle.Len() != 0 {
			t.Errorf("left %d bytes held, %d used, %d items, %d idle", c.held, c.Stats().Used, len(c.items), c.idle.Len())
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
	got, err := Load(t.Context(), l, key, func(a Account) (string, error) {
		cached = false
		return key, a.Reserve(t.Context(), mib-itemOverhead-int64(len(key)))
	})
	if err != nil || got != key {
		t.Errorf("Load(%q) = %q, %v", key, got, err)
	}
	return cached
}

func touch(t *testing.T, c *Cache, key string) (cached bool) {
	t.Helper()
	l := c.NewLease()
	defer l.Release()
	return hold(t, l, key)
}

func TestEvictsLeastRecentlyUsed(t *testing.T) {
	withCache(t, 3*mib, func(t *testing.T, c *Cache) {
		for _, key := range []string{"a", "b", "c", "a", "d"} {
			touch(t, c, key)
		}
		if want := (Stats{Budget: 3 * mib, Used: 3 * mib, Hits: 1, Misses: 4, Evictions: 1}); c.Stats() != want {
			t.Errorf("Stats = %+v, want %+v", c.Stats(), want)
		}
		if !touch(t, c, "a") || !touch(t, c, "c") || !touch(t, c, "d") || touch(t, c, "b") {
			t.Error("b is not the one that was evicted")
		}
	})
}

func TestHeldValueIsNotEvicted(t *testing.T) {
	const budget = 2*mib + mib/2 // Two values, and the room that they must leave.
	withCache(t, budget, func(t *testing.T, c *Cache) {
		first, second, other := c.NewLease(), c.NewLease(), c.NewLease()
		hold(t, first, "held")
		hold(t, second, "held")
		first.Release()
		for _, key := range []string{"a", "b", "c"} {
			touch(t, c, key)
		}
		wantErr(t, other.Reserve(t.Context(), budget-mib+1), ErrOverloaded)
		if !touch(t, c, "held") {
			t.Error("a held value was evicted")
		}
		second.Release()
		wantErr(t, other.Reserve(t.Context(), budget), nil)
		other.Release()
	})
}

func TestForgottenValueCountsWhileHeld(t *testing.T) {
	withCache(t, 4*mib, func(t *testing.T, c *Cache) {
		l := c.NewLease()
		hold(t, l, "a")
		c.Forget("a")
		if touch(t, c, "a") || c.Stats().Used != 2*mib {
			t.Errorf("the forgotten value was served, or is not counted: %+v", c.Stats())
		}
		l.Release()
		if !touch(t, c, "a") || c.Stats().Used != mib {
			t.Errorf("releasing the old value harmed the new: %+v", c.Stats())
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
		withCache(t, 100, func(t *testing.T, c *Cache) {
			holder, waiter := c.NewLease(), c.NewLease()
			defer holder.Release()
			defer waiter.Release()
			wantErr(t, holder.Reserve(t.Context(), 100), nil)
			time.AfterFunc(time.Second/2, func() { holder.Unreserve(1) }) // Too little, and no reason to wait longer.
			time.AfterFunc(tt.freeAfter, func() { holder.Unreserve(49) })
			ctx, cancel := context.WithTimeout(t.Context(), tt.deadline)
			defer cancel()
			start := time.Now()
			wantErr(t, waiter.Reserve(ctx, 50), tt.want)
			if got := time.Since(start); got != tt.in {
				t.Errorf("%s: waited %v, want %v", tt.name, got, tt.in)
			}
		})
	}
}

func TestLargeReservationsLeaveHeadroom(t *testing.T) {
	withCache(t, 80*mib, func(t *testing.T, c *Cache) {
		large, small, start := c.NewLease(), c.NewLease(), time.Now()
		wantErr(t, large.Reserve(t.Context(), math.MaxInt64), ErrTooLarge)
		wantErr(t, large.Reserve(t.Context(), 70*mib+1), ErrTooLarge)
		wantErr(t, large.Reserve(t.Context(), 70*mib), nil)
		wantErr(t, small.Reserve(t.Context(), mib), nil)
		if waited := time.Since(start); waited != 0 {
			t.Errorf("waited %v", waited)
		}
		wantErr(t, small.Reserve(t.Context(), 9*mib), ErrOverloaded)
		wantErr(t, large.Reserve(t.Context(), 9*mib), ErrTooLarge) // No other call is to blame.
		small.Release()
		large.Release()
		large.Release()
		large.Unreserve(mib)
	})
}

func TestAdjust(t *testing.T) {
	withCache(t, 8*mib, func(t *testing.T, c *Cache) {
		touch(t, c, "idle")
		l := c.NewLease()
		defer l.Release()
		account, err := Load(t.Context(), l, "", func(a Account) (Account, error) { return a, nil })
		wantErr(t, err, nil)
		if !account.Adjust(7*mib-itemOverhead) || account.Adjust(1) {
			t.Error("a value cannot grow to exactly seven eighths of the budget")
		}
		if !account.Adjust(-5*mib) || c.Stats().Used != 3*mib {
			t.Errorf("after shrinking, Stats = %+v", c.Stats())
		}
	})
}

func TestBudgetHoldsUnderRandomUse(t *testing.T) {
	const budget = 64 * mib
	withCache(t, budget, func(t *testing.T, c *Cache) {
		var callers sync.WaitGroup
		for seed := range uint64(30) {
			callers.Go(func() {
				random := rand.New(rand.NewPCG(seed, 0))
				for range 200 {
					randomCall(t, c, random)
				}
			})
		}
		callers.Wait()
		if s := c.Stats(); s.Hits == 0 || s.Evictions == 0 {
			t.Errorf("the run was too easy: %+v", s)
		}
	})
}

func randomCall(t *testing.T, c *Cache, random *rand.Rand) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Duration(random.IntN(30))*time.Second)
	defer cancel()
	l := c.NewLease()
	defer l.Release()
	for range 3 {
		switch key, n := fmt.Sprint(random.IntN(20)), random.Int64N(12*mib); random.IntN(5) {
		case 0:
			c.Forget(key)
		case 1:
			if l.Reserve(ctx, n) == nil {
				l.Unreserve(n / 2)
			}
		default:
			got, err := Load(ctx, l, key, func(a Account) (string, error) {
				err := a.Reserve(ctx, n)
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
		if s := c.Stats(); s.Used < 0 || s.Used > s.Budget {
			t.Errorf("Stats = %+v", s)
		}
	}
}

package budget

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// crowd makes n concurrent calls for one key. The i-th load, from 1, takes a
// second and ends as finish says; it may cancel its own call. crowd returns how
// many loads ran and how many calls got a value.
func crowd(t *testing.T, p *Pool, n int, finish func(i int64, cancel func()) error) (loads, served int64) {
	var started, succeeded atomic.Int64
	var callers sync.WaitGroup
	for range n {
		callers.Go(func() {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			l := p.Lease(t.Context())
			defer l.Release()
			defer func() { _ = recover() }()
			led := false
			got, err := Load(ctx, l, "key", func(a Weight) (string, error) {
				led = true
				i := started.Add(1)
				wantErr(t, a.Grow(ctx, 1000), nil)
				time.Sleep(time.Second + time.Duration(i))
				return "value", finish(i, cancel)
			})
			if err == nil && got == "value" {
				succeeded.Add(1)
			} else if !led {
				t.Errorf("a waiter got %q, %v", got, err)
			}
		})
	}
	callers.Wait()
	return started.Load(), succeeded.Load()
}

func TestCallersShareALoadAndNotItsFailure(t *testing.T) {
	for _, tt := range []struct {
		name string
		bad  int64 // How many leaders in a row fail.
		fail func(cancel func()) error
	}{
		{"success", 0, nil},
		{"failure", 2, func(func()) error { return errBroken }},
		{"panic", 2, func(func()) error { panic("broken") }},
		{"cancellation", 10, func(cancel func()) error { cancel(); return context.Canceled }},
	} {
		t.Run(tt.name, func(t *testing.T) {
			withPool(t, mib, func(t *testing.T, p *Pool) {
				loads, served := crowd(t, p, 200, func(i int64, cancel func()) error {
					if i <= tt.bad {
						return tt.fail(cancel)
					}
					return nil
				})
				if loads != tt.bad+1 || served != 200-tt.bad {
					t.Errorf("%d loads served %d calls, want %d and %d", loads, served, tt.bad+1, 200-tt.bad)
				}
			})
		})
	}
}

func TestCrowdLearnsOfALastingFailureTogether(t *testing.T) {
	withPool(t, mib, func(t *testing.T, p *Pool) {
		start := time.Now()
		loads, served := crowd(t, p, 200, func(int64, func()) error { return errBroken })
		if took := time.Since(start); loads != 200 || served != 0 || took > 10*time.Second {
			t.Errorf("%d loads served %d calls in %v", loads, served, took)
		}
	})
}

func TestOvertakingLoadIsCached(t *testing.T) {
	withPool(t, mib, func(t *testing.T, p *Pool) {
		crowd(t, p, 5, func(i int64, _ func()) error {
			if i < 5 {
				return errBroken
			}
			time.Sleep(time.Second)
			return nil
		})
		if loads, _ := crowd(t, p, 1, func(int64, func()) error { return nil }); loads != 0 {
			t.Error("the one good load was not kept")
		}
	})
}

func TestWaiterLeavesAndOtherKeysGoOn(t *testing.T) {
	withPool(t, 4*mib, func(t *testing.T, p *Pool) {
		var leader sync.WaitGroup
		leader.Go(func() {
			if _, served := crowd(t, p, 1, func(int64, func()) error { return nil }); served != 1 {
				t.Error("the leader failed")
			}
		})
		synctest.Wait()
		start := time.Now()
		touch(t, p, "other")
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		l := p.Lease(ctx)
		defer l.Release()
		_, err := Load(ctx, l, "key", func(Weight) (string, error) { return "", errBroken })
		wantErr(t, err, context.DeadlineExceeded)
		if waited := time.Since(start); waited != time.Millisecond {
			t.Errorf("waited %v", waited)
		}
		leader.Wait()
	})
}

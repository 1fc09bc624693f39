package lazy_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/store/internal/lazy"
)

func TestValue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		builds, broken := 0, errors.New("broken")
		get := lazy.Value(func() (*int, error) {
			time.Sleep(time.Minute)
			if builds++; builds == 1 {
				return nil, broken
			}
			return new(builds), nil
		})
		if _, err := get(t.Context()); !errors.Is(err, broken) {
			t.Fatalf("the first call gave %v", err)
		}
		hurried, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := get(hurried); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("a call that could not wait gave %v", err)
		}
		var callers sync.WaitGroup
		for i := range 10 {
			callers.Go(func() {
				time.Sleep(time.Duration(i) * 10 * time.Second)
				if got, err := get(t.Context()); err != nil || *got != 2 {
					t.Errorf("did not get the second build's value: %v", err)
				}
			})
		}
		callers.Wait()
	})
}

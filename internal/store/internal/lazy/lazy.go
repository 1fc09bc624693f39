// Package lazy makes a value on first use.
package lazy

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/fault"
)

// Value returns a function that calls build until it succeeds, and from then on
// returns that result. Unlike [sync.OnceValues] it does not remember a failure,
// which may have been mended by the next call. Concurrent callers share one
// build, and each may leave before it ends.
func Value[T any](build func() (*T, error)) func(context.Context) (*T, error) {
	var (
		flight singleflight.Group
		value  atomic.Pointer[T]
	)
	keep := func() (_ any, err error) {
		defer fault.Recover(&err)
		built := value.Load()
		if built == nil {
			if built, err = build(); err == nil {
				value.Store(built)
			}
		}
		return nil, err
	}
	return func(ctx context.Context) (*T, error) {
		if built := value.Load(); built != nil {
			return built, nil
		}
		select {
		case result := <-flight.DoChan("", keep):
			return value.Load(), result.Err
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

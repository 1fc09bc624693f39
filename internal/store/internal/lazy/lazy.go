// Package lazy makes a value on first use.
package lazy

import "sync"

// Value returns a function that calls build until it succeeds, and from then on
// returns that result. Unlike [sync.OnceValues] it does not remember a failure,
// which may have been mended by the next call.
func Value[T any](build func() (*T, error)) func() (*T, error) {
	var (
		mu    sync.Mutex
		value *T
	)
	return func() (*T, error) {
		mu.Lock()
		defer mu.Unlock()
		if value == nil {
			built, err := build()
			if err != nil {
				return nil, err
			}
			value = built
		}
		return value, nil
	}
}

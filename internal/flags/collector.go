package flags

import (
	"os"
	"runtime/debug"
)

// ballast is never touched, and so takes no memory itself.
var ballast []byte //nolint:unused // Only the collector looks at it.

// TuneCollector fits a server's garbage collection to --max-memory. With little
// cached it would collect every few calls, so the heap is made to look larger:
// Go has no setting for a least heap.
func (l Limits) TuneCollector() error {
	if _, err := l.checked(); err != nil {
		return err
	}
	const share, most = 16, 32 << 20
	ballast = make([]byte, min(l.MaxMemory/share, most))
	l.limitHeap()
	return nil
}

func (l Limits) limitHeap() {
	if os.Getenv("GOMEMLIMIT") == "" {
		// What remains of twice the flag is for the executable and the collector's overshoot.
		const leastRemaining = 48 << 20
		debug.SetMemoryLimit(int64(2*l.MaxMemory - max(l.MaxMemory/2, leastRemaining)))
	}
}

package budget

import (
	"os"
	"runtime/debug"
)

// LimitHeap has the garbage collector keep the process under twice the memory of
// its [Pool], unless GOMEMLIMIT says otherwise.
func LimitHeap(memory int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		// What remains of twice that is for the executable and the collector's overshoot.
		const leastRemaining = 48 << 20
		debug.SetMemoryLimit(2*memory - max(memory/2, leastRemaining))
	}
}

// ballast is never touched, and so takes no memory itself.
var ballast []byte //nolint:unused // Only the collector looks at it.

// AddBallast keeps a server that has little cached from collecting garbage every
// few calls, which makes each cost up to a quarter more. It makes the heap look
// larger: Go has no setting for a least heap.
func AddBallast(memory int64) {
	const share, most = 16, 32 << 20
	ballast = make([]byte, min(memory/share, most))
}

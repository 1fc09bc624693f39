package budget

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"
)

// Errors of [Lease.Reserve].
var (
	ErrTooLarge   = errors.New("the call needs more memory than one caller may have")
	ErrOverloaded = errors.New("other calls hold all the memory that this caller may have; try again shortly")
)

// Limits size a [Pool].
type Limits struct {
	// Memory is the bytes of cached values and calls' buffers together.
	Memory int64
	// Turns is how many processors one caller may use at once. 0 means all.
	Turns int
	// Wait is how long a call waits for memory.
	Wait time.Duration
}

// DefaultLimits returns the documented defaults.
func DefaultLimits() Limits { return Limits{Memory: 512 << 20, Wait: 10 * time.Second} }

// A Pool is the memory and the processors of a process. It is safe for
// concurrent use.
//
// There is one admission policy: a caller may hold only a part of what the other
// callers leave. So someone alone can use most of the Pool, and there is always
// room for a newcomer. Waiters are served in the order of who holds least.
type Pool struct {
	wait time.Duration

	mu        sync.Mutex
	resources [resourceKinds]resource
	callers   map[string]*caller

	items     map[string]*item
	idle      list.List // Of *item that no Lease holds, most recently used first.
	idleBytes int64
	counts    Stats
}

type resourceKind int

const (
	memory resourceKind = iota
	turns
	resourceKinds
)

type resource struct {
	capacity, held int64
	waiters        []*waiter
}

type caller struct {
	name     string
	held     [resourceKinds]int64
	borrowed int64 // The part of its memory that it could do without.
	calls    int
}

// A share is the part, in quarters, of what other callers leave that one caller
// may hold.
type share int64

const (
	// Borrowed memory has the least share, so that it never keeps a call waiting.
	borrowShare share = 1
	// New work stops well before work in progress does. A crowd of calls that each
	// held a part of what they need would otherwise wait for each other.
	startShare    share = 2
	continueShare share = 3
)

// underWay is the memory from which a call counts as work in progress.
const underWay = 64 << 10

// restartAfter is how long work that can start again waits with memory in hand.
const restartAfter = 200 * time.Millisecond

// A request is for n more of a resource.
type request struct {
	kind resourceKind
	call *call
	n    int64
	// grant takes it, and is called under the lock.
	grant    func()
	restarts bool // See [Lease.Attempt].
}

// A waiter is a request that did not fit when it was made.
type waiter struct {
	request
	granted chan struct{}
}

// NewPool returns a Pool of which nothing is taken.
func NewPool(limits Limits) *Pool {
	p := &Pool{wait: limits.Wait, callers: map[string]*caller{}, items: map[string]*item{}}
	p.resources[memory].capacity = limits.Memory
	// A turn is new work, so one caller can have half of these.
	p.resources[turns].capacity = 2 * int64(cmp.Or(limits.Turns, runtime.GOMAXPROCS(0)))
	return p
}

// Stats describes a Pool's use.
type Stats struct {
	// Budget is the limit on Used, the bytes cached or reserved now.
	Budget, Used int64
	// Held is the part of Used that calls hold. The rest can be evicted.
	Held int64
	// These count look-ups of cached values since the Pool was made.
	Hits, Misses, Evictions int64
}

// Stats returns the current figures.
func (p *Pool) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	stats := p.counts
	stats.Budget, stats.Held = p.resources[memory].capacity, p.resources[memory].held
	stats.Used = stats.Held + p.idleBytes
	return stats
}

// of returns the share of n, rounded up so that the last turn can be taken.
func (s share) of(n int64) int64 { return n - n*(4-int64(s))/4 }

// limit returns the most that who may hold under a share.
func (p *Pool) limit(kind resourceKind, who *caller, s share) int64 {
	r := &p.resources[kind]
	return s.of(r.capacity - r.held + who.held[kind])
}

// admits reports whether c may take n more.
func (p *Pool) admits(kind resourceKind, c *call, n int64) bool {
	s := startShare
	if kind == memory {
		if n = c.unclaimed(n); n == 0 {
			return true
		}
		if c.charged >= underWay || c.caller.held[memory]-c.charged < underWay {
			s = continueShare // It is in progress, or it is all that its caller is doing.
		}
	}
	return c.caller.held[kind]+n <= p.limit(kind, c.caller, s)
}

// take gives c n more, which may be negative.
func (p *Pool) take(kind resourceKind, c *call, n int64) {
	if kind == memory {
		p.charge(c, n)
		p.evict()
		return
	}
	p.resources[turns].held += n
	c.caller.held[turns] += n
	c.turnsTaken += max(n, 0)
}

// charge adds n to c's memory, and brings what is counted for c up to date.
func (p *Pool) charge(c *call, n int64) {
	c.memory += n
	more := max(c.claim, c.needs()) + c.borrowed - c.charged
	c.charged += more
	c.caller.held[memory] += more
	p.resources[memory].held += more
}

// giveBack returns n of what c holds, and serves the waiters that then fit.
func (p *Pool) giveBack(kind resourceKind, c *call, n int64) {
	p.take(kind, c, -n)
	for r := &p.resources[kind]; ; {
		next := -1
		for i, w := range r.waiters {
			if (next < 0 || w.precedes(r.waiters[next])) && p.admits(kind, w.call, w.n) {
				next = i
			}
		}
		if next < 0 {
			return
		}
		w := r.waiters[next]
		r.waiters = slices.Delete(r.waiters, next, next+1)
		w.grant()
		close(w.granted)
	}
}

// precedes puts first the caller who holds least and then the call that has
// computed least, so that a short call overtakes long ones of its own caller.
func (w *waiter) precedes(other *waiter) bool {
	kind := w.kind
	return cmp.Or(cmp.Compare(w.call.caller.held[kind], other.call.caller.held[kind]), cmp.Compare(w.call.turnsTaken, other.call.turnsTaken)) < 0
}

// await grants req once there is room for it. Only a wait for memory is limited: a
// turn soon comes.
func (p *Pool) await(ctx context.Context, req request) error {
	r, c := &p.resources[req.kind], req.call
	most := continueShare.of(r.capacity)
	if req.n > most {
		return ErrTooLarge
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if req.kind == memory && c.needs()+req.n > most {
		p.shed(c)
	}
	if p.admits(req.kind, c, req.n) {
		req.grant()
		return nil
	}
	var timeout <-chan time.Time
	restarts := false
	if req.kind == memory {
		fits, wait := c.needs()+req.n <= most, p.wait
		if !fits && (c.forks == 0 || c.tooLarge) {
			return ErrTooLarge
		}
		if restarts = req.restarts && fits && c.charged >= underWay; restarts {
			wait = min(wait, restartAfter)
		}
		timeout = time.After(wait)
	}
	needs := c.needs() + req.n
	w := &waiter{request: req, granted: make(chan struct{})}
	r.waiters = append(r.waiters, w)

	p.mu.Unlock()
	select {
	case <-w.granted:
	case <-timeout:
	case <-ctx.Done():
	}
	p.mu.Lock()

	i := slices.Index(r.waiters, w)
	if i < 0 {
		return nil // It has been granted.
	}
	r.waiters = slices.Delete(r.waiters, i, i+1)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case restarts:
		return &blockedError{needs: needs}
	case c.memory+req.n > most:
		c.tooLarge = true
		return ErrTooLarge
	}
	return ErrOverloaded
}

// Contended reports whether any call is waiting for memory.
func (p *Pool) Contended() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.resources[memory].waiters) > 0
}

package budget

import (
	"context"
	"errors"
)

// A Lease is the [Budget] of one call, or of one part of it. It is safe for
// concurrent use.
type Lease struct {
	pool           *Pool
	call           *call
	isPart, isFork bool
	// restarts is set if the work can give up what it holds and start again.
	restarts bool

	// These are guarded by pool.mu.
	reserved int64
	borrowed int64 // The part of its memory that the call could do without.
	items    []*item
}

// A call is what a Lease and its parts hold together.
type call struct {
	caller     *caller
	turnsTaken int64
	forks      int
	paysFor    map[*item]struct{}

	// memory is what it uses, and borrowed a part of that.
	memory, borrowed int64
	// claim is kept for what it needs, even before it uses that.
	claim int64
	// charged is what the Pool has counted for it.
	charged int64
	// tooLarge is set once it has waited in vain for memory that it holds itself.
	tooLarge bool
}

func (c *call) needs() int64 { return c.memory - c.borrowed }

// unclaimed returns how much of n more bytes c's claim does not cover.
func (c *call) unclaimed(n int64) int64 { return max(c.claim, c.needs()+n) - max(c.claim, c.needs()) }

// Lease starts a call of the caller that ctx names; see [WithCaller]. The call
// must end with [Lease.Release].
func (p *Pool) Lease(ctx context.Context) *Lease {
	name := Caller(ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	who := p.callers[name]
	if who == nil {
		who = &caller{name: name}
		p.callers[name] = who
	}
	who.calls++
	return &Lease{pool: p, call: &call{caller: who, paysFor: map[*item]struct{}{}}}
}

// Part returns a Lease for a part of l's call, which is released before l is.
func (l *Lease) Part() *Lease {
	return &Lease{pool: l.pool, call: l.call, isPart: true, restarts: l.restarts}
}

// Fork is [Lease.Part] for work on a goroutine of its own. Only a call that has such
// work waits for memory that it holds itself.
func (l *Lease) Fork() *Lease {
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	l.call.forks++
	fork := l.Part()
	fork.isFork = true
	return fork
}

// Attempt runs work on a part of l. Calls that each hold some memory and wait for
// more can block each other for good. So if a reservation keeps work waiting, it
// fails, and work must return that error. Attempt then waits, holding nothing of
// it, for all that work has turned out to need, and runs it again.
func (l *Lease) Attempt(ctx context.Context, work func(*Lease) error) error {
	// The last attempt waits like any other call, so that no work is repeated often.
	const attempts = 4
	p, c := l.pool, l.call
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		c.claim = 0
		p.giveBack(memory, c, 0)
	}()
	for attempt := 1; ; attempt++ {
		err := func() error {
			part := l.Part()
			defer part.Release()
			part.restarts = attempt < attempts
			return work(part)
		}()
		blocked, ok := errors.AsType[*blockedError](err)
		if !ok {
			return err
		}
		p.mu.Lock()
		c.claim = 0
		p.giveBack(memory, c, 0)
		more := blocked.needs - c.needs()
		p.mu.Unlock()
		if err := p.await(ctx, request{kind: memory, call: c, n: more, grant: func() {
			c.claim = blocked.needs
			p.take(memory, c, 0)
		}}); err != nil {
			return err
		}
	}
}

// A blockedError ends one run of [Lease.Attempt].
type blockedError struct{ needs int64 }

func (*blockedError) Error() string { return ErrOverloaded.Error() }
func (*blockedError) Unwrap() error { return ErrOverloaded }

// Reserve implements [Budget]. It evicts idle values to make room, and fails with
// [ErrTooLarge], [ErrOverloaded] or the context's error. What is not released
// before is released with l.
func (l *Lease) Reserve(ctx context.Context, n int64) (release func(), err error) {
	if err := l.pool.await(ctx, request{kind: memory, call: l.call, n: n, grant: func() { l.take(n) }, restarts: l.restarts}); err != nil {
		return nil, err
	}
	return func() { l.giveBack(n, 0) }, nil
}

// Borrow implements [Budget].
func (l *Lease) Borrow(n int64) (release func(), ok bool) {
	p, who := l.pool, l.call.caller
	p.mu.Lock()
	defer p.mu.Unlock()
	if who.borrowed+n > p.limit(memory, who, borrowShare) || who.held[memory]+n > p.limit(memory, who, startShare) {
		return nil, false
	}
	l.addBorrowed(n)
	l.take(n)
	return func() { l.giveBack(n, n) }, true
}

// CountAsBorrowed counts all that l holds as borrowed until l is released, and
// reports whether its caller may borrow that much.
func (l *Lease) CountAsBorrowed() bool {
	p, who := l.pool, l.call.caller
	p.mu.Lock()
	defer p.mu.Unlock()
	n := l.reserved - l.borrowed
	for _, it := range l.items {
		if it.holders[0] == l {
			n += it.size
		}
	}
	if who.borrowed+n > p.limit(memory, who, borrowShare) || who.held[memory] > p.limit(memory, who, startShare) || l.call.claim > 0 {
		return false
	}
	l.addBorrowed(n)
	return true
}

func (l *Lease) addBorrowed(n int64) {
	l.borrowed += n
	l.call.borrowed += n
	l.call.caller.borrowed += n
}

// Turn implements [Budget].
func (l *Lease) Turn(ctx context.Context) (release func(), err error) {
	p := l.pool
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := p.await(ctx, request{kind: turns, call: l.call, n: 1, grant: func() { p.take(turns, l.call, 1) }}); err != nil {
		return nil, err
	}
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.giveBack(turns, l.call, 1)
	}, nil
}

func (l *Lease) take(n int64) {
	l.reserved += n
	l.pool.take(memory, l.call, n)
}

// giveBack returns n bytes, of which some were borrowed. Release may have come first.
func (l *Lease) giveBack(n, borrowed int64) {
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	l.giveBackLocked(min(n, l.reserved), min(borrowed, l.borrowed))
}

func (l *Lease) giveBackLocked(n, borrowed int64) {
	l.reserved -= n
	l.addBorrowed(-borrowed)
	l.pool.giveBack(memory, l.call, n)
}

// Release gives back the memory and the cached values that l holds. It is called
// once, when no goroutine uses l any more.
func (l *Lease) Release() {
	p := l.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	l.giveBackLocked(l.reserved, l.borrowed)
	for _, it := range l.items {
		p.letGo(it, l)
	}
	if l.items = nil; l.isFork {
		l.call.forks--
	}
	if who := l.call.caller; !l.isPart {
		if who.calls--; who.calls == 0 {
			delete(p.callers, who.name)
		}
	}
}

package budget

import "context"

// A Lease is the [Budget] of one call, or of one part of it. It is safe for
// concurrent use.
type Lease struct {
	pool   *Pool
	call   *call
	isPart bool

	// These are guarded by pool.mu.
	reserved, borrowed int64
	items              []*item
}

// A call is what a Lease and its parts hold together.
type call struct {
	caller     *caller
	memory     int64
	turnsTaken int64
}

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
	return &Lease{pool: p, call: &call{caller: who}}
}

// Part returns a Lease for a part of l's call, which is released before l is.
func (l *Lease) Part() *Lease { return &Lease{pool: l.pool, call: l.call, isPart: true} }

// Reserve implements [Budget]. It evicts idle values to make room, and fails with
// [ErrTooLarge], [ErrOverloaded] or the context's error. What is not released
// before is released with l.
func (l *Lease) Reserve(ctx context.Context, n int64) (release func(), err error) {
	if err := l.pool.await(ctx, memory, l.call, n, func() { l.take(n) }); err != nil {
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
	l.take(n)
	l.borrowed += n
	who.borrowed += n
	return func() { l.giveBack(n, n) }, true
}

// Turn implements [Budget].
func (l *Lease) Turn(ctx context.Context) (release func(), err error) {
	p := l.pool
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := p.await(ctx, turns, l.call, 1, func() { p.take(turns, l.call, 1) }); err != nil {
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
	l.borrowed -= borrowed
	l.call.caller.borrowed -= borrowed
	l.pool.giveBack(memory, l.call, n)
}

// Release gives back the memory and the cached values that l holds. It is called
// once, when no goroutine uses l any more.
func (l *Lease) Release() {
	p := l.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, it := range l.items {
		p.letGo(it, l)
	}
	l.items = nil
	l.giveBackLocked(l.reserved, l.borrowed)
	if who := l.call.caller; !l.isPart {
		if who.calls--; who.calls == 0 {
			delete(p.callers, who.name)
		}
	}
}

package budget

import (
	"container/list"
	"context"
	"slices"
)

// itemOverhead is a generous weight for an item and its place in the map.
const itemOverhead = 256

// An item is a cached value. While any Lease holds it, it counts as memory of
// the first. Otherwise it is idle, and is evicted when its room is needed.
type item struct {
	key     string
	value   any
	size    int64
	holders []*Lease
	idle    *list.Element
	loading chan struct{} // Closed and cleared when the load ends.
	shed    func()        // See [Weight.OnShortage].
	failed  bool          // The load failed, and not because its caller left.
}

func (it *item) payer() *call { return it.holders[0].call }

// Forget drops the value under key. Leases that hold it keep it.
func (p *Pool) Forget(key string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if it := p.items[key]; it != nil && it.loading == nil {
		delete(p.items, key)
		p.leaveIdle(it)
	}
}

func (p *Pool) leaveIdle(it *item) {
	if it.idle != nil {
		p.idle.Remove(it.idle)
		p.idleBytes -= it.size
		it.idle = nil
	}
}

// evict drops idle values, least recently used first, until the rest fit.
func (p *Pool) evict() {
	for r := &p.resources[memory]; r.held+p.idleBytes > r.capacity && p.idle.Len() > 0; {
		it := p.idle.Back().Value.(*item)
		delete(p.items, it.key)
		p.leaveIdle(it)
		p.counts.Evictions++
	}
}

func (p *Pool) hold(it *item, l *Lease) {
	it.holders, l.items = append(it.holders, l), append(l.items, it)
	if len(it.holders) == 1 {
		l.call.paysFor[it] = struct{}{}
	}
	if it.idle != nil {
		p.leaveIdle(it)
		p.take(memory, l.call, it.size)
	}
}

func (p *Pool) letGo(it *item, l *Lease) {
	at := slices.Index(it.holders, l)
	if it.holders = slices.Delete(it.holders, at, at+1); at > 0 {
		return
	}
	delete(l.call.paysFor, it)
	switch {
	case len(it.holders) > 0:
		it.payer().paysFor[it] = struct{}{}
		p.charge(it.payer(), it.size)
	case p.items[it.key] == it:
		it.idle = p.idle.PushFront(it)
		p.idleBytes += it.size
	}
	p.giveBack(memory, l.call, it.size)
}

// shed has the values that c pays for drop what they can do without. It unlocks p meanwhile.
func (p *Pool) shed(c *call) {
	// Holding them keeps their weights valid, whatever the call's other parts release.
	holder := &Lease{pool: p, call: c}
	for it := range c.paysFor {
		if it.shed != nil {
			p.hold(it, holder)
		}
	}
	p.mu.Unlock()
	for _, it := range holder.items {
		it.shed()
	}
	p.mu.Lock()
	for _, it := range holder.items {
		p.letGo(it, holder)
	}
}

// A Weight is the memory of one cached value. It may be changed only while some
// Lease holds the value.
type Weight interface {
	// Grow adds n bytes before they are allocated. It waits briefly for room.
	Grow(ctx context.Context, n int64) error
	// Adjust adds n bytes, which may be negative. It does not wait, and reports
	// whether there was room.
	Adjust(n int64) bool
	// OnShortage names, during the load, a function that drops what the value can do
	// without. It is called rather than have that make a call too large.
	OnShortage(shed func())
}

// Weightless is the Weight of a value that is in no cache.
var Weightless Weight = unlimited{}

func (unlimited) Grow(context.Context, int64) error { return nil }
func (unlimited) Adjust(int64) bool                 { return true }
func (unlimited) OnShortage(func())                 {}

type itemWeight struct {
	pool *Pool
	item *item
}

func (w itemWeight) Grow(ctx context.Context, n int64) error {
	p := w.pool
	p.mu.Lock()
	payer := w.item.holders[0]
	p.mu.Unlock()
	return p.await(ctx, request{kind: memory, call: payer.call, n: n, grant: func() { w.add(n) }, restarts: payer.restarts})
}

func (w itemWeight) Adjust(n int64) bool {
	p := w.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	payer := w.item.payer()
	switch {
	case n <= 0:
		w.item.size += n
		p.giveBack(memory, payer, -n)
	case payer.unclaimed(n) == 0, payer.caller.held[memory]+payer.unclaimed(n) <= p.limit(memory, payer.caller, continueShare):
		w.add(n)
	default:
		return false
	}
	return true
}

func (w itemWeight) OnShortage(shed func()) {
	w.pool.mu.Lock()
	defer w.pool.mu.Unlock()
	w.item.shed = shed
}

func (w itemWeight) add(n int64) {
	w.item.size += n
	w.pool.take(memory, w.item.payer(), n)
}

// Load returns the value under key, which l then holds. If there is none, load
// makes it and adds its memory to the Weight.
//
// Concurrent callers share one load. It runs on one caller's goroutine, and so
// with that caller's context and credentials. Its failure is that caller's
// alone: a waiter goes on with its own load.
func Load[V any](ctx context.Context, l *Lease, key string, load func(Weight) (V, error)) (value V, err error) {
	// After this many failed loads a waiter stops queueing behind others, so
	// that a crowd learns of a lasting failure together and not one by one.
	const patience = 3
	p := l.pool
	for failures := 0; ; {
		p.mu.Lock()
		it := p.items[key]
		switch {
		case it == nil || it.loading != nil && failures == patience:
			p.counts.Misses++
			own := &item{key: key, loading: make(chan struct{})}
			p.hold(own, l)
			if it == nil {
				p.items[key] = own
			}
			p.mu.Unlock()
			return fill(ctx, l, own, load)
		case it.loading != nil:
			loading := it.loading
			p.mu.Unlock()
			select {
			case <-loading:
				if it.failed {
					failures++
				}
			case <-ctx.Done():
				return value, ctx.Err()
			}
		default:
			size := it.size
			held := it.idle == nil || p.admits(memory, l.call, size)
			if held {
				p.counts.Hits++
				p.hold(it, l)
			}
			p.mu.Unlock()
			if held {
				return it.value.(V), nil
			}
			// Holding a value keeps it from being evicted, so that needs room too.
			if err := p.await(ctx, request{kind: memory, call: l.call, n: size, grant: func() {}, restarts: l.restarts}); err != nil {
				return value, err
			}
		}
	}
}

func fill[V any](ctx context.Context, l *Lease, it *item, load func(Weight) (V, error)) (value V, err error) {
	p := l.pool
	loaded := false
	// Deferred, so that a panic in load does not strand the waiters.
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		it.failed = !loaded && ctx.Err() == nil
		close(it.loading)
		it.loading = nil
		if loaded {
			if p.items[it.key] == nil { // The load that this one overtook has failed.
				p.items[it.key] = it
			}
			it.value = value
			return
		}
		if p.items[it.key] == it {
			delete(p.items, it.key)
		}
		l.items = slices.DeleteFunc(l.items, func(held *item) bool { return held == it })
		p.letGo(it, l)
	}()
	weight := itemWeight{pool: p, item: it}
	if err = weight.Grow(ctx, itemOverhead+int64(len(it.key))); err == nil {
		value, err = load(weight)
	}
	loaded = err == nil
	return value, err
}

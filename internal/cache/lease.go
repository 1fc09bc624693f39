package cache

import "context"

// A Lease is one call's share of a [Cache]. It is safe for concurrent use.
type Lease struct {
	cache *Cache
	// These are guarded by cache.mu.
	reserved int64
	items    []*item
}

// NewLease returns a Lease that holds nothing.
func (c *Cache) NewLease() *Lease { return &Lease{cache: c} }

// Reserve takes n bytes of the budget, before the caller allocates them. It
// evicts idle values, and waits briefly for other calls if that is not enough.
func (l *Lease) Reserve(ctx context.Context, n int64) error {
	return l.cache.reserve(ctx, n, l.cache.limit(n > largeReservation), &l.reserved)
}

// Unreserve gives back n reserved bytes ahead of [Lease.Release].
func (l *Lease) Unreserve(n int64) {
	l.cache.mu.Lock()
	defer l.cache.mu.Unlock()
	n = min(n, l.reserved) // Release may have come first.
	l.reserved -= n
	l.cache.take(-n)
}

// Release gives back all that l holds.
func (l *Lease) Release() {
	c := l.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, it := range l.items {
		c.letGo(it)
	}
	c.take(-l.reserved)
	l.reserved, l.items = 0, nil
}

// An Account is what one cached value weighs. It may be used only while some
// Lease holds the value.
type Account struct {
	cache *Cache
	item  *item
}

// Reserve adds n bytes to the value's weight, as [Lease.Reserve] does.
func (a Account) Reserve(ctx context.Context, n int64) error {
	return a.cache.reserve(ctx, n, a.cache.limit(n > largeValue), &a.item.size)
}

// Adjust adds n bytes, which may be negative, to the value's weight. It does
// not wait, and reports whether there was room.
func (a Account) Adjust(n int64) bool {
	c := a.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	if n > 0 && c.held+n > c.limit(true) {
		return false
	}
	a.item.size += n
	c.take(n)
	return true
}

// itemOverhead is a generous weight for an item and its place in the map.
const itemOverhead = 256

// Load returns the value under key, which l then holds. If there is none, load
// makes it and charges its memory to the Account.
//
// Concurrent callers share one load. It runs on one caller's goroutine, and so
// with that caller's context and credentials. Its failure is that caller's
// alone: a waiter goes on with its own load.
func Load[V any](ctx context.Context, l *Lease, key string, load func(Account) (V, error)) (V, error) {
	// After this many failed loads a waiter stops queueing behind others, so
	// that a crowd learns of a lasting failure together and not one by one.
	const patience = 3
	c := l.cache
	for failures := 0; ; {
		c.mu.Lock()
		it := c.items[key]
		switch {
		case it != nil && it.loading == nil:
			c.stats.Hits++
			c.hold(it)
			l.items = append(l.items, it)
			c.mu.Unlock()
			return it.value.(V), nil
		case it == nil || failures == patience:
			c.stats.Misses++
			own := &item{key: key, holders: 1, loading: make(chan struct{})}
			if it == nil {
				c.items[key] = own
			}
			c.mu.Unlock()
			return fill(ctx, l, own, load)
		}
		loading := it.loading
		c.mu.Unlock()
		select {
		case <-loading:
			if it.failed {
				failures++
			}
		case <-ctx.Done():
			var none V
			return none, ctx.Err()
		}
	}
}

func fill[V any](ctx context.Context, l *Lease, it *item, load func(Account) (V, error)) (value V, err error) {
	c := l.cache
	loaded := false
	// Deferred, so that a panic in load does not strand the waiters.
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		it.failed = !loaded && ctx.Err() == nil
		close(it.loading)
		it.loading = nil
		if loaded {
			if c.items[it.key] == nil { // The load that this one overtook has failed.
				c.items[it.key] = it
			}
			it.value = value
			l.items = append(l.items, it)
			return
		}
		if c.items[it.key] == it {
			delete(c.items, it.key)
		}
		c.letGo(it)
	}()
	account := Account{cache: c, item: it}
	if err = account.Reserve(ctx, itemOverhead+int64(len(it.key))); err == nil {
		value, err = load(account)
	}
	loaded = err == nil
	return value, err
}

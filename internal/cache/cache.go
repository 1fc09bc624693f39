// Package cache keeps loaded values and the working memory of calls within one
// budget of bytes.
//
// A call holds a [Lease]. What it has reserved and the values it has loaded
// count against the budget until the Lease is released; values that no Lease
// holds are evicted, least recently used first, to make room.
package cache

import (
	"container/list"
	"context"
	"errors"
	"sync"
	"time"
)

// Errors of [Lease.Reserve].
var (
	ErrTooLarge   = errors.New("the call needs more memory than the budget allows")
	ErrOverloaded = errors.New("the memory budget stayed taken by other calls")
)

// A large reservation must leave an eighth of the budget free. Small reads so
// keep going under any load, and a call that holds much can get the little it
// needs to finish. For a value far less counts as large, or a crowd of calls
// could fill the budget with what they load and have no room to use it.
const (
	largeReservation = 8 << 20
	largeValue       = 256 << 10
	headroomShare    = 8
)

// A Cache is safe for concurrent use.
type Cache struct {
	budget  int64
	maxWait time.Duration

	mu    sync.Mutex
	items map[string]*item
	idle  list.List // Of *item that no Lease holds, most recently used first.
	stats Stats
	held  int64         // Bytes that cannot be evicted.
	freed chan struct{} // If not nil, closed when held falls.
}

type item struct {
	key     string
	value   any
	size    int64
	holders int
	idle    *list.Element
	loading chan struct{} // Closed and cleared when the load ends.
	failed  bool          // The load failed, and not because its caller left.
}

// Stats describes a Cache's use.
type Stats struct {
	// Budget is the limit on Used, the bytes cached or reserved now.
	Budget, Used int64
	// These count since the Cache was made.
	Hits, Misses, Evictions int64
}

// New returns a Cache of budget bytes. A reservation waits at most maxWait.
func New(budget int64, maxWait time.Duration) *Cache {
	return &Cache{budget: budget, maxWait: maxWait, items: map[string]*item{}}
}

// Stats returns the current figures.
func (c *Cache) Stats() Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	stats := c.stats
	stats.Budget = c.budget
	return stats
}

// Forget drops the value under key. Leases that hold it keep it.
func (c *Cache) Forget(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if it := c.items[key]; it != nil && it.loading == nil {
		c.remove(it)
	}
}

func (c *Cache) remove(it *item) {
	delete(c.items, it.key)
	if it.holders == 0 {
		c.idle.Remove(it.idle)
		c.stats.Used -= it.size
	}
}

// limit returns how much may be held once a reservation is made.
func (c *Cache) limit(large bool) int64 {
	if large {
		return c.budget - c.budget/headroomShare
	}
	return c.budget
}

// take holds n more bytes, which may be negative, and evicts to make room.
func (c *Cache) take(n int64) {
	c.held += n
	c.stats.Used += n
	for c.stats.Used > c.budget && c.idle.Len() > 0 {
		c.remove(c.idle.Back().Value.(*item))
		c.stats.Evictions++
	}
	if n < 0 {
		c.wake()
	}
}

func (c *Cache) wake() {
	if c.freed != nil {
		close(c.freed)
		c.freed = nil
	}
}

// reserve holds n more bytes and adds them to *own, which c.mu guards.
func (c *Cache) reserve(ctx context.Context, n, limit int64, own *int64) error {
	if n > limit {
		return ErrTooLarge
	}
	var timeout <-chan time.Time
	for {
		c.mu.Lock()
		if c.held+n <= limit {
			c.take(n)
			*own += n
			c.mu.Unlock()
			return nil
		}
		if c.freed == nil {
			c.freed = make(chan struct{})
		}
		freed, refusal := c.freed, ErrOverloaded
		if *own+n > limit {
			refusal = ErrTooLarge // Unless its own goroutines give some back.
		}
		c.mu.Unlock()
		if timeout == nil {
			timeout = time.After(c.maxWait)
		}
		select {
		case <-freed:
		case <-timeout:
			return refusal
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *Cache) hold(it *item) {
	if it.holders++; it.idle != nil {
		c.idle.Remove(it.idle)
		it.idle = nil
		c.held += it.size
	}
}

func (c *Cache) letGo(it *item) {
	if it.holders--; it.holders > 0 {
		return
	}
	c.held -= it.size
	if c.items[it.key] == it {
		it.idle = c.idle.PushFront(it)
	} else {
		c.stats.Used -= it.size
	}
	c.wake()
}

package authz

import (
	"sync"
	"time"
)

// maxRemembered bounds each memory, to a few megabytes.
const maxRemembered = 10_000

// A memory keeps facts for a while, never a decision. The zero value is empty,
// and it is safe for concurrent use.
type memory[K comparable, V any] struct {
	mu    sync.Mutex
	facts map[K]fact[V]
}

type fact[V any] struct {
	value V
	until time.Time
}

// get returns what was last put, if anything, and whether it still holds.
func (m *memory[K, V]) get(key K) (value V, current bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f := m.facts[key]
	return f.value, time.Now().Before(f.until)
}

// put starts afresh when the memory is full: each fact costs one request to learn again.
func (m *memory[K, V]) put(key K, value V, until time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.facts == nil || len(m.facts) >= maxRemembered {
		m.facts = map[K]fact[V]{}
	}
	m.facts[key] = fact[V]{value, until}
}

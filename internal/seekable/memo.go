package seekable

import (
	"context"
	"slices"
	"sort"
	"sync"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
)

// A Memo is what reads of one [Content] have learnt about it, and all that they
// share. It holds no credentials. It is safe for concurrent use.
type Memo struct {
	maxBytes int64
	weight   budget.Weight

	mu     sync.Mutex
	known  known
	bytes  int64   // Of the checkpoints.
	parked []*pass // The least recently used first.

	leading bool          // A read is doing what others would repeat.
	changed chan struct{} // If not nil, closed at the next change.
}

// NewMemo returns an empty Memo, whose checkpoints thin out to fit maxBytes. It
// adjusts weight as it grows, and does without what there is no room for.
func NewMemo(maxBytes int64, weight budget.Weight) *Memo {
	m := &Memo{maxBytes: maxBytes, weight: weight, known: known{checkpoints: make([]checkpoint, 1), thinning: 1}}
	weight.OnShortage(m.dropParked)
	return m
}

// known is the content of a Memo. A copy stays valid: nothing that it points to
// is changed.
type known struct {
	// checkpoints ascend, and the first is the start of the content.
	checkpoints []checkpoint
	thinning    int64 // How many times the usual spacing applies.

	head     []byte     // The content's start, or all of it if it is small.
	tail     []byte     // Its last bytes, once someone has asked for them.
	end      *text.Mark // Set once a pass has verified the end.
	damage   Damage
	mismatch error // Set once a pass has found the end to be wrong.
}

func (m *Memo) snapshot() known {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.known
}

// after returns the number of the first checkpoint beyond off.
func (k known) after(off int64) int {
	return sort.Search(len(k.checkpoints), func(i int) bool { return k.checkpoints[i].Offset > off })
}

// before returns the last checkpoint at or before off.
func (k known) before(off int64) *checkpoint { return &k.checkpoints[k.after(off)-1] }

func (k known) last() *checkpoint { return &k.checkpoints[len(k.checkpoints)-1] }

// update changes m under its lock.
func (m *Memo) update(change func(*known)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.known)
	if m.changed != nil {
		close(m.changed)
		m.changed = nil
	}
}

// keep puts data in a field of m.known, if there is room.
func (m *Memo) keep(field *[]byte, data []byte) {
	m.update(func(*known) {
		if m.weight.Adjust(int64(cap(data) - cap(*field))) {
			*field = data
		}
	})
}

// add keeps cp if it is still due, and reports whether it did. One for which
// there is no room just now leaves a gap, which a later pass fills.
func (m *Memo) add(cp checkpoint, due func(known) bool) (added bool) {
	m.update(func(k *known) {
		if !due(*k) || cp.bytes() > m.maxBytes {
			return
		}
		for m.bytes+cp.bytes() > m.maxBytes {
			m.thin()
		}
		if added = m.weight.Adjust(cp.bytes()); !added {
			return
		}
		m.bytes += cp.bytes()
		if at := k.after(cp.Offset); at < len(k.checkpoints) {
			k.checkpoints = slices.Insert(slices.Clone(k.checkpoints), at, cp)
		} else {
			k.checkpoints = append(k.checkpoints, cp)
		}
	})
	return added
}

// thin drops every other checkpoint. Snapshots keep the old slice.
func (m *Memo) thin() {
	kept := make([]checkpoint, 0, len(m.known.checkpoints))
	var freed int64
	for pair := range slices.Chunk(m.known.checkpoints, 2) {
		kept = append(kept, pair[0])
		if len(pair) == 2 {
			freed += pair[1].bytes()
		}
	}
	m.weight.Adjust(-freed)
	const maxThinning = 1 << 20 // Keeps the spacing from overflowing.
	m.known.checkpoints, m.bytes, m.known.thinning = kept, m.bytes-freed, min(2*m.known.thinning, maxThinning)
}

// lead waits until the caller need not, or alone may, do some costly work. So
// concurrent readers share one pass, each ready to go on with its own
// credentials. Unless it fails, the caller must call done. needed is called with
// m locked.
func (m *Memo) lead(ctx context.Context, needed func(known) bool) (done func(), err error) {
	for {
		m.mu.Lock()
		switch mismatch := m.known.mismatch; {
		case mismatch != nil:
			m.mu.Unlock()
			return nil, mismatch
		case !needed(m.known):
			m.mu.Unlock()
			return func() {}, nil
		case !m.leading:
			m.leading = true
			m.mu.Unlock()
			return func() { m.update(func(*known) { m.leading = false }) }, nil
		}
		if m.changed == nil {
			m.changed = make(chan struct{})
		}
		changed := m.changed
		m.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

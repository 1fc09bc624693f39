package seekable

import "slices"

const (
	// historySize is how far a parked pass can go back. A reader stops further on
	// than where its caller resumes: by up to a window, or the blocks that a search
	// had in hand.
	historySize = 4 << 20
	// maxParked passes serve a few readers at different places in one content.
	maxParked = 4
	// minParked is more than is read to judge a file's start. Less than that is
	// quickly decoded again.
	minParked = closeSpacing
)

// A history is the last bytes that a pass has decoded. The zero value keeps none.
type history struct {
	ring   []byte
	next   int   // Where the next byte goes, once ring is full.
	unread int64 // How many of the last bytes are still to be read again.
}

func (h *history) write(p []byte) {
	n := min(len(p), cap(h.ring)-len(h.ring))
	h.ring = append(h.ring, p[:n]...)
	for p = p[n:]; len(p) > 0 && len(h.ring) > 0; p = p[n:] {
		n = copy(h.ring[h.next:], p)
		h.next = (h.next + n) % len(h.ring)
	}
}

func (h *history) read(p []byte) int {
	start := (h.next + len(h.ring) - int(h.unread)) % len(h.ring)
	n := copy(p, h.ring[start:min(len(h.ring), start+int(h.unread))])
	h.unread -= int64(n)
	return n
}

// startHistory makes room for the next step in the history of a pass that may be
// parked. Most such content is short, so the room starts small.
func (p *pass) startHistory() error {
	ring := p.recent.ring
	if !p.content.starts(fromStart) || p.content.IsSmall() || cap(ring) == historySize || cap(ring)-len(ring) >= closeSpacing {
		return nil
	}
	size := min(max(8*cap(ring), closeSpacing), historySize)
	if err := p.reserve(int64(size - cap(ring))); err != nil {
		return err
	}
	p.recent.ring = append(make([]byte, 0, size), ring...)
	return nil
}

// isWorthResuming reports whether a later read would go on from where p is now,
// given a checkpoint there or a parked pass.
func (p *pass) isWorthResuming() bool {
	return !p.content.starts(fromStart) || !p.content.IsSmall() && p.at.Offset >= minParked
}

// reserveAgain takes for a call the memory of the pass that it has unparked.
func (p *pass) reserveAgain() error {
	held := p.memory
	if held == 0 {
		return nil
	}
	err := p.reserve(held)
	p.memory = held
	return err
}

// park keeps p for a later read, and reports whether there was room. The passes
// of one Memo stay within its maxBytes, except that it may always have two: of a
// zip inside the content, one reads the directory and the other the entries before it.
func (m *Memo) park(p *pass) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	total := p.memory
	for _, other := range m.parked {
		total += other.memory
	}
	for len(m.parked) >= maxParked || len(m.parked) > 1 && total > m.maxBytes {
		total -= m.takeParked(0).memory
	}
	if !m.weight.Adjust(p.memory + bufferSize) {
		return false
	}
	m.parked = append(m.parked, p)
	return true
}

// unpark returns the parked pass that has least to decode to reach off, or nil.
func (m *Memo) unpark(off int64) *pass {
	m.mu.Lock()
	defer m.mu.Unlock()
	best := -1
	for i, p := range m.parked {
		if off >= p.at.Offset-int64(len(p.recent.ring)) && (best < 0 || min(p.at.Offset, off) > min(m.parked[best].at.Offset, off)) {
			best = i
		}
	}
	if best < 0 {
		return nil
	}
	return m.takeParked(best)
}

func (m *Memo) dropParked() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for len(m.parked) > 0 {
		m.takeParked(0)
	}
}

func (m *Memo) takeParked(i int) *pass {
	p := m.parked[i]
	m.parked = slices.Delete(m.parked, i, i+1)
	m.weight.Adjust(-p.memory - bufferSize)
	return p
}

package rangezip

import (
	"context"
	"slices"
	"sort"
	"sync"
)

// An Index is what reads of one [File] have learnt about it, and all that they
// share. It holds no credentials. It is safe for concurrent use.
type Index struct {
	maxBytes int64
	adjust   func(n int64) bool

	mu    sync.Mutex
	known known
	bytes int64 // Of the checkpoints.

	leading bool          // A read is doing what others would repeat.
	changed chan struct{} // If not nil, closed at the next change.
}

// NewIndex returns an empty Index, whose checkpoints thin out to fit maxBytes.
// It calls adjust before its memory grows and after it shrinks, and does
// without what adjust refuses.
func NewIndex(maxBytes int64, adjust func(n int64) bool) *Index {
	return &Index{maxBytes: maxBytes, adjust: adjust, known: known{checkpoints: make([]checkpoint, 1), thinning: 1}}
}

// known is the content of an Index. A copy stays valid: nothing that it points
// to is changed.
type known struct {
	// checkpoints ascend, and the first is the start of the content. A pass can
	// start only at one, so they grow at the end alone and have no gaps.
	checkpoints []checkpoint
	thinning    int64 // How many times the usual spacing applies.

	head      []byte      // The content's start, or all of a small file.
	headerLen int64       // The length of the entry's local header; 0 until read.
	end       *checkpoint // Set once a pass has verified the end.
	mismatch  error       // Set once a pass has found the end to be wrong.
}

func (x *Index) snapshot() known {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.known
}

// after returns the number of the first checkpoint beyond off.
func (k known) after(off int64) int {
	return sort.Search(len(k.checkpoints), func(i int) bool { return k.checkpoints[i].Offset > off })
}

func (k known) last() *checkpoint { return &k.checkpoints[len(k.checkpoints)-1] }

// update changes x under its lock.
func (x *Index) update(change func(*known)) {
	x.mu.Lock()
	defer x.mu.Unlock()
	change(&x.known)
	if x.changed != nil {
		close(x.changed)
		x.changed = nil
	}
}

// add keeps cp if it is still due.
func (x *Index) add(cp checkpoint, due func(known) bool) {
	x.update(func(k *known) {
		if !due(*k) {
			return
		}
		for x.bytes+cp.bytes() > x.maxBytes || !x.adjust(cp.bytes()) {
			if len(k.checkpoints) == 1 {
				return
			}
			x.thin()
		}
		x.bytes += cp.bytes()
		k.checkpoints = append(k.checkpoints, cp)
	})
}

// thin drops every other checkpoint. Snapshots keep the old slice.
func (x *Index) thin() {
	kept := make([]checkpoint, 0, len(x.known.checkpoints))
	var freed int64
	for pair := range slices.Chunk(x.known.checkpoints, 2) {
		kept = append(kept, pair[0])
		if len(pair) == 2 {
			freed += pair[1].bytes()
		}
	}
	x.adjust(-freed)
	const maxThinning = 1 << 20 // Keeps the spacing from overflowing.
	x.known.checkpoints, x.bytes, x.known.thinning = kept, x.bytes-freed, min(2*x.known.thinning, maxThinning)
}

// lead waits until the caller need not, or alone may, do some costly work. So
// concurrent readers share one pass, each ready to go on with its own
// credentials. Unless it fails, the caller must call done.
func (x *Index) lead(ctx context.Context, needed func(known) bool) (done func(), err error) {
	for {
		x.mu.Lock()
		if !needed(x.known) {
			x.mu.Unlock()
			return func() {}, nil
		}
		if !x.leading {
			x.leading = true
			x.mu.Unlock()
			return func() { x.update(func(*known) { x.leading = false }) }, nil
		}
		if x.changed == nil {
			x.changed = make(chan struct{})
		}
		changed := x.changed
		x.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

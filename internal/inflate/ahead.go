package inflate

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
)

const (
	// partTokens is enough for a chunk of most streams. The Reader decodes what
	// does not fit.
	partTokens = 384 << 10
	// partBytes is the size of a workspace.
	partBytes = chunkSize + 8*partTokens + decoderBytes

	// A worker's piece of work is to decode so many tokens, or to search so many bits.
	pieceTokens = 16 << 10
	pieceBits   = 8 * 32 << 10
)

type workspace struct {
	chunk   chunk
	tokens  [partTokens]token
	decoder decoder
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// A part is a chunk that was read ahead. A worker may guess where a block starts
// in it, and decode from there until the Reader takes the part.
type part struct {
	*workspace
	end     uint // Of the input in the chunk.
	release func()

	taken atomic.Bool
	// mu is held for each piece of work. It guards the workspace and what follows.
	mu       sync.Mutex
	searched uint // No block was found before this position.
	start    uint // Where the tokens start, or nowhere.
	decoded  int
}

// take ends the work on p, which then belongs to the caller.
func (p *part) take() {
	p.taken.Store(true)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.decoded == 0 {
		p.start = nowhere
	}
}

func (p *part) free() {
	workspaces.Put(p.workspace)
	p.release()
}

// advance does one piece of work, and reports whether there is more.
func (p *part) advance() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.taken.Load() {
		return false
	}
	if p.start == nowhere {
		return p.search()
	}
	// A panic leaves no tokens behind.
	had := p.decoded
	p.decoded = 0
	n, err := p.decoder.decode(p.tokens[had:min(had+pieceTokens, partTokens)], nowhere)
	if errors.Is(err, ErrCorrupt) {
		// The guess was wrong, or else the Reader will meet the fault itself.
		p.start, p.searched = nowhere, p.decoder.pos
		return true
	}
	p.decoded = had + n
	return err == nil && p.decoded < partTokens
}

func (p *part) search() bool {
	d := &p.decoder
	d.in, d.end, d.state = &p.chunk, p.end, atHeader
	for to := min(p.searched+pieceBits, p.end); p.searched < to; p.searched++ {
		if p.searched = findBlock(d.in, p.searched, to); p.searched == to {
			break
		}
		if d.pos = p.searched; d.readHeader() == nil {
			p.start = p.searched
			return true
		}
	}
	return p.searched < p.end
}

// A crew is the workers of one Reader. They run only while there are parts for them.
type crew struct {
	ctx    context.Context
	budget budget.Budget
	size   int
	done   sync.WaitGroup

	mu      sync.Mutex
	waiting []*part
	running int
	err     error
}

func (c *crew) offer(p *part) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting = append(c.waiting, p)
	if c.running < c.size {
		c.running++
		c.done.Go(c.work)
	}
}

// withdraw takes p from the crew. It fails if any worker has panicked.
func (c *crew) withdraw(p *part) error {
	p.take()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting = slices.DeleteFunc(c.waiting, func(w *part) bool { return w == p })
	return c.err
}

// claim returns the part farthest ahead, so that the worker has the most time
// for it. The Reader decodes those that are passed over, which shares out the work.
func (c *crew) claim() *part {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.waiting) == 0 {
		c.running--
		return nil
	}
	p := c.waiting[len(c.waiting)-1]
	c.waiting = c.waiting[:len(c.waiting)-1]
	return p
}

func (c *crew) work() {
	defer func() {
		if cause := recover(); cause != nil {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	for p := c.claim(); p != nil; p = c.claim() {
		for more := true; more; {
			more = c.advance(p)
		}
	}
}

func (c *crew) advance(p *part) bool {
	release, err := c.budget.Turn(c.ctx)
	if err != nil {
		return false
	}
	defer release()
	return p.advance()
}

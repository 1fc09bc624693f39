package seekable

import (
	"context"
	"io"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/byterange"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/readahead"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
)

const (
	// parallelPart is the content that one goroutine decodes with one request.
	parallelPart = 4 << 20
	// parallelAhead parts hide the wait for storage behind the decoding.
	parallelAhead = 12
	// maxTail holds the largest window that ends with the content.
	maxTail = Small + text.SniffLen

	// inflateLookAhead is more than inflate reads beyond the end of a block.
	inflateLookAhead = 16
	// estimateMargin is the input that a decoder may take before it yields anything.
	estimateMargin = 64 << 10
)

// A blindness says whether a pass of stored content may begin far from any
// checkpoint, where it can neither count lines nor verify the CRC.
type blindness bool

const (
	mayGoBlind blindness = true
	neverBlind blindness = false
)

// OpenRange streams exactly the bytes [off, off+n).
func (c *Content) OpenRange(ctx context.Context, off, n int64) (io.ReadCloser, error) {
	r, err := c.Open(ctx, off, n)
	if err != nil {
		return nil, err
	}
	return byterange.Limit(r, n), nil
}

// Resume is [Content.OpenRange] for a caller that has read all before off, and
// so relies on the end being verified whatever that costs.
func (c *Content) Resume(ctx context.Context, off, n int64) (io.ReadCloser, error) {
	if !c.starts(anywhere) || !c.declared.HasCRC || c.IsSmall() {
		return c.OpenRange(ctx, off, n)
	}
	p, err := c.openPass(ctx, off, n, neverBlind)
	if err != nil {
		return nil, err
	}
	return byterange.Limit(p, n), nil
}

// Open implements [text.File] and [Input].
func (c *Content) Open(ctx context.Context, off, want int64) (io.ReadCloser, error) {
	k := c.memo.snapshot()
	if k.mismatch != nil {
		return nil, k.mismatch
	}
	// A stream to the end is no window, however little of it is left.
	extent, isWindow := c.Extent(), want <= maxTail
	if extent.HasSize {
		want = min(want, extent.Size-off)
	}
	switch memory := c.inMemory(k); {
	case c.endsBy(off):
		return byterange.FromMemory(nil), nil
	case want <= int64(len(memory))-off:
		return c.then(ctx, byterange.FromMemory(memory[off:]), int64(len(memory)), 0), nil
	case extent.HasSize && off > 0 && off+want == extent.Size && isWindow && !c.starts(anywhere):
		return c.openTail(ctx, off, want)
	}
	if end := c.parallelEnd(k, off, want); end-off >= 2*parallelPart {
		return c.then(ctx, c.openParallel(ctx, k, off, end), end, want-(end-off)), nil
	}
	// The way to a far offset is the same for everyone, so one reader goes first.
	done, err := c.memo.lead(ctx, func(k known) bool { return c.isFar(k, off) })
	if err != nil {
		return nil, err
	}
	defer done()
	if !c.endsBy(off) {
		r, err := c.openPart(ctx, off, want)
		if err != nil || !c.endsBy(off) {
			return r, err
		}
		r.Close() // This parks the pass, before those who wait for it go on to the tail.
	}
	return byterange.FromMemory(nil), nil
}

// endsBy reports whether c is known to have nothing from off on.
func (c *Content) endsBy(off int64) bool {
	extent := c.Extent()
	return extent.HasSize && off >= extent.Size
}

// isFar reports whether reaching off takes much that no pass has done before.
func (c *Content) isFar(k known, off int64) bool {
	return !c.starts(anywhere) && k.end == nil && off-k.last().Offset > 2*k.thinning*outputSpacing
}

// openTail streams the last n bytes, which start at off. They are what everyone
// wants of a log, so they are kept, and a crowd waits for one pass.
func (c *Content) openTail(ctx context.Context, off, n int64) (io.ReadCloser, error) {
	done, err := c.memo.lead(ctx, func(k known) bool { return int64(len(k.tail)) < n })
	if err != nil {
		return nil, err
	}
	defer done()
	tail := c.memo.snapshot().tail
	if int64(len(tail)) < n {
		if tail, err = c.readAt(ctx, off, n); err != nil {
			return nil, err
		}
		c.memo.keep(&c.memo.known.tail, tail)
	}
	return byterange.FromMemory(tail[max(0, int64(len(tail))-n):]), nil
}

func (c *Content) openPart(ctx context.Context, off, want int64) (io.ReadCloser, error) {
	return c.openPass(ctx, off, want, mayGoBlind)
}

// parallelEnd returns how far from off there are checkpoints to decode from.
func (c *Content) parallelEnd(k known, off, want int64) int64 {
	if c.allowance.FewRequests || !c.starts(atCheckpoints) || len(k.checkpoints) == 1 {
		return off
	}
	end := k.last().Offset
	if k.end != nil {
		end = k.end.Offset
	}
	return off + min(end-off, want)
}

func (c *Content) openParallel(ctx context.Context, k known, off, end int64) io.ReadCloser {
	return readahead.Open(ctx, c.allowance.Budget, readahead.Plan{
		Start: off, End: end, Ahead: parallelAhead, Open: c.openPart,
		PartEnd: func(off int64) int64 {
			// Parts end at checkpoints, so that nothing is decoded twice.
			i := max(k.after(off+parallelPart)-1, k.after(off))
			if i == len(k.checkpoints) {
				return end
			}
			return k.checkpoints[i].Offset
		},
	})
}

// then returns first, followed by the content from off if that is ever read.
func (c *Content) then(ctx context.Context, first io.ReadCloser, off, want int64) io.ReadCloser {
	return byterange.Then(first, func() (io.ReadCloser, error) {
		return c.Open(ctx, off, max(want, byterange.MinRequest))
	})
}

// planInput returns how far into the input a pass must read to reach the offset
// target of the content: exactly if a checkpoint says, and otherwise a guess.
func (c *Content) planInput(k known, target int64) int64 {
	all, buffered := c.declared.InputSize, 2*int64(c.codec.access().step)
	if c.starts(anywhere) {
		return min(target, all)
	}
	if i := k.after(target - 1); i < len(k.checkpoints) {
		return k.checkpoints[i].in + inflateLookAhead + buffered
	}
	if k.end != nil {
		return all
	}
	last := k.last()
	ratio := float64(last.in+1) / float64(last.Offset+1)
	if c.isDeclared {
		ratio = float64(all) / float64(max(1, c.declared.Size))
	}
	const unevenness = 1.5
	return last.in + int64(min(float64(target-last.Offset)*ratio*unevenness+float64(estimateMargin+buffered), float64(all-last.in)))
}

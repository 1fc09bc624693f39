package seekable

import (
	"bytes"

	"github.com/klauspost/compress/s2"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
)

const (
	// A checkpoint is left after this much content, or this much input if that
	// comes first, so that a window costs little inflating and under 2 MiB of
	// fetching however well the entry compresses.
	outputSpacing = 1 << 20
	inputSpacing  = 256 << 10
	// closeSpacing is for checkpoints that have no window, and so are tiny. To
	// resume stored content means fetching bytes only to carry the CRC on.
	closeSpacing = 64 << 10
)

// A checkpoint is a place from which decoding can resume. For a codec that starts
// only from the start, it is just a known place among the lines.
type checkpoint struct {
	text.Mark // In the content.

	in     int64  // The next byte of input,
	bit    uint8  // of which this many bits are used.
	window []byte // Deflate's last 32 KiB, packed with s2.

	// crc covers the content from memberStart, which is 0 except in a gzip file.
	crc         uint32
	memberStart int64
}

func (c *checkpoint) bytes() int64 {
	const fixed = 96
	return fixed + int64(cap(c.window))
}

// isDue reports whether a checkpoint at these offsets is far enough from those
// on either side.
func (c *Content) isDue(k known, out, in int64) bool {
	next := k.after(out)
	if next < len(k.checkpoints) && !c.areApart(k, k.checkpoints[next].Offset-out, k.checkpoints[next].in-in) {
		return false
	}
	previous := &k.checkpoints[next-1]
	return c.areApart(k, out-previous.Offset, in-previous.in)
}

func (c *Content) areApart(k known, out, in int64) bool {
	if !c.starts(atCheckpoints) {
		return out >= k.thinning*closeSpacing
	}
	return out >= k.thinning*outputSpacing || out > 0 && in >= k.thinning*inputSpacing
}

// offer notes a place from which the decoder could resume. If it is wanted, it
// waits for the content before it to be accounted for.
func (p *pass) offer(out, in int64, bit uint8, window []byte) {
	if p.pending != nil || p.blind || p.content.IsSmall() || !p.content.isDue(p.content.memo.snapshot(), out, in) {
		return
	}
	p.pending = &checkpoint{in: in, bit: bit}
	p.pending.Offset = out
	if len(window) > 0 {
		room := scratch.Get().(*[bufferSize]byte)
		defer scratch.Put(room)
		p.pending.window = bytes.Clone(s2.Encode(room[:], window))
	}
}

// commit completes the pending checkpoint, which the pass has now reached.
func (p *pass) commit() {
	c, cp := p.content, *p.pending
	cp.Mark, cp.crc, cp.memberStart = p.at.Mark, p.at.crc, p.at.memberStart
	p.pending = nil
	// Another pass may have got here first.
	added := c.memo.add(cp, func(k known) bool { return c.isDue(k, cp.Offset, cp.in) })
	if added && !c.starts(fromStart) {
		c.allowance.reach(cp.Offset)
	}
}

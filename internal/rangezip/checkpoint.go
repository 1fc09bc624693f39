package rangezip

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
	// storedSpacing is closer: such a checkpoint is tiny, and resuming from it
	// means fetching bytes only to carry the CRC on.
	storedSpacing = 64 << 10
)

// A checkpoint is a place from which decoding can resume.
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

// isDue reports whether a checkpoint at these offsets is far enough past the last.
func (f *File) isDue(k known, out, in int64) bool {
	last := k.last()
	if f.isStored() {
		return out-last.Offset >= k.thinning*storedSpacing
	}
	return out-last.Offset >= k.thinning*outputSpacing || out > last.Offset && in-last.in >= k.thinning*inputSpacing
}

// offer notes a place from which the decoder could resume. If it is wanted, it
// waits for the content before it to be accounted for.
func (p *pass) offer(out, in int64, bit uint8, window []byte) {
	if p.pending != nil || out <= p.known || !p.file.isDue(p.file.index.snapshot(), out, in) {
		return
	}
	p.pending = &checkpoint{in: in, bit: bit}
	p.pending.Offset = out
	if len(window) > 0 {
		p.pending.window = bytes.Clone(s2.Encode(nil, window))
	}
}

// commit completes the pending checkpoint, which the pass has now reached.
func (p *pass) commit() {
	cp := *p.pending
	cp.Mark, cp.crc, cp.memberStart = p.at.Mark, p.at.crc, p.at.memberStart
	p.pending, p.known = nil, cp.Offset
	// Another pass may have got here first.
	p.file.index.add(cp, func(k known) bool { return p.file.isDue(k, cp.Offset, cp.in) })
}

package rangezip

import (
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/s2"
)

// inflaters serve small entries, of which a search reads thousands. Options
// cannot be set on a reused one, so the others get their own.
var inflaters = sync.Pool{New: func() any { return flate.NewReader(nil) }}

// startInflate decodes the deflate stream that p.buffered holds from cp on.
func (p *pass) startInflate(cp checkpoint) {
	if p.file.isSmall() {
		inflater := inflaters.Get().(io.Reader)
		_ = inflater.(flate.Resetter).Reset(p.buffered, nil) // It cannot fail.
		p.decoder, p.release = inflater, func() { inflaters.Put(inflater) }
		return
	}
	window, _ := s2.Decode(nil, cp.window) // Ours, so it fails only if there is none.
	p.decoder = flate.NewReaderOpts(p.buffered,
		flate.WithResumeFrom(flate.InflateCheckpoint{UncompressedOffset: cp.Offset, CompressedOffset: cp.in, BitOffset: cp.bit, Window: window}),
		// Yielding at each block's end keeps a read within the input planned for it.
		flate.WithPartialBlock(),
		flate.WithEobCallback(func(block flate.InflateCheckpoint) {
			if !block.Final {
				p.offer(block.UncompressedOffset, block.CompressedOffset, block.BitOffset, block.Window)
			}
		}),
	)
}

package seekable

import (
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/s2"
)

// inflaters serve small entries, of which a search reads thousands. Options
// cannot be set on a reused one, so the others get their own.
var inflaters = sync.Pool{New: func() any { return flate.NewReader(nil) }}

type deflateCodec struct{}

func (deflateCodec) String() string                        { return "deflate" }
func (deflateCodec) access() access                        { return access{kind: atCheckpoints} }
func (deflateCodec) newDecoder(p *pass) (io.Reader, error) { return p.newInflater(), nil }

// newInflater decodes the deflate stream that p.buffered holds from p.at on.
func (p *pass) newInflater() io.Reader {
	if p.content.IsSmall() {
		inflater := inflaters.Get().(io.Reader)
		_ = inflater.(flate.Resetter).Reset(p.buffered, nil) // It cannot fail.
		p.recycle = func() { inflaters.Put(inflater) }
		return inflater
	}
	window, _ := s2.Decode(nil, p.at.window) // Ours, so it fails only if there is none.
	return flate.NewReaderOpts(p.buffered,
		flate.WithResumeFrom(flate.InflateCheckpoint{UncompressedOffset: p.at.Offset, CompressedOffset: p.at.in, BitOffset: p.at.bit, Window: window}),
		// Yielding at each block's end keeps a read within the input planned for it.
		flate.WithPartialBlock(),
		flate.WithEobCallback(func(block flate.InflateCheckpoint) {
			if !block.Final {
				p.offer(block.UncompressedOffset, block.CompressedOffset, block.BitOffset, block.Window)
			}
		}),
	)
}

package seekable

import (
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/s2"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/inflate"
)

// tinyEntry is the size up to which package inflate's larger tables take longer
// to build than they save.
const tinyEntry = 8 << 10

// tinyDecoders serve tiny entries, of which a search reads thousands. Options
// cannot be set on a reused one, so the others get their own.
var tinyDecoders = sync.Pool{New: func() any { return flate.NewReader(nil) }}

type deflateCodec struct{}

func (deflateCodec) String() string { return "deflate" }
func (deflateCodec) access() access { return access{kind: atCheckpoints} }

// newDecoder leaves tiny entries and short windows to klauspost's decoder, which needs
// little memory and decodes little beyond what is read. Each resumes from the
// other's checkpoints.
func (deflateCodec) newDecoder(p *pass) (io.Reader, error) {
	if p.content.declared.Size <= tinyEntry {
		tiny := tinyDecoders.Get().(io.Reader)
		_ = tiny.(flate.Resetter).Reset(p.buffered, nil) // It cannot fail.
		p.recycle = func() { tinyDecoders.Put(tiny) }
		return tiny, nil
	}
	if p.content.IsSmall() || p.until-p.at.Offset > Small {
		return p.newInflater()
	}
	return flate.NewReaderOpts(p.buffered,
		flate.WithResumeFrom(flate.InflateCheckpoint{UncompressedOffset: p.at.Offset, CompressedOffset: p.at.in, BitOffset: p.at.bit, Window: p.at.unpack()}),
		// Yielding at each block's end keeps a read within the input planned for it.
		flate.WithPartialBlock(),
		flate.WithEobCallback(func(block flate.InflateCheckpoint) {
			if !block.Final {
				p.offer(block.UncompressedOffset, block.CompressedOffset, block.BitOffset, block.Window)
			}
		}),
	), nil
}

// unpack returns c's window.
func (c *checkpoint) unpack() []byte {
	window, _ := s2.Decode(nil, c.window) // Ours, so it fails only if there is none.
	return window
}

// An inflater is an [inflate.Reader] as the decoder of a pass.
type inflater struct {
	*inflate.Reader
	pass *pass
}

// newInflater decodes the deflate stream that p.buffered holds from p.at on.
func (p *pass) newInflater() (*inflater, error) {
	options := inflate.Options{
		From:    inflate.Checkpoint{In: p.at.in, Bit: p.at.bit, Out: p.at.Offset, Window: p.at.unpack()},
		OnBlock: func(c inflate.Checkpoint) { p.offer(c.Out, c.In, c.Bit, c.Window) },
	}
	// Less is not worth workers, and the parts of a parallel read need none.
	if p.until-p.at.Offset > parallelPart {
		options.AheadUntil = p.input.until
	}
	in := &inflater{pass: p}
	err := p.waitFor(func() (err error) {
		if in.Reader, err = inflate.NewReader(p.ctx, p.content.allowance.Budget, p.buffered, options); err != nil {
			return refusal{err}
		}
		p.recycle = func() { in.Close() }
		return nil
	})
	return in, err
}

func (in *inflater) Read(buf []byte) (n int, err error) {
	if in.Buffered() > 0 {
		return in.Reader.Read(buf)
	}
	// The Reader takes turns of its own.
	if failed := in.pass.waitFor(func() error { n, err = in.Reader.Read(buf); return nil }); failed != nil {
		return 0, failed
	}
	if errors.Is(err, inflate.ErrCutShort) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

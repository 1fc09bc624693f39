package seekable

import (
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/s2"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/inflate"
)

type deflateCodec struct{}

func (deflateCodec) String() string { return "deflate" }
func (deflateCodec) access() access { return access{kind: atCheckpoints} }

func (deflateCodec) newDecoder(p *pass) (io.Reader, error) {
	if p.content.IsSmall() {
		small := smallInflaters.Get().(io.Reader)
		_ = small.(flate.Resetter).Reset(p.buffered, nil) // It cannot fail.
		p.recycle = func() { smallInflaters.Put(small) }
		return small, nil
	}
	return p.newInflater()
}

// smallInflaters serve small entries, of which a search reads thousands. Options
// cannot be set on a reused one, so the others get their own.
var smallInflaters = sync.Pool{New: func() any { return flate.NewReader(nil) }}

// An inflater decodes deflate streams one after another, and offers its pass a
// checkpoint at each block. Both kinds resume from the other's checkpoints.
type inflater interface {
	// Read returns io.EOF at the end of each stream.
	io.Reader
	// rest returns the input after the stream that has ended, and its offset.
	rest() (peeker, int64)
	// restart goes on to a stream that starts at the pass's place.
	restart()
}

// A peeker is input that can be parsed without taking more than is used.
type peeker interface {
	io.Reader
	io.ByteReader
	Peek(n int) ([]byte, error)
}

// newInflater decodes the deflate stream that p.buffered holds from p.at on.
func (p *pass) newInflater() (inflater, error) {
	window, _ := s2.Decode(nil, p.at.window) // Ours, so it fails only if there is none.
	from := inflate.Checkpoint{In: p.at.in, Bit: p.at.bit, Out: p.at.Offset, Window: window}
	if p.until-from.Out > Small && p.input.until-from.In > bufferSize {
		return p.newLongInflater(from)
	}
	short := &shortInflater{pass: p}
	short.start(from)
	return short, nil
}

// A shortInflater needs little memory, and decodes little beyond what is read.
type shortInflater struct {
	io.Reader
	pass *pass
}

func (s *shortInflater) start(from inflate.Checkpoint) {
	s.Reader = flate.NewReaderOpts(s.pass.buffered,
		flate.WithResumeFrom(flate.InflateCheckpoint{UncompressedOffset: from.Out, CompressedOffset: from.In, BitOffset: from.Bit, Window: from.Window}),
		// Yielding at each block's end keeps a read within the input planned for it.
		flate.WithPartialBlock(),
		flate.WithEobCallback(func(block flate.InflateCheckpoint) {
			if !block.Final {
				s.pass.offer(block.UncompressedOffset, block.CompressedOffset, block.BitOffset, block.Window)
			}
		}),
	)
}

func (s *shortInflater) rest() (peeker, int64) { return s.pass.buffered, s.pass.consumed() }
func (s *shortInflater) restart() {
	s.start(inflate.Checkpoint{In: s.pass.at.in, Out: s.pass.at.Offset})
}

// A longInflater is several times as fast, and can use several processors.
type longInflater struct {
	reader *inflate.Reader
	pass   *pass
}

func (p *pass) newLongInflater(from inflate.Checkpoint) (inflater, error) {
	options := inflate.Options{From: from, OnBlock: func(c inflate.Checkpoint) { p.offer(c.Out, c.In, c.Bit, c.Window) }}
	// The parts of a parallel read keep the processors busy as it is.
	if p.until-from.Out > parallelPart {
		options.AheadUntil = p.input.until
	}
	long := &longInflater{pass: p}
	return long, p.waitFor(func() (err error) {
		if long.reader, err = inflate.NewReader(p.ctx, p.content.allowance.Budget, p.buffered, options); err != nil {
			return refusal{err}
		}
		p.recycle = func() { long.reader.Close() }
		return nil
	})
}

func (l *longInflater) Read(buf []byte) (n int, err error) {
	if l.reader.Buffered() > 0 {
		return l.reader.Read(buf)
	}
	// The reader takes turns of its own.
	if failed := l.pass.waitFor(func() error { n, err = l.reader.Read(buf); return nil }); failed != nil {
		return 0, failed
	}
	if errors.Is(err, inflate.ErrCutShort) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func (l *longInflater) rest() (peeker, int64) { return l.reader.Rest(), l.reader.Rest().Offset() }
func (l *longInflater) restart()              { l.reader.Restart() }

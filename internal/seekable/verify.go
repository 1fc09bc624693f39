package seekable

import (
	"errors"
	"io"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/fault"
)

// finishEntry checks declared content that has reached its size or whose decoder
// has failed with err. It returns io.EOF if the content is sound.
func (p *pass) finishEntry(err error) error {
	declared := p.content.declared
	if err == nil && declared.InputSize > 0 && !p.content.starts(anywhere) {
		var extra [1]byte
		for n := 0; err == nil; {
			if n, err = p.readDecoder(extra[:]); n > 0 {
				return p.mismatch("it is longer than the %d bytes that it declares", declared.Size)
			}
		}
	}
	switch {
	case err != nil && err != io.EOF && !errors.Is(err, errTrailing), p.input.err != nil:
		return p.decodeError(err)
	case p.at.Offset < declared.Size:
		return p.mismatch("it ends after %d of the %d bytes that it declares", p.at.Offset, declared.Size)
	case declared.HasCRC && !p.blind && p.at.crc != declared.CRC32:
		return p.mismatch("its CRC is %08x, not the declared %08x", p.at.crc, declared.CRC32)
	}
	return p.finish(Undamaged)
}

// finishFile ends a compressed file whose decoder has failed with err.
func (p *pass) finishFile(err error) error {
	switch {
	case p.input.err != nil:
		return p.input.err
	case err == io.EOF:
		return p.finish(Undamaged)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return p.finish(CutShort)
	case errors.Is(err, errTrailing):
		return p.finish(TrailingBytes)
	}
	return p.decodeError(err)
}

func (p *pass) finish(damage Damage) error {
	if end := p.at.Mark; !p.blind {
		p.content.memo.update(func(k *known) { k.end, k.damage = &end, damage })
	}
	return io.EOF
}

// mismatch condemns the content for all later reads: any of its bytes may be the wrong ones.
func (p *pass) mismatch(format string, args ...any) error {
	err := fault.CorruptEntry(format, args...)
	p.content.memo.update(func(k *known) { k.mismatch = err })
	return refusal{err}
}

func (p *pass) decodeError(err error) error {
	_, refused := errors.AsType[refusal](err)
	switch {
	case p.input.err != nil:
		return p.input.err
	case refused:
		return err
	case p.ctx.Err() != nil:
		return p.ctx.Err()
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fault.CorruptEntry("its compressed data is cut short after %d bytes of content", p.at.Offset)
	}
	return fault.CorruptEntry("its compressed data is invalid after %d bytes of content: %v", p.at.Offset, err)
}

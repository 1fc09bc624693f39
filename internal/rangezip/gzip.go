package rangezip

import (
	"bytes"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
)

const (
	gzipSignature = "\x1f\x8b\x08"
	shortestGzip  = 20
)

// IsGzip reports whether head starts with gzip's signature.
func IsGzip(head []byte) bool { return bytes.HasPrefix(head, []byte(gzipSignature)) }

// gzipHeaders only parse headers: they offer no checkpoints to decode with.
var gzipHeaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

func (p *pass) readGzip(buf []byte) (int, error) {
	if p.decoder == nil {
		return 0, p.startMember()
	}
	n, err := p.decoder.Read(buf)
	limitErr := p.advance(buf[:n])
	switch {
	case err == io.EOF:
		if err := p.finishMember(); err != nil {
			return 0, err
		}
	case err != nil:
		return 0, p.decodeError(err)
	}
	return n, limitErr
}

func (p *pass) startMember() error {
	// Tools that write whole blocks pad the file with zeros.
	for b := byte(0); b == 0; {
		var err error
		if b, err = p.buffered.ReadByte(); err == io.EOF {
			return p.finish()
		} else if err != nil {
			return err
		}
	}
	_ = p.buffered.UnreadByte()
	header := gzipHeaders.Get().(*gzip.Reader)
	defer gzipHeaders.Put(header)
	if err := header.Reset(p.buffered); err != nil {
		return p.decodeError(err)
	}
	start := checkpoint{Mark: p.at.Mark, in: p.input.pos - int64(p.buffered.Buffered()), memberStart: p.at.Offset}
	p.at = start
	// A member may be a single block, with no other place to resume from.
	p.offer(start.Offset, start.in, 0, nil)
	p.startInflate(start)
	return nil
}

func (p *pass) finishMember() error {
	var trailer [8]byte
	if _, err := io.ReadFull(p.buffered, trailer[:]); err != nil {
		return p.decodeError(err)
	}
	if le.Uint32(trailer[:]) != p.at.crc || le.Uint32(trailer[4:]) != uint32(p.at.Offset-p.at.memberStart) {
		return p.mismatch("the gzip member that ends at byte %d of its content fails its CRC or size check", p.at.Offset)
	}
	p.decoder = nil
	return nil
}

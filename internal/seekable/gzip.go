package seekable

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"strings"
)

const gzipSignature = "\x1f\x8b\x08"

type gzipCodec struct{}

func (gzipCodec) String() string { return "gzip" }
func (gzipCodec) access() access { return access{kind: atCheckpoints} }

func (gzipCodec) newDecoder(p *pass) (io.Reader, error) {
	d := &gzipDecoder{pass: p}
	if p.at.in > 0 {
		d.member = p.newInflater() // Every checkpoint but the start is inside a member.
	}
	return d, nil
}

// A gzipDecoder reads any number of members. The pass keeps each one's CRC, so
// that checkpoints have it.
type gzipDecoder struct {
	pass   *pass
	member io.Reader // Nil between members.
	ended  bool      // member is at its end, and its trailer is next.
}

func (d *gzipDecoder) Read(buf []byte) (int, error) {
	switch {
	case d.member == nil:
		return 0, d.startMember()
	case d.ended:
		d.member, d.ended = nil, false
		return 0, d.checkTrailer()
	}
	n, err := d.member.Read(buf)
	if d.ended = err == io.EOF; d.ended {
		return n, nil
	}
	return n, err
}

func (d *gzipDecoder) startMember() error {
	p := d.pass
	if err := nextStream(p.buffered, gzipSignature); err != nil {
		return err
	}
	if err := skipGzipHeader(p.buffered); err != nil {
		return unexpected(err)
	}
	p.at = checkpoint{Mark: p.at.Mark, in: p.consumed(), memberStart: p.at.Offset}
	// A member may be a single block, with no other place to resume from.
	p.offer(p.at.Offset, p.at.in, 0, nil)
	d.member = p.newInflater()
	return nil
}

// nextStream passes over the zeros with which tools that write whole blocks pad a
// file. It returns nil if signature follows, and io.EOF if nothing does.
func nextStream(r *bufio.Reader, signature string) error {
	for {
		b, err := r.ReadByte()
		if err != nil {
			return err
		}
		if b != 0 {
			_ = r.UnreadByte()
			break
		}
	}
	start, err := r.Peek(len(signature))
	if !strings.HasPrefix(signature, string(start)) {
		return errTrailing
	}
	return unexpected(err)
}

// skipGzipHeader passes over a header of any length, which compress/gzip refuses.
func skipGzipHeader(r *bufio.Reader) error {
	const hasCRC, hasExtra, hasName, hasComment = 1 << 1, 1 << 2, 1 << 3, 1 << 4
	var fixed [10]byte
	if _, err := io.ReadFull(r, fixed[:]); err != nil {
		return err
	}
	flags := fixed[len(gzipSignature)]
	if flags&hasExtra != 0 {
		var length [2]byte
		if _, err := io.ReadFull(r, length[:]); err != nil {
			return err
		}
		if _, err := r.Discard(int(binary.LittleEndian.Uint16(length[:]))); err != nil {
			return err
		}
	}
	for _, field := range [...]byte{hasName, hasComment} {
		for more := flags&field != 0; more; {
			_, err := r.ReadSlice(0)
			if more = errors.Is(err, bufio.ErrBufferFull); err != nil && !more {
				return err
			}
		}
	}
	if flags&hasCRC != 0 {
		_, err := r.Discard(2)
		return err
	}
	return nil
}

func (d *gzipDecoder) checkTrailer() error {
	p := d.pass
	var trailer [8]byte
	if _, err := io.ReadFull(p.buffered, trailer[:]); err != nil {
		return unexpected(err)
	}
	crc, size := binary.LittleEndian.Uint32(trailer[:]), binary.LittleEndian.Uint32(trailer[4:])
	if crc != p.at.crc || size != uint32(p.at.Offset-p.at.memberStart) {
		return p.mismatch("the gzip member that ends at byte %d of its content fails its CRC or size check", p.at.Offset)
	}
	return nil
}

// unexpected keeps input that ends inside a stream from passing for its end.
func unexpected(err error) error {
	if err == io.EOF {
		return io.ErrUnexpectedEOF
	}
	return err
}

package seekable

import (
	"encoding/binary"
	"io"
	"strings"
)

const gzipSignature = "\x1f\x8b\x08"

type gzipCodec struct{}

func (gzipCodec) String() string { return "gzip" }
func (gzipCodec) access() access { return access{kind: atCheckpoints} }

func (gzipCodec) newDecoder(p *pass) (_ io.Reader, err error) {
	// Every checkpoint but the start is inside a member.
	if p.at.in == 0 {
		if err := skipGzipHeader(p.buffered); err != nil {
			return nil, err
		}
		p.startMember(p.consumed())
	}
	d := &gzipDecoder{pass: p}
	d.members, err = p.newInflater()
	return d, err
}

// A gzipDecoder reads any number of members. The pass keeps each one's CRC, so
// that checkpoints have it.
type gzipDecoder struct {
	pass *pass
	// members serves even short reads. klauspost's decoder gives up a few symbols
	// before a cut, so the end of a file that is cut short would depend on the read.
	members *inflater
	ended   bool // A member is at its end, and its trailer is next.
}

func (d *gzipDecoder) Read(buf []byte) (int, error) {
	if d.ended {
		d.ended = false
		return 0, d.nextMember()
	}
	n, err := d.members.Read(buf)
	if d.ended = err == io.EOF; d.ended {
		return n, nil
	}
	return n, err
}

func (d *gzipDecoder) nextMember() error {
	rest := d.members.Rest()
	if err := d.checkTrailer(rest); err != nil {
		return err
	}
	if err := skipGzipHeader(rest); err != nil {
		return err
	}
	d.pass.startMember(rest.Offset())
	d.members.Restart()
	return nil
}

// startMember notes that a member's data starts at the offset in of the input.
func (p *pass) startMember(in int64) {
	p.at = checkpoint{Mark: p.at.Mark, in: in, memberStart: p.at.Offset}
	// A member may be a single block, with no other place to resume from.
	p.offer(p.at.Offset, in, 0, nil)
}

// A peeker is input that can be parsed without taking more than is used.
type peeker interface {
	io.ByteReader
	Peek(n int) ([]byte, error)
}

// nextStream passes over the zeros with which tools that write whole blocks pad a
// file. It returns nil if signature follows, and io.EOF if nothing does.
func nextStream(r peeker, signature string) error {
	for {
		next, err := r.Peek(1)
		if err != nil {
			return err
		}
		if next[0] != 0 {
			break
		}
		_, _ = r.ReadByte()
	}
	start, err := r.Peek(len(signature))
	if !strings.HasPrefix(signature, string(start)) {
		return errTrailing
	}
	return unexpected(err)
}

// afterLastStream is for a decoder that has taken a few bytes, and found that they
// start no stream. It returns io.EOF if only padding follows them, and otherwise errTrailing.
func afterLastStream(r peeker) error {
	if _, err := r.Peek(1); err == nil && nextStream(r, "") == io.EOF {
		return io.EOF
	}
	return errTrailing
}

// skipGzipHeader passes over the next header, if there is one. It may be of any
// length, which compress/gzip refuses.
func skipGzipHeader(r peeker) error {
	if err := nextStream(r, gzipSignature); err != nil {
		return err
	}
	// After a failure, all that is read is zeros.
	var err error
	next := func() (b byte) {
		if err == nil {
			b, err = r.ReadByte()
		}
		return b
	}
	skip := func(n int) {
		for range n {
			next()
		}
	}
	const hasCRC, hasExtra, hasName, hasComment = 1 << 1, 1 << 2, 1 << 3, 1 << 4
	const timeAndSystem = 6
	skip(len(gzipSignature))
	flags := next()
	skip(timeAndSystem)
	if flags&hasExtra != 0 {
		skip(int(next()) | int(next())<<8)
	}
	for _, field := range [...]byte{hasName, hasComment} {
		for more := flags&field != 0; more; {
			more = next() != 0
		}
	}
	if flags&hasCRC != 0 {
		skip(2)
	}
	return unexpected(err)
}

func (d *gzipDecoder) checkTrailer(r io.Reader) error {
	p := d.pass
	var trailer [8]byte
	if _, err := io.ReadFull(r, trailer[:]); err != nil {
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

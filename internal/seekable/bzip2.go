package seekable

import (
	"compress/bzip2"
	"errors"
	"io"
)

const (
	// bzip2Memory is four bytes for each of the 900,000 in a block, and the tables.
	bzip2Memory = 4 << 20
	// bzip2Step holds a block that does not compress, and the start of the next.
	bzip2Step = 1 << 20

	errAfterBzip2 = bzip2.StructuralError("bad magic value in continuation file")
)

// isBzip2 looks past the signature, which is plain text, for the start of a block
// or the end of an empty stream.
func isBzip2(head []byte) bool {
	if len(head) < SignatureLen || string(head[:3]) != "BZh" || head[3] < '1' || head[3] > '9' {
		return false
	}
	next := string(head[4:SignatureLen])
	return next == "\x31\x41\x59\x26\x53\x59" || next == "\x17\x72\x45\x38\x50\x90"
}

type bzip2Codec struct{}

func (bzip2Codec) String() string { return "bzip2" }
func (bzip2Codec) access() access { return access{kind: fromStart, step: bzip2Step} }

func (bzip2Codec) newDecoder(p *pass) (io.Reader, error) {
	return bzip2Decoder{bzip2.NewReader(p.buffered), p.buffered}, p.reserve(bzip2Memory)
}

type bzip2Decoder struct {
	io.Reader
	input peeker
}

func (d bzip2Decoder) Read(buf []byte) (int, error) {
	n, err := d.Reader.Read(buf)
	if errors.Is(err, errAfterBzip2) {
		err = afterLastStream(d.input)
	}
	return n, err
}

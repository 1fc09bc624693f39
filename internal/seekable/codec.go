package seekable

import (
	"bytes"
	"errors"
	"io"
)

// A Codec is one way in which content is kept in bytes.
type Codec interface {
	// String returns the format's name.
	String() string

	access() access
	// newDecoder returns the content of p.buffered, which stands at p.at. A decoder
	// reports input that ends early as [io.ErrUnexpectedEOF], and input that goes
	// on with something else as errTrailing.
	newDecoder(p *pass) (io.Reader, error)
}

// An access says where a codec can start to decode.
type access struct {
	kind accessKind
	// step is, for fromStart, more input than its decoder takes to yield decodeStep
	// bytes. That much is fetched first, because a decoder that has seen a failed
	// fetch is of no use to a later call.
	step int
}

type accessKind int

const (
	anywhere accessKind = iota
	atCheckpoints
	// A fromStart decoder is kept between reads, as it has no other way to resume.
	fromStart
)

var errTrailing = errors.New("other bytes follow the compressed data")

// The codecs. Deflate is the raw stream of a zip entry, and has no signature.
var (
	Stored  Codec = storedCodec{}
	Deflate Codec = deflateCodec{}
	Gzip    Codec = gzipCodec{}
	Zstd    Codec = zstdCodec{}
	XZ      Codec = xzCodec{}
	Bzip2   Codec = bzip2Codec{}
)

// SignatureLen bytes are enough for [Detect].
const SignatureLen = 10

// Detect returns the codec of the compressed file that starts with head, or nil.
func Detect(head []byte) Codec {
	switch {
	case bytes.HasPrefix(head, []byte(gzipSignature)):
		return Gzip
	case isZstd(head):
		return Zstd
	case bytes.HasPrefix(head, []byte(xzSignature)):
		return XZ
	case isBzip2(head):
		return Bzip2
	}
	return nil
}

type storedCodec struct{}

func (storedCodec) String() string                        { return "stored" }
func (storedCodec) access() access                        { return access{kind: anywhere} }
func (storedCodec) newDecoder(p *pass) (io.Reader, error) { return &p.input, nil }

// Expanding returns a Codec for a format that only adds to its input, as one that
// leaves out runs of zeros does. It can be read only from the start.
func Expanding(name string, open func(io.Reader) (io.Reader, error)) Codec {
	return expandingCodec{name: name, open: open}
}

type expandingCodec struct {
	name string
	open func(io.Reader) (io.Reader, error)
}

func (c expandingCodec) String() string                        { return c.name }
func (expandingCodec) access() access                          { return access{kind: fromStart, step: decodeStep} }
func (c expandingCodec) newDecoder(p *pass) (io.Reader, error) { return c.open(p.buffered) }

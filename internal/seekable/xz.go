package seekable

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash"
	"hash/crc32"
	"hash/crc64"
	"io"
	"slices"

	"github.com/ulikunitz/xz/lzma"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/fault"
)

// The framing is read here, and the blocks by package lzma. Package xz would
// allocate whatever dictionary a block declares, and take a file that is cut
// between two blocks for whole. The format is https://tukaani.org/xz/xz-file-format.txt.
const (
	xzSignature = "\xfd7zXZ\x00"
	// xzFrameLen is the length of a stream's header, and of its footer.
	xzFrameLen = 12
	// xzStep holds the two chunks that a step can touch.
	xzStep = 192 << 10

	xzCRC32, xzCRC64, xzSHA256 = 1, 4, 10
	xzLZMA2                    = 0x21
)

var errXZFraming = errors.New("xz: a header is damaged")

type xzCodec struct{}

func (xzCodec) String() string                        { return "xz" }
func (xzCodec) access() access                        { return access{kind: fromStart, step: xzStep} }
func (xzCodec) newDecoder(p *pass) (io.Reader, error) { return &xzDecoder{pass: p}, nil }

type xzDecoder struct {
	pass       *pass
	inStream   bool
	checkKind  byte
	dictionary int64 // The largest so far, which is reserved.

	block      *lzma.Reader2 // Nil between blocks.
	blockStart int64
	check      hash.Hash // Nil if the stream has none that we know.

	cut      bool
	salvaged bytes.Buffer
}

func (d *xzDecoder) Read(buf []byte) (int, error) {
	switch {
	case d.salvaged.Len() > 0:
		return d.salvaged.Read(buf)
	case d.cut:
		return 0, io.ErrUnexpectedEOF
	case !d.inStream:
		return 0, d.startStream()
	case d.block == nil:
		return 0, unexpected(d.startBlock())
	}
	n, err := d.block.Read(buf)
	if d.check != nil {
		_, _ = d.check.Write(buf[:n])
	}
	switch {
	case d.cut:
		return n, nil
	case err == io.EOF:
		return n, unexpected(d.endBlock())
	}
	return n, err
}

func (d *xzDecoder) take(n int) ([]byte, error) {
	taken := make([]byte, n)
	_, err := io.ReadFull(d.pass.buffered, taken)
	return taken, unexpected(err)
}

// takeChecked takes n bytes, and returns those from start on, less the CRC that
// ends them.
func (d *xzDecoder) takeChecked(n, start int) ([]byte, error) {
	taken, err := d.take(n)
	if err != nil {
		return nil, err
	}
	covered := taken[start : n-crc32.Size]
	if crc32.ChecksumIEEE(covered) != binary.LittleEndian.Uint32(taken[n-crc32.Size:]) {
		return nil, errXZFraming
	}
	return covered, nil
}

func (d *xzDecoder) startStream() error {
	if err := nextStream(d.pass.buffered, xzSignature); err != nil {
		return err
	}
	flags, err := d.takeChecked(xzFrameLen, len(xzSignature))
	if err == nil {
		d.inStream, d.checkKind = true, flags[1]&0x0F
	}
	return err
}

func (d *xzDecoder) startBlock() error {
	d.blockStart = d.pass.consumed()
	size, err := d.pass.buffered.Peek(1)
	if err != nil {
		return err
	}
	if size[0] == 0 {
		return d.endStream()
	}
	header, err := d.takeChecked((int(size[0])+1)*4, 0)
	if err != nil {
		return err
	}
	dictionary, err := xzDictionary(header, d.blockSize())
	if err != nil {
		return err
	}
	if dictionary > d.dictionary {
		if err := d.pass.reserve(dictionary - d.dictionary); err != nil {
			return err
		}
		d.dictionary = dictionary
	}
	d.check = newXZCheck(d.checkKind)
	d.block, err = lzma.Reader2Config{DictCap: int(dictionary)}.NewReader2(xzBlockInput{d})
	return err
}

// blockSize returns the length of the content of the block whose chunks come next, if
// all of them are in the buffer, and otherwise [Rest]. Most headers do not give it.
func (d *xzDecoder) blockSize() (size uint64) {
	const end, compressed, hasProperties, longestHeader = 0, 0x80, 0xC0, 6
	chunks, _ := d.pass.buffered.Peek(d.pass.buffered.Buffered())
	for len(chunks) >= longestHeader { // The index and the footer follow the last.
		control, length := chunks[0], int(binary.BigEndian.Uint16(chunks[1:]))+1
		stored := 3 + length
		switch {
		case control == end:
			return size
		case control >= compressed:
			length += int(control&0x1F) << 16
			if stored = 5 + int(binary.BigEndian.Uint16(chunks[3:])) + 1; control >= hasProperties {
				stored++
			}
		}
		size, chunks = size+uint64(length), chunks[min(stored, len(chunks)):]
	}
	return Rest
}

// xzDictionary returns the size of the dictionary that a block's header asks for, or
// that of its content if that is less.
func xzDictionary(header []byte, size uint64) (int64, error) {
	const moreFilters, hasCompressedSize, hasSize = 0x03, 0x40, 0x80
	flags, r := header[1], bytes.NewReader(header[2:])
	if flags&hasCompressedSize != 0 {
		_, _ = binary.ReadUvarint(r) // A failure shows in the filter that follows.
	}
	if flags&hasSize != 0 {
		size, _ = binary.ReadUvarint(r)
	}
	var filter struct{ ID, Length, Dictionary byte }
	if err := binary.Read(r, binary.LittleEndian, &filter); err != nil {
		return 0, errXZFraming
	}
	if flags&moreFilters != 0 || filter.ID != xzLZMA2 {
		return 0, refusal{fault.UnsupportedEntry("it uses an xz filter other than LZMA2, such as one for executables")}
	}
	declared, err := lzma.DecodeDictCap(filter.Dictionary)
	if err != nil {
		return 0, err
	}
	if size = min(size, uint64(declared)); size > maxWindow {
		return 0, windowTooLarge("xz dictionary", size)
	}
	return max(int64(size), lzma.MinDictCap), nil
}

func newXZCheck(kind byte) hash.Hash {
	switch kind {
	case xzCRC32:
		return crc32.NewIEEE()
	case xzCRC64:
		return crc64.New(crc64.MakeTable(crc64.ECMA))
	case xzSHA256:
		return sha256.New()
	}
	return nil
}

// padding returns the bytes that bring what began at d.blockStart to a multiple of four.
func (d *xzDecoder) padding() int { return int((d.blockStart - d.pass.consumed()) & 3) }

func (d *xzDecoder) endBlock() error {
	padding, checkLen := d.padding(), 0
	if d.checkKind > 0 {
		checkLen = 4 << ((d.checkKind - 1) / 3)
	}
	end, err := d.take(padding + checkLen)
	if d.block = nil; err != nil || d.check == nil {
		return err
	}
	sum := d.check.Sum(nil)
	if d.checkKind != xzSHA256 {
		slices.Reverse(sum) // The format keeps a CRC with its least byte first.
	}
	if !bytes.Equal(sum, end[padding:]) {
		return d.pass.mismatch("an xz block that ends after byte %d of its content fails its check", d.pass.at.Offset)
	}
	return nil
}

// endStream passes over the index of the blocks, and the footer.
func (d *xzDecoder) endStream() error {
	r := d.pass.buffered
	_, _ = r.Discard(1)
	records, err := binary.ReadUvarint(r)
	for sizes := 2 * min(records, Rest); sizes > 0 && err == nil; sizes-- {
		_, err = binary.ReadUvarint(r)
	}
	if err != nil {
		return err
	}
	end, err := d.take(d.padding() + crc32.Size + xzFrameLen)
	if err == nil && !bytes.HasSuffix(end, []byte("YZ")) {
		return errXZFraming
	}
	d.inStream = false
	return err
}

// An xzBlockInput feeds a block's reader.
type xzBlockInput struct{ *xzDecoder }

// Read saves what a block has decoded when its input turns out to be cut short.
// The reader decodes up to 2 MiB before it yields any, and yields none after an
// error. Until it is told, though, it gives them up to reads of one byte.
func (in xzBlockInput) Read(buf []byte) (int, error) {
	n, err := in.pass.buffered.Read(buf)
	if err != io.EOF {
		return n, err
	}
	if !in.cut && in.block != nil {
		in.cut = true
		in.salvage()
	}
	return 0, io.ErrUnexpectedEOF
}

func (d *xzDecoder) salvage() {
	// Between two chunks the reader has nothing to give, and panics if it is asked.
	// It has no way to say where it is.
	defer func() { _ = recover() }()
	for one := make([]byte, 1); ; {
		if n, _ := d.block.Read(one); n == 0 {
			return
		}
		d.salvaged.Write(one)
	}
}

package inflate

import (
	"math/bits"
	"sync"
)

// The fields that start a block's header, by their first bit.
const (
	typeAt          = 1
	literalCountAt  = 3
	distanceCountAt = 8
	widthCountAt    = 13
	widthsAt        = 17
)

// widthOrder is the order in which a header describes the code for code widths.
var widthOrder = [...]uint8{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}

// readHeader starts the block at d.pos. If it fails, d is still at the header.
func (d *decoder) readHeader() error {
	const stored, fixed, dynamic = 0, 1, 2
	head := d.in.peek(d.pos)
	pos, next, err := d.pos+literalCountAt, inCodes, error(nil)
	switch head >> typeAt & 3 {
	case stored:
		pos = (pos + 7) &^ 7
		sizes := d.in.peek(pos)
		if uint16(sizes) != ^uint16(sizes>>16) {
			err = errStoredSize
		}
		pos, next, d.stored = pos+32, inStored, uint(uint16(sizes))
	case fixed:
		d.codes = fixedCodes()
	case dynamic:
		d.codes = &d.dynamic
		pos, err = d.dynamic.read(d.in, d.pos)
	default:
		err = errBlockType
	}
	// What lies past the end is no input, so it cannot make the stream corrupt.
	if pos > d.end {
		return errNeedInput
	}
	if err == nil {
		d.pos, d.state, d.final = pos, next, head&1 != 0
	}
	return err
}

// read takes the codes from the header of the dynamic block at pos. It returns
// the position after the last bit that it looked at.
func (c *codes) read(in *chunk, pos uint) (uint, error) {
	head := in.peek(pos)
	literals, distances := firstLength+uint(head>>literalCountAt&31), 1+uint(head>>distanceCountAt&31)
	if literals > literalSymbols || distances > distanceSymbols {
		return pos + widthCountAt, errCodes
	}
	packed, count := packedWidths(in, pos)
	pos += widthsAt + 3*count
	var widthWidths [len(widthOrder)]uint8
	for i, symbol := range widthOrder {
		widthWidths[symbol] = uint8(packed >> (3 * i) & 7)
	}
	var widthCode code
	if !widthCode.init(widthWidths[:]) {
		return pos, errCodes
	}
	const tableBits = 7
	var table [1 << tableBits]struct{ symbol, width uint8 }
	for w := uint(1); w <= tableBits; w++ {
		copy(table[1<<(w-1):], table[:1<<(w-1)])
		for i, symbol := range widthCode.ofWidth(w) {
			e := &table[widthCode.pattern(w, i)]
			e.symbol, e.width = uint8(symbol), uint8(w)
		}
	}

	const repeatLast, fewZeros, manyZeros = 16, 17, 18
	var widths [literalSymbols + distanceSymbols]uint8
	for n := uint(0); n < literals+distances; {
		input := in.peek(pos)
		e := table[input%(1<<tableBits)]
		if e.width == 0 {
			return pos + 1, errCodes
		}
		pos += uint(e.width)
		extra, run := uint(input>>(e.width&7)), uint(1)
		switch e.symbol {
		default:
			widths[n] = e.symbol
		case repeatLast:
			if pos, run = pos+2, 3+extra&3; n == 0 {
				return pos, errCodes
			}
			for i := n; i < min(n+run, uint(len(widths))); i++ {
				widths[i] = widths[n-1]
			}
		case fewZeros:
			pos, run = pos+3, 3+extra&7
		case manyZeros:
			pos, run = pos+7, 11+extra&127
		}
		if n += run; n > literals+distances {
			return pos, errCodes
		}
	}
	if !c.init(widths[:literals], widths[literals:literals+distances]) {
		return pos, errCodes
	}
	return pos, nil
}

// packedWidths returns the three-bit widths in the dynamic header at pos, and their count.
func packedWidths(in *chunk, pos uint) (packed uint64, count uint) {
	count = 4 + uint(in.peek(pos+widthCountAt)&15)
	return in.peek(pos+widthsAt) & (1<<(3*count) - 1), count
}

// wholeCode is the sum of the shares of a complete code's symbols.
const wholeCode = 1 << 7

// shares sums, for four packed widths, the share of all patterns that each takes.
var shares = sync.OnceValue(func() *[1 << 12]uint16 {
	var sums [1 << 12]uint16
	for i := 1; i < len(sums); i++ {
		sums[i] = sums[i>>3] + wholeCode>>(i&7)%wholeCode
	}
	return &sums
})

// findBlock returns the first position in [from, to) that looks like the start of
// a dynamic block other than the last, or else to. Few wrong ones do.
func findBlock(in *chunk, from, to uint) uint {
	const stride = 40
	sums := shares()
	for ; from < to; from += stride {
		// Each bit of these words speaks for the position of that bit.
		w := in.peek(from)
		ones := w & (w >> 1) & (w >> 2) & (w >> 3)
		dynamic := ^w & ^(w >> typeAt) & (w >> (typeAt + 1))
		tooMany := ones>>(literalCountAt+1) | ones>>(distanceCountAt+1)
		for set := dynamic &^ tooMany & (1<<stride - 1); set != 0; set &= set - 1 {
			pos := from + uint(bits.TrailingZeros64(set))
			p, _ := packedWidths(in, pos)
			if sums[p&0xfff]+sums[p>>12&0xfff]+sums[p>>24&0xfff]+sums[p>>36&0xfff]+sums[p>>48&0xfff] == wholeCode {
				return min(pos, to)
			}
		}
	}
	return to
}

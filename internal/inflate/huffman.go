package inflate

import (
	"math/bits"
	"sync"
)

const (
	maxCodeBits = 15

	endOfBlock      = 256
	firstLength     = 257
	literalSymbols  = 286 // With the end of the block and the lengths.
	distanceSymbols = 30
	fixedSymbols    = 288
)

// An extent is the values that a length or distance symbol stands for: base,
// plus a number of so many extra bits. RFC 1951 lists them in section 3.2.5.
type extent struct{ base, extra uint }

var lengthExtents, distanceExtents = func() (lengths [literalSymbols - firstLength]extent, distances [distanceSymbols]extent) {
	fill := func(extents []extent, base uint, perWidth int) {
		for i := range extents {
			extents[i] = extent{base, uint(max(0, i/perWidth-1))}
			base += 1 << extents[i].extra
		}
	}
	fill(lengths[:], 3, 4)
	fill(distances[:], 1, 2)
	lengths[len(lengths)-1] = extent{base: 258}
	return lengths, distances
}()

// A code is a canonical Huffman code.
type code struct {
	// symbols[first[w]:first[w+1]] have codes of w bits, which count up from lowest[w].
	symbols [fixedSymbols]uint16
	first   [maxCodeBits + 2]uint
	lowest  [maxCodeBits + 2]uint
}

// init makes the code in which each symbol has the given width, and reports
// whether there is one. As in zlib, it must be complete, empty or a single bit.
func (c *code) init(widths []uint8) bool {
	var count [maxCodeBits + 1]uint
	for _, w := range widths {
		if w != 0 {
			count[w&maxCodeBits]++
		}
	}
	for w := 1; w <= maxCodeBits; w++ {
		c.first[w+1] = c.first[w] + count[w]
		c.lowest[w+1] = (c.lowest[w] + count[w]) << 1
	}
	if used := c.first[maxCodeBits+1]; c.lowest[maxCodeBits+1] != 2<<maxCodeBits && (used > 1 || used != count[1]) {
		return false
	}
	next := c.first
	for symbol, w := range widths {
		if w != 0 {
			c.symbols[next[w&maxCodeBits]] = uint16(symbol)
			next[w&maxCodeBits]++
		}
	}
	return true
}

// ofWidth returns the symbols whose codes have w bits.
func (c *code) ofWidth(w uint) []uint16 { return c.symbols[c.first[w]:c.first[w+1]] }

// pattern returns the code of ofWidth(w)[i], in the order of the input's bits.
func (c *code) pattern(w uint, i int) uint {
	return uint(bits.Reverse16(uint16(c.lowest[w]+uint(i)))) >> ((16 - w) & 15)
}

// decode returns the symbol at the start of input, and its width, which is known
// to be no less than least. Where an incomplete code has no symbol, it returns one
// that is in no alphabet.
func (c *code) decode(input uint64, least uint) (symbol, width uint) {
	reversed := uint(bits.Reverse16(uint16(input)))
	for w := least; w <= maxCodeBits; w++ {
		if i := c.first[w] + reversed>>(16-w) - c.lowest[w]; i < c.first[w+1] {
			return uint(c.symbols[i]), w
		}
	}
	return fixedSymbols, 1
}

const (
	headBits = 11
	tailBits = 9

	// uncommon is set in an entry for bits that the table cannot decode.
	uncommon = 1 << 7
	// widthShift is where tails and uncommon heads have the width of their code,
	// or else the least that it can be.
	widthShift = 8
	// extraShift is where a tail has the mask for its extra bits.
	extraShift = 16
	// hasTail is set in a head that a distance follows.
	hasTail = 1 << 63
)

// codes are a block's two codes, with tables that decode its common tokens in
// two look-ups. The lowest byte of an entry is the number of bits that it takes.
type codes struct {
	// heads are tokens that are complete but for the distance of a match.
	heads [1 << headBits]token
	// tails have, in the place of a token's distance, what must be added to a head's.
	tails [1 << tailBits]token

	literals, distances code
}

var fixedCodes = sync.OnceValue(func() *codes {
	var widths [fixedSymbols + 32]uint8
	from := 0
	for _, run := range []struct{ end, width int }{{144, 8}, {256, 9}, {280, 7}, {fixedSymbols, 8}, {len(widths), 5}} {
		for ; from < run.end; from++ {
			widths[from] = uint8(run.width)
		}
	}
	c := new(codes)
	c.init(widths[:fixedSymbols], widths[fixedSymbols:])
	return c
})

func (c *codes) init(literalWidths, distanceWidths []uint8) bool {
	if !c.literals.init(literalWidths) || !c.distances.init(distanceWidths) {
		return false
	}
	c.fillHeads()
	c.fillTails()
	return true
}

// fillHeads grows the table one bit at a time: it doubles what is there, then
// enters the symbols, and the pairs of them, that take exactly that many bits.
func (c *codes) fillHeads() {
	type item struct {
		pattern uint
		// after is what the item adds to the token of a literal before it.
		after token
	}
	var (
		// items[first[w]:first[w+1]] take w bits. Up to lengths[w] they are literals.
		items          [2*256 + 1]item
		first, lengths [headBits + 2]int
		n              int
		// The length symbols that take w bits with their extra ones, as a set.
		lengthsOfWidth [maxCodeBits + 6]uint32
		lengthPatterns [len(lengthExtents)]uint
	)
	c.heads[0] = uncommon | (headBits+1)<<widthShift
	for w := uint(1); w <= headBits; w++ {
		copy(c.heads[1<<(w-1):], c.heads[:1<<(w-1)])
		for i, symbol := range c.literals.ofWidth(w) {
			pattern := c.literals.pattern(w, i)
			if symbol < endOfBlock {
				c.heads[pattern] = literal(uint(symbol)) | idleDistance<<distanceShift | token(w)
				items[n] = item{pattern, literal(uint(symbol)<<8) | idleDistance<<distanceShift | token(w)}
				n++
				continue
			}
			c.heads[pattern] = uncommon | token(w)<<widthShift
			if l := uint(symbol) - firstLength; l < uint(len(lengthExtents)) {
				lengthsOfWidth[w+lengthExtents[l].extra] |= 1 << l
				lengthPatterns[l] = pattern
			}
		}
		lengths[w] = n
		for set := lengthsOfWidth[w]; set != 0; set &= set - 1 {
			l := bits.TrailingZeros32(set)
			e := lengthExtents[l]
			for extra := range uint(1) << e.extra {
				it := item{lengthPatterns[l] | extra<<(w-e.extra), hasTail | token(e.base+extra)<<lengthShift | token(w)}
				c.heads[it.pattern], items[n] = it.after, it
				n++
			}
		}
		first[w+1] = n
		for lead := uint(1); lead < w; lead++ {
			seconds := items[first[w-lead]:first[w-lead+1]]
			if len(seconds) == 0 {
				continue
			}
			for _, it := range items[first[lead]:lengths[lead]] {
				head := literal(uint(uint16(it.after>>literalShift))>>8) | token(lead)
				for _, second := range seconds {
					c.heads[(it.pattern|second.pattern<<(lead&15))%(1<<headBits)] = head + second.after
				}
			}
		}
	}
}

func (c *codes) fillTails() {
	tails := &c.tails
	tails[0] = uncommon | (tailBits+1)<<widthShift
	for w := uint(1); w <= tailBits; w++ {
		copy(tails[1<<(w-1):], tails[:1<<(w-1)])
		for i, symbol := range c.distances.ofWidth(w) {
			entry := token(uncommon)
			if symbol < distanceSymbols {
				e := distanceExtents[symbol]
				entry = token(e.base)<<distanceShift ^ hasTail | (1<<e.extra-1)<<extraShift | token(w+e.extra)
			}
			tails[c.distances.pattern(w, i)] = entry | token(w)<<widthShift
		}
	}
}

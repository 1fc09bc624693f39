package inflate

import (
	"errors"
	"io"
	"math"
)

const (
	// chunkSize is a power of two, so that masks can stand in for bounds checks.
	chunkSize = 512 << 10
	// margin is more than the longest header. It is kept free at the start of a
	// chunk for what the one before could not decode, and at the end for looking
	// past the input.
	margin = 1 << 10

	// nowhere is no position in a chunk.
	nowhere = math.MaxUint
)

// A chunk holds a stretch of input. Positions in it count bits.
type chunk [chunkSize + 8]byte

// peekBits is how many bits of a peek are sure to be input.
const peekBits = 57

func (c *chunk) peek(pos uint) uint64 {
	at := pos >> 3 % chunkSize
	return le.Uint64(c[at:at+8]) >> (pos & 7)
}

var errNeedInput = errors.New("the chunk is used up")

type state uint8

const (
	atHeader state = iota
	inCodes
	inStored
	atEnd
)

// A decoder turns a chunk into tokens. It can stop between any two.
type decoder struct {
	in       *chunk
	pos, end uint

	state   state
	final   bool   // The block is the stream's last.
	stored  uint   // The bytes left of a stored block.
	codes   *codes // Those of any other block.
	dynamic codes

	// mixed is how many tokens to decode before looking for a run of literals again,
	// and doubt how many looks in a row have found none.
	mixed, doubt int
}

// decode fills tokens and returns their number. It stops early without an error
// if a block starts at the position stop, and with io.EOF after the last block.
func (d *decoder) decode(tokens []token, stop uint) (n int, err error) {
	for n < len(tokens) && err == nil {
		more := 0
		switch d.state {
		case atHeader:
			if d.pos == stop {
				return n, nil
			}
			err = d.readHeader()
		case inCodes:
			more, err = d.decodeCodes(tokens[n:])
		case inStored:
			more, err = d.decodeStored(tokens[n:])
		case atEnd:
			err = io.EOF
		}
		n += more
	}
	return n, err
}

// endBlock adds the mark, if any, for a block that ends at d.pos.
func (d *decoder) endBlock(tokens []token) int {
	if d.final {
		d.state = atEnd
		return 0
	}
	d.state, tokens[0] = atHeader, mark(blockEnd, d.pos)
	return 1
}

func (d *decoder) decodeStored(tokens []token) (int, error) {
	if d.stored == 0 {
		return d.endBlock(tokens), nil
	}
	run := min(d.stored, (d.end-d.pos)/8, maxRun)
	if run == 0 {
		return 0, errNeedInput
	}
	tokens[0] = mark(storedRun, d.pos/8*maxRun+run-1)
	d.pos, d.stored = d.pos+8*run, d.stored-run
	return 1, nil
}

func (d *decoder) decodeCodes(tokens []token) (int, error) {
	n := 0
	if d.mixed == 0 {
		// Each look for a run of literals that finds none puts the next one off for longer.
		const longRun, maxDoubt = 4, 10
		if n = d.decodeLiterals(tokens); n >= longRun {
			d.doubt = 0
		} else {
			d.doubt = min(d.doubt+1, maxDoubt)
		}
		d.mixed = 1 << d.doubt
	}
	tokens = tokens[:min(n+d.mixed, len(tokens))]
	common := d.decodeCommon(tokens[n:])
	if n, d.mixed = n+common, d.mixed-common; n == len(tokens) {
		return n, nil
	}
	t, pos, err := d.codes.decodeAny(d.in, d.pos)
	if pos > d.end {
		return n, errNeedInput
	}
	if err != nil {
		return n, err
	}
	if d.pos = pos; t == 0 {
		return n + d.endBlock(tokens[n:]), nil
	}
	tokens[n] = t
	return n + 1, nil
}

// decodeCommon decodes for as long as the tables can, and the input's end is not
// near. Its speed is set by look-ups that wait for each other. So that none waits
// for a peek as well, a token's codes are looked up in the bits that were left over
// from the token before.
func (d *decoder) decodeCommon(tokens []token) int {
	if d.end < d.pos+peekBits {
		return 0
	}
	in, c, pos, last := d.in, d.codes, d.pos, d.end-peekBits
	left := in.peek(pos)
	for n := range tokens {
		head := c.heads[left%(1<<headBits)]
		left >>= head & 63
		tail := c.tails[left%(1<<tailBits)] & token(int64(head)>>63) // Zero without hasTail.
		if (head|tail)&uncommon != 0 || pos > last {
			d.pos = pos
			return n
		}
		input := in.peek(pos) >> (head & 63)
		left = input >> (tail & 63)
		pos += uint(uint8(head + tail))
		tokens[n] = head + (tail>>distanceShift+token(uint16(input>>(tail>>widthShift&63))&uint16(tail>>extraShift)))<<distanceShift
	}
	d.pos = pos
	return len(tokens)
}

// decodeLiterals decodes pairs of heads up to the next match. It is the quicker
// way where matches are few.
func (d *decoder) decodeLiterals(tokens []token) int {
	in, c, pos := d.in, d.codes, d.pos
	left := in.peek(pos)
	for n := range tokens {
		first := c.heads[left%(1<<headBits)]
		second := c.heads[left>>(first&63)%(1<<headBits)]
		if (first|second)&(hasTail|uncommon) != 0 || pos+peekBits > d.end {
			d.pos = pos
			return n
		}
		left = in.peek(pos) >> (first & 63) >> (second & 63)
		pos += uint(uint8(first + second))
		tokens[n] = token(uint32(first)) + second&(0xff<<countShift) + token(uint16(second>>literalShift))<<((literalShift+8*first.literals())&63)
	}
	d.pos = pos
	return len(tokens)
}

// decodeAny decodes the symbol at pos, however long its code. It returns the token,
// which is zero at the end of the block, and the position after it.
func (c *codes) decodeAny(in *chunk, pos uint) (token, uint, error) {
	input := in.peek(pos)
	least := uint(1)
	if head := c.heads[input%(1<<headBits)]; head&uncommon != 0 {
		least = uint(uint8(head >> widthShift))
	}
	symbol, used := c.literals.decode(input, least)
	switch {
	case symbol < endOfBlock:
		return literal(symbol) | idleDistance<<distanceShift, pos + used, nil
	case symbol == endOfBlock:
		return 0, pos + used, nil
	case symbol >= literalSymbols:
		return 0, pos + used, errSymbol
	}
	value := func(e extent) token {
		extra := input >> (used & 63) & (1<<(e.extra&63) - 1)
		used += e.extra
		return token(e.base) + token(extra)
	}
	length := value(lengthExtents[symbol-firstLength])
	rest := input >> (used & 63)
	symbol, width := c.distances.decode(rest, uint(uint8(c.tails[rest%(1<<tailBits)]>>widthShift)))
	if used += width; symbol >= distanceSymbols {
		return 0, pos + used, errSymbol
	}
	distance := value(distanceExtents[symbol])
	return length<<lengthShift | distance<<distanceShift, pos + used, nil
}

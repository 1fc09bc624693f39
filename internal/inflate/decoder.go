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
	n := d.decodeCommon(tokens)
	if n == len(tokens) {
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

// decodeCommon decodes for as long as the tables can, and the input's end is not near.
func (d *decoder) decodeCommon(tokens []token) int {
	in, c, pos, end := d.in, d.codes, d.pos, d.end
	input := in.peek(pos)
	head := c.heads[input%(1<<headBits)]
	n := 0
	for ; n < len(tokens) && pos+peekBits <= end; n++ {
		input >>= head & 63
		if c.fewMatches {
			// Here the branch is easy to guess, and saves looking for a distance.
			if next := c.heads[input%(1<<headBits)]; (head|next)&(tailMask<<distanceShift|uncommon) == 0 {
				tokens[n] = head + next&(0xff<<countShift) + next>>literalShift<<((literalShift+8*head.literals())&63)
				pos += uint(uint8(head + next))
				head = c.heads[input>>(next&63)%(1<<headBits)]
				input = in.peek(pos)
				continue
			}
		}
		tail := c.tails[(input|1<<tailBits)&uint64(head>>distanceShift)&tailMask]
		if (head|tail)&uncommon != 0 {
			break
		}
		tokens[n] = head + (tail>>distanceShift+token(uint16(input>>(tail>>widthShift&63))&uint16(tail>>extraShift)))<<distanceShift
		pos += uint(uint8(head + tail))
		// Enough bits are left for the next head, which need not wait for the peek.
		head = c.heads[input>>(tail&63)%(1<<headBits)]
		input = in.peek(pos)
	}
	d.pos = pos
	return n
}

// decodeAny decodes the symbol at pos without the tables. It returns the token,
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
	symbol, width := c.distances.decode(rest, uint(uint8(c.tails[(rest|1<<tailBits)&tailMask]>>widthShift)))
	if used += width; symbol >= distanceSymbols {
		return 0, pos + used, errSymbol
	}
	distance := value(distanceExtents[symbol])
	return length<<lengthShift | distance<<distanceShift, pos + used, nil
}

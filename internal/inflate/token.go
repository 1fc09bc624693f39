package inflate

import "encoding/binary"

var le = binary.LittleEndian

// A token is a step of the content that can be decoded without knowing the
// window: up to two literals, then a match, which may be empty. All tokens are
// replayed alike, so that the processor has no branch to guess.
//
//	bits  0-7   ignored
//	bits  8-15  how many literals
//	bits 16-31  the literals
//	bits 32-47  the match's length
//	bits 48-63  the match's distance
//
// A token with no distance has no match, and room for four literals. If it has
// none of those either it is a mark: its lowest byte is its kind, and bits 16 to
// 47 are its argument.
type token uint64

const (
	countShift    = 8
	literalShift  = 16
	lengthShift   = 32
	distanceShift = 48

	// idleDistance is that of an empty match. It is far enough back that copying
	// from there waits for no recent write.
	idleDistance = 1024
)

// The kinds of mark.
const (
	// blockEnd has the position of the next block's first bit.
	blockEnd = iota
	// storedRun has an offset in the chunk, times maxRun, plus a length less one.
	storedRun
)

// maxRun is the most content that one token stands for.
const maxRun = 1 << 12

func literal(b uint) token            { return 1<<countShift | token(b)<<literalShift }
func mark(kind token, arg uint) token { return kind | token(arg)<<literalShift }

func (t token) literals() uint { return uint(uint8(t >> countShift)) }
func (t token) length() uint   { return uint(uint16(t >> lengthShift)) }
func (t token) distance() uint { return uint(t >> distanceShift) }
func (t token) kind() uint8    { return uint8(t) }
func (t token) argument() uint { return uint(uint32(t >> literalShift)) }
func (t token) isMark() bool   { return t.distance() == 0 && t.literals() == 0 }

package text

import (
	"encoding/binary"
	"errors"
)

const (
	// maxPositionOffset is past any file, and leaves sums far from overflow.
	maxPositionOffset = 1 << 60

	// maxReplay is the most that the context before a match can span.
	maxReplay = MaxContext * (maxExactLine + maxLineEndingLen)
)

// ErrBadPosition reports a [Position] that no search of the file has produced.
var ErrBadPosition = errors.New("invalid search position")

// A Position is a place from which a search of the same file with the same
// [Query] can go on. The zero value is the start of the file. A forged one can
// spoil only its own search's results.
type Position struct {
	Offset  int64 // where reading resumes
	Lines   int64 // line feeds before Offset
	Replay  int64 // bytes from Offset that were searched, and are read again as context
	InLine  bool  // Offset is inside a line that is matched in pieces
	Matched bool  // the line at which matching resumes has had a hit
	Column  int64 // and this much of its text, or of its piece's, is dealt with
}

// searched returns the offset of the line or piece at which matching resumes.
// Unlike Offset, it never falls in a search.
func (p Position) searched() int64 { return p.Offset + p.Replay }

// after reports whether a search reaches p later than q.
func (p Position) after(q Position) bool {
	if p.searched() != q.searched() {
		return p.searched() > q.searched()
	}
	return p.Column > q.Column || p.Matched && !q.Matched
}

func (p Position) check() error {
	if p.Offset > maxPositionOffset || p.Lines < 0 || p.Lines > p.Offset || p.Replay < 0 || p.Replay > maxReplay ||
		p.InLine && p.Replay > 0 || p.Column < 0 || p.Column > anyWidth || p.Column > 0 && !p.Matched {
		return ErrBadPosition
	}
	return nil
}

// AppendBinary implements [encoding.BinaryAppender].
func (p Position) AppendBinary(b []byte) ([]byte, error) {
	if err := p.check(); err != nil {
		return nil, err
	}
	var state int64
	if p.InLine {
		state = 1
	}
	if p.Matched {
		state |= (p.Column + 1) << 1
	}
	for _, field := range [...]int64{p.Offset, p.Lines, p.Replay, state} {
		b = binary.AppendUvarint(b, uint64(field))
	}
	return b, nil
}

// UnmarshalBinary reads exactly what [Position.AppendBinary] wrote, or fails
// with [ErrBadPosition].
func (p *Position) UnmarshalBinary(data []byte) error {
	var fields [4]int64
	for i := range fields {
		field, n := binary.Uvarint(data)
		if n <= 0 || field > maxPositionOffset {
			return ErrBadPosition
		}
		fields[i], data = int64(field), data[n:]
	}
	state := fields[3]
	read := Position{Offset: fields[0], Lines: fields[1], Replay: fields[2], InLine: state&1 != 0, Matched: state > 1, Column: max(state>>1-1, 0)}
	if len(data) > 0 || read.check() != nil {
		return ErrBadPosition
	}
	*p = read
	return nil
}

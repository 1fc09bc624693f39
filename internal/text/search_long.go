package text

import "context"

const (
	// maxExactLine is the longest line that is matched whole. It covers minified
	// bundles and one-line reports.
	maxExactLine = 8 << 20

	// maxLineEndingLen is CRLF in UTF-16.
	maxLineEndingLen = 4

	// pieceOverlap is how much the pieces of a longer line share, and so about
	// the longest hit that is sure to be found in one.
	pieceOverlap = 64 << 10
)

// A longLine is the block for lines that outgrow the fixed ones. Its buffers are
// reserved, and kept for the next such line until the search ends.
type longLine struct {
	block
	reserve                  func(n int64) (release func(), err error)
	releaseBuf, releasePlain func()
}

// grow makes *buf at least size bytes long, and keeps its content.
func (l *longLine) grow(buf *[]byte, release *func(), size int) error {
	if size <= len(*buf) {
		return nil
	}
	if l.reserve != nil {
		releaseNew, err := l.reserve(int64(size))
		if err != nil {
			return err
		}
		if *release != nil {
			defer (*release)()
		}
		*release = releaseNew
	}
	grown := make([]byte, size)
	copy(grown, *buf)
	*buf = grown
	return nil
}

func (l *longLine) release() {
	for _, release := range [...]func(){l.releaseBuf, l.releasePlain} {
		if release != nil {
			release()
		}
	}
}

// searchLongLine searches the line that starts with carry, once all before it
// has been reported. If the source fails first, it leaves that to the caller.
func (s *streamSearch) searchLongLine(ctx context.Context) error {
	l, sizes := &s.long, s.pattern.sizes
	if err := l.grow(&l.buf, &l.releaseBuf, 2*sizes.block); err != nil {
		return err
	}
	held := copy(l.buf, s.carry)
	s.carry = s.carry[:0]
	for {
		n, end, err := s.readLongLine(ctx, held)
		if err != nil || end < 0 && s.readErr != nil && n < sizes.line+maxLineEndingLen {
			return err
		}
		next := Position{Offset: s.offset + int64(end), Lines: s.at.Lines + 1}
		if end < 0 {
			reach := min(maxColourCodeLen, sizes.overlap/2)
			end = safeCut(s.enc, l.buf, sizes.line, reach)
			step := safeCut(s.enc, l.buf, end-sizes.overlap, reach)
			next = Position{Offset: s.offset + int64(step), Lines: s.at.Lines, InLine: true}
		}
		l.load(s.enc, l.buf[:end], s.offset, s.searched)
		if err := l.grow(&l.plain.buf, &l.releasePlain, plainRoom(s.enc, l.data)); err != nil {
			return err
		}
		if s.at.InLine || next.InLine {
			err = s.reportPiece(ctx, &l.block, next, s.emit)
		} else {
			err = s.report(ctx, &l.block, s.emit)
		}
		rest := l.buf[next.Offset-s.offset : n]
		s.offset = next.Offset
		if err != nil || !next.InLine {
			s.carry = append(s.carry, rest...)
			return err
		}
		held = copy(l.buf, rest)
	}
}

// readLongLine adds to the held bytes of the long buffer until they reach the
// end of the line or the limit, or the source fails. It returns how many it then
// holds, and the line's end among them or -1.
func (s *streamSearch) readLongLine(ctx context.Context, held int) (n, end int, err error) {
	l, sizes := &s.long, s.pattern.sizes
	limit := sizes.line + maxLineEndingLen
	for checked := 0; ; {
		if i := s.enc.lineEnd(l.buf[checked:held]); i >= 0 {
			return held, checked + i, nil
		}
		if held < limit && s.atEOF() {
			return held, held, nil
		}
		if err := ctx.Err(); err != nil || held == limit || s.readErr != nil {
			return held, -1, err
		}
		if held == len(l.buf) {
			size := 2 * held
			if size >= sizes.line {
				size = limit
			}
			if err := l.grow(&l.buf, &l.releaseBuf, size); err != nil {
				return held, -1, err
			}
		}
		checked = held &^ 1
		held += s.fill(l.buf[held:min(held+sizes.block, len(l.buf))])
	}
}

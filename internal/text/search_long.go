package text

import "context"

const (
	// maxExactLine is the longest line that is matched whole, if the pattern is
	// of ordinary size. It covers minified bundles and one-line reports.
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
	releaseBuf, releaseText func()
}

// grow makes *buf at least size bytes long, and keeps its content.
func (r *reporter) grow(buf *[]byte, release *func(), size int) error {
	if size <= len(*buf) {
		return nil
	}
	releaseNew, err := r.work.budget.Reserve(r.work.ctx, int64(size))
	if err != nil {
		return err
	}
	if *release != nil {
		defer (*release)()
	}
	*release = releaseNew
	grown := make([]byte, size)
	copy(grown, *buf)
	*buf = grown
	return nil
}

func (l *longLine) release() {
	for _, release := range [...]func(){l.releaseBuf, l.releaseText} {
		if release != nil {
			release()
		}
	}
}

// loadLong makes l the line or piece at offset, with room for its text.
func (r *reporter) loadLong(l *longLine, data []byte, offset int64) error {
	l.load(r, data, offset)
	decoded, text := lineRoom(r.enc, data)
	return r.grow(&l.line.buf, &l.releaseText, decoded+text)
}

// reportLongLine takes the next line, which is in memory already.
func (r *reporter) reportLongLine(line []byte, last bool, emit emitFunc) error {
	l := new(longLine)
	l.Pattern = r.pattern
	defer l.release()
	if err := r.loadLong(l, line, r.at.Offset); err != nil {
		return err
	}
	l.last = last
	return r.report(&l.block, emit)
}

// searchLongLine searches the line that starts with carry, once all before it
// has been reported. If the source fails first, it leaves that to the caller.
func (s *streamSearch) searchLongLine(ctx context.Context) error {
	l, sizes := &s.long, s.pattern.sizes
	if err := s.grow(&l.buf, &l.releaseBuf, 2*sizes.block); err != nil {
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
			reach := min(maxEscapeLen, sizes.overlap/2)
			end = safeCut(s.enc, l.buf, sizes.line, reach)
			step := safeCut(s.enc, l.buf, end-sizes.overlap, reach)
			next = Position{Offset: s.offset + int64(step), Lines: s.at.Lines, InLine: true}
		}
		if err := s.loadLong(l, l.buf[:end], s.offset); err != nil {
			return err
		}
		if s.at.InLine || next.InLine {
			err = s.reportPiece(&l.block, next, s.emit)
		} else {
			err = s.report(&l.block, s.emit)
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
			if err := s.grow(&l.buf, &l.releaseBuf, size); err != nil {
				return held, -1, err
			}
		}
		checked = held &^ 1
		held += s.fill(l.buf[held:min(held+sizes.block, len(l.buf))])
	}
}

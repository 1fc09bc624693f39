package text

import "context"

// maxProgressMatches bounds the matches that are held for one [Progress].
const maxProgressMatches = 256

// Progress is a step of a search. The receiver may keep it.
type Progress struct {
	Matches []Match

	// Count is the number of lines that this step selected, in mode CountOnly.
	Count int64

	// Next resumes the search: all matches before it have been reported. It is
	// past the search's start, unless the input ended or failed there.
	Next Position

	// Scanned is how far Next has moved. Over a file, however often the search
	// is resumed, it adds up to the file's size.
	Scanned int64

	// SplitLine says that a line was too long to match whole. A hit in it is
	// missed if it is longer than the overlap of the pieces, 64 KiB.
	SplitLine bool

	// InvalidBytes and NULs say that the search has by now met such bytes. The file
	// may be in another encoding, UTF-16 if it has NULs, which can hide a match.
	InvalidBytes, NULs bool
}

// A reporter takes scanned blocks in order, gives their hits line numbers and
// context, and emits them.
type reporter struct {
	pattern *Pattern
	enc     Encoding
	from    Position
	work    pace // for each block to copy; it never holds a turn itself

	at      Position       // of the next line or hit, with no regard to context
	recent  []recentLine   // the lines just before it
	waiting []waitingMatch // matches short of lines after them
	ready   []Match
	count   int64
	doubts  doubts

	emitted Position // the last Next, or the search's start
}

type recentLine struct {
	Line
	offset int64
}

type waitingMatch struct {
	Match
	from Position // resumes with this match
}

// An emitFunc receives a search's progress. Its error ends the search.
type emitFunc = func(Progress) error

// newReporter also returns how many bytes at in.From are a byte-order mark.
func (p *Pattern) newReporter(ctx context.Context, in *Input) (r reporter, mark int) {
	enc, markLen := in.Encoding.resolve(in.Head)
	from := in.From
	mark = int(max(int64(markLen)-from.Offset, 0))
	return reporter{
		pattern: p, enc: enc, from: from, emitted: from,
		work: pace{ctx: ctx, budget: orUnlimited(in.Budget)},
		at:   Position{Offset: from.Offset + int64(mark), Lines: from.Lines, InLine: from.InLine},
	}, mark
}

// report takes the next block, and scans whatever of it is left to scan.
func (r *reporter) report(b *block, emit emitFunc) error {
	defer b.work.rest()
	linesBefore := r.at.Lines
	for {
		for _, hit := range b.hits {
			if err := b.work.spend(hit.end - hit.start); err != nil {
				return err
			}
			r.passTo(b, hit.start, linesBefore+hit.feeds, r.pattern.before)
			if err := r.addLine(b, hit, emit); err != nil {
				return err
			}
		}
		if b.scanned == len(b.data) {
			break
		}
		if err := b.scan(); err != nil {
			return err
		}
	}
	r.count += b.count
	if !b.last {
		r.passTo(b, len(b.data), linesBefore+b.feeds, r.pattern.before)
		return r.step(b, emit, false)
	}
	r.passTo(b, len(b.data), linesBefore+b.feeds, 0)
	r.recent = nil
	r.leave(b)
	return r.finish(emit)
}

// passTo moves to b.data[to], the start of a line that has so many feeds before
// it. Of the lines on the way, it looks only at those that matches wait for and
// at the last keep.
func (r *reporter) passTo(b *block, to int, feeds int64, keep int) {
	at := int(r.at.Offset - b.offset)
	for at < to && len(r.waiting) > 0 {
		at = r.takeLine(b, at)
	}
	kept := to
	for ; keep > 0 && kept > at; keep-- {
		kept, feeds = r.enc.lineStartIn(b.data, kept-1), feeds-1
	}
	if kept > at {
		r.at = Position{Offset: b.offset + int64(kept), Lines: feeds}
		r.recent, at = r.recent[:0], kept
	}
	for at < to {
		at = r.takeLine(b, at)
	}
}

// takeLine moves past the line at b.data[start], and returns its end.
func (r *reporter) takeLine(b *block, start int) (end int) {
	end = r.enc.lineEndIn(b.data, start)
	if wanted := r.pattern.before; wanted > 0 || len(r.waiting) > 0 {
		line := r.offerContext(b.text(start, end))
		if r.recent = append(r.recent, recentLine{line, r.at.Offset}); len(r.recent) > wanted {
			r.recent = r.recent[1:]
		}
	}
	r.at = Position{Offset: b.offset + int64(end), Lines: r.at.Lines + 1}
	return end
}

// offerContext gives the next line, which has text, to the matches that wait.
func (r *reporter) offerContext(text []byte) Line {
	line := Line{r.at.Lines + 1, r.pattern.contextText(text)}
	for i := range r.waiting {
		r.waiting[i].After = append(r.waiting[i].After, line)
	}
	if len(r.waiting) > 0 && len(r.waiting[0].After) == r.pattern.after {
		r.ready, r.waiting = append(r.ready, r.waiting[0].Match), r.waiting[1:]
	}
	return line
}

// enterLine takes over the place within the next line at which an earlier search stopped.
func (r *reporter) enterLine() {
	if r.from.Matched && r.from.searched() == r.at.Offset {
		r.at.Matched, r.at.Column = true, r.from.Column
	}
}

// addLine reports the matches of the next line.
func (r *reporter) addLine(b *block, hit lineHit, emit emitFunc) error {
	e := excerpter{block: b, text: b.text(hit.start, hit.end), offset: r.at.Offset, hit: hit.first, pending: true}
	if r.enterLine(); r.at.Matched {
		if err := e.resume(r.at); err != nil {
			return err
		}
	}
	for e.pending {
		from := r.position()
		m, err := r.nextMatch(&e)
		if err != nil {
			return err
		}
		if e.pending && len(r.waiting) > 0 {
			// A line can have any number of matches, so none is held back for others.
			r.offerContext(e.text)
			r.stopWaiting()
		}
		if !e.pending {
			r.takeLine(b, hit.start)
		}
		if m.Next = r.position(); e.pending || r.pattern.after == 0 {
			r.ready = append(r.ready, m)
		} else {
			r.waiting = append(r.waiting, waitingMatch{m, from})
		}
		if err := r.stepIfFull(b, emit); err != nil {
			return err
		}
	}
	return nil
}

// nextMatch takes e's next match, and moves past its hits.
func (r *reporter) nextMatch(e *excerpter) (Match, error) {
	m, err := e.next()
	if m.Line, m.Continued = r.at.Lines+1, r.at.Matched; !m.Continued {
		for _, line := range r.recent {
			m.Before = append(m.Before, line.Line)
		}
	}
	r.at.Matched, r.at.Column = true, int64(e.column)
	return m, err
}

// reportPiece takes the next piece of a line that is too long to match whole.
// next is where the following piece or line starts.
func (r *reporter) reportPiece(b *block, next Position, emit emitFunc) error {
	defer b.work.rest()
	if err := b.work.spend(len(b.data) / bytesPerStep); err != nil {
		return err
	}
	r.stopWaiting()
	r.recent = nil
	r.enterLine()
	e := excerpter{block: b, cut: cutEnds{start: r.at.InLine, end: next.InLine}, offset: b.offset}
	own := anyWidth // A hit that starts after this much text is the next piece's.
	if next.InLine {
		own = len(b.line.load(r.enc, b.data[:next.Offset-b.offset], e.cut))
	}
	e.text = b.line.load(r.enc, b.data, e.cut)
	p := r.pattern
	oncePerLine := p.invert || p.mode == CountOnly
	if !oncePerLine || !r.at.Matched {
		if err := e.resume(r.at); err != nil {
			return err
		}
	}
	if oncePerLine {
		hasHit := r.at.Matched || e.pending && e.hit.lo <= own
		next.Matched = hasHit && next.InLine
		if e.hit, e.pending = (span{}), !next.InLine && hasHit != p.invert; e.pending && p.mode == CountOnly {
			r.count, e.pending = r.count+1, false
		}
		r.at.Matched = false
	}
	leave := func() {
		if r.at.Matched && next.InLine {
			next.Matched, next.Column = true, int64(max(e.column-own, 0))
		}
		r.at = next
	}
	for e.pending && e.hit.lo <= own {
		m, err := r.nextMatch(&e)
		if err != nil {
			return err
		}
		if !e.pending || e.hit.lo > own {
			leave()
		}
		m.Next = r.at
		r.ready = append(r.ready, m)
		if err := r.stepIfFull(b, emit); err != nil {
			return err
		}
	}
	if r.at != next {
		leave()
	}
	return r.step(b, emit, true)
}

// position returns the Position that resumes with the next line or hit.
func (r *reporter) position() Position {
	at := r.at
	if len(r.recent) > 0 {
		first := r.recent[0]
		at.Offset, at.Lines, at.Replay = first.offset, first.Number-1, at.Offset-first.offset
	}
	return at
}

func (r *reporter) stopWaiting() {
	for _, m := range r.waiting {
		r.ready = append(r.ready, m.Match)
	}
	r.waiting = nil
}

// leave stops work on b, as it must before emit is called.
func (r *reporter) leave(b *block) {
	b.work.rest()
	r.doubts.add(b.view.doubts)
	r.doubts.add(b.line.doubts)
}

func (r *reporter) stepIfFull(b *block, emit emitFunc) error {
	if len(r.ready) < maxProgressMatches-2*MaxContext { // Those waiting may join them.
		return nil
	}
	return r.step(b, emit, r.at.InLine)
}

// step emits what is ready. It keeps quiet until the search has passed its
// start, so that a caller who stops at the first step still gets somewhere.
func (r *reporter) step(b *block, emit emitFunc, splitLine bool) error {
	r.leave(b)
	progress := r.progress()
	if r.emitted == r.from {
		return nil
	}
	progress.SplitLine = splitLine
	return emit(progress)
}

// finish emits all that is left when no more lines will come.
func (r *reporter) finish(emit emitFunc) error {
	r.stopWaiting()
	return emit(r.progress())
}

func (r *reporter) progress() Progress {
	next := r.position()
	if len(r.waiting) > 0 {
		next = r.waiting[0].from
	}
	progress := Progress{Matches: r.ready, Count: r.count, InvalidBytes: r.doubts.invalid, NULs: r.doubts.nuls}
	if next.after(r.emitted) {
		progress.Scanned, r.emitted = next.searched()-r.emitted.searched(), next
	}
	progress.Next, r.ready, r.count = r.emitted, nil, 0
	return progress
}

package text

import "context"

// maxProgressMatches bounds the matches that are held for one [Progress].
const maxProgressMatches = 256

// Progress is a step of a search. The receiver may keep it.
type Progress struct {
	Matches []Match

	// Next resumes the search: all matches before it have been reported. It is
	// past the search's start, unless the input ended or failed there.
	Next Position

	// Scanned is how far Next has moved. Over a file, however often the search
	// is resumed, it adds up to the file's size.
	Scanned int64

	// SplitLine says that a line was too long to match whole. A hit in it is
	// missed if it is longer than the overlap of the pieces, 64 KiB.
	SplitLine bool
}

// A reporter takes scanned blocks in order, gives their hits line numbers and
// context, and emits them.
type reporter struct {
	pattern *Pattern
	enc     Encoding

	at      Position       // of the next line, with no regard to context
	recent  []recentLine   // the lines just before it
	waiting []waitingMatch // matches short of lines after them
	ready   []Match

	emitted  Position // the last Next, or the search's start
	advanced bool     // emitted is past the search's start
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

// newReporter also returns how many bytes at from are a byte-order mark.
func (p *Pattern) newReporter(head []byte, from Position) (r reporter, mark int) {
	enc, markLen := EncodingOf(head)
	mark = int(max(int64(markLen)-from.Offset, 0))
	r = reporter{pattern: p, enc: enc, at: from, emitted: from}
	r.at.Offset, r.at.Replay = from.Offset+int64(mark), 0
	return r, mark
}

// report takes the next block, and scans whatever of it is left to scan.
func (r *reporter) report(ctx context.Context, b *block, emit emitFunc) error {
	for {
		for _, hit := range b.hits {
			if err := ctx.Err(); err != nil {
				return err
			}
			r.passTo(b, hit.start, r.pattern.contextLines)
			r.addMatch(b, hit)
			if len(r.ready) >= maxProgressMatches-2*MaxContext { // Those waiting may join them.
				if err := r.step(emit, false); err != nil {
					return err
				}
			}
		}
		if b.scanned == len(b.data) {
			break
		}
		if err := r.pattern.scan(ctx, r.enc, b); err != nil {
			return err
		}
	}
	if b.last {
		r.passTo(b, len(b.data), 0)
		r.recent = nil
		return r.finish(emit)
	}
	r.passTo(b, len(b.data), r.pattern.contextLines)
	return r.step(emit, false)
}

// passTo moves to b.data[to], the start of a line. Of the lines on the way, it
// looks only at those that matches wait for and at the last keep.
func (r *reporter) passTo(b *block, to, keep int) {
	at := int(r.at.Offset - b.offset)
	for at < to && len(r.waiting) > 0 {
		at = r.takeLine(b, at)
	}
	kept := to
	for ; keep > 0 && kept > at; keep-- {
		kept = lineStartIn(r.enc, b.data, kept-1)
	}
	if kept > at {
		r.at = Position{Offset: b.offset + int64(kept), Lines: r.at.Lines + r.enc.countLines(b.data[at:kept])}
		r.recent, at = r.recent[:0], kept
	}
	for at < to {
		at = r.takeLine(b, at)
	}
}

// takeLine moves past the line at b.data[start], and returns its end.
func (r *reporter) takeLine(b *block, start int) (end int) {
	end = lineEndIn(r.enc, b.data, start)
	if wanted := r.pattern.contextLines; wanted > 0 {
		line := Line{r.at.Lines + 1, contextText(b.plain.line(r.enc, b.data[start:end]))}
		for i := range r.waiting {
			r.waiting[i].After = append(r.waiting[i].After, line)
		}
		if len(r.waiting) > 0 && len(r.waiting[0].After) == wanted {
			r.ready, r.waiting = append(r.ready, r.waiting[0].Match), r.waiting[1:]
		}
		if r.recent = append(r.recent, recentLine{line, r.at.Offset}); len(r.recent) > wanted {
			r.recent = r.recent[1:]
		}
	}
	r.at = Position{Offset: b.offset + int64(end), Lines: r.at.Lines + 1}
	return end
}

func (r *reporter) addMatch(b *block, hit lineHit) {
	m, from := r.pattern.describe(r.enc, b, hit, cutEnds{}), r.position()
	m.Line = r.at.Lines + 1
	for _, line := range r.recent {
		m.Before = append(m.Before, line.Line)
	}
	r.takeLine(b, hit.start)
	m.Next = r.position()
	if r.pattern.contextLines == 0 {
		r.ready = append(r.ready, m)
	} else {
		r.waiting = append(r.waiting, waitingMatch{m, from})
	}
}

// reportPiece takes the next piece of a line that is too long to match whole.
// next is where the following piece or line starts.
func (r *reporter) reportPiece(ctx context.Context, b *block, next Position, emit emitFunc) error {
	r.stopWaiting()
	r.recent = nil
	matched := r.at.Matched
	if !matched {
		cut := cutEnds{start: r.at.InLine, end: next.InLine}
		first, found, err := r.pattern.find(ctx, b.plain.line(r.enc, b.data), cut)
		if err != nil {
			return err
		}
		if matched = found; found {
			m := r.pattern.describe(r.enc, b, lineHit{0, len(b.data), first}, cut)
			m.Line, m.Next = r.at.Lines+1, next
			m.Next.Matched = next.InLine
			r.ready = append(r.ready, m)
		}
	}
	r.at = next
	r.at.Matched = matched && next.InLine
	return r.step(emit, true)
}

// position returns the Position that resumes with the next line.
func (r *reporter) position() Position {
	if len(r.recent) == 0 {
		return r.at
	}
	first := r.recent[0]
	return Position{Offset: first.offset, Lines: first.Number - 1, Replay: r.at.Offset - first.offset}
}

func (r *reporter) stopWaiting() {
	for _, m := range r.waiting {
		r.ready = append(r.ready, m.Match)
	}
	r.waiting = nil
}

// step emits what is ready. It keeps quiet until the search has passed its
// start, so that a caller who stops at the first step still gets somewhere.
func (r *reporter) step(emit emitFunc, splitLine bool) error {
	progress := r.progress()
	if !r.advanced {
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
	scanned := max(next.searched()-r.emitted.searched(), 0)
	if scanned > 0 {
		r.emitted, r.advanced = next, true
	}
	matches := r.ready
	r.ready = nil
	return Progress{Matches: matches, Next: r.emitted, Scanned: scanned}
}

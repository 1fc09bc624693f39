package text

import (
	"bytes"
	"unicode/utf8"
)

const (
	// maxMatchText is about how many bytes of a line an excerpt shows: a few rows
	// of a terminal.
	maxMatchText = 400

	// maxSpans is the most hits that are marked in one match of mode Excerpts.
	maxSpans = 32

	// These bound a match of mode WholeLines, so that it fits in a gRPC message.
	// The hits after maxWholeSpans are shown in excerpts.
	maxWholeLine    = 1 << 20
	maxWholeSpans   = 1 << 16
	maxWholeContext = 32 << 10
)

// A Line is a line beside a match, cut and ended with "…" if it is long.
type Line struct {
	Number int64 // from 1
	Text   string
}

// A Match is a selected line, or a part of it around one or more hits.
type Match struct {
	Line int64 // from 1

	// Offset is where the line starts in the file, after any byte-order mark, or
	// where Text does if the line's start was clipped.
	Offset int64

	// Text is valid UTF-8, with no escape sequence, NUL or line ending. Where a
	// program went back to the start of the line, it has one carriage return.
	Text      string
	Clipped   bool     // Text is only a part of the line
	Continued bool     // an earlier Match has shown other hits of this line
	Spans     [][2]int // the hits in Text that are not empty, in order

	// Before and After are the lines around the match, whether or not they match.
	// Of a line's several matches the first has Before and the last After, and the
	// After of earlier matches ends with that line. A line that is matched in
	// pieces has no context and ends that of others.
	Before, After []Line

	// Next resumes the search with exactly the later matches.
	Next Position
}

// An excerpter cuts one line, or one piece, into the matches that show its hits.
type excerpter struct {
	block  *block // whose line holds text
	text   []byte
	cut    cutEnds
	offset int64 // of the line in the file

	column  int  // the end of the last hit shown
	hit     span // the next to show
	pending bool // there is one
}

// resume looks for the first hit of the line, or the next if at is within it.
func (e *excerpter) resume(at Position) (err error) {
	if !at.Matched {
		e.hit, e.pending, err = e.block.find(e.text, 0, e.cut)
		return err
	}
	e.column = UTF8.charStart(e.text, int(at.Column))
	return e.seek()
}

// seek looks for the next hit that is not empty.
func (e *excerpter) seek() (err error) {
	for from := e.column; from < len(e.text); {
		if e.hit, e.pending, err = e.block.find(e.text, from, e.cut); !e.pending || e.hit.len() > 0 {
			return err
		}
		_, size := utf8.DecodeRune(e.text[e.hit.lo:])
		from = e.hit.lo + size
	}
	e.pending = false
	return nil
}

// next returns the match that shows the pending hit and those near it, short of
// its place among the lines. No hit is shown twice.
func (e *excerpter) next() (Match, error) {
	p := e.block.Pattern
	width, mostSpans := maxMatchText, maxSpans
	if p.mode == WholeLines {
		if mostSpans = maxWholeSpans; e.column == 0 && e.cut == (cutEnds{}) && len(e.text) <= maxWholeLine {
			width = len(e.text)
		}
	}
	margin := max(width-e.hit.len(), 0) / 2
	from := max(min(e.hit.lo-margin, len(e.text)-width), e.column)
	if len(e.text) > width { // What a progress bar drew before the hit is not worth the room.
		from += bytes.LastIndexByte(e.text[from:e.hit.lo], '\r') + 1
	}
	shown := span{UTF8.charStart(e.text, from), UTF8.charStart(e.text, from+width)}
	m := Match{
		Offset:  e.offset,
		Text:    string(e.text[shown.lo:shown.hi]),
		Clipped: e.cut.start || e.cut.end || shown.len() < len(e.text),
	}
	if shown.lo > 0 {
		m.Offset += int64(e.block.line.rawIndex(shown.lo))
	}
	if p.invert {
		e.pending = false
		return m, nil
	}
	for {
		if e.hit.len() > 0 && len(m.Spans) < mostSpans {
			m.Spans = append(m.Spans, [2]int{e.hit.lo - shown.lo, min(e.hit.hi, shown.hi) - shown.lo})
		}
		if e.column = e.hit.hi; len(m.Spans) == mostSpans && mostSpans < maxWholeSpans && shown.hi == len(e.text) && !e.cut.end {
			e.pending = false // The other hits are in view, and would not be marked.
			return m, nil
		}
		err := e.seek()
		if err != nil || !e.pending || e.hit.hi > shown.hi || len(m.Spans) == maxWholeSpans {
			return m, err
		}
	}
}

// contextText returns a line's text, or its start and an ellipsis.
func (p *Pattern) contextText(text []byte) string {
	width := maxMatchText
	if p.mode == WholeLines {
		width = maxWholeContext
	}
	if len(text) <= width {
		return string(text)
	}
	return string(text[:UTF8.charStart(text, width)]) + "…"
}

package text

const (
	// maxMatchText is about how many bytes of a line are shown: a few rows of a
	// terminal.
	maxMatchText = 400

	// maxSpans is the most hits that are marked in one line.
	maxSpans = 32
)

// A Line is a line beside a match, as plain text, cut and ended with "…" if long.
type Line struct {
	Number int64 // from 1
	Text   string
}

// A Match is a line that holds a hit.
type Match struct {
	Line int64 // from 1

	// Offset is where the line starts in the file, after any byte-order mark, or
	// where Text does if the line's start was clipped.
	Offset int64

	Text    string   // valid UTF-8, with no colour codes or line ending
	Clipped bool     // Text is only the part of the line around its first hit
	Spans   [][2]int // the first hits in Text that are not empty, in order

	// Before and After are the lines around the match, whether or not they match.
	// A line that is matched in pieces has no context and ends that of others.
	Before, After []Line

	// Next resumes the search with exactly the later matches.
	Next Position
}

// describe returns the match, short of its place among the lines, for a hit in
// b. cut says how b falls short of a whole line.
func (p *Pattern) describe(enc Encoding, b *block, hit lineHit, cut cutEnds) Match {
	raw := b.data[hit.start:hit.end]
	text := b.plain.line(enc, raw)
	margin := max(maxMatchText-(hit.first.hi-hit.first.lo), 0) / 2
	from := max(min(hit.first.lo-margin, len(text)-maxMatchText), 0)
	shown := span{UTF8.charStart(text, from), UTF8.charStart(text, from+maxMatchText)}
	cut = cutEnds{start: cut.start || shown.lo > 0, end: cut.end || shown.hi < len(text)}
	m := Match{
		Offset:  b.offset + int64(hit.start),
		Text:    string(text[shown.lo:shown.hi]),
		Clipped: cut.start || cut.end,
	}
	m.Spans = p.spans(m.Text, span{hit.first.lo - shown.lo, min(hit.first.hi, shown.hi) - shown.lo}, cut)
	if shown.lo > 0 {
		m.Offset += int64(b.plain.rawIndex(enc, raw, shown.lo))
	}
	return m
}

// spans returns first and the hits that follow it in text, but for those that
// touch a cut, where an anchor could match falsely.
func (p *Pattern) spans(text string, first span, cut cutEnds) (spans [][2]int) {
	if first.lo < first.hi {
		spans = append(spans, [2]int{first.lo, first.hi})
	}
	for _, loc := range p.re.FindAllStringIndex(text, maxSpans) {
		atCut := cut.start && loc[0] == 0 || cut.end && loc[1] == len(text)
		if first.hi <= loc[0] && loc[0] < loc[1] && !atCut && len(spans) < maxSpans {
			spans = append(spans, [2]int(loc))
		}
	}
	return spans
}

// contextText returns a line's plain text, or its start and an ellipsis.
func contextText(text []byte) string {
	if len(text) <= maxMatchText {
		return string(text)
	}
	return string(text[:UTF8.charStart(text, maxMatchText)]) + "…"
}

package text

import (
	"bytes"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

// This file searches the slow and obvious way, for the real search to agree with.

var (
	searchEscape = regexp.MustCompile("\x1b(?:" + `\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\a\x1b\r\n]*(?:\a|\x1b\\)|[ -/]+[0-~]|[0-OQ-WYZ\\\x60-~]|)`)
	searchReturn = regexp.MustCompile("\r+")
)

// searchUnhidden keeps a carriage return at either end.
func searchUnhidden(enc Encoding, raw []byte) string {
	text := strings.NewReplacer("\x00", "", "\n", "").Replace(string(enc.decode(raw)))
	return searchReturn.ReplaceAllString(searchEscape.ReplaceAllString(text, ""), "\r")
}

// A searchFile is content, and the encoding that is named for it.
type searchFile struct {
	content []byte
	named   Encoding
}

type searchLine struct {
	start, end int
	text       string
	split      bool
	hits       []span
	matches    []Match
}

func searchLines(f searchFile, maxLine int) (lines []searchLine) {
	enc, start := f.named.resolve(f.content)
	newline := []byte(enc.newline())
	for start < len(f.content) {
		end := start
		for end < len(f.content) && !bytes.HasPrefix(f.content[end:], newline) {
			end += len(newline)
		}
		split := min(end, len(f.content))-start >= maxLine+maxLineEndingLen
		end = min(end+len(newline), len(f.content))
		lines = append(lines, searchLine{start: start, end: end, text: strings.Trim(searchUnhidden(enc, f.content[start:end]), "\r"), split: split})
		start = end
	}
	return lines
}

// searchReturnsAsFeeds changes re to match a text in which each carriage return
// has become a line feed, at which regexp lets ^ and $ match.
func searchReturnsAsFeeds(re *syntax.Regexp) {
	swap := func(r rune) rune { return rune(strings.NewReplacer("\r", "\n", "\n", "\r").Replace(string(r))[0]) }
	switch re.Op {
	case syntax.OpAnyCharNotNL:
		re.Op = syntax.OpAnyChar
	case syntax.OpLiteral:
		for i, r := range re.Rune {
			if r < ' ' {
				re.Rune[i] = swap(r)
			}
		}
	case syntax.OpCharClass:
		class := "["
		for pair := range slices.Chunk(re.Rune, 2) {
			for r := pair[0]; r <= min(pair[1], '\r'); r++ {
				class += fmt.Sprintf(`\x{%x}`, swap(r))
			}
			if pair[1] > '\r' {
				class += fmt.Sprintf(`\x{%x}-\x{%x}`, max(pair[0], '\r'+1), pair[1])
			}
		}
		if swapped, err := syntax.Parse(class+"]", syntax.Perl); err == nil { // An empty class stays as it is.
			*re = *swapped
		}
	}
	for _, sub := range re.Sub {
		searchReturnsAsFeeds(sub)
	}
}

// searchFinder returns a function that lists a line's hits. For whole words it
// knows only whether there is one, and the patterns must assert nothing.
func searchFinder(q Query) func(text string) []span {
	whole := &syntax.Regexp{Op: syntax.OpAlternate}
	for _, pattern := range q.Patterns {
		flags := syntax.Perl &^ syntax.OneLine
		if q.Literal {
			flags |= syntax.Literal
		}
		if q.IgnoreCase {
			flags |= syntax.FoldCase
		}
		tree, _ := syntax.Parse(pattern, flags)
		if q.Literal && pattern == "" {
			tree.Op = syntax.OpEmptyMatch
		}
		whole.Sub = append(whole.Sub, tree)
	}
	searchReturnsAsFeeds(whole)
	expr := whole.String()
	if q.WholeWord {
		expr = `(?:\A|[^\pL\pM\p{Nd}_])(?:` + expr + `)(?:\z|[^\pL\pM\p{Nd}_])`
	}
	re := regexp.MustCompile(expr)
	if q.Mode == WholeLines && !hasNonGreedy(whole) {
		re.Longest()
	}
	return func(text string) (hits []span) {
		for _, loc := range re.FindAllStringIndex(strings.ReplaceAll(text, "\r", "\n"), -1) {
			hits = append(hits, span{loc[0], loc[1]})
		}
		return hits
	}
}

func searchContext(q Query, lines []searchLine, i, direction, count int) (context []Line) {
	width := map[Mode]int{Excerpts: maxMatchText, WholeLines: maxWholeContext}[q.Mode]
	for j := i + direction; !lines[i].split && len(context) < count && j >= 0 && j < len(lines) && !lines[j].split; j += direction {
		text := lines[j].text
		for n := width; len(text) > n; n-- {
			if utf8.RuneStart(text[n]) {
				text = text[:n] + "…"
				break
			}
		}
		if context = append(context, Line{int64(j + 1), text}); direction > 0 && len(lines[j].matches) > 1 {
			break
		}
	}
	slices.SortFunc(context, func(a, b Line) int { return int(a.Number - b.Number) })
	return context
}

// searchCompare checks got against plain regexp on each line of f. A line that is
// matched in pieces may lose a hit that is longer than their overlap.
func searchCompare(t *testing.T, q Query, f searchFile, maxLine int, got []Match) {
	t.Helper()
	lines, find := searchLines(f, maxLine), searchFinder(q)
	for i := range lines {
		for lines[i].hits = find(lines[i].text); len(got) > 0 && got[0].Line == int64(i+1); got = got[1:] {
			lines[i].matches = append(lines[i].matches, got[0])
		}
	}
	if len(got) > 0 {
		t.Fatalf("extra matches: %+v", got)
	}
	enc, _ := f.named.resolve(f.content)
	for i, line := range lines {
		hit := line.matches != nil != q.Invert
		if hit != (line.hits != nil) && !line.split {
			t.Fatalf("line %d, %q: has matches %+v", i+1, line.text, line.matches)
		}
		for n, m := range line.matches {
			var before, after []Line
			if n == 0 {
				before = searchContext(q, lines, i, -1, q.Before)
			}
			if n == len(line.matches)-1 {
				after = searchContext(q, lines, i, 1, q.After)
			}
			if !slices.Equal(m.Before, before) || !slices.Equal(m.After, after) || m.Continued != (n > 0) {
				t.Fatalf("got %+v as match %d of its line, want context %+v and %+v", m, n, before, after)
			}
			if there := searchUnhidden(enc, f.content[m.Offset:line.end]); !line.split && !strings.HasPrefix(strings.Trim(there, "\r"), strings.Trim(m.Text, "\r")) {
				t.Fatalf("got %+v, but its offset has %q", m, there)
			}
			clipped := line.split || q.Mode == Excerpts && len(line.text) > maxMatchText
			if m.Clipped != clipped && m.Text != line.text || m.Clipped && len(m.Text) >= maxMatchText+maxCharLen || !utf8.ValidString(m.Text) ||
				!m.Clipped && (m.Text != line.text || m.Offset != int64(line.start)) {
				t.Fatalf("got %+v, a bad clip of %q", m, line.text)
			}
		}
		switch {
		case q.Invert && (len(line.matches) > 1 || line.matches != nil && line.matches[0].Spans != nil):
			t.Fatalf("got %+v for a line with no hit", line.matches)
		case q.Invert || line.split:
		case q.WholeWord:
			searchCompareWords(t, line)
		default:
			searchCompareHits(t, q, enc, f, line)
		}
	}
}

// searchCompareHits checks that each hit of line is shown, in the first match that can.
func searchCompareHits(t *testing.T, q Query, enc Encoding, f searchFile, line searchLine) {
	t.Helper()
	hits := slices.DeleteFunc(slices.Clone(line.hits), func(hit span) bool { return hit.len() == 0 })
	for n, m := range line.matches {
		lo := len(strings.TrimLeft(searchUnhidden(enc, f.content[line.start:m.Offset]), "\r"))
		var spans [][2]int
		for ; len(hits) > 0 && hits[0].lo >= lo; hits = hits[1:] {
			leads := spans == nil && (n > 0 || line.hits[0].len() > 0)
			if !leads && hits[0].hi > lo+len(m.Text) {
				break
			}
			if len(spans) < maxSpans || q.Mode == WholeLines {
				spans = append(spans, [2]int{hits[0].lo - lo, min(hits[0].hi-lo, len(m.Text))})
			}
			if hits[0].len() < maxMatchText-maxCharLen && hits[0].hi > lo+len(m.Text) {
				t.Fatalf("got %+v, which cuts the hit %v of %q", m, hits[0], line.text)
			}
		}
		if !slices.Equal(m.Spans, spans) {
			t.Fatalf("got %+v, want spans %v of %q", m, spans, line.text)
		}
	}
	if len(hits) > 0 {
		t.Fatalf("%+v leave out the hits %v of %q", line.matches, hits, line.text)
	}
}

func searchCompareWords(t *testing.T, line searchLine) {
	t.Helper()
	for _, m := range line.matches {
		for _, hit := range m.Spans {
			before, _ := utf8.DecodeLastRuneInString(m.Text[:hit[0]])
			after, _ := utf8.DecodeRuneInString(m.Text[hit[1]:])
			if strings.ContainsFunc(string([]rune{before, after}), func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
				t.Fatalf("got %+v, in which %v is not a whole word", m, hit)
			}
		}
	}
}

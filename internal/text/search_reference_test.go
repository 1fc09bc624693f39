package text

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"
	"unicode/utf8"
)

var searchColourCode = regexp.MustCompile("\x1b\\[[0-?]*[ -/]*[@-~]")

func searchPlainText(enc Encoding, raw []byte) string {
	text, ended := strings.CutSuffix(searchColourCode.ReplaceAllString(string(enc.decode(raw)), ""), "\n")
	if ended {
		text = strings.TrimSuffix(text, "\r")
	}
	return text
}

type searchLine struct {
	start, end int
	text       string
	split      bool
}

// searchLines splits content the slow and obvious way.
func searchLines(content []byte, maxLine int) (lines []searchLine) {
	enc, start := EncodingOf(content)
	newline := []byte(enc.newline())
	for start < len(content) {
		end := start
		for end < len(content) && !bytes.HasPrefix(content[end:], newline) {
			end += len(newline)
		}
		split := min(end, len(content))-start >= maxLine+maxLineEndingLen
		end = min(end+len(newline), len(content))
		lines = append(lines, searchLine{start, end, searchPlainText(enc, content[start:end]), split})
		start = end
	}
	return lines
}

func searchContext(lines []searchLine, i, direction, count int) (context []Line) {
	for j := i + direction; !lines[i].split && len(context) < count && j >= 0 && j < len(lines) && !lines[j].split; j += direction {
		text := lines[j].text
		for n := maxMatchText; len(text) > n; n-- {
			if utf8.RuneStart(text[n]) {
				text = text[:n] + "…"
				break
			}
		}
		context = append(context, Line{int64(j + 1), text})
	}
	slices.SortFunc(context, func(a, b Line) int { return int(a.Number - b.Number) })
	return context
}

// searchCompare checks got against plain regexp on each line of content.
func searchCompare(t *testing.T, q Query, content []byte, maxLine int, got []Match) {
	t.Helper()
	expr := q.Pattern
	if q.Literal {
		expr = regexp.QuoteMeta(expr)
	}
	if q.IgnoreCase {
		expr = "(?i)" + expr
	}
	re := regexp.MustCompile(expr)
	enc, _ := EncodingOf(content)
	lines := searchLines(content, maxLine)
	for i, line := range lines {
		hits := re.FindAllStringIndex(line.text, maxSpans)
		reported := len(got) > 0 && got[0].Line == int64(i+1)
		if reported != (hits != nil) && (reported || !line.split) {
			t.Fatalf("line %d, %q: reported = %t", i+1, line.text, reported)
		}
		if !reported {
			continue
		}
		m := got[0]
		got = got[1:]
		before, after := searchContext(lines, i, -1, q.Context), searchContext(lines, i, 1, q.Context)
		if !slices.Equal(m.Before, before) || !slices.Equal(m.After, after) {
			t.Fatalf("got %+v, want context %+v and %+v", m, before, after)
		}
		if there := searchPlainText(enc, content[m.Offset:line.end]); !strings.HasPrefix(there, m.Text) {
			t.Fatalf("got %+v, but its offset has %q", m, there)
		}
		if m.Clipped != (line.split || len(line.text) > maxMatchText) && m.Text != line.text ||
			len(m.Text) >= maxMatchText+maxCharLen || !utf8.ValidString(m.Text) {
			t.Fatalf("got %+v, a bad clip of %q", m, line.text)
		}
		var spans [][2]int
		for _, hit := range hits {
			if hit[0] < hit[1] {
				spans = append(spans, [2]int(hit))
			}
		}
		if !m.Clipped && (m.Text != line.text || m.Offset != int64(line.start) || !slices.Equal(m.Spans, spans)) {
			t.Fatalf("got %+v, want %+v with spans %v", m, line, spans)
		}
		if first := line.text[hits[0][0]:hits[0][1]]; !line.split && first != "" {
			shown := m.Text[m.Spans[0][0]:m.Spans[0][1]]
			if shown != first && (len(first) <= maxMatchText || !strings.HasPrefix(first, shown)) {
				t.Fatalf("got %+v, want it to show %q", m, first)
			}
		}
	}
	if len(got) > 0 {
		t.Fatalf("extra matches: %+v", got)
	}
}

// A searchFunc searches one file from a position.
type searchFunc func(from Position, emit func(Progress) error) error

func searchStream(p *Pattern, content []byte, workers int, wrap func(io.Reader) io.Reader) searchFunc {
	return func(from Position, emit func(Progress) error) error {
		r := wrap(bytes.NewReader(content[from.Offset:]))
		return p.Search(context.Background(), r, Input{Head: content, From: from, Workers: workers}, emit)
	}
}

func searchInMemory(p *Pattern, content []byte) searchFunc {
	return func(from Position, emit func(Progress) error) error {
		return p.SearchBytes(context.Background(), content, from, emit)
	}
}

func searchAll(t *testing.T, search searchFunc) (matches []Match) {
	t.Helper()
	err := search(Position{}, func(p Progress) error {
		if len(p.Matches) > maxProgressMatches {
			t.Errorf("%d matches in one step", len(p.Matches))
		}
		matches = append(matches, p.Matches...)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return matches
}

var errSearchStopped = errors.New("stopped")

// searchInSteps starts a new search after every step, or after every match.
func searchInSteps(t *testing.T, search searchFunc, size int, eachMatch bool) (matches []Match) {
	t.Helper()
	var from Position
	var scanned int64
	for {
		next := from
		err := search(from, func(p Progress) error {
			if eachMatch && len(p.Matches) > 0 {
				matches, next = append(matches, p.Matches[0]), p.Matches[0].Next
			} else {
				matches, next, scanned = append(matches, p.Matches...), p.Next, scanned+p.Scanned
			}
			return errSearchStopped
		})
		if !errors.Is(err, errSearchStopped) {
			t.Fatalf("from %+v: error = %v, want emit's", from, err)
		}
		if next == from {
			if next.searched() != int64(size) || !eachMatch && scanned != int64(size) {
				t.Fatalf("stuck at %+v after scanning %d of %d bytes", next, scanned, size)
			}
			return matches
		}
		cursor, err := next.AppendBinary(nil)
		if err = errors.Join(err, from.UnmarshalBinary(cursor)); err != nil || from != next {
			t.Fatalf("%+v came back as %+v, %v", next, from, err)
		}
	}
}

// searchCheck tries every way to search content.
func searchCheck(t *testing.T, p *Pattern, q Query, content []byte, workers int) {
	t.Helper()
	wrap := []func(io.Reader) io.Reader{iotest.HalfReader, iotest.DataErrReader}[workers%2]
	for maxLine, search := range map[int]searchFunc{
		p.sizes.line: searchStream(p, content, workers, wrap),
		anyWidth:     searchInMemory(p, content),
	} {
		whole := searchAll(t, search)
		searchCompare(t, q, content, maxLine, whole)
		for _, eachMatch := range []bool{false, true} {
			if got := searchInSteps(t, search, len(content), eachMatch); !reflect.DeepEqual(got, whole) {
				t.Fatalf("resumed (after each match: %t):\n got %+v\nwant %+v", eachMatch, got, whole)
			}
		}
	}
}

func searchPick(rng *rand.Rand, choices ...string) string { return choices[rng.IntN(len(choices))] }

func searchWord(rng *rand.Rand) string {
	return searchPick(rng, "error", "ERROR", "Err", "or", "fatal", "failed", "panic", "task", "taſK", "TASK", "a", "b", "k", "s",
		" ", " ", "12", "7", "é", "É", "ошибка", "ОШИБКА", "σ", "ς", "😀", "\uFFFD", "\u0a0a", "\u0a00", "m", "@", "`", "connection refused")
}

func searchRandomPattern(rng *rand.Rand, depth int) string {
	if depth == 0 {
		if rng.IntN(4) > 0 {
			return searchWord(rng)
		}
		return searchPick(rng, `^`, `$`, `\b`, `\B`, `.`, `.*`, `\d`, `\s`, `\w+`, `[ab]`, `[Ee]`, `[^a]`, `[k\x{FFFD}]`, `\r`, `\n`, `\x1b`, `\[`, ``)
	}
	a, b := searchRandomPattern(rng, rng.IntN(depth)), searchRandomPattern(rng, depth-1)
	return searchPick(rng, a+b, a+b, a+b, a+"|"+b, "("+a+"|"+b+")", "(?i:"+a+")"+b, a+"(?:"+b+")"+searchPick(rng, "?", "*", "+", "{2}", "{1,3}", "+?"))
}

// searchEncode spells text in enc, with a byte-order mark. In UTF-16, invalid
// bytes become lone surrogates.
func searchEncode(enc Encoding, text string) []byte {
	if enc == UTF8 {
		return []byte("\uFEFF" + text)
	}
	units := []uint16{0xFEFF}
	for i, r := range text {
		if r == utf8.RuneError && text[i] != 0xEF {
			units = append(units, 0xD800+uint16(text[i]&1)<<10)
		} else {
			units = utf16.AppendRune(units, r)
		}
	}
	var content []byte
	for _, unit := range units {
		if enc == UTF16BE {
			unit = unit<<8 | unit>>8
		}
		content = append(content, byte(unit), byte(unit>>8))
	}
	return content
}

func searchRandomContent(rng *rand.Rand) []byte {
	var text strings.Builder
	noise := rng.IntN(3)
	for range rng.IntN(30) {
		words := rng.IntN(8)
		if rng.IntN(12) == 0 {
			words = rng.IntN(300)
		}
		for range words {
			switch n := rng.IntN(12); {
			case n < noise:
				text.WriteString(searchPick(rng, "\x1b[31m", "\x1b[0K", "\x1b[1;32m", "er\x1b[mror", "\x1b", "\x1b[3é", "\x1b[1 q", "\r", "\xff", "\xe2\x82", "\xac"))
			case n < 6:
				text.WriteString("........"[:n+1])
			default:
				text.WriteString(searchWord(rng))
			}
		}
		text.WriteString(searchPick(rng, "\n", "\n", "\r\n"))
	}
	content := []byte(text.String())
	if rng.IntN(2) == 0 {
		content = searchEncode(Encoding(rng.IntN(3)), text.String())
	}
	return content[:max(len(content)-rng.IntN(2)*rng.IntN(5), 0)]
}

func TestSearchAgreesWithRegexp(t *testing.T) {
	for seed := range uint64(2000) {
		rng := rand.New(rand.NewPCG(seed, 1))
		q := Query{
			Pattern:    searchRandomPattern(rng, rng.IntN(5)),
			Literal:    rng.IntN(12) == 0,
			IgnoreCase: rng.IntN(3) == 0,
			Context:    []int{0, 0, 1, 2, 5, MaxContext}[rng.IntN(6)],
		}
		content := searchRandomContent(rng)
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Logf("%+v", q)
			p := searchCompile(t, q)
			p.sizes = []blockSizes{{8, 256, 64}, {30, 4096, 64}, {128, 1024, 64}, {4096, 8192, 64}}[rng.IntN(4)]
			searchCheck(t, p, q, content, rng.IntN(4))
		})
	}
}

func FuzzSearch(f *testing.F) {
	f.Add(`(?i)error|fatal|panic`, []byte("ok\r\ner\x1b[31mror\n\xffPANIC"), uint8(1))
	f.Add(`^\bk+.$`, searchEncode(UTF16BE, "kk😀\n\u212a\xff\n"), uint8(0x82))
	f.Add(`\Qa.`, bytes.Repeat([]byte("ba."), 200), uint8(0))
	f.Fuzz(func(t *testing.T, pattern string, content []byte, options uint8) {
		q := Query{Pattern: pattern, Context: int(options & 3), Literal: options&0x40 != 0, IgnoreCase: options&0x80 != 0}
		p, err := Compile(q)
		if err != nil || p.programSize > 200 || len(content) > 4096 {
			t.Skip()
		}
		p.sizes = blockSizes{block: 64, line: 4096, overlap: 64}
		searchCheck(t, p, q, content, int(options>>2&3))
	})
}

func searchCompile(t testing.TB, q Query) *Pattern {
	t.Helper()
	p, err := Compile(q)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

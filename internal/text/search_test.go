package text

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
)

func searchAsIs(r io.Reader) io.Reader { return r }

func TestSearchShowsEveryHitOfALineOnce(t *testing.T) {
	var line strings.Builder
	var want []string
	for i := range 700 {
		want = append(want, fmt.Sprintf("fail%d;", i))
		fmt.Fprintf(&line, "%s\x1b[1mfa\x1b[mil%d;", strings.Repeat("é", i*i%311), i)
	}
	for _, enc := range markedEncodings {
		for _, sizes := range []blockSizes{{64, 1 << 20, 128}, {64, 2000, 128}} {
			f := searchFile{content: searchEncode(enc, line.String())}
			p := searchCompile(t, Query{Patterns: patterns(`fail\d+;`)})
			p.sizes = sizes
			var got []string
			last := int64(-1)
			for _, m := range searchAll(t, searchStream(p, f, 1, searchAsIs)) {
				if there := searchUnhidden(enc, f.content[m.Offset:min(int(m.Offset)+2000, len(f.content))]); m.Offset <= last || !strings.HasPrefix(there, m.Text) {
					t.Fatalf("got %+v after offset %d, and the file has %q there", m, last, there)
				}
				for _, hit := range m.Spans {
					got = append(got, m.Text[hit[0]:hit[1]])
				}
				last = m.Offset
			}
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("%v, %v: got %v", enc, sizes, got)
			}
		}
	}
}

func TestSearchBoundsWholeLines(t *testing.T) {
	p := searchCompile(t, Query{Patterns: patterns("a"), Mode: WholeLines})
	for name, tt := range map[string]struct {
		line           string
		matches, spans int
	}{
		"at the limit":   {"a" + strings.Repeat(".", maxWholeLine-2) + "a", 1, 2},
		"past the limit": {"a" + strings.Repeat(".", maxWholeLine-1) + "a", 2, 2},
		"many hits":      {strings.Repeat("a", maxWholeSpans+10), 2, maxWholeSpans + 10},
	} {
		matches, spans := searchAll(t, searchStream(p, searchFile{content: []byte(tt.line)}, 1, searchAsIs)), 0
		for _, m := range matches {
			spans += len(m.Spans)
		}
		if len(matches) != tt.matches || spans != tt.spans {
			t.Errorf("%s: got %d matches with %d spans", name, len(matches), spans)
		}
	}
}

func TestSearchSaysWhenTheEncodingIsInDoubt(t *testing.T) {
	latin, _ := LookupEncoding("windows-1252")
	for _, padding := range []int{0, 100, 1000} { // A block, a long line and a split one.
		for _, tt := range []struct {
			text  string
			named Encoding
			want  doubts
		}{
			{"é\uFFFD", Encoding{}, doubts{}}, {"Pr\xfcfung", Encoding{}, doubts{invalid: true}}, {"Pr\xfcfung", latin, doubts{}},
			{"a\x00b\x00", Encoding{}, doubts{nuls: true}}, {"a\x00b\x00", UTF16LE, doubts{}}, {"\x00\xd8", UTF16LE, doubts{invalid: true}},
		} {
			p := searchCompile(t, Query{Patterns: patterns("absent")})
			p.sizes = blockSizes{block: 64, line: 512, overlap: 64}
			f := searchFile{[]byte(tt.text + strings.Repeat(".", padding) + strings.Repeat(".\n", 100)), tt.named}
			for _, search := range []searchFunc{searchStream(p, f, 2, searchAsIs), searchInMemory(p, f)} {
				var got doubts
				err := search(Position{}, func(p Progress) error {
					got = doubts{p.InvalidBytes, p.NULs}
					return nil
				})
				if got != tt.want || err != nil {
					t.Errorf("%q as %q with %d more bytes: got %+v, %v", tt.text, tt.named, padding, got, err)
				}
			}
		}
	}
}

func TestSearchDescribesMatches(t *testing.T) {
	content := []byte("\uFEFFone\r\n\x1b[31mEr\x1b[1mror\x1b[0K, error\r\nthree\xff")
	p := searchCompile(t, Query{Patterns: patterns("error"), IgnoreCase: true, Before: 2, After: 2})
	want := []Match{{
		Line: 2, Offset: 8, Text: "Error, error", Spans: [][2]int{{0, 5}, {7, 12}},
		Before: []Line{{1, "one"}}, After: []Line{{3, "three\uFFFD"}},
		Next: Position{Offset: 3, Replay: 32},
	}}
	if got := searchAll(t, searchInMemory(p, searchFile{content: content})); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestExcerptStartsAfterAProgressBar(t *testing.T) {
	bar := strings.Repeat("50%\r", maxMatchText)
	got := searchAll(t, searchInMemory(searchCompile(t, Query{Patterns: patterns("disk")}), searchFile{content: []byte(bar + "no disk\n")}))
	if len(got) != 1 || got[0].Text != "no disk" || got[0].Offset != int64(len(bar)) || !got[0].Clipped {
		t.Errorf("got %+v", got)
	}
}

func TestSearchWhereEveryLineMatches(t *testing.T) {
	const lines = 3 * maxBlockHits
	content := bytes.Repeat([]byte("\x1b[mx\n"), lines)
	q := Query{Patterns: patterns("x"), Before: MaxContext, After: MaxContext}
	got := searchAll(t, searchStream(searchCompile(t, q), searchFile{content: content}, 2, searchAsIs))
	searchCompare(t, q, searchFile{content: content}, maxExactLine, got)
}

func TestSearchFindsHitsAtEveryPlaceInASplitLine(t *testing.T) {
	for pattern, want := range map[string]int{`\bneedle\b`: 1, `^needle|needle$|^[. ]|[. ]$|\beedle|needl\b|1m`: 0, `\Qneedle`: 1, `^<`: 1, `>$`: 1} {
		p := searchCompile(t, Query{Patterns: patterns(pattern)})
		p.sizes = blockSizes{block: 32, line: 256, overlap: 64}
		for at := range 600 {
			text := "<" + strings.Repeat(".", at) + " nee\x1b[1mdle " + strings.Repeat(".", 600-at) + ">\r\n"
			content := searchEncode(markedEncodings[at%3], text)
			if got := searchAll(t, searchStream(p, searchFile{content: content}, 1, searchAsIs)); len(got) != want {
				t.Fatalf("%s, with the needle at %d: got %+v, want %d", pattern, at, got, want)
			}
		}
	}
}

func TestSearchLongLines(t *testing.T) {
	line := func(size int) string { return "a" + strings.Repeat(".", size-2) + "z\r\n" }
	for name, tt := range map[string]struct {
		content, pattern string
		split            bool
	}{
		"at the limit":   {line(maxExactLine), `^a`, false},
		"past the limit": {line(2 * maxExactLine), `\.z$`, true},
	} {
		t.Run(name, func(t *testing.T) {
			var scanned int64
			var matches []Match
			split, spent := false, new(searchBudget)
			in := Input{Budget: spent}
			err := searchCompile(t, Query{Patterns: patterns(tt.pattern)}).Search(t.Context(), strings.NewReader(tt.content), in, func(p Progress) error {
				matches, split, scanned = append(matches, p.Matches...), split || p.SplitLine, scanned+p.Scanned
				return nil
			})
			if err != nil || len(matches) != 1 || split != tt.split || scanned != int64(len(tt.content)) {
				t.Fatalf("got %+v, split %t, %d bytes, %v", matches, split, scanned, err)
			}
			if m := matches[0]; !m.Clipped || !strings.HasPrefix(tt.content[m.Offset:], m.Text) {
				t.Errorf("got %+v, want a clip at its offset", m)
			}
			if spent.held != 0 || spent.peak < maxExactLine || spent.peak > 2*maxExactLine {
				t.Errorf("reserved %d bytes at most, and left %d", spent.peak, spent.held)
			}
		})
	}
}

func TestSearchReportsWholeLinesBeforeAFailure(t *testing.T) {
	content := "hit\nmiss\nhit" + strings.Repeat(".", 60) + "\nhit\nhit\n"
	q := Query{Patterns: patterns("hit"), Before: 1, After: 1}
	p := searchCompile(t, q)
	p.sizes.block = 16
	for _, failure := range []error{io.ErrUnexpectedEOF, fmt.Errorf("read: %w", io.EOF)} {
		for n := range len(content) + 1 {
			var got []Match
			var next Position
			r := io.MultiReader(strings.NewReader(content[:n]), iotest.ErrReader(failure))
			err := p.Search(t.Context(), iotest.DataErrReader(r), Input{Workers: 2}, func(p Progress) error {
				got, next = append(got, p.Matches...), p.Next
				return nil
			})
			whole := content[:strings.LastIndexByte(content[:n], '\n')+1]
			if !errors.Is(err, failure) || next.searched() != int64(len(whole)) {
				t.Fatalf("after %d bytes: stopped at %+v with %v", n, next, err)
			}
			searchCompare(t, q, searchFile{content: []byte(whole)}, maxExactLine, got)
		}
	}
}

func TestSearchRefusesImpossiblePositions(t *testing.T) {
	p, content := searchCompile(t, Query{Patterns: patterns("a")}), []byte("a\na\n")
	for _, from := range []Position{
		{Offset: -1}, {Offset: 1 << 62}, {Lines: 1}, {Lines: -1}, {Replay: -1}, {Replay: maxReplay + 1},
		{Column: 1}, {Matched: true, Column: -1}, {InLine: true, Replay: 1},
	} {
		_, encodeErr := from.AppendBinary(nil)
		streamErr := p.Search(t.Context(), bytes.NewReader(content), Input{From: from}, searchDiscard)
		for _, err := range []error{encodeErr, streamErr, p.SearchBytes(t.Context(), content, Input{From: from}, searchDiscard)} {
			if !errors.Is(err, ErrBadPosition) {
				t.Errorf("%+v: error = %v", from, err)
			}
		}
	}
	for _, data := range []string{"", "\x01\x00\x00", "\x01\x00\x00\xff\xff\xff\xff\x7f", "\x01\x02\x00\x00", "\x01\x00\x00\x00\x00"} {
		if err := new(Position).UnmarshalBinary([]byte(data)); !errors.Is(err, ErrBadPosition) {
			t.Errorf("%q: error = %v", data, err)
		}
	}
}

func FuzzSearchFromAnyPosition(f *testing.F) {
	f.Add([]byte("\x01\x00\x03\x00"), searchEncode(UTF16LE, "a\na\n"))
	f.Add([]byte("\x01\x01\x00\x01"), bytes.Repeat([]byte("a\xff"), 300))
	f.Add([]byte("\x00\x00\x02\x09"), []byte("a\né\xffaaa\n"))
	f.Add([]byte("\x00\x00\x7f\x00"), []byte("\uFEFFa\na"))
	p := searchCompile(f, Query{Patterns: patterns("a"), Before: 2, After: 2})
	p.sizes = blockSizes{block: 16, line: 256, overlap: 64}
	f.Fuzz(func(t *testing.T, cursor, content []byte) {
		var from Position
		if from.UnmarshalBinary(cursor) != nil || from.Offset > int64(len(content)) {
			t.Skip()
		}
		for _, search := range []searchFunc{searchStream(p, searchFile{content: content}, 2, searchAsIs), searchInMemory(p, searchFile{content: content})} {
			err := search(from, func(p Progress) error {
				if p.Scanned < 0 || p.Next.searched() < from.searched() {
					t.Errorf("went back from %+v to %+v", from, p.Next)
				}
				return nil
			})
			if err != nil && !errors.Is(err, ErrBadPosition) {
				t.Fatal(err)
			}
		}
	})
}

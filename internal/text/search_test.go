package text

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"go.uber.org/goleak"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
)

func searchAsIs(r io.Reader) io.Reader { return r }

// searchBudget records what is spent.
type searchBudget struct {
	budget.Budget
	refusal error

	mu              sync.Mutex
	held, peak      int64
	turns, allTurns int64
}

func (b *searchBudget) add(counter *int64, n int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	*counter += n
	b.peak = max(b.peak, b.held)
}

func (b *searchBudget) Reserve(_ context.Context, n int64) (func(), error) {
	if b.refusal != nil {
		return nil, b.refusal
	}
	b.add(&b.held, n)
	return func() { b.add(&b.held, -n) }, nil
}

func (b *searchBudget) Turn(context.Context) (func(), error) {
	b.add(&b.turns, 1)
	b.add(&b.allTurns, 1)
	return func() { b.add(&b.turns, -1) }, nil
}

func TestSearchHoldsATurnOnlyWhileItComputes(t *testing.T) {
	line := strings.Repeat("a", 20_000) + "\n"
	content := []byte(strings.Repeat("b\n", 1000) + line)
	p := searchCompile(t, Query{Patterns: patterns(`b|[^b]{900}[^a]`)})
	p.sizes = blockSizes{block: 4096, line: 8192, overlap: 64}
	for _, inMemory := range []bool{false, true} {
		spent, steps := new(searchBudget), int64(0)
		emit := func(Progress) error {
			if steps++; spent.turns != 0 {
				t.Errorf("emits with %d turns held", spent.turns)
			}
			return nil
		}
		var err error
		if in := (Input{Budget: spent}); inMemory {
			err = p.SearchBytes(t.Context(), content, in, emit)
		} else {
			err = p.Search(t.Context(), bytes.NewReader(content), in, emit)
		}
		// The slow line alone takes several turns.
		if err != nil || spent.turns != 0 || spent.held != 0 || spent.allTurns < steps+2 {
			t.Errorf("took %d turns in %d steps, kept %d and %d bytes, and ended with %v", spent.allTurns, steps, spent.turns, spent.held, err)
		}
	}
}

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

func TestSlowPatternGetsOnInsideALongLine(t *testing.T) {
	p, line := searchCompile(t, Query{Patterns: patterns(`b[a-z]{1000}[a-y]{1000}`)}), strings.Repeat("a", maxExactLine/4)
	err := p.Search(t.Context(), strings.NewReader(line), Input{}, func(p Progress) error {
		if !p.SplitLine || !p.Next.InLine || p.Next.Offset == 0 {
			t.Errorf("the first step is %+v", p)
		}
		return errSearchStopped
	})
	if !errors.Is(err, errSearchStopped) {
		t.Error(err)
	}
}

func TestSearchStopsWithoutMemory(t *testing.T) {
	refusal := errors.New("no memory")
	in := Input{Budget: &searchBudget{refusal: refusal}}
	content := "hit\n" + strings.Repeat(".", 2*searchBlockSize)
	var next Position
	err := searchCompile(t, Query{Patterns: patterns("hit")}).Search(t.Context(), strings.NewReader(content), in, func(p Progress) error {
		next = p.Next
		return nil
	})
	if want := (Position{Offset: 4, Lines: 1}); !errors.Is(err, refusal) || next != want {
		t.Errorf("stopped at %+v with %v, want %+v and the refusal", next, err, want)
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

// searchExpiringContext ends once it has been consulted often enough.
type searchExpiringContext struct {
	context.Context
	looks int
}

func (c *searchExpiringContext) Err() error {
	if c.looks--; c.looks < 0 {
		return context.DeadlineExceeded
	}
	return nil
}

func TestSearchNoticesItsContextInsideALine(t *testing.T) {
	p := searchCompile(t, Query{Patterns: patterns(`[^b]{900}$`)})
	ctx := &searchExpiringContext{t.Context(), 8}
	err := p.SearchBytes(ctx, bytes.Repeat([]byte("a"), 1<<20), Input{}, func(p Progress) error {
		t.Errorf("emitted %+v", p)
		return nil
	})
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("error = %v, want the context's", err)
	}
}

func TestSearchLeavesNoGoroutine(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r := strings.NewReader(strings.Repeat("some text\n", searchBlockSize))
	err := searchCompile(t, Query{Patterns: patterns(`\w{9}`)}).Search(ctx, r, Input{Workers: 4}, func(Progress) error {
		cancel()
		return nil
	})
	if !errors.Is(err, context.Canceled) || r.Len() == 0 {
		t.Errorf("error = %v with %d bytes unread, want an early cancellation", err, r.Len())
	}
}

func TestSearchBytesDoesNotAllocateWithoutAMatch(t *testing.T) {
	p, content := searchCompile(t, Query{Patterns: patterns("error|panic"), Before: 3, After: 3}), searchLog(2000, 3)
	allocs := testing.AllocsPerRun(1000, func() {
		if err := p.SearchBytes(t.Context(), content, Input{}, searchDiscard); err != nil {
			t.Fatal(err)
		}
	})
	if allocs > 0 {
		t.Errorf("%v allocations for each file", allocs)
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

func TestDFAIsBuiltOnlyForMuchWorkAndSparesRegexp(t *testing.T) {
	content := append(searchLog(4*dfaAfter, 50), "\xff\xe2\x82 e\x00123456789\r\n1%\rf123456789\n"...)
	for _, pattern := range []string{`[a-f]\d{9}`, `(?i)^\W+E\d+$`, `\w{20}|.[ab]\d{7}\b`} {
		q := Query{Patterns: patterns(pattern)}
		p := searchCompile(t, q)
		if searchAll(t, searchInMemory(p, searchFile{content: content[:dfaAfter/2]})); p.dfa.built.Load() != nil {
			t.Errorf("%s: a small search built a DFA", pattern)
		}
		f := searchFile{content: content}
		if searchCompare(t, q, f, maxExactLine, searchAll(t, searchInMemory(p, f))); p.dfa.built.Load() == nil {
			t.Fatalf("%s: a large search built no DFA", pattern)
		}
		p.dfa.untilDue.Store(dfaAfter)
		if searchAll(t, searchInMemory(p, f)); p.dfa.untilDue.Load() < dfaAfter-100 {
			t.Errorf("%s: regexp still rejected %d bytes", pattern, dfaAfter-p.dfa.untilDue.Load())
		}
	}
}

package text

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"go.uber.org/goleak"
)

func searchAsIs(r io.Reader) io.Reader { return r }

func TestSearchDescribesMatches(t *testing.T) {
	content := []byte("\uFEFFone\r\n\x1b[31mEr\x1b[1mror\x1b[0K, error\r\nthree\xff")
	p := searchCompile(t, Query{Pattern: "error", IgnoreCase: true, Context: 2})
	want := []Match{{
		Line: 2, Offset: 8, Text: "Error, error", Spans: [][2]int{{0, 5}, {7, 12}},
		Before: []Line{{1, "one"}}, After: []Line{{3, "three\uFFFD"}},
		Next: Position{Offset: 3, Replay: 32},
	}}
	if got := searchAll(t, searchInMemory(p, content)); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestSearchWhereEveryLineMatches(t *testing.T) {
	const lines = 3 * maxBlockHits
	content := bytes.Repeat([]byte("\x1b[mx\n"), lines)
	q := Query{Pattern: "x", Context: MaxContext}
	got := searchAll(t, searchStream(searchCompile(t, q), content, 2, searchAsIs))
	searchCompare(t, q, content, maxExactLine, got)
}

func TestSearchFindsHitsAtEveryPlaceInASplitLine(t *testing.T) {
	for pattern, want := range map[string]int{`\bneedle\b`: 1, `^needle|needle$|^[. ]|[. ]$|\beedle|needl\b|1m`: 0, `\Qneedle`: 1, `^<`: 1, `>$`: 1} {
		p := searchCompile(t, Query{Pattern: pattern})
		p.sizes = blockSizes{block: 32, line: 256, overlap: 64}
		for at := range 600 {
			text := "<" + strings.Repeat(".", at) + " nee\x1b[1mdle " + strings.Repeat(".", 600-at) + ">\r\n"
			content := searchEncode(Encoding(at%3), text)
			if got := searchAll(t, searchStream(p, content, 1, searchAsIs)); len(got) != want {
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
		"many hits":      {line(2 * maxExactLine), `\.`, true},
	} {
		t.Run(name, func(t *testing.T) {
			var held, peak, scanned int64
			var matches []Match
			split := false
			in := Input{Reserve: func(n int64) (func(), error) {
				held += n
				peak = max(peak, held)
				return func() { held -= n }, nil
			}}
			err := searchCompile(t, Query{Pattern: tt.pattern}).Search(t.Context(), strings.NewReader(tt.content), in, func(p Progress) error {
				matches, split, scanned = append(matches, p.Matches...), split || p.SplitLine, scanned+p.Scanned
				return nil
			})
			if err != nil || len(matches) != 1 || split != tt.split || scanned != int64(len(tt.content)) {
				t.Fatalf("got %+v, split %t, %d bytes, %v", matches, split, scanned, err)
			}
			if m := matches[0]; !m.Clipped || !strings.HasPrefix(tt.content[m.Offset:], m.Text) {
				t.Errorf("got %+v, want a clip at its offset", m)
			}
			if held != 0 || peak < maxExactLine || peak > 2*maxExactLine {
				t.Errorf("reserved %d bytes at most, and left %d", peak, held)
			}
		})
	}
}

func TestSearchStopsWithoutMemory(t *testing.T) {
	refusal := errors.New("no memory")
	in := Input{Reserve: func(int64) (func(), error) { return nil, refusal }}
	content := "hit\n" + strings.Repeat(".", 2*searchBlockSize)
	var next Position
	err := searchCompile(t, Query{Pattern: "hit"}).Search(t.Context(), strings.NewReader(content), in, func(p Progress) error {
		next = p.Next
		return nil
	})
	if want := (Position{Offset: 4, Lines: 1}); !errors.Is(err, refusal) || next != want {
		t.Errorf("stopped at %+v with %v, want %+v and the refusal", next, err, want)
	}
}

func TestSearchReportsWholeLinesBeforeAFailure(t *testing.T) {
	content := "hit\nmiss\nhit" + strings.Repeat(".", 60) + "\nhit\nhit\n"
	q := Query{Pattern: "hit", Context: 1}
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
			searchCompare(t, q, []byte(whole), maxExactLine, got)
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
	p := searchCompile(t, Query{Pattern: `[^b]{900}$`})
	ctx := &searchExpiringContext{t.Context(), 8}
	err := p.SearchBytes(ctx, bytes.Repeat([]byte("a"), 1<<20), Position{}, func(p Progress) error {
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
	err := searchCompile(t, Query{Pattern: `\w{9}`}).Search(ctx, r, Input{Workers: 4}, func(Progress) error {
		cancel()
		return nil
	})
	if !errors.Is(err, context.Canceled) || r.Len() == 0 {
		t.Errorf("error = %v with %d bytes unread, want an early cancellation", err, r.Len())
	}
}

func TestSearchBytesDoesNotAllocateWithoutAMatch(t *testing.T) {
	p, content := searchCompile(t, Query{Pattern: "error|panic", Context: 3}), searchLog(2000, 3)
	allocs := testing.AllocsPerRun(1000, func() {
		if err := p.SearchBytes(t.Context(), content, Position{}, searchDiscard); err != nil {
			t.Fatal(err)
		}
	})
	if allocs > 0 {
		t.Errorf("%v allocations for each file", allocs)
	}
}

func TestSearchRefusesImpossiblePositions(t *testing.T) {
	p, content := searchCompile(t, Query{Pattern: "a"}), []byte("a\na\n")
	for _, from := range []Position{
		{Offset: -1}, {Offset: 1 << 62}, {Lines: 1}, {Lines: -1}, {Replay: -1}, {Replay: maxReplay + 1},
		{Matched: true}, {InLine: true, Replay: 1},
	} {
		_, encodeErr := from.AppendBinary(nil)
		streamErr := p.Search(t.Context(), bytes.NewReader(content), Input{From: from}, searchDiscard)
		for _, err := range []error{encodeErr, streamErr, p.SearchBytes(t.Context(), content, from, searchDiscard)} {
			if !errors.Is(err, ErrBadPosition) {
				t.Errorf("%+v: error = %v", from, err)
			}
		}
	}
	for _, data := range []string{"", "\x01\x00\x00", "\x01\x00\x00\x03", "\x01\x02\x00\x00", "\x01\x00\x00\x00\x00"} {
		if err := new(Position).UnmarshalBinary([]byte(data)); !errors.Is(err, ErrBadPosition) {
			t.Errorf("%q: error = %v", data, err)
		}
	}
}

func FuzzSearchFromAnyPosition(f *testing.F) {
	f.Add([]byte("\x01\x00\x03\x00"), searchEncode(UTF16LE, "a\na\n"))
	f.Add([]byte("\x01\x01\x00\x01"), bytes.Repeat([]byte("a\xff"), 300))
	f.Add([]byte("\x00\x00\x7f\x00"), []byte("\uFEFFa\na"))
	p := searchCompile(f, Query{Pattern: "a", Context: 2})
	p.sizes = blockSizes{block: 16, line: 256, overlap: 64}
	f.Fuzz(func(t *testing.T, cursor, content []byte) {
		var from Position
		if from.UnmarshalBinary(cursor) != nil || from.Offset > int64(len(content)) {
			t.Skip()
		}
		for _, search := range []searchFunc{searchStream(p, content, 2, searchAsIs), searchInMemory(p, content)} {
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

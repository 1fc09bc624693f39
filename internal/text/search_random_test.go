package text

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding"
)

// A searchFunc searches one file from a position.
type searchFunc func(from Position, emit func(Progress) error) error

func searchStream(p *Pattern, f searchFile, workers int, wrap func(io.Reader) io.Reader) searchFunc {
	return func(from Position, emit func(Progress) error) error {
		r := wrap(bytes.NewReader(f.content[from.Offset:]))
		return p.Search(context.Background(), r, Input{Head: f.content, Encoding: f.named, From: from, Workers: workers}, emit)
	}
}

func searchInMemory(p *Pattern, f searchFile) searchFunc {
	return func(from Position, emit func(Progress) error) error {
		return p.SearchBytes(context.Background(), f.content, Input{Encoding: f.named, From: from}, emit)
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
func searchInSteps(t *testing.T, search searchFunc, size int, eachMatch bool) (matches []Match, count int64) {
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
			count += p.Count
			return errSearchStopped
		})
		if !errors.Is(err, errSearchStopped) {
			t.Fatalf("from %+v: error = %v, want emit's", from, err)
		}
		if next == from {
			if next.searched() != int64(size) || !eachMatch && scanned != int64(size) {
				t.Fatalf("stuck at %+v after scanning %d of %d bytes", next, scanned, size)
			}
			return matches, count
		}
		cursor, err := next.AppendBinary(nil)
		if err = errors.Join(err, from.UnmarshalBinary(cursor)); err != nil || from != next {
			t.Fatalf("%+v came back as %+v, %v", next, from, err)
		}
	}
}

// searchCheck tries every way to search f.
func searchCheck(t *testing.T, q Query, sizes blockSizes, f searchFile, workers int) {
	t.Helper()
	counting := q
	counting.Mode = CountOnly
	p, counter := searchCompile(t, q), searchCompile(t, counting)
	p.sizes, counter.sizes = sizes, sizes
	if workers/2 == 1 { // Build the DFA at the first chance.
		p.dfa.untilDue.Store(0)
	}
	wrap := []func(io.Reader) io.Reader{iotest.HalfReader, iotest.DataErrReader}[workers%2]
	for maxLine, searcher := range map[int]func(*Pattern) searchFunc{
		sizes.line: func(p *Pattern) searchFunc { return searchStream(p, f, workers, wrap) },
		anyWidth:   func(p *Pattern) searchFunc { return searchInMemory(p, f) },
	} {
		whole := searchAll(t, searcher(p))
		searchCompare(t, q, f, maxLine, whole)
		for _, eachMatch := range []bool{false, true} {
			if got, _ := searchInSteps(t, searcher(p), len(f.content), eachMatch); !reflect.DeepEqual(got, whole) {
				t.Fatalf("resumed (after each match: %t):\n got %+v\nwant %+v", eachMatch, got, whole)
			}
		}
		lines := slices.DeleteFunc(whole, func(m Match) bool { return m.Continued })
		if got, count := searchInSteps(t, searcher(counter), len(f.content), false); got != nil || count != int64(len(lines)) {
			t.Fatalf("counted %d lines and got %+v, want %d and no match", count, got, len(lines))
		}
	}
}

func searchPick(rng *rand.Rand, choices ...string) string { return choices[rng.IntN(len(choices))] }

func searchWord(rng *rand.Rand) string {
	return searchPick(rng, "error", "ERROR", "Err", "or", "fatal", "failed", "panic", "task", "taſK", "TASK", "a", "b", "k", "s",
		" ", " ", "12", "7", "é", "É", "ошибка", "ОШИБКА", "σ", "ς", "😀", "\uFFFD", "\u0a0a", "\u0a00", "m", "@", "`", "connection refused", "表", "ソ")
}

func searchRandomPattern(rng *rand.Rand, depth int, asserts bool) string {
	if depth == 0 {
		if rng.IntN(4) > 0 {
			return searchWord(rng)
		}
		if asserts && rng.IntN(3) == 0 {
			return searchPick(rng, `^`, `$`, `^`, `$`, `\b`, `\B`, `\A`, `\z`)
		}
		return searchPick(rng, `.`, `\S`, `\pL`, `.*`, `\d`, `\s`, `\w+`, `[ab]`, `[Ee]`, `[^a]`, `[k\x{FFFD}]`, `\r`, `\n`, `\x1b`, `\[`, ``)
	}
	a, b := searchRandomPattern(rng, rng.IntN(depth), asserts), searchRandomPattern(rng, depth-1, asserts)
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

var testEncodings = []string{"utf-8", "utf-16le", "utf-16be", "windows-1251", "shift_jis", "euc-jp", "euc-kr", "gbk", "gb18030", "big5"}

// encodeNamed spells text in the named encoding, as far as it can, with no mark.
func encodeNamed(name, text string) searchFile {
	enc, _ := LookupEncoding(name)
	content, _ := encoding.ReplaceUnsupported(enc.codec.NewEncoder()).Bytes([]byte(text))
	return searchFile{content, enc}
}

func searchRandomFile(rng *rand.Rand) searchFile {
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
				text.WriteString(searchPick(rng, "\x1b[31m", "\x1b[0K", "\x1b[1;32m", "er\x1b[mror", "\x1b", "\x1b[3é", "\x1b[1 q", "\r", "\xff", "\xe2\x82", "\xac",
					"\r", "\r\x1b[K\r", "\x00", "e\x00r\x00r\x00o\x00r", "\x1b\x00[\x00m", "\x1b(B", "\x1b7", "\x1b]8;;error\x1b\\", "\x1b]0;", "\a", "\x1bPq\x1b\\"))
			case n < 6:
				text.WriteString("........"[:n+1])
			default:
				text.WriteString(searchWord(rng))
			}
		}
		text.WriteString(searchPick(rng, "\n", "\n", "\r\n", "\r\r\n"))
	}
	f := searchFile{content: []byte(text.String())}
	switch rng.IntN(5) {
	case 0:
		f.content = searchEncode(markedEncodings[rng.IntN(3)], text.String())
	case 1:
		f = encodeNamed(searchPick(rng, testEncodings...), text.String())
	case 2: // The wrong encoding gives invalid bytes of every kind.
		f.named, _ = LookupEncoding(searchPick(rng, testEncodings...))
	}
	f.content = f.content[:max(len(f.content)-rng.IntN(2)*rng.IntN(5), 0)]
	return f
}

var markedEncodings = []Encoding{UTF8, UTF16LE, UTF16BE}

func TestSearchAgreesWithRegexp(t *testing.T) {
	for seed := range uint64(800) {
		rng := rand.New(rand.NewPCG(seed, 1))
		lines := func() int { return []int{0, 0, 1, 2, 5, MaxContext}[rng.IntN(6)] }
		q := Query{
			Literal: rng.IntN(12) == 0, IgnoreCase: rng.IntN(3) == 0, WholeWord: rng.IntN(6) == 0, Invert: rng.IntN(8) == 0,
			Before: lines(), After: lines(), Mode: []Mode{Excerpts, Excerpts, WholeLines}[rng.IntN(3)],
		}
		for range 1 + rng.IntN(5)/4 {
			q.Patterns = append(q.Patterns, searchRandomPattern(rng, rng.IntN(5), !q.WholeWord))
		}
		f := searchRandomFile(rng)
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Logf("%#v in %q", q, f.named)
			searchCheck(t, q, []blockSizes{{8, 256, 64}, {30, 4096, 64}, {128, 1024, 64}, {4096, 8192, 64}}[rng.IntN(4)], f, rng.IntN(4))
		})
	}
}

func FuzzSearch(f *testing.F) {
	f.Add(`(?i)error|fatal|panic`, []byte("ok\r\ner\x1b[31mror\n\xffPANIC"), uint8(1), uint8(0))
	f.Add(`^\bk+.$`, searchEncode(UTF16BE, "kk😀\n\u212a\xff\n"), uint8(0x82), uint8(0))
	f.Add(`\Qa.`, bytes.Repeat([]byte("ba."), 200), uint8(0), uint8(0))
	f.Add(`^a\d$`, []byte("1%\ra\x001\x1b]0;t\a\r\r\n\x95\x5c\n"), uint8(0x14), uint8(5))
	f.Add(`a+`, []byte("aa_ a éa\n"), uint8(0x20), uint8(0x80))
	f.Fuzz(func(t *testing.T, pattern string, content []byte, options, more uint8) {
		q := Query{
			Patterns: []string{pattern}, Before: int(options & 3), After: int(options >> 2 & 3), Mode: Mode(options >> 4 & 1),
			Invert: options&0x20 != 0, Literal: options&0x40 != 0, IgnoreCase: options&0x80 != 0,
		}
		p, err := Compile(q)
		if err != nil || len(p.program.insts) > 200 || p.program.asserts&wordEdges != 0 || len(content) > 4096 {
			t.Skip()
		}
		q.WholeWord = more&0x80 != 0 && p.program.asserts == 0
		file := searchFile{content: content}
		if n := int(more & 15); 0 < n && n <= len(testEncodings) {
			file.named, _ = LookupEncoding(testEncodings[n-1])
		}
		searchCheck(t, q, blockSizes{block: 64, line: 4096, overlap: 64}, file, int(more>>4&3))
	})
}

func patterns(list ...string) []string { return list }

func searchCompile(t testing.TB, q Query) *Pattern {
	t.Helper()
	p, err := Compile(q)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

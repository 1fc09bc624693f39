package text

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"
	"unicode/utf8"
)

// memoryFile is a File with a mark every few bytes, odd offsets included.
type memoryFile []byte

func (f memoryFile) Open(_ context.Context, off, _ int64) (io.ReadCloser, error) {
	return io.NopCloser(iotest.HalfReader(bytes.NewReader(f[min(off, int64(len(f))):]))), nil
}

func (f memoryFile) Extent() Extent {
	var end Mark
	end.Advance(f)
	return Extent{Size: end.Offset, Lines: end.Lines(), HasSize: true, HasLines: true}
}

func (f memoryFile) Around(feeds int64) (before, after Mark, hasAfter bool) {
	const spacing = 7
	for after.Offset+spacing <= int64(len(f)) {
		if after.Advance(f[after.Offset:][:spacing]); after.Feeds >= feeds {
			return before, after, true
		}
		before = after
	}
	return before, Mark{}, false
}

func encodeAs(kind int, s string) []byte {
	switch kind {
	case 0:
		return []byte(s)
	case 1:
		return []byte("\uFEFF" + s)
	}
	var out []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + s)) {
		if kind == 2 {
			out = append(out, byte(unit), byte(unit>>8))
		} else {
			out = append(out, byte(unit>>8), byte(unit))
		}
	}
	return out
}

// forEachFile runs check on seeded texts in every encoding. U+010A and U+0A00
// hold the byte of a line feed in UTF-16, and 表 that of a backslash in Shift_JIS.
func forEachFile(t *testing.T, check func(rng *rand.Rand, r Reader, size int64, want string)) {
	t.Helper()
	pieces := []string{"a", "bc", "\n", "\n", "\r\n", "é", "€", "😀", "\u010A", "\u0A00", "long line of text", "表", "日本", "1", `"`, "\x1b[1m", "\r", "\u2028"}
	for seed := range uint64(4000) {
		rng := rand.New(rand.NewPCG(seed, 1))
		var s strings.Builder
		for range rng.IntN(25) {
			s.WriteString(pieces[rng.IntN(len(pieces))])
		}
		f, want := searchFile{content: encodeAs(rng.IntN(4), s.String())}, s.String()
		if rng.IntN(2) == 0 {
			f = encodeNamed(searchPick(rng, testEncodings...), want)
			want = string(f.named.decode(f.content))
		}
		if check(rng, Open(memoryFile(f.content), f.content, Options{Encoding: f.named}), int64(len(f.content)), want); t.Failed() {
			t.Fatalf("seed %d, file %q in %q", seed, f.content, f.named)
		}
	}
}

func randomLimit(rng *rand.Rand, most int) Limit {
	return Limit{Bytes: 1 + rng.IntN(most), JSON: rng.IntN(2) * rng.IntN(most)}
}

func exceeds(w Window, r Reader, limit Limit) bool {
	size := int(w.End-w.Start) - r.skip(w.Start)
	if r.plain {
		size = len(w.Content)
	}
	return (size > limit.Bytes || limit.JSON > 0 && JSONLen(w.Content) > limit.JSON) && utf8.RuneCountInString(w.Content) > 1
}

func joinWindows(t *testing.T, r Reader, size int64, limit Limit) (joined string, invalid int64) {
	t.Helper()
	for off, more := int64(0), true; more; {
		w, err := r.Bytes(t.Context(), off, limit)
		if err != nil || w.Start != off || w.End <= off && size > 0 || w.More != (w.End < size) || !utf8.ValidString(w.Content) {
			t.Errorf("Bytes(%d, %d) = %+v, %v", off, limit, w, err)
			break
		}
		if exceeds(w, r, limit) {
			t.Errorf("Bytes(%d, %d) = %+v, over the limit", off, limit, w)
		}
		joined, invalid, off, more = joined+w.Content, invalid+w.InvalidBytes, w.End, w.More
	}
	return joined, invalid
}

func TestWindowsJoin(t *testing.T) {
	forEachFile(t, func(rng *rand.Rand, r Reader, size int64, want string) {
		if got, invalid := joinWindows(t, r, size, randomLimit(rng, 12)); got != want || invalid != 0 {
			t.Errorf("windows join to %q with %d invalid bytes", got, invalid)
		}
		off := rng.Int64N(size + 3)
		w, err := r.Bytes(t.Context(), off, Limit{Bytes: 1000})
		if err != nil || w.Start > off || w.End != size || w.InvalidBytes != 0 || !strings.HasSuffix(want, w.Content) || off < size && off-w.Start >= maxCharLen {
			t.Errorf("Bytes(%d) = %+v, %v", off, w, err)
		}
	})
}

func TestInvalidBytesJoinAndAreCounted(t *testing.T) {
	pieces := []string{"a", "\x80", "\xC3", "\xE2\x82", "\xF0\x9F\x98", "\xED\xA0", "€", "\uFFFD", "\xC0"}
	for seed := range uint64(2000) {
		rng := rand.New(rand.NewPCG(seed, 2))
		var raw []byte
		for range 12 {
			raw = append(raw, pieces[rng.IntN(len(pieces))]...)
		}
		want, _ := io.ReadAll(NewReader(bytes.NewReader(raw)))
		wantInvalid := int64(len(raw) - len(bytes.ToValidUTF8(raw, nil)))
		if got, invalid := joinWindows(t, Open(memoryFile(raw), raw, Options{}), int64(len(raw)), randomLimit(rng, 6)); got != string(want) || invalid != wantInvalid {
			t.Fatalf("%q joins to %q with %d invalid bytes, want %q and %d", raw, got, invalid, want, wantInvalid)
		}
	}
}

func splitLines(s string) (lines []string) {
	for line := range strings.Lines(s) {
		lines = append(lines, line)
	}
	return lines
}

func TestLines(t *testing.T) {
	forEachFile(t, func(rng *rand.Rand, r Reader, _ int64, content string) {
		lines := splitLines(content)
		if got := r.Extent(); got.HasLines && got.Lines != int64(len(lines)) || got.HasLines != r.counted {
			t.Errorf("counted %+v, want %d", got, len(lines))
		}
		first, count, limit := 1+rng.IntN(len(lines)+2), rng.IntN(4), randomLimit(rng, 60)
		wanted := lines[min(first-1, len(lines)):]
		if count > 0 {
			wanted = wanted[:min(count, len(wanted))]
		}
		want := strings.Join(wanted, "")
		w, err := r.Lines(t.Context(), int64(first), int64(count), limit)
		got := splitLines(w.Content)
		switch {
		case err != nil, !strings.HasPrefix(want, w.Content), w.Cut != (w.Content != want), want != "" && w.Content == "",
			len(got) > 1 && got[len(got)-1] != wanted[len(got)-1],
			want != "" && (w.FirstLine != int64(first) || w.LastLine != int64(first+len(got)-1)),
			exceeds(w, r, limit):
			t.Errorf("Lines(%d, %d, %d) = %+v, %v; want %q", first, count, limit, w, err, want)
		}
	})
}

func TestTail(t *testing.T) {
	forEachFile(t, func(rng *rand.Rand, r Reader, size int64, content string) {
		lines := splitLines(content)
		count, limit := 1+rng.IntN(5), randomLimit(rng, 60)
		want := strings.Join(lines[max(0, len(lines)-count):], "")
		w, err := r.Tail(t.Context(), int64(count), 0, limit)
		got := splitLines(w.Content)
		switch {
		case err != nil, !strings.HasSuffix(want, w.Content), w.Cut != (w.Content != want), want != "" && w.Content == "",
			w.End != size, w.More,
			want != "" && w.StartsMidLine != (got[0] != lines[len(lines)-len(got)]),
			want != "" && (r.counted || w.LastLine != 0) && (w.LastLine != int64(len(lines)) || w.FirstLine != int64(len(lines)-len(got)+1)),
			exceeds(w, r, limit):
			t.Errorf("Tail(%d, %d) = %+v, %v; want %q", count, limit, w, err, want)
		}
		for joined := w.Content; !t.Failed(); joined = w.Content + joined {
			if w.Start == 0 {
				if joined != content {
					t.Errorf("paging backwards gives %q", joined)
				}
				break
			}
			before := w.Start
			if w, err = r.Tail(t.Context(), int64(count), before, limit); err != nil || w.End != before || w.Start >= before {
				t.Errorf("Tail(before %d) = %+v, %v", before, w, err)
			}
		}
	})
}

func TestHugeArguments(t *testing.T) {
	raw := []byte("a\nb\n")
	r, limit := Open(memoryFile(raw), raw, Options{}), Limit{Bytes: 10}
	past, _ := r.Bytes(t.Context(), math.MaxInt64, limit)
	line, _ := r.Lines(t.Context(), math.MaxInt64, math.MaxInt64, limit)
	tail, _ := r.Tail(t.Context(), math.MaxInt64, math.MaxInt64, limit)
	if end := (Window{Start: 4, End: 4}); past != end || line != end || tail.Content != "a\nb\n" {
		t.Errorf("got %+v, %+v and %+v", past, line, tail)
	}
}

func FuzzWindowsJoin(f *testing.F) {
	f.Add([]byte("\x95\x5c\x95\n\x81\x30\x81\x30\x8f\xa1"), uint8(4), uint8(1), uint8(0))
	f.Add([]byte("\xff\xfea\x00\n\x00\x00\xd8"), uint8(2), uint8(3), uint8(4))
	f.Fuzz(func(t *testing.T, raw []byte, encoding, most, json uint8) {
		enc, _ := LookupEncoding(testEncodings[int(encoding)%len(testEncodings)])
		r, limit := Open(memoryFile(raw), raw, Options{Encoding: enc}), Limit{Bytes: 8 + int(most)}
		want := string(r.decode(0, raw))
		forwards, _ := joinWindows(t, r, int64(len(raw)), limit)
		backwards := ""
		for before := int64(len(raw)); before > 0; {
			w, err := r.Tail(t.Context(), 2, before, Limit{Bytes: 1 + int(most), JSON: int(json)})
			if err != nil || w.End != before || w.Start >= before {
				t.Fatalf("Tail(before %d) = %+v, %v", before, w, err)
			}
			backwards, before = w.Content+backwards, w.Start
		}
		if forwards != want || backwards != want {
			t.Errorf("in %v, windows join to %q and tails to %q, want %q", enc, forwards, backwards, want)
		}
	})
}

func TestMultiByteWindowsJoinWithNoASCIIInSight(t *testing.T) {
	want := "a" + strings.Repeat("日本語", multiByteLookBehind/2)
	for _, name := range []string{"shift_jis", "euc-jp", "gbk"} {
		f := encodeNamed(name, want)
		r := Open(memoryFile(f.content), f.content, Options{Encoding: f.named})
		if got, invalid := joinWindows(t, r, int64(len(f.content)), Limit{Bytes: 4001}); got != want || invalid != 0 {
			t.Errorf("%s: the windows do not join, and have %d invalid bytes", name, invalid)
		}
		if w, err := r.Tail(t.Context(), 1, 0, Limit{Bytes: 7}); w.Content != "日本語" || err != nil {
			t.Errorf("%s: Tail = %+v, %v", name, w, err)
		}
	}
}

func TestWindowFillsItsEncodedSize(t *testing.T) {
	raw := []byte(strings.Repeat("\x1b[1m\"a\"\n", 100)) // Each line encodes to 16 bytes.
	w, err := Open(memoryFile(raw), raw, Options{}).Bytes(t.Context(), 0, Limit{Bytes: 1000, JSON: 41})
	if want := (Window{Content: string(raw[:20]), End: 20, More: true, Noise: 12}); w != want || err != nil {
		t.Errorf("got %+v, %v, want %+v", w, err, want)
	}
}

func FuzzJSONLen(f *testing.F) {
	for b := range 256 {
		f.Add(string([]byte{byte(b)}))
	}
	f.Add("<é>\u2028\u2029\uFFFD😀\xe2\x82")
	f.Fuzz(func(t *testing.T, s string) {
		var out bytes.Buffer
		encoder := json.NewEncoder(&out)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(s); err != nil || JSONLen(s) != out.Len()-len("\"\"\n") {
			t.Errorf("JSONLen(%q) = %d, but it encodes to %s", s, JSONLen(s), &out)
		}
	})
}

func TestPlainLinesAndTails(t *testing.T) {
	forEachFile(t, func(rng *rand.Rand, r Reader, size int64, content string) {
		r.plain = true
		lines, limit := splitLines(content), randomLimit(rng, 60)
		if len(lines) == 0 {
			return
		}
		plain := func(lines []string) string { return string(plainLines([]byte(strings.Join(lines, "")))) }
		fits := func(s string) bool { return len(s) <= limit.Bytes && (limit.JSON == 0 || JSONLen(s) <= limit.JSON) }
		count, head, tail := 1+rng.IntN(len(lines)), 0, 0
		for head < count && fits(plain(lines[:head+1])) {
			head++
		}
		for tail < count && fits(plain(lines[len(lines)-tail-1:])) {
			tail++
		}
		w, err := r.Lines(t.Context(), 1, int64(count), limit)
		if err != nil || exceeds(w, r, limit) || w.End == 0 || head > 0 && (w.Content != plain(lines[:head]) || w.Cut != (head < count) || w.LastLine != int64(head)) {
			t.Errorf("Lines(1, %d, %v) = %+v, %v", count, limit, w, err)
		}
		w, err = r.Tail(t.Context(), int64(count), 0, limit)
		if err != nil || exceeds(w, r, limit) || w.Start == size || tail > 0 && (w.Content != plain(lines[len(lines)-tail:]) || w.Cut != (tail < count)) {
			t.Errorf("Tail(%d, %v) = %+v, %v", count, limit, w, err)
		}
	})
}

func TestPlainWindowsOfAProgressBar(t *testing.T) {
	log := []byte("start\n")
	for i := range 20_001 {
		log = fmt.Appendf(log, "\r\x1b[K\x1b[32mfetched %d\x1b[m", i)
	}
	log = append(log, "\nERROR\n"...)
	spent, limit := new(searchBudget), Limit{Bytes: 1000, JSON: 1000}
	r := Open(memoryFile(log), log, Options{Plain: true, Budget: spent})
	want := Window{Content: "fetched 20000\nERROR\n", Start: 6, End: int64(len(log)), Noise: int64(len(log) - 26), FirstLine: 2, LastLine: 3}
	if w, err := r.Tail(t.Context(), 2, 0, limit); w != want || err != nil {
		t.Errorf("Tail = %+v, %v", w, err)
	}
	if w, err := r.Lines(t.Context(), 2, 2, limit); w != want || err != nil {
		t.Errorf("Lines = %+v, %v", w, err)
	}
	if spent.peak < int64(len(log)) || spent.held != 0 || spent.turns != 0 {
		t.Errorf("reserved %d bytes at most, and kept %d and %d turns", spent.peak, spent.held, spent.turns)
	}
	for off := int64(6); off < 5000; {
		w, err := r.Bytes(t.Context(), off, Limit{Bytes: 101})
		if err != nil || strings.Contains(w.Content, "[") || w.End <= off {
			t.Fatalf("Bytes(%d) = %+v, %v", off, w, err)
		}
		off = w.End
	}
}

package text

import (
	"bytes"
	"context"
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
// hold the byte of a line feed in UTF-16.
func forEachFile(t *testing.T, check func(rng *rand.Rand, r Reader, size int64, want string)) {
	t.Helper()
	pieces := []string{"a", "bc", "\n", "\n", "\r\n", "é", "€", "😀", "\u010A", "\u0A00", "\uFFFD", "long line of text"}
	for seed := range uint64(3000) {
		rng := rand.New(rand.NewPCG(seed, 1))
		var s strings.Builder
		for range rng.IntN(25) {
			s.WriteString(pieces[rng.IntN(len(pieces))])
		}
		raw := encodeAs(rng.IntN(4), s.String())
		if check(rng, Open(memoryFile(raw), raw), int64(len(raw)), s.String()); t.Failed() {
			t.Fatalf("seed %d, file %q", seed, raw)
		}
	}
}

func joinWindows(t *testing.T, r Reader, size int64, limit int) (joined string, invalid int64) {
	t.Helper()
	for off, more := int64(0), true; more; {
		w, err := r.Bytes(t.Context(), off, limit)
		if err != nil || w.Start != off || w.End <= off && size > 0 || w.More != (w.End < size) || !utf8.ValidString(w.Content) {
			t.Errorf("Bytes(%d, %d) = %+v, %v", off, limit, w, err)
			break
		}
		if w.End-w.Start > int64(limit) && utf8.RuneCountInString(w.Content) > 1 {
			t.Errorf("Bytes(%d, %d) = %+v, over the limit", off, limit, w)
		}
		joined, invalid, off, more = joined+w.Content, invalid+w.InvalidBytes, w.End, w.More
	}
	return joined, invalid
}

func TestWindowsJoin(t *testing.T) {
	forEachFile(t, func(rng *rand.Rand, r Reader, size int64, want string) {
		if got, invalid := joinWindows(t, r, size, 1+rng.IntN(12)); got != want || invalid != 0 {
			t.Errorf("windows join to %q with %d invalid bytes", got, invalid)
		}
		off := rng.Int64N(size + 3)
		w, err := r.Bytes(t.Context(), off, 1000)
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
		if got, invalid := joinWindows(t, Open(memoryFile(raw), raw), int64(len(raw)), 1+rng.IntN(6)); got != string(want) || invalid != wantInvalid {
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
		if got := r.file.Extent().Lines; got != int64(len(lines)) {
			t.Errorf("counted %d lines, want %d", got, len(lines))
		}
		first, count, limit := 1+rng.IntN(len(lines)+2), rng.IntN(4), 1+rng.IntN(60)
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
			w.End-w.Start > int64(limit) && utf8.RuneCountInString(w.Content) > 1:
			t.Errorf("Lines(%d, %d, %d) = %+v, %v; want %q", first, count, limit, w, err, want)
		}
	})
}

func TestTail(t *testing.T) {
	forEachFile(t, func(rng *rand.Rand, r Reader, size int64, content string) {
		lines := splitLines(content)
		count, limit := 1+rng.IntN(5), 1+rng.IntN(60)
		want := strings.Join(lines[max(0, len(lines)-count):], "")
		w, err := r.Tail(t.Context(), int64(count), 0, limit)
		got := splitLines(w.Content)
		switch {
		case err != nil, !strings.HasSuffix(want, w.Content), w.Cut != (w.Content != want), want != "" && w.Content == "",
			w.End != size, w.More,
			want != "" && w.StartsMidLine != (got[0] != lines[len(lines)-len(got)]),
			want != "" && (w.LastLine != int64(len(lines)) || w.FirstLine != int64(len(lines)-len(got)+1)),
			w.End-w.Start > int64(limit+r.markLen) && utf8.RuneCountInString(w.Content) > 1:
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
	r := Open(memoryFile(raw), raw)
	past, _ := r.Bytes(t.Context(), math.MaxInt64, 10)
	line, _ := r.Lines(t.Context(), math.MaxInt64, math.MaxInt64, 10)
	tail, _ := r.Tail(t.Context(), math.MaxInt64, math.MaxInt64, 10)
	if end := (Window{Start: 4, End: 4}); past != end || line != end || tail.Content != "a\nb\n" {
		t.Errorf("got %+v, %+v and %+v", past, line, tail)
	}
}

func TestIsBinary(t *testing.T) {
	for head, want := range map[string]bool{
		"": false, "text": false, "\xFF\xFEa\x00": false, "\xFE\xFF\x00a": false, "caf\xE9": false,
		strings.Repeat("a", SniffLen) + "\x00":   false,
		strings.Repeat("a", SniffLen-1) + "\x00": true,
		"\xEF\xBB\xBFa\x00":                      true,
		"\x89PNG\r\n\x1a\n":                      true, "GIF89a": true, "\xFF\xD8\xFF": true, "%PDF-1.7": true,
	} {
		if got := IsBinary([]byte(head)); got != want {
			t.Errorf("IsBinary(%.12q) = %v", head, got)
		}
	}
}

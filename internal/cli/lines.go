package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/unicode"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// A lineRange is the lines from first to last, inclusive and counted from 1.
type lineRange struct{ first, last int64 }

// toTheEnd is a number of lines that means all that follow.
const toTheEnd = math.MaxInt64

var allLines = lineRange{1, math.MaxInt64}

// UnmarshalText reads "A:B", "A:", ":B" or "A".
func (r *lineRange) UnmarshalText(text []byte) error {
	from, to, isRange := strings.Cut(string(text), ":")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.ParseInt(cmp.Or(from, "1"), 10, 64)
	last, lastErr := strconv.ParseInt(cmp.Or(to, strconv.FormatInt(math.MaxInt64, 10)), 10, 64)
	if len(text) == 0 || firstErr != nil || lastErr != nil || first < 1 || last < first {
		return errors.New("expected A:B with 1 <= A <= B, such as 100:120")
	}
	*r = lineRange{first, last}
	return nil
}

// encodingFlags say how a file's bytes become text.
type encodingFlags struct {
	Encoding string `placeholder:"NAME" help:"Read text in this encoding, such as windows-1252, utf-16le or shift_jis (default: UTF-8, or UTF-16 after a byte-order mark)."`
	Text     bool   `short:"a" help:"Read a file as UTF-8 even if it holds a NUL."`
}

// name returns the encoding that was asked for, or "".
func (f encodingFlags) name() string {
	if f.Text {
		return cmp.Or(f.Encoding, "utf-8")
	}
	return f.Encoding
}

// noticeableNoise is how many invisible bytes are worth a note, if they are also most of the text.
const noticeableNoise = 4 << 10

// A textReader writes any number of a file's lines, holding one window at a time.
type textReader struct {
	*archive
	path, encoding string
	plain          bool
	// watched is set if plain text goes to a terminal, which shows what it would have anyway.
	watched bool

	// size is the file's length once a window has told it.
	size *int64
	// replaced is set once invalid bytes have been written as U+FFFD.
	replaced bool
	// These count the bytes of the windows that were written.
	covered, invisible int64
	damage             string
}

// note says how what was written differs from the file.
func (t *textReader) note() {
	if t.damage != "" {
		t.stderr.note("%s: %s; the text is all that decodes", t.path, t.damage)
	}
	if t.replaced {
		t.stderr.note("bytes that are not valid text became U+FFFD; if the file is in another encoding, name it, as with --encoding windows-1252; for the exact bytes: %s",
			t.source.command("cat", t.path))
	}
	switch noise := humanize.IBytes(uint64(t.invisible)); {
	case t.watched || t.invisible == 0:
	case t.plain:
		t.stderr.note("--plain dropped %s of escape sequences and overwritten text", noise)
	case t.invisible >= max(noticeableNoise, t.covered/2):
		t.stderr.note("%s or more of this text is escape sequences and overwritten text; --plain leaves them out", noise)
	}
}

func (t *textReader) writeLines(ctx context.Context, w io.Writer, r lineRange) error {
	query := client.TextQuery{StartLine: r.first}
	if r.last == math.MaxInt64 {
		return t.writeFrom(ctx, w, query, toTheEnd)
	}
	query.LineLimit = r.last - r.first + 1
	return t.writeFrom(ctx, w, query, query.LineLimit)
}

func (t *textReader) writeTail(ctx context.Context, w io.Writer, lines int64) error {
	window, err := t.read(ctx, client.TextQuery{TailLines: max(lines, 1)})
	switch {
	case err != nil || lines == 0:
		return err
	case !window.GetCut():
		return t.write(w, window, window.GetContent())
	case window.GetLastLine() > 0:
		return t.writeLines(ctx, w, lineRange{max(1, window.GetLastLine()-lines+1), math.MaxInt64})
	}
	// With no line numbers, walk back to where the tail starts.
	for window.GetCut() && window.GetStart() > 0 {
		lines -= int64(strings.Count(strings.TrimSuffix(window.GetContent(), "\n"), "\n"))
		if !window.GetStartsMidLine() {
			lines--
		}
		if window, err = t.read(ctx, client.TextQuery{TailLines: max(lines, 1), TailBefore: window.GetStart()}); err != nil {
			return err
		}
	}
	return t.writeFrom(ctx, w, client.TextQuery{ByteOffset: window.GetStart()}, toTheEnd)
}

// writeFrom writes at most the given number of lines, from query's window on.
func (t *textReader) writeFrom(ctx context.Context, w io.Writer, query client.TextQuery, lines int64) error {
	for {
		window, err := t.read(ctx, query)
		if err != nil {
			return err
		}
		text, ended := firstLines(window.GetContent(), lines)
		if lines != toTheEnd {
			lines -= ended
		}
		if err := t.write(w, window, text); err != nil || lines == 0 || !window.GetMore() {
			return err
		}
		if lines == toTheEnd && !t.plain && !window.GetDecompressed() && window.GetEncoding() == "UTF-8" {
			return t.copyFrom(ctx, w, window.GetEnd())
		}
		query = client.TextQuery{ByteOffset: window.GetEnd()}
	}
}

// copyFrom writes the rest of a file whose bytes are its text. One stream reads
// ahead, where each window would wait for a round trip to storage.
func (t *textReader) copyFrom(ctx context.Context, w io.Writer, offset int64) error {
	valid := &utf8Writer{w: w}
	query := client.CopyQuery{Path: t.path, Offset: offset, Start: func(entry *pb.Entry) error { return t.checkSize(new(entry.GetSize())) }}
	err := t.call(ctx, func() error { return t.client.Copy(ctx, valid, t.grant, query) })
	if err == nil {
		err = valid.write(valid.cutOff)
	}
	t.replaced = t.replaced || valid.replaced
	return err
}

// A utf8Writer replaces what is not UTF-8, as the service does in a window.
type utf8Writer struct {
	w io.Writer
	// cutOff is the start of a character that the next write may complete.
	cutOff   []byte
	replaced bool
}

func (u *utf8Writer) Write(p []byte) (int, error) {
	data := p
	if len(u.cutOff) > 0 {
		data = slices.Concat(u.cutOff, p)
	}
	end := max(0, len(data)-utf8.UTFMax+1)
	for end < len(data) && utf8.FullRune(data[end:]) {
		end++
	}
	u.cutOff = slices.Clone(data[end:])
	return len(p), u.write(data[:end])
}

func (u *utf8Writer) write(data []byte) (err error) {
	if !utf8.Valid(data) {
		u.replaced = true
		if data, err = unicode.UTF8.NewDecoder().Bytes(data); err != nil {
			return err
		}
	}
	_, err = u.w.Write(data)
	return err
}

// firstLines returns at most n lines of text, and how many line ends they hold.
func firstLines(text string, n int64) (string, int64) {
	if ended := int64(strings.Count(text, "\n")); ended < n {
		return text, ended
	}
	end := 0
	for range n {
		end += strings.IndexByte(text[end:], '\n') + 1
	}
	return text[:end], n
}

// write writes text, which is part of window.
func (t *textReader) write(w io.Writer, window *pb.ReadTextResponse, text string) error {
	t.replaced = t.replaced || window.GetInvalidBytes() > 0 && strings.ContainsRune(text, utf8.RuneError)
	t.covered, t.invisible = t.covered+window.GetEnd()-window.GetStart(), t.invisible+window.GetInvisibleBytes()
	if t.watched {
		text = escapeLines(text)
	}
	_, err := io.WriteString(w, text)
	return err
}

// read returns one window. It goes on past the service's limits.
func (t *textReader) read(ctx context.Context, query client.TextQuery) (*pb.ReadTextResponse, error) {
	query.Path, query.Encoding, query.Plain = t.path, t.encoding, t.plain
	var window *pb.ReadTextResponse
	err := client.Persist(func() error {
		return t.call(ctx, func() (err error) {
			window, err = t.client.ReadText(ctx, t.grant, query)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	t.damage = cmp.Or(t.damage, window.GetDamage())
	return window, t.checkSize(window.TotalBytes)
}

// checkSize notes the file's length as a call has told it, if it has.
func (t *textReader) checkSize(size *int64) error {
	if t.size != nil && size != nil && *t.size != *size {
		return errors.New("the archive was replaced while being read")
	}
	t.size = cmp.Or(t.size, size)
	return nil
}

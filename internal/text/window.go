package text

import (
	"context"
	"math"
	"sort"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
)

// A Window is a decoded part of a file. It starts and ends on a character, and
// covers no bytes only at the file's end.
type Window struct {
	// Content is valid UTF-8, without the byte-order mark.
	Content string
	// Start and End are offsets in the file; End is exclusive.
	Start, End int64
	// More is set if the file goes on after End.
	More bool
	// InvalidBytes counts the bytes that became U+FFFD.
	InvalidBytes int64
	// Noise is how many bytes shorter [Options.Plain] made Content, or would make
	// it. A raw window whose only noise is the CR of CRLF has none.
	Noise int64

	// FirstLine and LastLine count from 1. They are set if lines were asked for,
	// the window has some, and their numbers are known.
	FirstLine, LastLine int64
	// Cut is set if the limit left out part of the lines asked for.
	Cut bool
	// StartsMidLine is set if that made a tail start inside a line.
	StartsMidLine bool
}

const (
	// lookAhead is read beyond a window's limit. It holds a byte-order mark, the one
	// character that any window has, and enough to tell where that one ends.
	lookAhead = 3 * maxCharLen

	// multiByteLookBehind nearly always holds a space or a line feed, from which
	// to find where the characters of a multi-byte encoding start.
	multiByteLookBehind = 16 << 10
)

// Options say how a [Reader] presents a file.
type Options struct {
	Encoding Encoding

	// Plain gives each line as [AppendPlain] does. To fill their limit, Lines and
	// Tail then read up to 4 MiB.
	Plain bool

	// Budget, if set, gives the turns on which a window is measured, and the memory
	// for what plain lines and tails read beyond [Limit.Bytes].
	Budget budget.Budget
}

// A Reader reads windows of one text file.
type Reader struct {
	file    File
	enc     Encoding
	markLen int
	plain   bool
	budget  budget.Budget

	// counted is set if the lines that file has counted are those of enc.
	counted bool
}

// Open returns a Reader for the file that starts with head.
func Open(file File, head []byte, options Options) Reader {
	enc, markLen := options.Encoding.resolve(head)
	marked, _ := Encoding{}.resolve(head)
	return Reader{
		file: file, enc: enc, markLen: markLen, plain: options.Plain, budget: orUnlimited(options.Budget),
		counted: enc.newline() == marked.newline(),
	}
}

// Encoding returns the encoding in which the file is read.
func (r Reader) Encoding() Encoding { return r.enc }

// Extent is the file's, less a count of lines that is wrong for the encoding.
func (r Reader) Extent() Extent {
	extent := r.file.Extent()
	if !r.counted {
		extent.Lines, extent.HasLines = 0, false
	}
	return extent
}

// Bytes returns the window that starts with the character at off. A plain one
// ends with a whole line, if one fits.
func (r Reader) Bytes(ctx context.Context, off int64, limit Limit) (Window, error) {
	off = min(off, math.MaxInt64/2)
	from, raw, err := r.readAround(ctx, off, off, off+int64(limit.Bytes)+lookAhead)
	if err != nil {
		return Window{}, err
	}
	if off-from >= int64(len(raw)) {
		return r.atEnd(), nil
	}
	start := r.enc.charStart(raw, int(off-from))
	from, raw = from+int64(start), raw[start:]

	work := pace{ctx: ctx, budget: r.budget}
	defer work.rest()
	left, reach := r.room(&work, limit), r.fit(from, raw, limit.Bytes)
	end, _, _ := r.wholeLines(&left, from, raw, reach, 0)
	if end == 0 || !r.plain {
		end = r.partOfLine(&left, from, raw, end, reach)
	}
	return r.window(from, raw, end), left.err
}

// readAround returns the bytes from start to end, and before them enough to tell
// where characters start, with the offset of it all. One likely starts at anchor.
func (r Reader) readAround(ctx context.Context, start, anchor, end int64) (from int64, raw []byte, err error) {
	behind := int64(maxCharLen)
	if r.enc.form == formMultiByte {
		behind = multiByteLookBehind
	}
	from = max(0, start-behind) &^ 1
	if raw, err = readAt(ctx, r.file, from, end-from); err != nil || from == 0 {
		return from, raw, err
	}
	drop := r.enc.align(raw, int(anchor-from))
	return from + int64(drop), raw[drop:], nil
}

func (r Reader) atEnd() Window {
	size := r.file.Extent().Size
	return Window{Start: size, End: size}
}

// skip returns how many of the bytes at off are the byte-order mark.
func (r Reader) skip(off int64) int {
	if off == 0 {
		return r.markLen
	}
	return 0
}

// fit returns the length of the longest window of at most limit bytes at the
// start of raw, which holds the bytes at off.
func (r Reader) fit(off int64, raw []byte, limit int) int {
	first := r.skip(off)
	end := r.enc.charStart(raw, limit)
	for ; end <= first && end < len(raw); limit++ {
		end = r.enc.charStart(raw, limit)
	}
	return end
}

// wholeLines takes up to count lines, or with 0 any number, from raw[:reach], and
// returns where they end. raw holds the bytes at off, and ends at reach only if
// the file does. It is starved if more lines might fit beyond reach.
func (r Reader) wholeLines(left *room, off int64, raw []byte, reach int, count int64) (end int, lines int64, starved bool) {
	for ; end < len(raw) && (count == 0 || lines < count); lines++ {
		next := r.enc.lineEndIn(raw, end)
		if next > reach {
			return end, lines, true
		}
		if !left.take(off+int64(end), raw[end:next]) {
			break
		}
		end = next
	}
	return end, lines, false
}

// partOfLine returns how far a window can go into the line at raw[start], up to
// reach. With a start of 0, that is one character at least.
func (r Reader) partOfLine(left *room, off int64, raw []byte, start, reach int) int {
	reach = min(reach, r.enc.lineEndIn(raw, start))
	end := start + sort.Search(reach-start, func(n int) bool {
		return !left.holds(off+int64(start), raw[start:max(start, r.enc.charStart(raw, start+n+1))])
	})
	end = max(start, r.enc.charStart(raw, end))
	if r.plain && end < len(raw) {
		// Half of an escape sequence would show as text.
		if cut := safeCut(r.enc, raw, end, min(maxEscapeLen, end-r.skip(off)-1)); left.holds(off, raw[:cut]) {
			end = cut
		}
	}
	if start == 0 {
		end = max(end, r.fit(off, raw, 0))
	}
	return end
}

// decode returns the text of raw, the bytes at off.
func (r Reader) decode(off int64, raw []byte) []byte {
	return r.enc.decode(raw[min(r.skip(off), len(raw)):])
}

// window presents raw[:n], the bytes at off.
func (r Reader) window(off int64, raw []byte, n int) Window {
	w := Window{
		Start:        off,
		End:          off + int64(n),
		More:         n < len(raw),
		InvalidBytes: int64(r.enc.invalidBytes(raw[min(r.skip(off), n):n])),
	}
	content := r.decode(off, raw[:n])
	if r.plain || noisy(content) {
		plain := plainLines(content)
		if w.Noise = int64(max(len(content)-len(plain), 0)); r.plain {
			content = plain
		}
	}
	w.Content = string(content)
	return w
}

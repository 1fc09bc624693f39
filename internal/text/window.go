package text

import (
	"context"
	"math"
)

// A Window is a decoded part of a file. It starts and ends on a character, and
// is empty only at the file's end.
type Window struct {
	// Content is valid UTF-8, without the byte-order mark.
	Content string
	// Start and End are offsets in the file; End is exclusive.
	Start, End int64
	// More is set if the file goes on after End.
	More bool
	// InvalidBytes counts the bytes that became U+FFFD.
	InvalidBytes int64

	// FirstLine and LastLine count from 1. They are set if lines were asked for,
	// the window has some, and their numbers are known.
	FirstLine, LastLine int64
	// Cut is set if the limit left out part of the lines asked for.
	Cut bool
	// StartsMidLine is set if that made a tail start inside a line.
	StartsMidLine bool
}

// lookAhead is read beyond a window's limit. It holds a byte-order mark, the one
// character that any window has, and enough to tell where that one ends.
const lookAhead = 3 * maxCharLen

// A Reader reads windows of one text file. Each method's limit counts the
// file's bytes, is positive, and is exceeded only to return one character.
type Reader struct {
	file    File
	enc     Encoding
	markLen int
}

// Open returns a Reader for the file that starts with head.
func Open(file File, head []byte) Reader {
	enc, markLen := EncodingOf(head)
	return Reader{file: file, enc: enc, markLen: markLen}
}

// Encoding returns the file's encoding.
func (r Reader) Encoding() Encoding { return r.enc }

// Bytes returns the window that starts with the character at off.
func (r Reader) Bytes(ctx context.Context, off int64, limit int) (Window, error) {
	off = min(off, math.MaxInt64/2)
	from := lookBehind(off)
	raw, err := readAt(ctx, r.file, from, off-from+int64(limit)+lookAhead)
	if err != nil {
		return Window{}, err
	}
	if off-from >= int64(len(raw)) {
		return r.atEnd(), nil
	}
	start := r.enc.charStart(raw, int(off-from))
	from, raw = from+int64(start), raw[start:]
	return r.window(from, raw, r.fit(from, raw, limit)), nil
}

// lookBehind returns a code unit early enough to show what off is a part of.
func lookBehind(off int64) int64 { return max(0, off-maxCharLen) &^ 1 }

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

// fit returns the length of the longest window at the start of raw, which holds
// the bytes at off.
func (r Reader) fit(off int64, raw []byte, limit int) int {
	first := r.skip(off)
	end := r.enc.charStart(raw, limit)
	for ; end <= first && end < len(raw); limit++ {
		end = r.enc.charStart(raw, limit)
	}
	return end
}

// window decodes raw[:n], the bytes at off.
func (r Reader) window(off int64, raw []byte, n int) Window {
	content := raw[min(r.skip(off), n):n]
	return Window{
		Content:      string(r.enc.decode(content)),
		Start:        off,
		End:          off + int64(n),
		More:         n < len(raw),
		InvalidBytes: int64(r.enc.invalidBytes(content)),
	}
}

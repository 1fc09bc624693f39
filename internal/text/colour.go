package text

import (
	"bytes"
	"unicode/utf8"
)

const (
	// maxColourCodeLen is how far back a cut looks for a code that it would
	// break. A code that sets two 24-bit colours in UTF-16 takes under 80 bytes.
	maxColourCodeLen = 128
)

// nextColourCode returns the bounds of the first ANSI control sequence in p, or
// len(p) twice.
func nextColourCode(p []byte) (start, end int) {
	for {
		i := bytes.IndexByte(p[end:], escapeByte)
		if i < 0 {
			return len(p), len(p)
		}
		start = end + i
		if end = start + 1; end == len(p) || p[end] != '[' {
			continue
		}
		end++
		for end < len(p) && '0' <= p[end] && p[end] <= '?' { // parameters
			end++
		}
		for end < len(p) && ' ' <= p[end] && p[end] <= '/' { // intermediates
			end++
		}
		if end < len(p) && '@' <= p[end] && p[end] <= '~' {
			return start, end + 1
		}
	}
}

// A plainBuffer turns a file's bytes into the text that patterns see. A result
// is the input itself where nothing changes, and else lasts until the next call.
type plainBuffer struct{ buf []byte }

// line returns raw decoded, without colour codes and without its line ending.
func (b *plainBuffer) line(enc Encoding, raw []byte) []byte {
	text, ended := bytes.CutSuffix(b.uncoloured(b.decoded(enc, raw)), []byte("\n"))
	if ended {
		text = bytes.TrimSuffix(text, []byte("\r"))
	}
	return text
}

// lines returns a text for a prefilter: it has raw's line feeds, and on each
// line the literals of that line's plain text.
func (b *plainBuffer) lines(enc Encoding, raw []byte) []byte {
	if enc != UTF8 {
		raw = b.decoded(enc, raw)
	}
	return b.uncoloured(raw)
}

// plainRoom returns the size of buffer that [plainBuffer.line] needs for raw.
func plainRoom(enc Encoding, raw []byte) int {
	switch {
	case enc != UTF8:
		return (len(raw) + 1) / 2 * 3
	case !utf8.Valid(raw):
		return 3 * len(raw) // U+FFFD for each byte
	case bytes.IndexByte(raw, escapeByte) >= 0:
		return len(raw)
	}
	return 0
}

func (b *plainBuffer) room(n int) []byte {
	if len(b.buf) < n {
		b.buf = make([]byte, n)
	}
	return b.buf
}

func (b *plainBuffer) decoded(enc Encoding, raw []byte) []byte {
	if enc == UTF8 && utf8.Valid(raw) {
		return raw
	}
	n, _, _ := enc.decoder().Transform(b.room(plainRoom(enc, raw)), raw, true) // It fails only for want of room.
	return b.buf[:n]
}

// uncoloured drops the colour codes from p, which may lie in b's own buffer.
func (b *plainBuffer) uncoloured(p []byte) []byte {
	start, end := nextColourCode(p)
	if start == len(p) {
		return p
	}
	out, n := b.room(len(p)), 0
	for len(p) > 0 {
		n += copy(out[n:], p[:start])
		p = p[end:]
		start, end = nextColourCode(p)
	}
	return out[:n]
}

// rawIndex returns where in raw the character at index i of its plain text is.
func (b *plainBuffer) rawIndex(enc Encoding, raw []byte, i int) int {
	decoded := b.decoded(enc, raw)
	for at := 0; at < len(decoded); {
		start, end := nextColourCode(decoded[at:])
		if at+start > i {
			break
		}
		at, i = at+end, i+end-start
	}
	if enc == UTF8 && utf8.Valid(raw) {
		return i
	}
	// The decoder stops when i bytes are full, or short of that at a broken character.
	written, at, _ := enc.decoder().Transform(b.buf[:i], raw, true)
	for next := at + 1; written < i && next <= len(raw); next++ {
		if enc.charStart(raw, next) == next {
			written, at = written+len(enc.decode(raw[at:next])), next
		}
	}
	return at
}

// safeCut returns an index at or shortly before i that is inside neither a
// character nor a colour code. It looks back at most reach bytes for a code.
func safeCut(enc Encoding, raw []byte, i, reach int) int {
	i = enc.charStart(raw, i)
	unit := len(enc.newline())
	for at := i - unit; at >= i-reach; at -= unit {
		if enc == UTF8 && raw[at] == escapeByte || enc != UTF8 && enc.unit(raw[at:]) == escapeByte {
			return at
		}
	}
	return i
}

package text

import (
	"bytes"
	"encoding/binary"
)

// lineSkipChunk is how many bytes' lines are counted at a time when passing over
// lines: a dozen or so, as the last chunk is walked line by line.
const lineSkipChunk = 1024

// A form is a family of encodings whose characters and lines end alike.
type form uint8

const (
	formUTF8 form = iota
	formUTF16LE
	formUTF16BE
	formSingleByte
	formMultiByte // ASCII, and sequences whose later bytes can look like first ones
)

func (f form) wide() bool { return f == formUTF16LE || f == formUTF16BE }

// newline returns a line feed as f spells it. Its length is f's code unit.
func (f form) newline() string {
	switch f {
	case formUTF16LE:
		return "\n\x00"
	case formUTF16BE:
		return "\x00\n"
	default:
		return "\n"
	}
}

// unit returns the code unit with which p starts.
func (f form) unit(p []byte) rune {
	switch f {
	case formUTF16LE:
		return rune(binary.LittleEndian.Uint16(p))
	case formUTF16BE:
		return rune(binary.BigEndian.Uint16(p))
	default:
		return rune(p[0])
	}
}

// lineEnd returns the index just past the first line feed in p, or -1. p starts
// on a code unit.
func (f form) lineEnd(p []byte) int {
	if !f.wide() {
		if i := bytes.IndexByte(p, '\n'); i >= 0 {
			return i + 1
		}
		return -1
	}
	// Other UTF-16 characters can hold the byte 0x0A too.
	for from := 0; ; {
		i := bytes.IndexByte(p[from:], '\n')
		unit := (from + i) &^ 1
		if i < 0 || unit+2 > len(p) {
			return -1
		}
		if from = unit + 2; f.unit(p[unit:]) == '\n' {
			return from
		}
	}
}

// lastLineEnd returns the index just past the last line feed in p, or -1. p
// starts on a code unit.
func (f form) lastLineEnd(p []byte) int {
	newline := f.newline()
	for end := len(p); ; {
		i := bytes.LastIndexByte(p[:end], '\n')
		if i < 0 {
			return -1
		}
		end = i - i%len(newline)
		if bytes.HasPrefix(p[end:], []byte(newline)) {
			return end + len(newline)
		}
	}
}

// countLines returns the number of line feeds in p, which starts on a code unit.
func (f form) countLines(p []byte) (n int64) {
	if !f.wide() {
		return int64(bytes.Count(p, []byte{'\n'}))
	}
	for end := f.lineEnd(p); end >= 0; end = f.lineEnd(p) {
		p = p[end:]
		n++
	}
	return n
}

// lineStartIn returns the start of the line that holds p[i].
func (f form) lineStartIn(p []byte, i int) int {
	return max(f.lastLineEnd(p[:i]), 0)
}

// lineEndIn returns the end of the line that holds p[i], with its line feed.
func (f form) lineEndIn(p []byte, i int) int {
	if n := f.lineEnd(p[i:]); n >= 0 {
		return i + n
	}
	return len(p)
}

// passLines returns the index just past the nth line feed in p.
func (f form) passLines(p []byte, n int64) (i int) {
	for n > 1 && i+lineSkipChunk <= len(p) {
		inChunk := f.countLines(p[i : i+lineSkipChunk])
		if inChunk >= n {
			break
		}
		i, n = i+lineSkipChunk, n-inChunk
	}
	for range n {
		i = f.lineEndIn(p, i)
	}
	return i
}

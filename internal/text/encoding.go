// Package text reads windows and lines of a file, and searches it.
//
// Offsets count the file's own bytes. A byte-order mark selects UTF-16 and is
// not content; all else is UTF-8.
package text

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// An Encoding says how a file's bytes spell characters.
type Encoding uint8

// The encodings that a byte-order mark can select.
const (
	UTF8 Encoding = iota
	UTF16LE
	UTF16BE
)

// maxCharLen is the longest character in any [Encoding], in bytes.
const maxCharLen = 4

// EncodingOf returns the encoding of a file that starts with head, and the
// length of its byte-order mark.
func EncodingOf(head []byte) (enc Encoding, markLen int) {
	switch {
	case bytes.HasPrefix(head, []byte("\xFF\xFE")):
		return UTF16LE, 2
	case bytes.HasPrefix(head, []byte("\xFE\xFF")):
		return UTF16BE, 2
	case bytes.HasPrefix(head, []byte("\xEF\xBB\xBF")):
		return UTF8, 3
	}
	return UTF8, 0
}

// String returns the encoding's IANA name.
func (e Encoding) String() string {
	return [...]string{UTF8: "UTF-8", UTF16LE: "UTF-16LE", UTF16BE: "UTF-16BE"}[e]
}

// newline returns a line feed as e spells it. Its length is e's code unit.
func (e Encoding) newline() string {
	return [...]string{UTF8: "\n", UTF16LE: "\n\x00", UTF16BE: "\x00\n"}[e]
}

func (e Encoding) decoder() *encoding.Decoder {
	switch e {
	case UTF16LE:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	case UTF16BE:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	default:
		return unicode.UTF8.NewDecoder()
	}
}

// decode returns p as valid UTF-8, with U+FFFD for what is not a character.
// The result may be p itself.
func (e Encoding) decode(p []byte) []byte {
	if e == UTF8 && utf8.Valid(p) {
		return p
	}
	decoded, _ := e.decoder().Bytes(p) // These decoders replace; they never fail.
	return decoded
}

// invalidBytes counts the bytes of p that decode replaces.
func (e Encoding) invalidBytes(p []byte) (n int) {
	if e == UTF8 && utf8.Valid(p) {
		return 0
	}
	for len(p) > 0 {
		size, valid := e.nextChar(p)
		if !valid {
			n += size
		}
		p = p[size:]
	}
	return n
}

func (e Encoding) nextChar(p []byte) (size int, valid bool) {
	switch {
	case e == UTF8:
		r, size := utf8.DecodeRune(p)
		return size, r != utf8.RuneError || size > 1
	case len(p) < 2:
		return len(p), false
	case e.isSurrogatePair(p):
		return 4, true
	default:
		return 2, !utf16.IsSurrogate(e.unit(p))
	}
}

func (e Encoding) unit(p []byte) rune {
	if e == UTF16LE {
		return rune(binary.LittleEndian.Uint16(p))
	}
	return rune(binary.BigEndian.Uint16(p))
}

func (e Encoding) isSurrogatePair(p []byte) bool {
	return len(p) >= 4 && utf16.DecodeRune(e.unit(p), e.unit(p[2:])) != utf8.RuneError
}

// charStart returns the start of the character that holds p[i], or len(p) for
// an i at or past the end. A cut-off UTF-8 sequence counts as one character, as
// it does for decode. p starts on a code unit.
func (e Encoding) charStart(p []byte, i int) int {
	if i >= len(p) {
		return len(p)
	}
	if e != UTF8 {
		i &^= 1
		if i >= 2 && e.isSurrogatePair(p[i-2:]) {
			return i - 2
		}
		return i
	}
	lead := i
	for lead > 0 && i-lead < maxCharLen-1 && !utf8.RuneStart(p[lead]) {
		lead--
	}
	sequence := p[lead : i+1]
	if _, size := utf8.DecodeRune(sequence); size == len(sequence) || !utf8.FullRune(sequence) {
		return lead
	}
	return i
}

// lineEnd returns the index just past the first line feed in p, or -1. p starts
// on a code unit.
func (e Encoding) lineEnd(p []byte) int {
	if e == UTF8 {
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
		if from = unit + 2; e.unit(p[unit:]) == '\n' {
			return from
		}
	}
}

// lastLineEnd returns the index just past the last line feed in p, or -1. p
// starts on a code unit.
func (e Encoding) lastLineEnd(p []byte) int {
	newline := e.newline()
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
func (e Encoding) countLines(p []byte) (n int64) {
	if e == UTF8 {
		return int64(bytes.Count(p, []byte{'\n'}))
	}
	for end := e.lineEnd(p); end >= 0; end = e.lineEnd(p) {
		p = p[end:]
		n++
	}
	return n
}

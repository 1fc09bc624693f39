// Package text reads windows and lines of a file, and searches it.
//
// Offsets count the file's own bytes. Unless an encoding is named, a byte-order
// mark selects UTF-16 and all else is UTF-8. The mark is not content.
package text

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// An Encoding says how a file's bytes spell characters. The zero value leaves
// that to the file's byte-order mark.
type Encoding struct {
	form
	*charset
}

type charset struct {
	name, mark string
	codec      encoding.Encoding
}

// The encodings that a byte-order mark can select.
var (
	UTF8    = Encoding{formUTF8, &charset{"UTF-8", "\xEF\xBB\xBF", unicode.UTF8}}
	UTF16LE = Encoding{formUTF16LE, &charset{"UTF-16LE", "\xFF\xFE", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)}}
	UTF16BE = Encoding{formUTF16BE, &charset{"UTF-16BE", "\xFE\xFF", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)}}
)

const (
	// maxCharLen is the longest character in any [Encoding], in bytes.
	maxCharLen = 4

	// replacement stands for bytes that are no character.
	replacement = "\uFFFD"
)

// LookupEncoding returns the encoding that the WHATWG Encoding Standard calls
// name, or the zero Encoding for "". Any error is a fault in name.
func LookupEncoding(name string) (Encoding, error) {
	if name == "" {
		return Encoding{}, nil
	}
	codec, err := htmlindex.Get(name)
	if err != nil {
		return Encoding{}, fmt.Errorf("unknown encoding %.40q: use a name such as utf-8, utf-16le, windows-1252, shift_jis or gbk", name)
	}
	switch canonical, _ := htmlindex.Name(codec); canonical {
	case "utf-8":
		return UTF8, nil
	case "utf-16le":
		return UTF16LE, nil
	case "utf-16be":
		return UTF16BE, nil
	case "iso-2022-jp", "replacement":
		return Encoding{}, fmt.Errorf("encoding %.40q is not supported: it is stateful, so a part of a file cannot be decoded alone", name)
	case "shift_jis", "euc-jp", "euc-kr", "gbk", "gb18030", "big5":
		return Encoding{formMultiByte, &charset{name: canonical, codec: codec}}, nil
	default:
		return Encoding{formSingleByte, &charset{name: canonical, codec: codec}}, nil
	}
}

// NewReader decodes a whole file to valid UTF-8, without its byte-order mark.
func NewReader(r io.Reader) io.Reader {
	// After a UTF-8 mark BOMOverride copies blindly, hence the second decoder.
	return transform.NewReader(r, transform.Chain(unicode.BOMOverride(transform.Nop), unicode.UTF8.NewDecoder()))
}

// String returns the encoding's name, or "" for the zero value.
func (e Encoding) String() string {
	if !e.named() {
		return ""
	}
	return e.name
}

func (e Encoding) named() bool { return e.charset != nil }

// resolve returns the encoding in which to read a file that starts with head,
// and the length of that encoding's byte-order mark if the file has it.
func (e Encoding) resolve(head []byte) (enc Encoding, markLen int) {
	for _, marked := range [...]Encoding{UTF8, UTF16LE, UTF16BE} {
		if (e == marked || !e.named()) && len(head) >= len(marked.mark) && string(head[:len(marked.mark)]) == marked.mark {
			return marked, len(marked.mark)
		}
	}
	if !e.named() {
		return UTF8, 0
	}
	return e, 0
}

// decode returns p as valid UTF-8, with U+FFFD for what is not a character.
// The result may be p itself.
func (e Encoding) decode(p []byte) []byte {
	if e == UTF8 && utf8.Valid(p) {
		return p
	}
	decoded, _ := e.codec.NewDecoder().Bytes(p) // These decoders replace; they never fail.
	return decoded
}

// decodeInto is decode into room, which is as long as decodedRoom says.
func (e Encoding) decodeInto(room, p []byte) []byte {
	n, _, _ := e.codec.NewDecoder().Transform(room, p, true) // It fails only for want of room.
	return room[:n]
}

// decodedRoom returns the most bytes that n bytes decode to.
func (e Encoding) decodedRoom(n int) int {
	if e.wide() {
		n = (n + 1) / 2
	}
	return n * len(replacement)
}

// invalidBytes counts the bytes of p that decode replaces. Outside Unicode, a
// sequence that becomes one U+FFFD counts as one.
func (e Encoding) invalidBytes(p []byte) (n int) {
	switch {
	case e == UTF8 && utf8.Valid(p):
		return 0
	case e != UTF8 && !e.wide():
		return bytes.Count(e.decode(p), []byte(replacement))
	}
	for len(p) > 0 {
		size, valid := e.nextUnicodeChar(p)
		if !valid {
			n += size
		}
		p = p[size:]
	}
	return n
}

func (e Encoding) nextUnicodeChar(p []byte) (size int, valid bool) {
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

func (e Encoding) isSurrogatePair(p []byte) bool {
	return len(p) >= 4 && utf16.DecodeRune(e.unit(p), e.unit(p[2:])) != utf8.RuneError
}

// charStart returns the start of the character that holds p[i], or len(p) for
// an i at or past the end. A cut-off sequence counts as one character, as it
// does for decode. p starts on a code unit, or on a character if e is multi-byte.
func (e Encoding) charStart(p []byte, i int) int {
	switch {
	case i >= len(p):
		return len(p)
	case e.form == formSingleByte:
		return i
	case e.form == formMultiByte:
		return e.wholeChars(p[:i])
	case e.wide():
		if i &^= 1; i >= 2 && e.isSurrogatePair(p[i-2:]) {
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

// wholeChars returns the length of the whole characters in multi-byte text. It
// decodes from the last byte that is sure to end one: any ASCII but the digits,
// which GB18030 puts inside a character.
func (e Encoding) wholeChars(p []byte) int {
	at := len(p)
	for at > 0 && (p[at-1] >= utf8.RuneSelf || '0' <= p[at-1] && p[at-1] <= '9') {
		at--
	}
	decoder, discard := e.codec.NewDecoder(), make([]byte, 512)
	for {
		_, n, _ := decoder.Transform(discard, p[at:], false)
		if at += n; n == 0 {
			return at
		}
	}
}

// align returns how many bytes to drop from p, which was cut from a file at any
// code unit, for charStart to work on it. A multi-byte character can be found
// only by decoding from an earlier one. For want of a better sign, p[likely] is
// taken to start one.
func (e Encoding) align(p []byte, likely int) int {
	if e.form != formMultiByte {
		return 0
	}
	anchor := min(likely, len(p))
	if i := slices.IndexFunc(p[:anchor], func(b byte) bool { return b < '0' }); i >= 0 {
		anchor = i // These bytes are never part of a longer character.
	}
	for drop := range min(maxCharLen, anchor) {
		if e.wholeChars(p[drop:anchor]) == anchor-drop {
			return drop
		}
	}
	return 0
}

package entrypath

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A Convention says what a backslash in a stored name means.
type Convention uint8

const (
	// Unix names, and all those in a tar, keep their backslashes.
	Unix Convention = iota
	// DOS names, which Windows also writes, have them as separators.
	DOS
)

func (c Convention) isSeparator(r rune) bool { return r == '/' || r == '\\' && c == DOS }

// Tidy returns the spelling under which a stored name is shown: segments joined
// by single slashes, with no leading slash and no "." segment. A directory keeps
// its final slash, and ".." is kept for [Validate] to refuse.
//
// A byte that is not UTF-8 becomes \xNN. So that this is reversible, a backslash
// that would read as the start of such an escape becomes \x5C.
func (c Convention) Tidy(name string) string {
	var onStack [512]byte
	if c.IsTidy(append(onStack[:0], name...)) {
		return name
	}
	return escape(c.join(name))
}

// IsTidy reports whether [Convention.Tidy] would leave name alone. It runs once
// for each entry of an archive, so it does not allocate.
func (c Convention) IsTidy(name []byte) bool {
	if !utf8.Valid(name) || bytes.IndexByte(name, '\\') >= 0 && (c == DOS || hasEscape(name)) {
		return false
	}
	for len(name) > 0 {
		end := bytes.IndexByte(name, '/')
		if end < 0 {
			return string(name) != "."
		}
		if end == 0 || end == 1 && name[0] == '.' {
			return false
		}
		name = name[end+1:]
	}
	return true
}

// Tidy is [DOS.Tidy], which makes two paths that callers typed comparable.
func Tidy(name string) string { return DOS.Tidy(name) }

// join does the part of Tidy that concerns separators.
func (c Convention) join(name string) string {
	var b strings.Builder
	b.Grow(len(name))
	for segment := range strings.FieldsFuncSeq(name, c.isSeparator) {
		if segment == "." {
			continue
		}
		if b.Len() > 0 {
			b.WriteByte('/')
		}
		b.WriteString(segment)
	}
	if b.Len() > 0 && c.isSeparator(rune(name[len(name)-1])) {
		b.WriteByte('/')
	}
	return b.String()
}

const escapeLength = len(`\xNN`)

// startsEscape reports whether s starts with an escape that Tidy can write.
// Others, such as the \x2d in systemd's names, are plain text.
func startsEscape[T string | []byte](s T) bool {
	const digits = "0123456789ABCDEF"
	return len(s) >= escapeLength && s[0] == '\\' && s[1] == 'x' && (s[2] == '5' && s[3] == 'C' ||
		strings.IndexByte(digits, s[2]) >= 8 && strings.IndexByte(digits, s[3]) >= 0)
}

func hasEscape(name []byte) bool {
	for at := range name {
		if startsEscape(name[at:]) {
			return true
		}
	}
	return false
}

func escape(name string) string {
	var b strings.Builder
	b.Grow(len(name))
	for name != "" {
		r, size := utf8.DecodeRuneInString(name)
		if r == utf8.RuneError && size == 1 || startsEscape(name) {
			fmt.Fprintf(&b, `\x%02X`, name[0])
		} else {
			b.WriteString(name[:size])
		}
		name = name[size:]
	}
	return b.String()
}

// unescape returns the stored bytes of a name as it is shown.
func unescape(name string) string {
	stored := make([]byte, 0, len(name))
	for name != "" {
		if startsEscape(name) {
			value, _ := strconv.ParseUint(name[len(`\x`):escapeLength], 16, 8)
			stored, name = append(stored, byte(value)), name[escapeLength:]
		} else {
			stored, name = append(stored, name[0]), name[1:]
		}
	}
	return string(stored)
}

// Package entrypath defines how files in an archive are named: which paths may
// be asked for, and the one spelling under which an entry is shown.
package entrypath

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// InnerSeparator joins the path of an inner zip to the path of a file in it.
const InnerSeparator = "!/"

// MaxLength bounds a requested path, and so the cost of matching rules against
// it. It is Linux's PATH_MAX.
const MaxLength = 4096

// The reasons for which [Validate] refuses a path. Each completes a sentence
// that begins with the parameter's name.
var (
	ErrEmpty     = errors.New("must not be empty")
	ErrTooLong   = fmt.Errorf("must not be longer than %d bytes", MaxLength)
	ErrEncoding  = errors.New("must be valid UTF-8 without NUL bytes or line feeds")
	ErrDirectory = errors.New("must be a file path, not a directory")
	ErrTraversal = errors.New("must not contain a path traversal sequence")
)

// Validate reports why path cannot name a readable file, or nil.
func Validate(path string) error {
	trimmed := strings.TrimSpace(path)
	switch {
	case trimmed == "":
		return ErrEmpty
	case len(path) > MaxLength:
		return ErrTooLong
	case !utf8.ValidString(path), strings.IndexByte(path, 0) >= 0, strings.IndexByte(path, '\n') >= 0:
		return ErrEncoding
	case trimmed == ".", climbs(trimmed):
		return ErrTraversal
	case strings.HasSuffix(trimmed, "/"):
		return ErrDirectory
	}
	return nil
}

func climbs(path string) bool {
	if !strings.Contains(path, "..") {
		return false
	}
	for segment := range strings.FieldsFuncSeq(path, isSeparator) {
		if segment == ".." {
			return true
		}
	}
	return false
}

func isSeparator(r rune) bool { return r == '/' || r == '\\' }

// Tidy returns the spelling under which a stored name is shown: segments joined
// by single slashes, with no leading slash and no "." segment. A directory keeps
// its final slash, and ".." is kept for [Validate] to refuse.
//
// A byte that is not UTF-8 becomes \xNN. That is reversible, because every
// other backslash has become a slash.
func Tidy(name string) string {
	if IsTidy([]byte(name)) {
		return name
	}
	var b strings.Builder
	for segment := range strings.FieldsFuncSeq(name, isSeparator) {
		if segment == "." {
			continue
		}
		if b.Len() > 0 {
			b.WriteByte('/')
		}
		writeEscaped(&b, segment)
	}
	if b.Len() > 0 && isSeparator(rune(name[len(name)-1])) {
		b.WriteByte('/')
	}
	return b.String()
}

// IsTidy reports whether [Tidy] would leave name alone. It runs once for each
// entry of an archive, so it does not allocate.
func IsTidy(name []byte) bool {
	if bytes.IndexByte(name, '\\') >= 0 || !utf8.Valid(name) {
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

func writeEscaped(b *strings.Builder, s string) {
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(b, `\x%02X`, s[0])
		} else {
			b.WriteString(s[:size])
		}
		s = s[size:]
	}
}

// Package entrypath defines how files in an archive are named: which paths may
// be asked for, the one spelling under which an entry is shown, and the others
// that can mean it.
package entrypath

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// InnerSeparator joins the path of an inner archive to the path of a file in it.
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
	case trimmed == ".", Climbs(trimmed):
		return ErrTraversal
	case strings.HasSuffix(trimmed, "/"):
		return ErrDirectory
	}
	return nil
}

// Climbs reports whether path has a ".." segment under either [Convention].
func Climbs(path string) bool {
	if !strings.Contains(path, "..") {
		return false
	}
	for segment := range strings.FieldsFuncSeq(path, DOS.isSeparator) {
		if segment == ".." {
			return true
		}
	}
	return false
}

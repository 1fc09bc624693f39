// Package fault holds the kinds of failure that every reader of a format shares.
package fault

import (
	"errors"
	"fmt"
	"runtime/debug"
)

var (
	// ErrCorrupt marks an archive or entry that contradicts its format or itself.
	ErrCorrupt = errors.New("corrupt")
	// ErrUnsupported marks a valid archive or entry that cannot be read.
	ErrUnsupported = errors.New("unsupported")
)

// CorruptArchive returns an [ErrCorrupt] about a whole archive.
func CorruptArchive(format string, args ...any) error {
	return fmt.Errorf("%w archive: %s", ErrCorrupt, fmt.Sprintf(format, args...))
}

// CorruptEntry returns an [ErrCorrupt] about one file.
func CorruptEntry(format string, args ...any) error {
	return fmt.Errorf("%w entry: %s", ErrCorrupt, fmt.Sprintf(format, args...))
}

// UnsupportedEntry returns an [ErrUnsupported] about one file.
func UnsupportedEntry(format string, args ...any) error {
	return fmt.Errorf("%w entry: %s", ErrUnsupported, fmt.Sprintf(format, args...))
}

// A LimitError reports well-formed input that would cost too much to read.
type LimitError struct {
	// Flag is the command-line flag that sets the limit.
	Flag    string
	message string
}

// OverLimit returns a [LimitError].
func OverLimit(flag, format string, args ...any) error {
	return &LimitError{Flag: flag, message: fmt.Sprintf(format, args...)}
}

func (e *LimitError) Error() string { return e.message + " (" + e.Flag + ")" }

// Recover turns a panic into *err when deferred. It is for the goroutines of
// a call, which have nothing above them to keep a panic to that call.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
	}
}

// Guard runs work, and turns a panic in it into an error.
func Guard(work func() error) (err error) {
	defer Recover(&err)
	return work()
}

package archive

import (
	"errors"
	"fmt"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/fault"
)

// ErrExcluded is the cause of a [PathError] for a path that a rule covers.
var ErrExcluded = errors.New("is covered by an exclusion rule")

// An InvalidError reports a malformed path or glob.
type InvalidError struct{ error }

// A PathError is a failure that concerns one file.
type PathError struct {
	Path string
	Err  error
}

func (e *PathError) Unwrap() error { return e.Err }

func (e *PathError) Error() string {
	_, describes := errors.AsType[predicate](e.Err)
	_, overLimit := errors.AsType[*fault.LimitError](e.Err)
	switch {
	case describes, errors.Is(e.Err, ErrExcluded):
		return fmt.Sprintf("%q %v", e.Path, e.Err)
	case overLimit, errors.Is(e.Err, fault.ErrCorrupt), errors.Is(e.Err, fault.ErrUnsupported):
		return fmt.Sprintf("%q: %v", e.Path, e.Err)
	}
	return e.Err.Error() // The file is not at fault.
}

// A predicate is a cause whose text completes a sentence that starts with the path.
type predicate interface {
	error
	isPredicate()
}

// A NotFoundError is the cause of a [PathError] for a path that means no entry.
type NotFoundError struct {
	// Suggestions are paths that exist, nearest first.
	Suggestions []string
	// Incomplete is set if the inner archive has lost members, and so may have had it.
	Incomplete bool
}

func (*NotFoundError) isPredicate() {}

func (e *NotFoundError) Error() string {
	if e.Incomplete {
		return "not found in what can be read of its archive, which is cut short or damaged"
	}
	return "not found in the archive"
}

// A NotAFileError is the cause of a [PathError] for a directory or a symbolic link.
type NotAFileError struct {
	IsLink bool
	// Target is where a link points, if that could be read.
	Target string
}

func (*NotAFileError) isPredicate() {}

func (e *NotAFileError) Error() string {
	switch {
	case e.Target != "":
		return fmt.Sprintf("is a symbolic link to %q, not a regular file", e.Target)
	case e.IsLink:
		return "is a symbolic link, not a regular file"
	}
	return "is a directory, not a regular file"
}

// A BinaryError is the cause of a [PathError] for a file that is not text.
type BinaryError struct {
	MIMEType string
	Size     int64
	// OnlyNUL is set if naming an encoding would have it read, and IsArchive if
	// the separator opens it.
	OnlyNUL, IsArchive bool
}

func (*BinaryError) isPredicate() {}

func (e *BinaryError) Error() string {
	return fmt.Sprintf("is binary (%s, %d bytes), not text", e.MIMEType, e.Size)
}

// Blame names m in an error that came from reading it.
func (m Member) Blame(err error) error {
	if _, named := errors.AsType[*PathError](err); named || err == nil {
		return err
	}
	return &PathError{Path: m.Path, Err: err}
}

package store

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// Every error of this package wraps one of these, or is the context's.
var (
	ErrInvalid     = errors.New("invalid source")
	ErrNotAllowed  = errors.New("source not allowed")
	ErrNotFound    = errors.New("storage has no such object")
	ErrDenied      = errors.New("storage refused access")
	ErrChanged     = errors.New("the stored object changed")
	ErrUnusable    = errors.New("storage does not serve byte ranges correctly")
	ErrRedirected  = errors.New("storage answered with a redirect that may not be followed")
	ErrUnavailable = errors.New("storage is unavailable")
)

// isFinal reports whether repeating the request cannot help.
func isFinal(err error) bool {
	for _, final := range []error{ErrInvalid, ErrNotAllowed, ErrNotFound, ErrDenied, ErrChanged, ErrUnusable, ErrRedirected} {
		if errors.Is(err, final) {
			return true
		}
	}
	return false
}

// A busyError is a status that asks for another try.
type busyError struct {
	status     int
	retryAfter time.Duration
}

func (e *busyError) Error() string { return fmt.Sprintf("HTTP %d", e.status) }

// StatusError returns the error for a failed HTTP reply, whichever back end got
// it. The reply's body is left out, because stores echo signatures in it.
func StatusError(status int, header http.Header) error {
	kind := ErrUnusable
	switch {
	case status == http.StatusRequestTimeout, status == http.StatusTooManyRequests, status >= 500:
		seconds, _ := strconv.ParseUint(header.Get("Retry-After"), 10, 16)
		return &busyError{status: status, retryAfter: time.Duration(seconds) * time.Second}
	case status == http.StatusNotFound, status == http.StatusGone:
		kind = ErrNotFound
	// GCS, and S3 for temporary keys, answer an expired signature with 400.
	case status == http.StatusBadRequest, status == http.StatusUnauthorized, status == http.StatusForbidden:
		kind = ErrDenied
	case status == http.StatusRequestedRangeNotSatisfiable:
		return errNoSuchRange
	case status == http.StatusPreconditionFailed:
		kind = ErrChanged
	case status >= 300 && status < 400:
		kind = ErrRedirected
	}
	return fmt.Errorf("%w (HTTP %d)", kind, status)
}

// errNoSuchRange means a shorter object, because ranges are in bounds.
var errNoSuchRange = fmt.Errorf("%w (HTTP %d)", ErrChanged, http.StatusRequestedRangeNotSatisfiable)

// withoutURL strips the URL, signature and all, that net/http puts in errors.
func withoutURL(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}

// withoutQuotes drops what net/http quotes of a malformed reply, which may echo
// the request.
func withoutQuotes(err error) string {
	text, _, _ := strings.Cut(err.Error(), `"`)
	return strings.TrimRight(text, ": ")
}

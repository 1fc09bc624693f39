package store

import (
	"crypto/tls"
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

// An unusableError is an [ErrUnusable] whose cause is not how ranges are served.
type unusableError string

func (e unusableError) Error() string { return string(e) }
func (e unusableError) Unwrap() error { return ErrUnusable }

// A busyError is a reply that asks for another try.
type busyError struct {
	reply      string
	retryAfter time.Duration
}

func (e *busyError) Error() string { return e.reply }

func newBusyError(reply string, header http.Header) error {
	seconds, _ := strconv.ParseUint(header.Get("Retry-After"), 10, 16)
	return &busyError{reply: reply, retryAfter: time.Duration(seconds) * time.Second}
}

// CodedError is [StatusError] for a reply with one of S3's error codes, which
// other stores share. Only codes known here are shown.
func CodedError(status int, header http.Header, code string) error {
	switch code {
	// Amazon's SDK repeats these whatever the status, which is often 400.
	case "RequestTimeout", "RequestTimeoutException", "SlowDown", "Throttling", "ThrottlingException", "ThrottledException",
		"RequestThrottled", "RequestThrottledException", "EC2ThrottledException", "TooManyRequestsException",
		"RequestLimitExceeded", "BandwidthLimitExceeded", "LimitExceededException", "ProvisionedThroughputExceededException",
		"PriorRequestNotComplete", "TransactionInProgressException":
		return newBusyError(fmt.Sprintf("HTTP %d %s", status, code), header)
	case "NoSuchBucket", "InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "RequestTimeTooSkewed", "InvalidObjectState":
		return fmt.Errorf("%w: %s", StatusError(status, header), code)
	}
	return StatusError(status, header)
}

// StatusError returns the error for a failed HTTP reply, whichever back end got
// it. The reply's body is left out, because stores echo signatures in it.
func StatusError(status int, header http.Header) error {
	kind := ErrUnusable
	switch {
	case status == http.StatusNotImplemented, status == http.StatusHTTPVersionNotSupported:
		return unusableError(fmt.Sprintf("storage does not implement the request (HTTP %d); "+
			"it, and any proxy before it, must support HTTP/1.1 GET with a Range header", status))
	case status == http.StatusRequestTimeout, status == http.StatusTooManyRequests, status >= 500:
		return newBusyError(fmt.Sprintf("HTTP %d", status), header)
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

// CertificateError returns the error for a certificate that failed verification
// somewhere in err, or nil if none did. server says whose it was.
func CertificateError(server string, err error) error {
	failed, ok := errors.AsType[*tls.CertificateVerificationError](err)
	if !ok {
		return nil
	}
	return unusableError(fmt.Sprintf("the TLS certificate of %s is not trusted (%v); "+
		"if a private authority issued it, give that authority's certificate with --ca-cert to the program that reads storage", server, failed.Err))
}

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

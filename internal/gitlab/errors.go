package gitlab

import (
	"errors"
	"fmt"
	"time"
)

// Faults that any call may report, besides [RateLimitError]. Each is wrapped in
// a message that gives the cause and what to do, and is fit to show as it is.
var (
	ErrUnavailable = errors.New("GitLab is unavailable")
	ErrTimeout     = errors.New("GitLab did not answer in time")
	ErrUnexpected  = errors.New("GitLab gave an unexpected answer")
	ErrBadRequest  = errors.New("the request to GitLab is invalid")
	ErrRefused     = errors.New("GitLab refused the request")

	ErrTokenMissing = errors.New("a GitLab token is needed")
	ErrTokenInvalid = errors.New("the GitLab token is not valid")
	ErrTokenExpired = errors.New("the GitLab token has expired")
	ErrTokenRevoked = errors.New("the GitLab token was revoked")
	ErrTokenScope   = errors.New("the GitLab token lacks a required scope")
)

// What a call did not find. Missing and forbidden are never told apart.
var (
	ErrJobNotFound          = errors.New("Job not found or inaccessible")
	ErrProjectNotFound      = errors.New("project not found or inaccessible")
	ErrPipelineNotFound     = errors.New("pipeline not found or inaccessible")
	ErrMergeRequestNotFound = errors.New("merge request not found or inaccessible")
	ErrNoPipeline           = errors.New("no pipeline found")
	ErrRefNotFound          = errors.New("ref not found")
	ErrFileNotFound         = errors.New("file not found")
	ErrNoArchive            = errors.New("no artifacts archive")
)

// ErrStorage reports that GitLab let the caller in but could not get the bytes.
var ErrStorage = errors.New("GitLab could not read the archive from its storage")

// A RateLimitError reports HTTP 429.
type RateLimitError struct {
	// RetryAfter is how long GitLab asked to be left alone, or 0 if it did not say.
	RetryAfter time.Duration
}

func (e *RateLimitError) Error() string {
	if e.RetryAfter <= 0 {
		return "GitLab's rate limit was reached (HTTP 429); wait a minute and try again"
	}
	return fmt.Sprintf("GitLab's rate limit was reached (HTTP 429); retry after %.0f seconds", e.RetryAfter.Seconds())
}

// TokenRefused reports whether err says that the token is missing, unknown,
// expired or revoked, so that a new one is the cure.
func TokenRefused(err error) bool {
	return errors.Is(err, ErrTokenMissing) || errors.Is(err, ErrTokenInvalid) || errors.Is(err, ErrTokenExpired) || errors.Is(err, ErrTokenRevoked)
}

// isPassing reports whether err is a fault that waiting may cure.
func isPassing(err error) bool {
	_, limited := errors.AsType[*RateLimitError](err)
	return limited || errors.Is(err, ErrUnavailable) || errors.Is(err, ErrTimeout)
}

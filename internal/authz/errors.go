package authz

import (
	"errors"
	"fmt"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
)

// ErrNotFound is the one answer for a job or project that is missing or
// forbidden, and for a job whose artifacts are forbidden. It is never wrapped.
var ErrNotFound = gitlab.ErrJobNotFound

// ErrRules wraps the reason for which a project's rules could not be applied.
var ErrRules = errors.New("the project's AI exclusion rules could not be checked, so nothing was read")

// A NoArchiveError reports a job with no archive to read. Only a caller who
// could otherwise have read it gets one.
type NoArchiveError struct {
	JobID int64
	// ExpiredAt is set if the artifacts are known to have expired.
	ExpiredAt time.Time
}

func (e *NoArchiveError) Error() string {
	if e.ExpiredAt.IsZero() {
		return fmt.Sprintf("job %d has no artifacts archive", e.JobID)
	}
	return fmt.Sprintf("job %d has no artifacts archive: its artifacts expired on %s; run the job again",
		e.JobID, e.ExpiredAt.UTC().Format(time.DateOnly))
}

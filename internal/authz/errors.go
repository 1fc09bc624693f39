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
	// Status is the job's, such as "running", if it is known not to have finished.
	Status string
	// Erased is set if someone deleted the job's artifacts, and its log with them.
	Erased bool
}

func noArchive(job gitlab.Job) error {
	e := &NoArchiveError{JobID: job.ID, Erased: job.Erased()}
	if job.Expired() {
		e.ExpiredAt = job.ArtifactsExpireAt
	}
	if !job.Finished() {
		e.Status = job.Status
	}
	return e
}

func (e *NoArchiveError) Error() string {
	text := fmt.Sprintf("job %d has no artifacts archive", e.JobID)
	switch {
	case e.Erased:
		return text + ": the job was erased, and its log too; run the job again"
	case !e.ExpiredAt.IsZero():
		return text + ": its artifacts expired on " + e.ExpiredAt.UTC().Format(time.DateOnly) + "; run the job again"
	case e.Status == "running":
		return text + " yet: it is still running, and uploads its artifacts when it ends"
	case e.Status != "":
		return text + " yet: it has not run, and its status is " + e.Status
	}
	return text
}

package gitlab

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// A Job is a CI job.
type Job struct {
	ID            int64    `json:"id"`
	Name          string   `json:"name"`
	Stage         string   `json:"stage"`
	Status        string   `json:"status"`
	FailureReason string   `json:"failure_reason"`
	AllowFailure  bool     `json:"allow_failure"`
	WebURL        string   `json:"web_url"`
	Pipeline      Pipeline `json:"pipeline"`
	// Artifacts lists all that is stored, the log and expired files included.
	Artifacts []Artifact `json:"artifacts"`
	// ArtifactsFile is nil if there is no archive or it has expired, kept or not.
	ArtifactsFile *Artifact `json:"artifacts_file"`
	// ArtifactsExpireAt is zero if they never expire.
	ArtifactsExpireAt time.Time `json:"artifacts_expire_at"`
	// ErasedAt is zero unless someone deleted the job's log and artifacts.
	ErasedAt time.Time `json:"erased_at"`
	// Duration is how many seconds the job has run.
	Duration float64 `json:"duration"`

	// Retried is set in a [JobList] if a later attempt replaces the job.
	Retried bool `json:"-"`
	// Trigger is set in a [JobList] for a job that only starts another pipeline,
	// and so has no log. Downstream is that pipeline, if there is one.
	Trigger    bool      `json:"-"`
	Downstream *Pipeline `json:"downstream_pipeline"`
}

// An Artifact is one stored file of a job: its archive, its log or a report.
type Artifact struct {
	FileType string `json:"file_type"`
	Size     int64  `json:"size"`
}

// Project returns the numeric id of the job's project.
func (j Job) Project() string { return j.Pipeline.Project() }

// Failed reports whether the job failed, allowed to or not.
func (j Job) Failed() bool { return j.Status == "failed" }

// Finished reports whether the job has come to an end, even without running.
func (j Job) Finished() bool { return j.ran() || j.Status == "canceled" || j.Status == "skipped" }

// ran reports whether the job ran to its end.
func (j Job) ran() bool { return j.Status == "success" || j.Failed() }

// Erased reports whether someone deleted the job's log and artifacts.
func (j Job) Erased() bool { return !j.ErasedAt.IsZero() }

// Artifact returns the job's stored file of a type, such as "junit" or "trace".
func (j Job) Artifact(fileType string) (Artifact, bool) {
	i := slices.IndexFunc(j.Artifacts, func(a Artifact) bool { return a.FileType == fileType })
	if i < 0 {
		return Artifact{}, false
	}
	return j.Artifacts[i], true
}

// Archive returns the job's artifacts archive, if one is stored.
func (j Job) Archive() (Artifact, bool) { return j.Artifact("archive") }

// Expired reports whether the job's artifacts are past their date, kept or not.
// While an archive is stored, that is by GitLab's clock.
func (j Job) Expired() bool {
	if j.ArtifactsExpireAt.IsZero() {
		return false
	}
	if _, stored := j.Archive(); stored {
		return j.ArtifactsFile == nil
	}
	return j.ArtifactsExpireAt.Before(time.Now())
}

// Job returns one job. It needs a user's token, and is no proof that the user
// may read the job's artifacts.
func (c *Client) Job(ctx context.Context, cred Credential, project string, id int64) (Job, error) {
	job, _, err := getJSON[Job](ctx, c, request{
		cred: cred, project: project, route: fmt.Sprintf("/jobs/%d", id), notFound: ErrJobNotFound,
	})
	if err == nil && (job.ID != id || job.Pipeline.ProjectID == 0) {
		return Job{}, fmt.Errorf("%w: it does not describe job %d; check the GitLab URL", ErrUnexpected, id)
	}
	return job, err
}

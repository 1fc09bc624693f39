package gitlab

import (
	"context"
	"fmt"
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
}

// An Artifact is one stored file of a job: its archive, its log or a report.
type Artifact struct {
	FileType string `json:"file_type"`
	Filename string `json:"filename"`
	Size     int64  `json:"size"`
}

// Archive returns the job's artifacts archive, if one is stored.
func (j Job) Archive() (Artifact, bool) {
	for _, artifact := range j.Artifacts {
		if artifact.FileType == "archive" {
			return artifact, true
		}
	}
	return Artifact{}, false
}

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

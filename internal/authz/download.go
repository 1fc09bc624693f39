package authz

import (
	"context"
	"errors"
	"sync"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
)

// sizePatience is how long a download that is granted still waits to learn the
// archive's size, which only saves it a round trip.
const sizePatience = 2 * time.Second

// Download grants the archive of a job to a person at the command line. The
// archive route alone decides, so it works with a job token, and with none on a
// public project. As with any download, neither rules nor expiry apply.
//
// With a user's token it asks for the job in the same round trip, for the
// archive's size, and does without if that fails.
func Download(ctx context.Context, client *gitlab.Client, cred gitlab.Credential, project string, jobID int64) (*Grant, error) {
	var (
		job    gitlab.Job
		jobErr error
		wg     sync.WaitGroup
	)
	asking, giveUp := context.WithCancel(ctx)
	defer giveUp()
	if cred.OfUser() {
		wg.Go(func() { job, jobErr = client.Job(asking, cred, project, jobID) })
	}
	archive, err := client.LocateArchive(ctx, cred, project, jobID)
	defer time.AfterFunc(sizePatience, giveUp).Stop()
	wg.Wait()
	// To a fine-grained token, a hidden project looks like a job with no archive.
	if errors.Is(err, gitlab.ErrNoArchive) && errors.Is(jobErr, ErrNotFound) {
		return nil, ErrNotFound
	}
	job.ID = jobID
	return grantDownload(client, cred, job, archive, err)
}

// DownloadWith is [Download] for a token that may expire during the read. Each
// renewal asks current for the one to use.
func DownloadWith(ctx context.Context, client *gitlab.Client, current func() gitlab.Credential, project string, jobID int64) (*Grant, error) {
	grant, err := Download(ctx, client, current(), project, jobID)
	if err == nil {
		grant.renew = func(ctx context.Context) (*Grant, error) { return DownloadWith(ctx, client, current, project, jobID) }
	}
	return grant, err
}

// grantDownload weighs the archive route's answer. Of job, only the id must be known.
func grantDownload(client *gitlab.Client, cred gitlab.Credential, job gitlab.Job, archive gitlab.Archive, archiveErr error) (*Grant, error) {
	if err := refusal(archiveErr, job, nil); err != nil {
		return nil, err
	}
	grant := newGrant(client, cred, job, archive)
	grant.renew = func(ctx context.Context) (*Grant, error) {
		archive, err := client.LocateArchive(ctx, cred, grant.job.Project, job.ID)
		return grantDownload(client, cred, job, archive, err)
	}
	return grant, nil
}

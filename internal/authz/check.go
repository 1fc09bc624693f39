package authz

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
)

// A Checker asks one GitLab who may read what. It is safe for concurrent use.
type Checker struct {
	client *gitlab.Client
	// lackedRules is when GitLab last proved to be one without exclusion rules.
	lackedRules atomic.Pointer[time.Time]
}

// NewChecker returns a Checker that asks through client.
func NewChecker(client *gitlab.Client) *Checker { return &Checker{client: client} }

// Check grants the archive of a job to a user who may download it, along with
// the project's exclusion rules. The project is a numeric id or a full path.
//
// Its three questions go out together. Only an expired job, an old project path
// and the occasional look at GitLab's edition cost more than that round trip.
//
// It fails with [ErrNotFound], a [NoArchiveError], [ErrRules] or one of package
// gitlab's faults.
func (c *Checker) Check(ctx context.Context, cred gitlab.Credential, project string, jobID int64) (*Grant, error) {
	if cred.Anonymous() {
		return nil, fmt.Errorf("%w to read job artifacts; use an access token with the read_api scope", gitlab.ErrTokenMissing)
	}
	var (
		archive          gitlab.Archive
		job              gitlab.Job
		rules            gitlab.ProjectRules
		jobErr, rulesErr error
		wg               sync.WaitGroup
	)
	wg.Go(func() { job, jobErr = c.client.Job(ctx, cred, project, jobID) })
	wg.Go(func() { rules, rulesErr = c.fetchRules(ctx, cred, project) })
	archive, archiveErr := c.client.LocateArchive(ctx, cred, project, jobID)
	wg.Wait()

	if err := refusal(archiveErr, job, jobErr); err != nil {
		return nil, err
	}
	// Job ids are unique, so the job settles which project this is.
	projectID := strconv.FormatInt(job.Pipeline.ProjectID, 10)
	if job.Expired() {
		kept, err := c.client.ArchiveKept(ctx, cred, projectID, jobID)
		if err != nil {
			return nil, err
		}
		if !kept {
			return nil, noArchive(job)
		}
	}
	// GraphQL does not know a project by its old path.
	if errors.Is(rulesErr, gitlab.ErrProjectNotFound) || rules.ProjectID != 0 && rules.ProjectID != job.Pipeline.ProjectID {
		rules, rulesErr = c.fetchRules(ctx, cred, projectID)
	}
	matcher, err := compile(rules, rulesErr)
	if err != nil {
		return nil, err
	}

	// By id, all spellings of the project share one cached archive.
	archive.Project = projectID
	if stored, ok := job.Archive(); ok && archive.Size == 0 {
		archive.Size = stored.Size
	}
	grant := newGrant(c.client, cred, archive, jobID)
	grant.job.WebURL = job.WebURL
	grant.rules, grant.matcher = rules.Rules, matcher
	grant.renew = func(ctx context.Context) (*Grant, error) { return c.Check(ctx, cred, projectID, jobID) }
	return grant, nil
}

// refusal weighs the answers of the archive and job routes. The former speaks
// first, so that nothing about a job reaches someone it turned away.
func refusal(archiveErr error, job gitlab.Job, jobErr error) error {
	absent := errors.Is(archiveErr, gitlab.ErrNoArchive)
	if archiveErr != nil && !absent && !errors.Is(archiveErr, gitlab.ErrStorage) {
		return archiveErr
	}
	switch _, listed := job.Archive(); {
	case jobErr != nil:
		return jobErr
	case archiveErr == nil:
		return nil
	case absent && (!listed || job.Expired()):
		return noArchive(job)
	case absent:
		return fmt.Errorf("%w: the job lists one, but the file is missing; try again, then tell GitLab's administrator", gitlab.ErrStorage)
	default:
		return archiveErr
	}
}

func noArchive(job gitlab.Job) error {
	if job.Expired() {
		return &NoArchiveError{JobID: job.ID, ExpiredAt: job.ArtifactsExpireAt}
	}
	return &NoArchiveError{JobID: job.ID}
}

// Download grants the archive of a job to a person at the command line. It asks
// the archive route alone, so it works with a job token, and with none on a
// public project. As with any download, neither rules nor expiry apply.
func Download(ctx context.Context, client *gitlab.Client, cred gitlab.Credential, project string, jobID int64) (*Grant, error) {
	archive, err := client.LocateArchive(ctx, cred, project, jobID)
	if errors.Is(err, gitlab.ErrNoArchive) {
		return nil, &NoArchiveError{JobID: jobID}
	}
	if err != nil {
		return nil, err
	}
	grant := newGrant(client, cred, archive, jobID)
	grant.renew = func(ctx context.Context) (*Grant, error) {
		return Download(ctx, client, cred, archive.Project, jobID)
	}
	return grant, nil
}

func newGrant(client *gitlab.Client, cred gitlab.Credential, archive gitlab.Archive, jobID int64) *Grant {
	route := client.ArchiveURL(archive.Project, jobID)
	grant := &Grant{
		location: Location{URL: archive.SignedURL, Size: archive.Size},
		job:      Job{ID: jobID, Project: archive.Project},
		storage:  SignedURL,
	}
	if archive.SignedURL == "" {
		grant.storage, grant.location.URL, grant.location.Metered = ServedByGitLab, route, true
		grant.location.HeaderName, grant.location.HeaderValue = cred.Header()
	}
	// A job uploads its archive once, and a retry is a new job, so the route
	// names bytes that never change.
	grant.location.Version = route
	return grant
}

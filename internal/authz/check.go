package authz

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
)

const (
	// jobMemory is how long a finished job's description is taken on trust. Only
	// its page's address and its date of expiry can still change.
	jobMemory = 5 * time.Minute
	// clockSkew is how far GitLab's clock, which decides expiry, may be ahead of ours.
	clockSkew = 5 * time.Minute
)

// A Checker asks one GitLab who may read what. It is safe for concurrent use.
type Checker struct {
	client *gitlab.Client
	// lacksRules has its one fact while GitLab is known to be one without exclusion rules.
	lacksRules memory[struct{}, struct{}]
	// jobs holds finished jobs that have an archive, by their ids, which are unique
	// across projects. They reach nobody whom the archive route has not let in.
	jobs memory[int64, *gitlab.Job]
}

// NewChecker returns a Checker that asks through client.
func NewChecker(client *gitlab.Client) *Checker { return &Checker{client: client} }

// Check grants the archive of a job to a user who may download it, along with
// the project's exclusion rules. The project is a numeric id or a full path.
//
// It asks for the archive, the rules and, unless it remembers it, the job, all
// together. Only an expired job, an old project path and the occasional look at
// GitLab's edition cost more than that round trip.
//
// It fails with [ErrNotFound], a [NoArchiveError], [ErrRules] or one of package
// gitlab's faults.
func (c *Checker) Check(ctx context.Context, cred gitlab.Credential, project string, jobID int64) (*Grant, error) {
	job, current := c.jobs.get(jobID)
	if !current {
		job = nil
	}
	return c.check(ctx, cred, project, jobID, job, c.fetchRules)
}

type rulesFetcher func(ctx context.Context, cred gitlab.Credential, project string) (gitlab.ProjectRules, error)

// check asks for the job only if known is nil, or the archive route contradicts it.
func (c *Checker) check(ctx context.Context, cred gitlab.Credential, project string, jobID int64, known *gitlab.Job, fetchRules rulesFetcher) (*Grant, error) {
	if cred.Anonymous() {
		return nil, fmt.Errorf("%w to read job artifacts; use an access token with the read_api scope", gitlab.ErrTokenMissing)
	}
	var (
		job              gitlab.Job
		rules            gitlab.ProjectRules
		jobErr, rulesErr error
		wg               sync.WaitGroup
	)
	fetchJob := func() {
		if job, jobErr = c.client.Job(ctx, cred, project, jobID); jobErr == nil {
			c.remember(job)
		}
	}
	if known != nil {
		job = *known
	} else {
		wg.Go(fetchJob)
	}
	wg.Go(func() { rules, rulesErr = fetchRules(ctx, cred, project) })
	archive, archiveErr := c.client.LocateArchive(ctx, cred, project, jobID)
	if known != nil && errors.Is(archiveErr, gitlab.ErrNoArchive) {
		fetchJob()
	}
	wg.Wait()

	if err := refusal(archiveErr, job, jobErr); err != nil {
		return nil, err
	}
	// Job ids are unique, so the job settles which project this is.
	project = job.Project()
	if job.Expired() {
		kept, err := c.client.ArchiveKept(ctx, cred, project, jobID)
		if err != nil {
			return nil, err
		}
		if !kept {
			return nil, noArchive(job)
		}
	}
	// GraphQL does not know a project by its old path.
	if errors.Is(rulesErr, gitlab.ErrProjectNotFound) || rules.ProjectID != 0 && rules.ProjectID != job.Pipeline.ProjectID {
		rules, rulesErr = fetchRules(ctx, cred, project)
	}
	matcher, err := compile(rules, rulesErr)
	if err != nil {
		return nil, err
	}
	grant := newGrant(c.client, cred, job, archive)
	grant.rules, grant.matcher = rules.Rules, matcher
	grant.renew = func(ctx context.Context) (*Grant, error) { return c.Check(ctx, cred, project, jobID) }
	return grant, nil
}

// remember keeps what a check needs of a job, for as long as that cannot be
// wrong about expiry. Whether an expired archive is kept is asked on every call.
func (c *Checker) remember(job gitlab.Job) {
	archive, stored := job.Archive()
	until := time.Now().Add(jobMemory)
	switch due := job.ArtifactsExpireAt.Add(-clockSkew); {
	case !stored || !job.Finished():
		until = time.Time{}
	case !job.ArtifactsExpireAt.IsZero() && !job.Expired() && due.Before(until):
		until = due
	}
	c.jobs.put(job.ID, &gitlab.Job{
		ID: job.ID, Status: job.Status, WebURL: job.WebURL, Pipeline: gitlab.Pipeline{ProjectID: job.Pipeline.ProjectID},
		Artifacts: []gitlab.Artifact{archive}, ArtifactsFile: job.ArtifactsFile, ArtifactsExpireAt: job.ArtifactsExpireAt,
	}, until)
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

// newGrant takes from job what it has: for a download that may be the id alone.
func newGrant(client *gitlab.Client, cred gitlab.Credential, job gitlab.Job, archive gitlab.Archive) *Grant {
	if job.Pipeline.ProjectID != 0 {
		// By id, all spellings of the project share one cached archive.
		archive.Project = job.Project()
	}
	if stored, ok := job.Archive(); ok && archive.Size == 0 {
		archive.Size = stored.Size
	}
	route := client.ArchiveURL(archive.Project, job.ID)
	grant := &Grant{
		location: Location{URL: archive.SignedURL, Size: archive.Size},
		job:      Job{ID: job.ID, Project: archive.Project, WebURL: job.WebURL},
		storage:  SignedURL,
	}
	if archive.SignedURL == "" {
		grant.storage, grant.location.URL, grant.location.Metered = ServedByGitLab, route, true
		grant.location.HeaderName, grant.location.HeaderValue = cred.Header()
		grant.location.ForwardedFor = cred.ForwardedFor()
	}
	// A job uploads its archive once, and a retry is a new job, so the route
	// names bytes that never change.
	grant.location.Version = route
	return grant
}

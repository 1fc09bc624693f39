package authz

import (
	"context"
	"sync"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
)

// A Batch grants the archives of jobs that GitLab has just described, such as
// those of a listing. It asks for no job again, and for each project's rules once,
// so it must not outlive the call that it was made for. It is safe for concurrent use.
type Batch struct {
	client *gitlab.Client
	cred   gitlab.Credential
	// checker is nil where no rules apply.
	checker *Checker

	mu    sync.Mutex
	rules map[string]func() (gitlab.ProjectRules, error)
}

// Batch returns a Batch whose grants are those of [Checker.Check].
func (c *Checker) Batch(cred gitlab.Credential) *Batch {
	return &Batch{client: c.client, cred: cred, checker: c, rules: map[string]func() (gitlab.ProjectRules, error){}}
}

// DownloadBatch returns a Batch whose grants are those of [Download].
func DownloadBatch(client *gitlab.Client, cred gitlab.Credential) *Batch {
	return &Batch{client: client, cred: cred}
}

// Grant asks the archive route whether the caller may read a job's archive. For
// a job that lists none it gives a [NoArchiveError], with no request.
func (b *Batch) Grant(ctx context.Context, job gitlab.Job) (*Grant, error) {
	if _, listed := job.Archive(); !listed {
		return nil, noArchive(job)
	}
	if b.checker == nil {
		archive, err := b.client.LocateArchive(ctx, b.cred, job.Project(), job.ID)
		return grantDownload(b.client, b.cred, job, archive, err)
	}
	b.checker.remember(job)
	return b.checker.check(ctx, b.cred, job.Project(), job.ID, &job, b.fetchRules)
}

// Excludes reports whether the rules of a job's project exclude path, for reading
// something other than the archive. It is no proof of access, and fails with [ErrRules].
func (b *Batch) Excludes(ctx context.Context, job gitlab.Job, path string) (bool, error) {
	if b.checker == nil {
		return false, nil
	}
	matcher, err := compile(b.fetchRules(ctx, b.cred, job.Project()))
	return err != nil || matcher.Excludes(path), err
}

func (b *Batch) fetchRules(ctx context.Context, cred gitlab.Credential, project string) (gitlab.ProjectRules, error) {
	b.mu.Lock()
	fetch := b.rules[project]
	if fetch == nil {
		fetch = sync.OnceValues(func() (gitlab.ProjectRules, error) { return b.checker.fetchRules(ctx, cred, project) })
		b.rules[project] = fetch
	}
	b.mu.Unlock()
	return fetch()
}

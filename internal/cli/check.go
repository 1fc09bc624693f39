package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/dustin/go-humanize"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/authz"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

type checkCommand struct {
	JobURL string `arg:"" name:"job-url" help:"The URL of a job that has artifacts."`
}

func (*checkCommand) Help() string {
	return `Tries GitLab, the token, the AI exclusion rules, storage, the service, its allow-list and range requests in turn. It stops at the first step that fails, and says how to mend it.

Examples:

  artifact check https://gitlab.com/group/project/-/jobs/123
  artifact check --proxy localhost:9090 https://gitlab.example.com/group/project/-/jobs/123`
}

// A checkup is the state that the steps of a check hand on.
type checkup struct {
	*session
	source  source
	grant   *authz.Grant
	archive *archive
	// One request answers two steps, so a fault may be the later one's to report.
	storageErr, readErr error
}

func (c *checkCommand) Run(ctx context.Context, s *session) error {
	job, err := s.findPage(c.JobURL)
	if err != nil {
		return err
	}
	if job == nil {
		return usageError("expected a job's URL, such as https://gitlab.com/group/project/-/jobs/123")
	}
	if err := s.chooseJob(ctx, job); err != nil {
		return err
	}
	up := &checkup{session: s, source: source{job: job, name: c.JobURL}}
	defer func() {
		if up.archive != nil {
			up.archive.close()
		}
	}()
	for _, step := range []struct {
		name string
		run  func(context.Context) (string, error)
	}{
		{"GitLab", up.reachGitLab},
		{"token", up.tryToken},
		{"rules", up.readRules},
		{"storage", up.nameStorage},
		{"service", up.reachService},
		{"allow-list", up.tryAllowList},
		{"ranges", up.tryRanges},
	} {
		start := time.Now()
		finding, fault := step.run(ctx)
		verdict := "ok"
		if fault != nil {
			verdict, finding = "FAIL", fault.Error()
		}
		report := fmt.Sprintf("%-4s  %-10s %5d ms  %s\n", verdict, step.name, time.Since(start).Milliseconds(), message(finding))
		if advised, ok := errors.AsType[*advisedError](fault); ok {
			report += "\n" + message(advised.advice) + "\n"
		}
		if _, err := fmt.Fprint(s.stdout, report); err != nil {
			return err
		}
		if fault != nil {
			return exitStatus(exitFailure)
		}
	}
	return nil
}

// reachGitLab asks without the token, so that a fault is not the token's. Being
// asked for one proves that the API is there. So does a rate limit, which is far
// lower without a token, and shared by everyone at this address.
func (c *checkup) reachGitLab(ctx context.Context) (string, error) {
	job := c.source.job
	finding := "the API answers at " + job.gitlab.BaseURL()
	_, err := job.gitlab.Metadata(ctx, gitlab.Credential{})
	if limit, ok := errors.AsType[*gitlab.RateLimitError](err); ok {
		return fmt.Sprintf("%s, though without a token %v", finding, limit), nil
	}
	if err != nil && !errors.Is(err, gitlab.ErrTokenMissing) {
		return "", job.explain(err)
	}
	return finding, nil
}

func (c *checkup) tryToken(ctx context.Context) (string, error) {
	job := c.source.job
	if c.grant, c.storageErr = job.download(ctx); c.storageErr != nil && !admitted(c.storageErr) {
		return "", c.storageErr
	}
	if job.cred.Anonymous() {
		return fmt.Sprintf("none was sent, and the artifacts of job %d are public", job.link.ID), nil
	}
	return fmt.Sprintf("%s may download the artifacts of job %d", job.tokenVar, job.link.ID), nil
}

// readRules asks what artifact-mcp must, though this command applies no rules.
func (c *checkup) readRules(ctx context.Context) (string, error) {
	job := c.source.job
	if !job.cred.OfUser() {
		return "not tried: only artifact-mcp needs them, and it needs " + userTokenVar, nil
	}
	if _, err := authz.NewChecker(job.gitlab).Rules(ctx, job.cred, job.link.Project); err != nil {
		return "", advise(err, "artifact-mcp refuses every call without them; let %s reach /api/graphql, with the read_api scope", job.tokenVar)
	}
	return "artifact-mcp can ask for the project's AI exclusion rules", nil
}

func (c *checkup) nameStorage(context.Context) (string, error) {
	if _, none := errors.AsType[*authz.NoArchiveError](c.storageErr); none {
		return "", advise(c.storageErr, "check with a job that has artifacts:paths, and whose artifacts have not expired")
	}
	if c.storageErr != nil {
		return "", c.storageErr
	}
	if c.grant.Storage() == authz.ServedByGitLab {
		return "served by GitLab (its own disk, or proxy_download), so each range counts against its rate limit", nil
	}
	return "signed URL below " + allowPrefix(c.grant), nil
}

// reachService names no archive: only a service that has taken the secret gets
// as far as refusing that.
func (c *checkup) reachService(ctx context.Context) (_ string, err error) {
	if c.archive, err = c.connect(c.source, c.grant); err != nil {
		return "", err
	}
	if !c.archive.proxied {
		return "runs inside this command; --proxy checks an artifact-proxy", nil
	}
	if _, err := c.archive.client.List(ctx, authz.Own(""), client.ListQuery{}); err != nil && !failedFor(err, pb.Reason_REASON_INVALID_REQUEST) {
		return "", c.archive.explain(err)
	}
	return "artifact-proxy answers, and lets this client in", nil
}

func (c *checkup) tryAllowList(ctx context.Context) (string, error) {
	var page *pb.ListEntriesResponse
	page, c.readErr = c.archive.list(ctx, client.ListQuery{Limit: 1})
	if failedFor(c.readErr, pb.Reason_REASON_SOURCE_NOT_ALLOWED) {
		return "", c.readErr
	}
	finding := "the service accepts the archive's URL"
	if c.readErr == nil {
		finding += ", and listed its " + count(page.GetTotalEntries(), "entry", "entries")
	}
	return finding, nil
}

// tryRanges asks storage itself, because the service also reads a small archive
// from a server that ignores ranges.
func (c *checkup) tryRanges(ctx context.Context) (string, error) {
	const mend = "have storage, and every proxy or CDN before it, pass on the Range header and leave the body uncompressed"
	if failedFor(c.readErr, pb.Reason_REASON_SOURCE_UNUSABLE) {
		return "", advise(c.readErr, mend+"; for a private certificate authority, set GITLAB_CA_CERT_PATH for the service")
	}
	if c.readErr != nil {
		return "", c.readErr
	}
	reply, err := c.fetchSecondByte(ctx)
	switch {
	case err != nil && c.archive.proxied:
		return fmt.Sprintf("the service read the archive, but ranges could not be tried from this machine: %v", err), nil
	case err != nil:
		return "", err
	case reply.Offset != 1 || reply.Length != 1:
		return "", advise(fmt.Errorf("storage ignores the Range header, so no archive over %s can be read", humanize.IBytes(store.FirstRead)), mend)
	}
	return fmt.Sprintf("storage sent 1 byte of %s", humanize.IBytes(uint64(reply.Size))), nil
}

// fetchSecondByte returns storage's reply, with its body closed.
func (c *checkup) fetchSecondByte(ctx context.Context) (*store.Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	src := c.grant.Location()
	u, err := url.Parse(src.URL)
	if err != nil {
		return nil, err
	}
	reply, err := store.HTTPBackends(c.transport, store.AllowList{})[u.Scheme].Get(ctx, store.Request{
		URL: u, Credential: store.Credential{Header: src.HeaderName, Value: src.HeaderValue}, Offset: 1, Length: 1,
	})
	if err != nil {
		return nil, err
	}
	return reply, reply.Body.Close()
}

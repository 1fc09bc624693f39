package cli

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/authz"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/glab"
)

// The variables that hold tokens, and the one by which a pipeline names its GitLab.
const (
	userTokenVar = "GITLAB_TOKEN"
	jobTokenVar  = "CI_JOB_TOKEN"
	ciServerVar  = "CI_SERVER_URL"
)

// glabToken stands for a variable's name where the token is glab's.
const glabToken = "glab's token"

const jobFlagNeeds = "--job needs the URL of a pipeline, merge request or branch"

// An account is a GitLab with the one credential that may be sent to it.
type account struct {
	url  string
	cred gitlab.Credential
	// tokenVar names cred, and is empty if that is anonymous.
	tokenVar string
	// foreign is set when only the SOURCE vouches for url.
	foreign bool
}

// A page is a job, pipeline, merge request or branch, and the way to ask about it.
type page struct {
	account
	gitlab *gitlab.Client
	link   gitlab.Link
	// glab is set if the token is glab's, which may expire during a long read.
	glab *glab.Helper
	// chosen is set once a job has been picked by its name.
	chosen *gitlab.Job
}

// accounts lists the configured GitLabs, best credential first. This is the one
// place where a token is paired with a host.
func (s *session) accounts() []account {
	ciServer := os.Getenv(ciServerVar)
	configured := cmp.Or(s.settings.GitLab.URL(), ciServer, gitlab.DefaultURL)
	var accounts []account
	if !s.token.Anonymous() {
		accounts = append(accounts, account{url: configured, cred: s.token, tokenVar: userTokenVar})
	}
	if cred := gitlab.JobToken(os.Getenv(jobTokenVar)); !cred.Anonymous() && ciServer != "" {
		accounts = append(accounts, account{url: ciServer, cred: cred, tokenVar: jobTokenVar})
	}
	return append(accounts, account{url: configured})
}

var (
	// projectPath matches what may be a project or a page of one, and pagePath
	// what only GitLab spells that way.
	projectPath = regexp.MustCompile(`^/[^/]+/[^/]`)
	pagePath    = regexp.MustCompile(`^/[^/]+/.+/-/[a-z_]+(?:/|$)`)
	// downloadPath matches where GitLab serves files that are no job's artifacts.
	downloadPath = regexp.MustCompile(`/api/v4/|/uploads/|/-/(?:raw|archive|package_files|releases/.+/downloads)/|(?i:\.(?:zip|[ejw]ar|aar|apk|whl|nupkg)$)`)
)

// findPage returns the page at a web URL, or nil if the URL may be that of a plain file.
func (s *session) findPage(rawURL string) (*page, error) {
	accounts := s.accounts()
	u, err := url.Parse(strings.TrimSpace(rawURL))
	if err == nil && u.Hostname() != "" {
		accounts = append(accounts, account{url: u.Scheme + "://" + u.Host, foreign: true})
	}
	for _, account := range accounts {
		server, err := gitlab.New(gitlab.Config{URL: account.url, Transport: s.transport})
		if err != nil {
			return nil, err
		}
		link, err := server.ParseURL(rawURL)
		if err == nil {
			return s.newPage(account, server, link)
		}
		if errors.Is(err, gitlab.ErrUnknownPage) && u != nil && isPage(u.Path, account) {
			return nil, usageError(err.Error())
		}
	}
	return nil, nil
}

// isPage reports whether a path on the account's host is a page of GitLab's, and so no archive.
func isPage(path string, on account) bool {
	if downloadPath.MatchString(path) && !strings.Contains(path, "/-/blob/") {
		return false
	}
	return pagePath.MatchString(path) || !on.foreign && projectPath.MatchString(path)
}

func (s *session) newPage(on account, server *gitlab.Client, link gitlab.Link) (*page, error) {
	if s.settings.Job != "" && link.Kind == gitlab.JobLink {
		return nil, usageError("the URL already names a job; " + jobFlagNeeds)
	}
	link.JobName = cmp.Or(s.settings.Job, link.JobName)
	p := &page{account: on, gitlab: server, link: link}
	if on.cred.Anonymous() && !on.foreign {
		if helper := glab.NewHelper(server); !helper.Credential().Anonymous() {
			p.glab, p.cred, p.tokenVar = helper, helper.Credential(), glabToken
		}
	}
	return p, nil
}

// requirePage returns the page at arg or, for want of one, that of the current branch.
func (s *session) requirePage(ctx context.Context, arg string) (*page, error) {
	if arg == "" {
		return s.currentBranch(ctx)
	}
	p, err := s.findPage(arg)
	if err == nil && p == nil {
		err = usageError("expected the URL of a GitLab pipeline, merge request, branch or job, such as https://gitlab.com/group/project/-/pipelines/123")
	}
	return p, err
}

// chooseJob makes p a link to a job by its id, and says which if it was given by name.
func (s *session) chooseJob(ctx context.Context, p *page) error {
	switch {
	case p.link.Kind == gitlab.JobLink:
		return nil
	case !p.link.NamesJob():
		return advise(usageError("a pipeline, merge request or branch has many jobs"),
			"add --job NAME, or give a URL that ends in /-/jobs/<id>; artifact jobs lists them")
	}
	job, err := p.gitlab.FindJob(ctx, p.cred, p.link)
	if err != nil {
		return p.explain(err)
	}
	s.stderr.note("%s", job.Choice())
	p.chosen = &job
	p.link = gitlab.Link{Kind: gitlab.JobLink, Project: job.Project(), ID: job.ID, File: p.link.File, Directory: p.link.Directory}
	return nil
}

// download asks GitLab for the job's archive.
func (p *page) download(ctx context.Context) (grant *authz.Grant, err error) {
	if p.glab != nil {
		grant, err = authz.DownloadWith(ctx, p.gitlab, p.glab.Credential, p.link.Project, p.link.ID)
	} else {
		grant, err = authz.Download(ctx, p.gitlab, p.cred, p.link.Project, p.link.ID)
	}
	if err != nil && !admitted(err) {
		return nil, p.explain(err)
	}
	return grant, err
}

// admitted reports whether err is one that follows GitLab's permission check.
func admitted(err error) bool {
	_, noArchive := errors.AsType[*authz.NoArchiveError](err)
	return noArchive || errors.Is(err, gitlab.ErrStorage)
}

// explain adds to a refusal which token was sent, and how to send another.
func (p *page) explain(err error) error {
	denied := slices.ContainsFunc([]error{
		gitlab.ErrJobNotFound, gitlab.ErrPipelineNotFound, gitlab.ErrMergeRequestNotFound, gitlab.ErrProjectNotFound,
		gitlab.ErrTokenMissing, gitlab.ErrRefused,
	}, func(denial error) bool { return errors.Is(err, denial) })
	base := p.gitlab.BaseURL()
	switch {
	case errors.Is(err, gitlab.ErrJobName):
		return err
	case p.foreign:
		return advise(err, "no token was sent, because %s is not the configured GitLab; if it is yours, set GITLAB_URL=%[1]s (with its relative root, if any) and a %s made there", base, userTokenVar)
	case errors.Is(err, gitlab.ErrTokenInvalid):
		return advise(err, "%s was sent to %s", p.tokenVar, base)
	case !denied:
		return err
	case p.tokenVar == jobTokenVar:
		return advise(err, "%s was sent; %s would be sent in its place", jobTokenVar, userTokenVar)
	case p.cred.OfUser():
		return advise(err, "check the URL, and that the owner of %s may see the job and download its artifacts", p.tokenVar)
	}
	return advise(err, "no token was sent; set %s to a token of %s with the read_api scope, or run glab auth login", userTokenVar, base)
}

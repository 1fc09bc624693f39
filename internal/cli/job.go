package cli

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"os"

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

// An account is a GitLab with the one credential that may be sent to it.
type account struct {
	url  string
	cred gitlab.Credential
	// tokenVar names cred, and is empty if that is anonymous.
	tokenVar string
	// foreign is set when only the SOURCE vouches for url.
	foreign bool
}

// A job is a CI job, and the way to ask about it.
type job struct {
	account
	gitlab *gitlab.Client
	link   gitlab.Link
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

// findJob returns the job at a web URL, or nil if it is not a page of GitLab's.
func (s *session) findJob(rawURL string) (*job, error) {
	accounts := s.accounts()
	if u, err := url.Parse(rawURL); err == nil && u.Hostname() != "" {
		accounts = append(accounts, account{url: u.Scheme + "://" + u.Host, foreign: true})
	}
	for _, account := range accounts {
		server, err := gitlab.New(gitlab.Config{URL: account.url, Transport: s.transport})
		if err != nil {
			return nil, err
		}
		link, err := server.ParseURL(rawURL)
		if err != nil {
			continue
		}
		if link.Kind != gitlab.JobLink {
			return nil, usageError("the URL is that of a pipeline or merge request; open one of its jobs and use that URL, which ends in /-/jobs/<id>")
		}
		if account.cred.Anonymous() && !account.foreign {
			if account.cred = glab.NewHelper(server).Credential(); !account.cred.Anonymous() {
				account.tokenVar = glabToken
			}
		}
		return &job{account: account, gitlab: server, link: link}, nil
	}
	return nil, nil
}

// download asks GitLab for the job's archive.
func (j *job) download(ctx context.Context) (*authz.Grant, error) {
	grant, err := authz.Download(ctx, j.gitlab, j.cred, j.link.Project, j.link.ID)
	if err != nil && !admitted(err) {
		return nil, j.explain(err)
	}
	return grant, err
}

// admitted reports whether err is one that follows GitLab's permission check.
func admitted(err error) bool {
	_, noArchive := errors.AsType[*authz.NoArchiveError](err)
	return noArchive || errors.Is(err, gitlab.ErrStorage)
}

// explain adds to a refusal which token was sent, and how to send another.
func (j *job) explain(err error) error {
	denied := errors.Is(err, authz.ErrNotFound) || errors.Is(err, gitlab.ErrTokenMissing) || errors.Is(err, gitlab.ErrRefused)
	base := j.gitlab.BaseURL()
	switch {
	case j.foreign:
		return advise(err, "no token was sent, because %s is not the configured GitLab; if it is yours, set GITLAB_URL=%[1]s (with its relative root, if any) and a %s made there", base, userTokenVar)
	case errors.Is(err, gitlab.ErrTokenInvalid):
		return advise(err, "%s was sent to %s", j.tokenVar, base)
	case !denied:
		return err
	case j.tokenVar == jobTokenVar:
		return advise(err, "%s was sent; %s would be sent in its place", jobTokenVar, userTokenVar)
	case j.cred.OfUser():
		return advise(err, "check the URL, and that the owner of %s may download this job's artifacts", j.tokenVar)
	}
	return advise(err, "no token was sent; unless the artifacts are public, set %s to a token of %s with the read_api scope, or run glab auth login", userTokenVar, base)
}

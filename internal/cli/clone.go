package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
)

// scpRemote matches Git's short form of an SSH remote, user@host:path.
var scpRemote = regexp.MustCompile(`^(?:[^@/]+@)?([^:/]+):(.+)$`)

// git returns the output of a Git command in the current directory.
func git(ctx context.Context, args ...string) (string, error) {
	out, err := exec.CommandContext(ctx, "git", args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		line, _, _ := strings.Cut(string(exit.Stderr), "\n")
		err = errors.New(strings.TrimPrefix(line, "fatal: "))
	}
	return strings.TrimSuffix(string(out), "\n"), err
}

// currentBranch returns the page of the branch that is checked out. A clone's
// remote vouches for nothing, so it must be on a configured GitLab.
func (s *session) currentBranch(ctx context.Context) (*page, error) {
	const needed = "give the URL of a pipeline, merge request, branch or job"
	head, err := git(ctx, "symbolic-ref", "HEAD")
	if err != nil {
		return nil, advise(usageError(fmt.Sprintf("there is no URL, and no current branch to take: %v", err)), needed)
	}
	// A branch without a commit has no line here, and a clone may have no remote.
	tracking, _ := git(ctx, "for-each-ref", "--format=%(push:remotename) %(upstream:remotename) %(upstream:remoteref)", head)
	all, _ := git(ctx, "remote")
	remotes, tracked := strings.Fields(all), append(strings.Split(tracking, " "), "", "")
	var elsewhere string
	for _, remote := range slices.Concat(tracked[:2], []string{"origin"}, remotes) {
		if !slices.Contains(remotes, remote) {
			continue
		}
		address, err := git(ctx, "remote", "get-url", "--", remote)
		if err != nil {
			return nil, err
		}
		branch := strings.TrimPrefix(head, "refs/heads/")
		if _, err := git(ctx, "show-ref", "--verify", "refs/remotes/"+remote+"/"+branch); err != nil && remote == tracked[1] && tracked[2] != "" {
			branch = strings.TrimPrefix(tracked[2], "refs/heads/") // It has another name there.
		}
		u := parseRemote(address)
		if p, err := s.branchAt(u, branch); p != nil || err != nil {
			return p, err
		}
		if elsewhere == "" {
			elsewhere = u.Hostname()
		}
	}
	if elsewhere == "" {
		return nil, advise(usageError("there is no URL, and this clone has no remote on a server"), needed)
	}
	return nil, advise(usageError(fmt.Sprintf("this clone's remote is on %s, which is not the configured GitLab, %s", elsewhere, s.accounts()[0].url)),
		"if that host is your GitLab, set GITLAB_URL to its address; or else "+needed)
}

// parseRemote returns an empty URL for a remote that is on no server.
func parseRemote(address string) *url.URL {
	if short := scpRemote.FindStringSubmatch(address); short != nil && !urlStart.MatchString(address) {
		return &url.URL{Scheme: "ssh", Host: short[1], Path: short[2]}
	}
	if u, err := url.Parse(address); err == nil {
		return u
	}
	return &url.URL{}
}

// branchAt returns the page of a remote's branch, or nil if no configured GitLab has the remote.
func (s *session) branchAt(remote *url.URL, branch string) (*page, error) {
	project := strings.TrimSuffix(strings.Trim(remote.Path, "/"), ".git")
	for _, account := range s.accounts() {
		server, err := gitlab.New(gitlab.Config{URL: account.url, Transport: s.transport})
		if err != nil {
			return nil, err
		}
		web, err := url.Parse(server.BaseURL())
		if err != nil || !strings.EqualFold(web.Hostname(), remote.Hostname()) {
			continue
		}
		// SSH has a port of its own, and knows no relative root.
		if isWeb(remote.String()) {
			web = &url.URL{Scheme: remote.Scheme, Host: remote.Host, Path: "/"}
		}
		if link, err := server.ParseURL(web.JoinPath(project, "-/pipelines/latest").String()); err == nil {
			link.Ref = branch
			return s.newPage(account, server, link)
		}
	}
	return nil, nil
}

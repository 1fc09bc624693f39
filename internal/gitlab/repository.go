package gitlab

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
)

// A Project is a GitLab project.
type Project struct {
	ID     int64  `json:"id"`
	WebURL string `json:"web_url"`
	// DefaultBranch is empty if the caller may not read the code.
	DefaultBranch string `json:"default_branch"`
}

func projectNotFound(project string) error {
	return fmt.Errorf("%w: %.*q; give its numeric id or its full path, such as group/app", ErrProjectNotFound, maxQuoted, project)
}

// Project returns one project.
func (c *Client) Project(ctx context.Context, cred Credential, project string) (Project, error) {
	p, _, err := getJSON[Project](ctx, c, request{cred: cred, project: project, notFound: projectNotFound(project)})
	return p, err
}

func rawFileRoute(path, ref string) (string, error) {
	if path == "" || hasDotSegment(path) {
		return "", fmt.Errorf(`%w: a file path must not be empty or have a "." or ".." segment`, ErrBadRequest)
	}
	route := "/repository/files/" + escapeSegment(path) + "/raw"
	if ref != "" {
		route += "?ref=" + url.QueryEscape(ref)
	}
	return route, nil
}

// RawFileURL returns the URL that [Client.RawFile] would request.
func (c *Client) RawFileURL(project, path, ref string) (string, error) {
	clean, ok := cleanProject(project)
	if !ok {
		return "", projectNotFound(project)
	}
	route, err := rawFileRoute(path, ref)
	if err != nil {
		return "", err
	}
	return c.projectURL(clean, route), nil
}

// RawFile streams a repository file at ref, or on the default branch if ref is
// empty. A file in LFS gives its pointer. The caller closes the stream, and may
// do so early.
func (c *Client) RawFile(ctx context.Context, cred Credential, project, path, ref string) (io.ReadCloser, error) {
	route, err := rawFileRoute(path, ref)
	if err != nil {
		return nil, err
	}
	r := request{cred: cred, project: project, route: route, notFound: projectNotFound(project)}
	resp, err := c.get(ctx, &r)
	if err != nil {
		return nil, err
	}
	// A file that is itself HTML comes with GitLab's headers; a sign-in page does not.
	if resp.StatusCode == http.StatusOK && (!isHTML(resp.Header) || resp.Header.Get("X-Gitlab-Blob-Id") != "") {
		return resp.Body, nil
	}
	at := fmt.Sprintf("at ref %.*q", maxQuoted, ref)
	if ref == "" {
		at = "on the default branch"
	}
	switch f := readFailure(resp, cred); f.message {
	case "404 Commit Not Found":
		return nil, fmt.Errorf("%w: the repository has no commit %s; give an existing branch, tag or commit SHA", ErrRefNotFound, at)
	case "404 File Not Found":
		return nil, fmt.Errorf("%w: there is no file %.*q %s; give its path from the repository's root", ErrFileNotFound, maxQuoted, path, at)
	default:
		return nil, f.or(r.notFound)
	}
}

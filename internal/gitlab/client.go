// Package gitlab makes the REST and GraphQL calls that the product needs, and
// reads and builds GitLab's web URLs.
//
// A [Client] talks to one configured GitLab. It follows no redirect, so a
// [Credential] goes nowhere else. Its errors hold no token or signed URL.
//
// A project is named by its numeric id or its full path, old paths included.
package gitlab

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"
)

const (
	// DefaultURL is the GitLab used when none is configured.
	DefaultURL = "https://gitlab.com"
	// DefaultTimeout leaves time to report a slow GitLab before the minute after
	// which MCP clients give up.
	DefaultTimeout = 20 * time.Second

	// maxBody holds a page of 100 jobs, each of which repeats its commit message.
	maxBody = 16 << 20
	// idleConnections lets bursts of concurrent checks reuse their connections.
	idleConnections = 64

	apiPath = "/api/v4"
)

// movedTo finds the project's id in the redirect that answers an old path.
var movedTo = regexp.MustCompile(`^[^?#]*/api/v4/projects/([0-9]{1,18})(?:[/?.]|$)`)

// Config describes a GitLab. Each field may be left zero.
type Config struct {
	// URL may have a relative root, and may end in /api/v4.
	URL string
	// Transport should keep several idle connections per host, since a permission
	// check uses three at once.
	Transport http.RoundTripper
	// Timeout bounds the wait for each answer, and for each further part of its body.
	Timeout time.Duration
}

// A Client calls one GitLab. It is safe for concurrent use.
type Client struct {
	base      *url.URL
	transport http.RoundTripper
	timeout   time.Duration
}

// New returns a client for config. It makes no request.
func New(config Config) (*Client, error) {
	raw := cmp.Or(strings.TrimSpace(config.URL), DefaultURL)
	u, err := parseWebURL(raw)
	if err != nil || u.User != nil || strings.ContainsAny(raw, "?#") {
		return nil, errors.New("the GitLab URL must look like https://gitlab.example.com, with no credentials or query")
	}
	root := strings.TrimSuffix(strings.TrimRight(u.Path, "/"), apiPath)
	c := &Client{
		base:      &url.URL{Scheme: u.Scheme, Host: canonicalHost(u), Path: root},
		transport: config.Transport,
		timeout:   cmp.Or(config.Timeout, DefaultTimeout),
	}
	if c.transport == nil {
		c.transport = &http.Transport{
			Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: idleConnections, IdleConnTimeout: time.Minute,
		}
	}
	return c, nil
}

// BaseURL returns GitLab's address, with any relative root and no final slash.
func (c *Client) BaseURL() string { return c.base.String() }

// projectURL takes a project from [cleanProject] and a route that is already escaped.
func (c *Client) projectURL(project, route string) string {
	return c.BaseURL() + apiPath + "/projects/" + escapeSegment(project) + route
}

// A request is a GET of a route below a project.
type request struct {
	cred           Credential
	project, route string
	header         http.Header
	// notFound is the error for anything missing or forbidden.
	notFound error
}

// get sends r and leaves in r.project the name under which GitLab answered.
// The redirect for a renamed project names GitLab's external URL, which may not
// be the configured one, so only the id is taken from it.
func (c *Client) get(ctx context.Context, r *request) (*http.Response, error) {
	var ok bool
	if r.project, ok = cleanProject(r.project); !ok {
		return nil, r.notFound
	}
	resp, err := c.send(ctx, r.cred, c.projectURL(r.project, r.route), r.header, nil)
	if err != nil || resp.StatusCode != http.StatusMovedPermanently {
		return resp, err
	}
	moved := movedTo.FindStringSubmatch(resp.Header.Get("Location"))
	if moved == nil || moved[1] == r.project {
		return resp, nil
	}
	discard(resp)
	r.project = moved[1]
	return c.send(ctx, r.cred, c.projectURL(r.project, r.route), r.header, nil)
}

func getJSON[T any](ctx context.Context, c *Client, r request) (value T, header http.Header, err error) {
	resp, err := c.get(ctx, &r)
	if err != nil {
		return value, nil, err
	}
	if resp.StatusCode != http.StatusOK {
		return value, nil, readFailure(resp, r.cred).or(r.notFound)
	}
	defer resp.Body.Close()
	value, err = decode[T](resp, r.cred)
	return value, resp.Header, err
}

// getInstance reads a route that is about no project. The path starts at GitLab's root.
func getInstance[T any](ctx context.Context, c *Client, cred Credential, path string) (value T, err error) {
	resp, err := c.send(ctx, cred, c.BaseURL()+path, nil, nil)
	if err != nil {
		return value, err
	}
	defer resp.Body.Close()
	return decode[T](resp, cred)
}

func decode[T any](resp *http.Response, cred Credential) (value T, err error) {
	if resp.StatusCode != http.StatusOK {
		return value, readFailure(resp, cred).fault()
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxBody+1))
	switch {
	case err != nil:
		return value, err
	case len(body) > maxBody:
		return value, fmt.Errorf("%w: it is longer than the limit of %d bytes", ErrUnexpected, maxBody)
	case json.Unmarshal(body, &value) != nil:
		return value, notAPI(resp.StatusCode, resp.Header)
	}
	return value, nil
}

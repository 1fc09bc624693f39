// Package authz turns a token and a job into a [Grant].
//
// Every Grant for a job comes from asking GitLab afresh: no decision is kept,
// so revoking access works at once.
package authz

import (
	"context"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/exclude"
)

// A Location says where an archive's bytes are. URL and HeaderValue are secrets.
type Location struct {
	URL string
	// HeaderName and HeaderValue are the credential to send with each request,
	// set only when GitLab itself serves the bytes.
	HeaderName, HeaderValue string
	// ForwardedFor is the X-Forwarded-For header to send with them, if any.
	ForwardedFor string
	// Size is the archive's length in bytes, or 0 if unknown.
	Size int64
	// Version is set when the bytes never change, so they may be cached.
	Version string
	// Metered is set when each request counts against a rate limit.
	Metered bool
}

// A Job identifies the job whose archive a [Grant] is for.
type Job struct {
	ID int64
	// Project is the project's numeric id. From [Download] it may be its path.
	Project string
	// WebURL is the job's page. From [Download] it may be empty.
	WebURL string
}

// A Storage is the way in which GitLab hands out an archive.
type Storage string

// GitLab's own disk and proxy_download look the same from outside.
const (
	SignedURL      Storage = "signed URL"
	ServedByGitLab Storage = "served by GitLab"
)

// A Grant is the permission to read one archive during one call. Its fields
// are private so that only this package can make a usable one.
type Grant struct {
	location Location
	job      Job
	storage  Storage
	rules    []string
	matcher  *exclude.Rules
	renew    func(context.Context) (*Grant, error)
}

// Location returns where the archive is.
func (g *Grant) Location() Location { return g.location }

// Rules returns the project's AI exclusion rules, in order.
func (g *Grant) Rules() []string { return g.rules }

// Excludes reports whether those rules exclude path.
func (g *Grant) Excludes(path string) bool { return g.matcher != nil && g.matcher.Excludes(path) }

// Job returns the job that g is for, which is zero for [Own].
func (g *Grant) Job() Job { return g.job }

// Storage returns how GitLab hands out the archive, which is empty for [Own].
func (g *Grant) Storage() Storage { return g.storage }

// Renew repeats the check that made g, for a fresh signature.
func (g *Grant) Renew(ctx context.Context) (*Grant, error) {
	if g.renew == nil {
		return g, nil
	}
	return g.renew(ctx)
}

// Own grants a URL that a person named on their own command line. The store's
// own access control is the only check, and no rules apply.
func Own(url string) *Grant {
	return &Grant{location: Location{URL: url}}
}

// OwnRedirect is [Own] for the URL that locate finds, and finds again when its
// signature has expired.
func OwnRedirect(ctx context.Context, locate func(context.Context) (string, error)) (*Grant, error) {
	url, err := locate(ctx)
	if err != nil {
		return nil, err
	}
	grant := Own(url)
	grant.renew = func(ctx context.Context) (*Grant, error) { return OwnRedirect(ctx, locate) }
	return grant, nil
}

// OwnUnchanging is [Own] for a service whose cache ends with the command. Its
// calls then build on each other's work without asking storage again.
func OwnUnchanging(url string) *Grant {
	return &Grant{location: Location{URL: url, Version: "for this command"}}
}

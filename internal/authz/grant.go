// Package authz turns a token and a job into a [Grant].
//
// Every Grant for a job comes from asking GitLab afresh: no decision is kept,
// so revoking access works at once.
package authz

import "context"

// A Source says where an archive's bytes are. URL and HeaderValue are secrets.
type Source struct {
	URL string
	// HeaderName and HeaderValue are the credential to send with each request,
	// set only when GitLab itself serves the bytes.
	HeaderName, HeaderValue string
	// Size is the archive's length in bytes, or 0 if unknown.
	Size int64
	// Version is set when the bytes never change, so they may be cached.
	Version string
	// Metered is set when each request counts against a rate limit.
	Metered bool
}

// A Grant is the permission to read one archive during one call. Its fields
// are private so that only this package can make a usable one.
type Grant struct {
	source Source
	rules  []string
	renew  func(context.Context) (*Grant, error)
}

// Source returns where the archive is.
func (g *Grant) Source() Source { return g.source }

// Rules returns the project's AI exclusion rules, in order.
func (g *Grant) Rules() []string { return g.rules }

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
	return &Grant{source: Source{URL: url}}
}

// Package store reads byte ranges of one version of a stored object.
//
// A [Backend] makes single requests. Everything else is written once, here:
// the allow-list, checking each reply, retrying, resuming and fetching in
// parallel. No error of this package holds a credential or a URL's query.
package store

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"sync/atomic"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
)

// A Backend makes requests to one kind of storage. It is safe for concurrent use.
type Backend interface {
	// Get makes one request and does not retry. Its errors wrap one of this
	// package's sentinels; any other error, and any error from the body, is
	// taken to be passing and retried.
	Get(ctx context.Context, req Request) (*Reply, error)
}

// A Request asks for the bytes [Offset, Offset+Length) of an object. The range
// is within the object, except that [0, 1) is asked of one that may be empty.
type Request struct {
	URL            *url.URL
	Credential     Credential
	ForwardedFor   string
	Offset, Length int64
	// Tag is the version wanted, or "" for the current one. A back end may pass
	// it on to storage; the Reply's Tag is compared with it regardless.
	Tag string
}

// A Reply is what storage sent, which is checked against what was asked.
type Reply struct {
	Body io.ReadCloser
	// Offset and Length say which bytes Body holds.
	Offset, Length int64
	// Size is the length of the whole object.
	Size int64
	// Tag changes whenever the object does. It is "" if storage gave nothing
	// that can be trusted to.
	Tag string
	// Recent is set when Tag is a time so recent that another write could share
	// it. It still detects most changes, but must not vouch for cached bytes.
	Recent bool
}

// A Credential is an HTTP header that proves the right to read an object.
type Credential struct{ Header, Value string }

// An Address names an object.
type Address struct {
	URL        string
	Credential Credential
	// ForwardedFor is an X-Forwarded-For header to send with each request, or "".
	ForwardedFor string
	// Size is the object's length, or 0 if unknown.
	Size int64
	// Metered asks for the fewest requests, not the least time.
	Metered bool
}

// Config describes a [Store].
type Config struct {
	Allow AllowList
	// Backends holds a back end for each URL scheme.
	Backends map[string]Backend
	// StallTimeout is how long a request may send nothing before it is
	// replaced. 0 means [DefaultStallTimeout].
	StallTimeout time.Duration
}

// DefaultStallTimeout is far above the first-byte time of a healthy store, and
// leaves a call time for several attempts.
const DefaultStallTimeout = 8 * time.Second

// A Store opens objects. It is safe for concurrent use.
type Store struct {
	config Config

	requests, retries, bytes atomic.Int64
}

// New returns a Store that has made no request.
func New(config Config) *Store {
	if config.StallTimeout == 0 {
		config.StallTimeout = DefaultStallTimeout
	}
	return &Store{config: config}
}

// Stats counts a Store's traffic since it was made.
type Stats struct{ Requests, Retries, Bytes int64 }

// Stats returns the counts so far.
func (s *Store) Stats() Stats {
	return Stats{Requests: s.requests.Load(), Retries: s.retries.Load(), Bytes: s.bytes.Load()}
}

// Open checks src against the allow-list. It makes no request. The object borrows
// from b to read ahead.
func (s *Store) Open(src Address, b budget.Budget) (*Object, error) {
	u, err := url.Parse(src.URL)
	if err != nil {
		return nil, fmt.Errorf("%w: the URL is malformed", ErrInvalid) // err would quote the signature.
	}
	if err := cmp.Or(s.config.Allow.check(u), src.Credential.check(u.Scheme)); err != nil {
		return nil, err
	}
	backend := s.config.Backends[u.Scheme]
	switch {
	case backend == nil:
		return nil, fmt.Errorf("%w: the scheme %q is not supported", ErrInvalid, u.Scheme)
	case (u.Scheme == "s3" || u.Scheme == "gs") && len(u.Path) <= len("/"):
		return nil, fmt.Errorf("%w: the URL names a bucket and no object", ErrInvalid)
	case src.Size < 0:
		return nil, fmt.Errorf("%w: the size is negative", ErrInvalid)
	}
	return &Object{store: s, budget: b, backend: backend, url: u, address: src, version: Version{Size: src.Size}}, nil
}

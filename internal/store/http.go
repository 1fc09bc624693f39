package store

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/http/httpguts"
)

const (
	// maxRedirects covers a gateway in front of a CDN in front of a bucket.
	maxRedirects = 5
	// idleConnections keeps the connections of many parallel reads warm.
	idleConnections = 512
	// SettleTime is how old a modification time must be before no later write
	// can share it: some servers and file systems count whole seconds.
	SettleTime = 2 * time.Second
)

// NewTransport returns a transport suited to range reads. It honours the
// standard proxy variables. A nil tlsConfig trusts the system's authorities.
func NewTransport(tlsConfig *tls.Config) *http.Transport {
	// Parallel ranges gain nothing over the single connection of HTTP/2.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		TLSClientConfig:     tlsConfig.Clone(),
		Protocols:           &protocols,
		DisableCompression:  true,
		MaxIdleConns:        idleConnections,
		MaxIdleConnsPerHost: idleConnections,
		IdleConnTimeout:     time.Minute,
		// These end a connection attempt that outlives the request it was for.
		DialContext:         (&net.Dialer{Timeout: 2 * DefaultStallTimeout}).DialContext,
		TLSHandshakeTimeout: 2 * DefaultStallTimeout,
	}
}

// NewClient returns a client for a cloud SDK. It follows no redirect, which
// would take the SDK's credentials along. A nil transport means [NewTransport].
func NewClient(transport http.RoundTripper) *http.Client {
	if transport == nil {
		transport = NewTransport(nil)
	}
	return &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// HTTPBackends returns the back ends for http and https. They follow a redirect
// only without a credential, and only to a prefix of allow.
func HTTPBackends(transport http.RoundTripper, allow AllowList) map[string]Backend {
	backend := &httpBackend{transport: transport, allow: allow}
	return map[string]Backend{"http": backend, "https": backend}
}

func isHTTP(scheme string) bool { return scheme == "http" || scheme == "https" }

type httpBackend struct {
	transport http.RoundTripper
	allow     AllowList
}

func (c Credential) check(scheme string) error {
	if c == (Credential{}) {
		return nil
	}
	if !isHTTP(scheme) {
		// The object would be read with our own rights, not the caller's.
		return fmt.Errorf("%w: a credential works only with an http or https URL", ErrInvalid)
	}
	// Any other header could send the request elsewhere or change its range.
	switch http.CanonicalHeaderKey(c.Header) {
	case "Authorization", "Private-Token", "Job-Token":
	default:
		return fmt.Errorf("%w: the credential's header must be Authorization, PRIVATE-TOKEN or JOB-TOKEN", ErrInvalid)
	}
	if !httpguts.ValidHeaderFieldValue(c.Value) {
		return fmt.Errorf("%w: the credential holds a control character", ErrInvalid)
	}
	return nil
}

func (b *httpBackend) Get(ctx context.Context, req Request) (*Reply, error) {
	if !httpguts.ValidHeaderFieldValue(req.ForwardedFor) {
		return nil, fmt.Errorf("%w: the forwarded address holds a control character", ErrInvalid)
	}
	for redirects := 0; ; redirects++ {
		resp, err := b.send(ctx, req)
		if err != nil {
			return nil, err
		}
		reply, failure := ReplyFrom(resp)
		if !errors.Is(failure, ErrRedirected) || req.Credential != (Credential{}) || redirects == maxRedirects {
			return reply, failure
		}
		if req.URL, err = resp.Location(); err != nil || !b.allow.allowsRedirect(req.URL) {
			return nil, failure
		}
		req.ForwardedFor = "" // The caller's address is only for the server that it named.
	}
}

// send uses the transport directly, so that no redirect is followed for us.
func (b *httpBackend) send(ctx context.Context, req Request) (*http.Response, error) {
	header := http.Header{
		"Range":      {RangeHeader(req.Offset, req.Length)},
		"User-Agent": {"artifact-proxy"},
	}
	if req.Credential != (Credential{}) {
		header.Set(req.Credential.Header, req.Credential.Value)
	}
	if req.ForwardedFor != "" {
		header.Set("X-Forwarded-For", req.ForwardedFor)
	}
	return b.transport.RoundTrip((&http.Request{Method: http.MethodGet, URL: req.URL, Header: header}).WithContext(ctx))
}

package store

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

const (
	// maxRedirects covers a gateway in front of a CDN in front of a bucket.
	maxRedirects = 5
	// maxDrain is the most of a failed reply that is read to keep its connection.
	maxDrain = 16 << 10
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

// HTTPBackends returns the back ends for http and https. They follow a redirect
// only without a credential, and only to a prefix of allow.
func HTTPBackends(transport http.RoundTripper, allow AllowList) map[string]Backend {
	backend := &httpBackend{transport: transport, allow: allow}
	return map[string]Backend{"http": backend, "https": backend}
}

type httpBackend struct {
	transport http.RoundTripper
	allow     AllowList
}

func (c Credential) check() error {
	if c == (Credential{}) {
		return nil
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
	for redirects := 0; ; redirects++ {
		resp, err := b.send(ctx, req)
		if err != nil {
			return nil, err
		}
		if resp.StatusCode == http.StatusOK || resp.StatusCode == http.StatusPartialContent {
			return replyFrom(resp)
		}
		_, _ = io.CopyN(io.Discard, resp.Body, maxDrain)
		resp.Body.Close()
		if resp.StatusCode == http.StatusRequestedRangeNotSatisfiable && req.Offset == 0 {
			return &Reply{Body: http.NoBody}, nil // Only an empty object lacks a first byte.
		}
		failure := StatusError(resp.StatusCode, resp.Header)
		if !errors.Is(failure, ErrRedirected) || req.Credential != (Credential{}) || redirects == maxRedirects {
			return nil, failure
		}
		if req.URL, err = resp.Location(); err != nil || b.allow.checkRedirect(req.URL) != nil {
			return nil, failure
		}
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
	resp, err := b.transport.RoundTrip((&http.Request{Method: http.MethodGet, URL: req.URL, Header: header}).WithContext(ctx))
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, fmt.Errorf("%w: %w", ErrUnusable, err)
	}
	return resp, err
}

// RangeHeader returns the Range header for the bytes [off, off+n).
func RangeHeader(off, n int64) string {
	return fmt.Sprintf("bytes=%d-%d", off, off+n-1)
}

// SetRange fills in r from a Content-Range header, or, if that is empty, as the
// whole of an object of the given length.
func (r *Reply) SetRange(contentRange string, contentLength int64) error {
	if contentRange == "" {
		if contentLength < 0 {
			return fmt.Errorf("%w: it ignored the Range header and gave no length", ErrUnusable)
		}
		r.Offset, r.Length, r.Size = 0, contentLength, contentLength
		return nil
	}
	var last int64
	_, err := fmt.Sscanf(contentRange, "bytes %d-%d/%d", &r.Offset, &last, &r.Size)
	r.Length = last - r.Offset + 1
	if err != nil || r.Offset < 0 || r.Length <= 0 || last >= r.Size || contentLength >= 0 && contentLength != r.Length {
		return fmt.Errorf("%w: its Content-Range %.64q is malformed or disagrees with its Content-Length", ErrUnusable, contentRange)
	}
	return nil
}

// ErrEncoded is the error for an object that storage transcodes. Ranges of it
// are not ranges of the archive.
var ErrEncoded = fmt.Errorf("%w: the object is stored with a Content-Encoding, such as gzip; store it without one", ErrUnusable)

func replyFrom(resp *http.Response) (*Reply, error) {
	reply := &Reply{Body: resp.Body}
	contentRange := resp.Header.Get("Content-Range")
	err := reply.SetRange(contentRange, resp.ContentLength)
	switch {
	case isEncoded(resp.Header.Get("Content-Encoding")), isEncoded(resp.Header.Get("X-Goog-Stored-Content-Encoding")):
		err = ErrEncoded
	case resp.StatusCode == http.StatusPartialContent && contentRange == "":
		err = fmt.Errorf("%w: its 206 reply has no Content-Range", ErrUnusable)
	}
	if err != nil {
		resp.Body.Close()
		return nil, err
	}
	// A weak ETag proves nothing: GitLab before 19.3 gives every file the same one.
	if etag := resp.Header.Get("ETag"); etag != "" && !strings.HasPrefix(etag, "W/") {
		reply.Tag = etag
	} else if modified, err := http.ParseTime(resp.Header.Get("Last-Modified")); err == nil {
		now, _ := http.ParseTime(resp.Header.Get("Date"))
		reply.Tag, reply.Recent = modified.Format(time.RFC3339), now.Sub(modified) < SettleTime
	}
	return reply, nil
}

// isEncoded ignores "aws-chunked", which describes how an object was uploaded.
func isEncoded(contentEncoding string) bool {
	return contentEncoding != "" && contentEncoding != "identity" && contentEncoding != "aws-chunked"
}

// Package gcsstore reads gs://bucket/object from Google Cloud Storage.
package gcsstore

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"cloud.google.com/go/auth/credentials"
	"cloud.google.com/go/auth/httptransport"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store/internal/lazy"
)

const readOnlyScope = "https://www.googleapis.com/auth/devstorage.read_only"

// Config describes a [Backend]. The zero value reads from Google with the
// application default credentials, or from STORAGE_EMULATOR_HOST with none.
type Config struct {
	// Endpoint is the origin of another server, such as a private endpoint.
	Endpoint string
	// Anonymous sends no credentials, and looks for none.
	Anonymous bool
	// Transport carries the requests. Nil means [store.NewTransport].
	Transport http.RoundTripper
}

// A Backend is a [store.Backend] for the gs scheme. It makes the one request that it
// needs of the XML API itself: Google's storage SDK would nearly double each command's
// size and start-up time. Credentials are left to Google's auth library.
type Backend struct {
	client func(context.Context) (*client, error)
}

type client struct {
	origin    *url.URL
	transport http.RoundTripper
}

// New returns a Backend that looks for its credentials on first use.
func New(config Config) *Backend {
	return &Backend{client: lazy.Value(config.newClient)}
}

func (c Config) newClient() (*client, error) {
	if c.Endpoint != "" && !strings.HasPrefix(c.Endpoint, "https://") && !strings.HasPrefix(c.Endpoint, "http://") {
		return nil, fmt.Errorf("%w: the GCS endpoint must start with https:// or http://", store.ErrInvalid)
	}
	emulator := os.Getenv("STORAGE_EMULATOR_HOST")
	if emulator != "" && !strings.Contains(emulator, "://") {
		emulator = "http://" + emulator
	}
	universe := cmp.Or(os.Getenv("GOOGLE_CLOUD_UNIVERSE_DOMAIN"), "googleapis.com")
	origin, err := url.Parse(cmp.Or(c.Endpoint, emulator, "https://storage."+universe))
	if err != nil || origin.Host == "" {
		return nil, fmt.Errorf("%w: the GCS endpoint or STORAGE_EMULATOR_HOST is malformed", store.ErrInvalid)
	}
	plain := store.NewClient(c.Transport)
	if c.Anonymous || c.Endpoint == "" && emulator != "" {
		return &client{origin, plain.Transport}, nil
	}
	transport, err := c.withCredentials(plain)
	if err != nil {
		// The library's errors can quote the key file.
		return nil, fmt.Errorf("%w: no usable Google credentials were found; set GOOGLE_APPLICATION_CREDENTIALS or run `gcloud auth application-default login`", store.ErrDenied)
	}
	return &client{origin, transport}, nil
}

// withCredentials returns the auth library's transport over that of plain. It adds
// the default credentials and their quota project to each request.
func (c Config) withCredentials(plain *http.Client) (http.RoundTripper, error) {
	found, err := credentials.DetectDefault(&credentials.DetectOptions{Scopes: []string{readOnlyScope}, Client: plain})
	if err != nil {
		return nil, err
	}
	found.TokenProvider = discreetTokens{found.TokenProvider}
	// The library loses the quota project if Headers is nil.
	options := &httptransport.Options{Credentials: found, BaseRoundTripper: plain.Transport, Headers: http.Header{}, DisableTelemetry: true}
	if c.Endpoint != "" && found.JSON() != nil {
		// The library refuses a key of any cloud but the one it expects, and cannot tell whose an endpoint is.
		if options.UniverseDomain, err = found.UniverseDomain(context.Background()); err != nil {
			return nil, err
		}
	}
	client, err := httptransport.NewClient(options)
	if err != nil {
		return nil, err
	}
	return client.Transport, nil
}

// Get implements [store.Backend]. A reply's tag is the object's generation.
func (b *Backend) Get(ctx context.Context, req store.Request) (*store.Reply, error) {
	client, err := b.client(ctx)
	if err != nil {
		return nil, err
	}
	object := req.URL.Host + "/" + url.PathEscape(strings.TrimPrefix(req.URL.Path, "/"))
	request := &http.Request{
		Method: http.MethodGet,
		URL:    &url.URL{Scheme: client.origin.Scheme, Host: client.origin.Host, Path: "/" + req.URL.Host + req.URL.Path, RawPath: "/" + object},
		Header: http.Header{"Range": {store.RangeHeader(req.Offset, req.Length)}, "User-Agent": {"artifact-proxy"}},
	}
	if req.Tag != "" {
		request.Header.Set("X-Goog-If-Generation-Match", req.Tag)
	}
	// The transport follows no redirect, which would take the credentials along.
	resp, err := client.transport.RoundTrip(request.WithContext(ctx)) //nolint:bodyclose // ReplyFrom takes the body.
	if err != nil {
		return nil, err
	}
	reply, err := store.ReplyFrom(resp)
	if err != nil {
		return nil, err
	}
	reply.Tag, reply.Recent = resp.Header.Get("X-Goog-Generation"), false
	return reply, nil
}

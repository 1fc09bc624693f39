// Package gcsstore reads gs://bucket/object from Google Cloud Storage.
package gcsstore

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"

	"cloud.google.com/go/auth/credentials"
	"cloud.google.com/go/auth/httptransport"
	"cloud.google.com/go/storage"
	"google.golang.org/api/option"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store/internal/lazy"
)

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

// A Backend is a [store.Backend] for the gs scheme.
type Backend struct {
	client func(context.Context) (*storage.Client, error)
}

// New returns a Backend that looks for its credentials on first use.
func New(config Config) *Backend {
	return &Backend{client: lazy.Value(config.newClient)}
}

func (c Config) newClient() (*storage.Client, error) {
	if c.Endpoint != "" && !strings.HasPrefix(c.Endpoint, "https://") && !strings.HasPrefix(c.Endpoint, "http://") {
		return nil, fmt.Errorf("%w: the GCS endpoint must start with https:// or http://", store.ErrInvalid)
	}
	plain := store.NewClient(c.Transport)
	guard := &transport{next: plain.Transport}
	if emulated := c.Endpoint == "" && os.Getenv("STORAGE_EMULATOR_HOST") != ""; !c.Anonymous && !emulated {
		var err error
		if guard.next, err = c.withCredentials(plain); err != nil {
			// The SDK's errors can quote the key file.
			return nil, fmt.Errorf("%w: no usable Google credentials were found; set GOOGLE_APPLICATION_CREDENTIALS or run `gcloud auth application-default login`", store.ErrDenied)
		}
	}
	options := []option.ClientOption{option.WithHTTPClient(store.NewClient(guard)), option.WithoutAuthentication()}
	if c.Endpoint != "" {
		options = append(options, option.WithEndpoint(c.Endpoint))
	}
	client, err := storage.NewClient(context.Background(), options...)
	if err != nil {
		return nil, fmt.Errorf("%w: the GCS endpoint or STORAGE_EMULATOR_HOST is malformed", store.ErrInvalid)
	}
	client.SetRetry(storage.WithPolicy(storage.RetryNever))
	return client, nil
}

// withCredentials returns the SDK's own transport over that of plain. It adds
// the default credentials and their quota project to each request.
func (c Config) withCredentials(plain *http.Client) (http.RoundTripper, error) {
	found, err := credentials.DetectDefault(&credentials.DetectOptions{Scopes: []string{storage.ScopeReadOnly}, Client: plain})
	if err != nil {
		return nil, err
	}
	found.TokenProvider = discreetTokens{found.TokenProvider}
	// The SDK loses the quota project if Headers is nil.
	options := &httptransport.Options{Credentials: found, BaseRoundTripper: plain.Transport, Headers: http.Header{}, DisableTelemetry: true}
	if c.Endpoint != "" && found.JSON() != nil {
		// The SDK refuses a key of any cloud but the one it expects, and cannot tell whose an endpoint is.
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
	object := client.Bucket(req.URL.Host).Object(strings.TrimPrefix(req.URL.Path, "/"))
	if generation, err := strconv.ParseInt(req.Tag, 10, 64); err == nil {
		object = object.If(storage.Conditions{GenerationMatch: generation})
	}
	reader, err := object.NewRangeReader(ctx, req.Offset, req.Length)
	if err != nil {
		return nil, err // The transport has put it in package store's terms.
	}
	reply := &store.Reply{Body: reader, Offset: reader.Attrs.StartOffset, Length: reader.Remain(), Size: reader.Attrs.Size}
	if reader.Attrs.Generation > 0 {
		reply.Tag = strconv.FormatInt(reader.Attrs.Generation, 10)
	}
	return reply, nil
}

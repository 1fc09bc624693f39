// Package storetest holds what the tests of package store and of its back ends
// share.
package storetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
)

// The keys that [Main] gives the AWS SDK.
const (
	AccessKey = "test-access-key"
	SecretKey = "test-secret-key"
)

// Main runs a package's tests and fails if they leave a goroutine. It replaces
// the user's cloud settings, so that no SDK finds real credentials or asks a
// metadata service for some.
func Main(m *testing.M) {
	var errs []error
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "GOOGLE_") || name == "STORAGE_EMULATOR_HOST" {
			errs = append(errs, os.Unsetenv(name))
		}
	}
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID":              AccessKey,
		"AWS_SECRET_ACCESS_KEY":          SecretKey,
		"AWS_EC2_METADATA_DISABLED":      "true",
		"AWS_CONFIG_FILE":                os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE":    os.DevNull,
		"GOOGLE_APPLICATION_CREDENTIALS": os.DevNull,
	} {
		errs = append(errs, os.Setenv(name, value))
	}
	if err := errors.Join(errs...); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m, goleak.IgnoreCurrent())
}

// Transport returns the store's transport, able to reach loopback alone.
func Transport(t *testing.T) *http.Transport {
	transport := store.NewTransport(nil)
	dial := transport.DialContext
	transport.Proxy = nil
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if !strings.HasPrefix(address, "127.0.0.1:") {
			return nil, fmt.Errorf("%s is not on loopback", address)
		}
		return dial(ctx, network, address)
	}
	t.Cleanup(transport.CloseIdleConnections)
	return transport
}

// UntrustedServer returns the URL of a server whose certificate nobody trusts.
func UntrustedServer(t *testing.T) string {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL
}

// NewStore returns a Store with room to read ahead.
func NewStore(config store.Config) *store.Store {
	return store.New(config)
}

// Over returns a Store that reads any URL of one scheme from backend.
func Over(scheme string, backend store.Backend) *store.Store {
	return NewStore(store.Config{Allow: store.AllowAny(), Backends: map[string]store.Backend{scheme: backend}})
}

// Open opens src, which must be allowed.
func Open(t *testing.T, s *store.Store, src store.Address) *store.Object {
	t.Helper()
	object, err := s.Open(src, budget.Unlimited)
	if err != nil {
		t.Fatal(err)
	}
	return object
}

// Probe opens and probes url, and returns the error of either.
func Probe(ctx context.Context, s *store.Store, url string) (store.Version, error) {
	object, err := s.Open(store.Address{URL: url}, budget.Unlimited)
	if err != nil {
		return store.Version{}, err
	}
	return object.Probe(ctx)
}

// Read returns the bytes [off, off+n), or those that came before an error.
func Read(ctx context.Context, object *store.Object, off, n int) ([]byte, error) {
	stream, err := object.OpenRange(ctx, int64(off), int64(n))
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	return io.ReadAll(stream)
}

// WantBytes checks that object holds want at off.
func WantBytes(t *testing.T, object *store.Object, off int, want []byte) {
	t.Helper()
	if got, err := Read(t.Context(), object, off, len(want)); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("reading %d bytes at %d: got %d bytes, equal: %t, error: %v", len(want), off, len(got), bytes.Equal(got, want), err)
	}
}

// WantError checks that err wraps want and holds each phrase. It must not hold
// the word "secret", which is in every key, token and signature of these tests.
func WantError(t *testing.T, err, want error, phrases ...string) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("error = %v, want %v", err, want)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("error %q does not hold %q", err, phrase)
		}
	}
	if strings.Contains(err.Error(), "secret") || strings.Contains(err.Error(), "X-Amz-") {
		t.Errorf("error %q gives away a secret", err)
	}
}

// Random returns n bytes that depend only on seed.
func Random(seed byte, n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data) // Never fails.
	return data
}

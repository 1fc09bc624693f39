package gcsstore_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store/gcsstore"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store/internal/storetest"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
)

const objectURL = "gs://artifacts/a.zip"

func TestMain(m *testing.M) { storetest.Main(m) }

func newBucket(t *testing.T) *bucket.Server {
	b := bucket.New(bucket.Options{Public: true})
	t.Cleanup(b.Close)
	b.Put("a.zip", bucket.Bytes("content"))
	return b
}

func newStore(t *testing.T, endpoint string) *store.Store {
	return storetest.Over("gs", gcsstore.New(gcsstore.Config{Endpoint: endpoint, Transport: storetest.Transport(t)}))
}

// wantRead checks that a read takes one request, with the given authorization.
func wantRead(t *testing.T, s *store.Store, b *bucket.Server, authorization string) {
	t.Helper()
	b.Reset()
	storetest.WantBytes(t, storetest.Open(t, s, store.Address{URL: objectURL}), 1, []byte("onte"))
	if got := b.Requests(); len(got) != 1 || got[0].Header.Get("Authorization") != authorization {
		t.Errorf("the requests are %+v", got)
	}
}

func TestEmulatorVariable(t *testing.T) {
	b := newBucket(t)
	for _, host := range []string{b.URL, strings.TrimPrefix(b.URL, "http://")} {
		t.Setenv("STORAGE_EMULATOR_HOST", host)
		wantRead(t, newStore(t, ""), b, "")
	}
}

func TestEndpointForms(t *testing.T) {
	b := newBucket(t)
	for endpoint, valid := range map[string]bool{b.URL + "/": true, b.URL + "/storage/v1/": true, "127.0.0.1": false, "127.0.0.1:1": false, "localhost:1": false} {
		s := storetest.Over("gs", gcsstore.New(gcsstore.Config{Endpoint: endpoint, Anonymous: true, Transport: storetest.Transport(t)}))
		if valid {
			wantRead(t, s, b, "")
		} else {
			_, err := storetest.Probe(t.Context(), s, objectURL)
			storetest.WantError(t, err, store.ErrInvalid, "endpoint")
		}
	}
}

func TestDefaultCredentials(t *testing.T) {
	b, elsewhere := newBucket(t), newBucket(t)
	tokens := newTokenService(t)
	s := newStore(t, b.URL)
	fails := func(want error, phrase string) {
		t.Helper()
		_, err := storetest.Probe(t.Context(), s, objectURL)
		storetest.WantError(t, err, want, phrase)
	}

	keyFile := filepath.Join(t.TempDir(), "key.json")
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", keyFile)
	fails(store.ErrDenied, "GOOGLE_APPLICATION_CREDENTIALS")
	write(t, keyFile, `{"type": "secret"}`)
	fails(store.ErrDenied, "GOOGLE_APPLICATION_CREDENTIALS")

	write(t, keyFile, serviceAccount(t, tokens.url))
	tokens.statuses <- 400
	fails(store.ErrDenied, "no access token")

	tokens.statuses <- 503
	tokens.statuses <- 200
	wantRead(t, s, b, "Bearer secret")
	wantRead(t, s, b, "Bearer secret")

	b.FailAll(bucket.Fault{Redirect: elsewhere.SignedURL("a.zip")})
	fails(store.ErrRedirected, "307")
	if got := elsewhere.Requests(); len(got) > 0 {
		t.Errorf("followed a redirect: %+v", got)
	}
}

func TestQuotaProject(t *testing.T) {
	for _, tt := range []struct{ fields, variable, want string }{
		{want: ""},
		{fields: `"quota_project_id": "in-file",`, want: "in-file"},
		{fields: `"quota_project_id": "in-file",`, variable: "in-variable", want: "in-variable"},
	} {
		b, tokens, keyFile := newBucket(t), newTokenService(t), filepath.Join(t.TempDir(), "key.json")
		write(t, keyFile, "{"+tt.fields+serviceAccount(t, tokens.url)[1:])
		t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", keyFile)
		t.Setenv("GOOGLE_CLOUD_QUOTA_PROJECT", tt.variable)
		tokens.statuses <- 200
		wantRead(t, newStore(t, b.URL), b, "Bearer secret")
		if got := b.Requests()[0].Header.Get("X-Goog-User-Project"); got != tt.want {
			t.Errorf("the quota project is %q, want %q", got, tt.want)
		}
	}
}

func TestKeyOfAnotherUniverse(t *testing.T) {
	b, keyFile := newBucket(t), filepath.Join(t.TempDir(), "key.json")
	write(t, keyFile, `{"universe_domain": "cloud.test",`+serviceAccount(t, newTokenService(t).url)[1:])
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", keyFile)
	storetest.WantBytes(t, storetest.Open(t, newStore(t, b.URL), store.Address{URL: objectURL}), 1, []byte("onte"))
}

func TestUntrustedTokenService(t *testing.T) {
	keyFile := filepath.Join(t.TempDir(), "key.json")
	write(t, keyFile, serviceAccount(t, storetest.UntrustedServer(t)))
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", keyFile)
	_, err := storetest.Probe(t.Context(), newStore(t, newBucket(t).URL), objectURL)
	storetest.WantError(t, err, store.ErrUnusable, "token service", "--ca-cert")
}

// A tokenService answers each request with the next of its statuses.
type tokenService struct {
	url      string
	statuses chan int
}

func newTokenService(t *testing.T) tokenService {
	statuses := make(chan int, 2)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		select {
		case status := <-statuses:
			w.WriteHeader(status)
			fmt.Fprint(w, `{"access_token": "secret", "token_type": "Bearer", "expires_in": 3600}`)
		default:
			t.Error("asked for a token once too often")
		}
	}))
	t.Cleanup(server.Close)
	return tokenService{server.URL, statuses}
}

func serviceAccount(t *testing.T, tokenURL string) string {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	encoded := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	return fmt.Sprintf(`{"type": "service_account", "client_email": "reader@project.test", "private_key": %q, "token_uri": %q}`, encoded, tokenURL)
}

func write(t *testing.T, path, content string) {
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

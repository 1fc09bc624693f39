package s3store_test

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/retry"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store/internal/storetest"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store/s3store"
)

const objectURL = "s3://artifacts/a.zip"

func TestMain(m *testing.M) { storetest.Main(m) }

func sendObject(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("ETag", `"1"`)
	w.Header().Set("X-Amz-Checksum-Crc32", "AAAAAA==") // Not the range's.
	http.ServeContent(w, r, "", time.Time{}, strings.NewReader("content"))
}

func refuse(w http.ResponseWriter, status int, code string) {
	http.Error(w, fmt.Sprintf("<Error><Code>%s</Code><Message>secret</Message></Error>", code), status)
}

func storeOn(t *testing.T, handler http.HandlerFunc) *store.Store {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return storetest.Over("s3", s3store.New(s3store.Config{Endpoint: server.URL, PathStyle: true, Transport: storetest.Transport(t)}))
}

func wantObject(t *testing.T, s *store.Store) {
	t.Helper()
	storetest.WantBytes(t, storetest.Open(t, s, store.Address{URL: objectURL}), 1, []byte("onte"))
}

func writeFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestStandardVariables(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		signed := r.Header.Get("Authorization")
		if !strings.Contains(signed, storetest.AccessKey) || !strings.Contains(signed, "/eu-west-3/") || r.Header.Get("X-Amz-Security-Token") != "secret" {
			t.Errorf("the request's headers are %v", r.Header)
		}
		sendObject(w, r)
	}))
	defer server.Close()
	t.Setenv("AWS_REGION", "eu-west-3")
	t.Setenv("AWS_SESSION_TOKEN", "secret")
	t.Setenv("AWS_CA_BUNDLE", writeFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))))
	wantObject(t, storetest.Over("s3", s3store.New(s3store.Config{Endpoint: server.URL, PathStyle: true})))
}

func TestEndpointVariable(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(sendObject))
	defer server.Close()
	t.Setenv("AWS_ENDPOINT_URL_S3", server.URL)
	wantObject(t, storetest.Over("s3", s3store.New(s3store.Config{PathStyle: true, Transport: storetest.Transport(t)})))
}

func TestBucketInAnotherRegion(t *testing.T) {
	for status, code := range map[int]string{301: "PermanentRedirect", 400: "AuthorizationHeaderMalformed"} {
		var requests atomic.Int64
		s := storeOn(t, func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			if w.Header().Set("X-Amz-Bucket-Region", "eu-north-1"); strings.Contains(r.Header.Get("Authorization"), "/eu-north-1/") {
				sendObject(w, r)
			} else {
				refuse(w, status, code)
			}
		})
		wantObject(t, s)
		wantObject(t, s)
		if got := requests.Load(); got != 3 {
			t.Errorf("two reads after %s took %d requests, want 3", code, got)
		}
	}
}

func TestRefusals(t *testing.T) {
	t.Setenv("AWS_MAX_ATTEMPTS", "3")
	for _, tt := range []struct {
		status       int
		code, phrase string
		want         error
	}{
		{400, "AuthorizationHeaderMalformed", "not in the region us-east-1; set AWS_REGION", store.ErrDenied},
		{403, "SignatureDoesNotMatch", "SignatureDoesNotMatch", store.ErrDenied},
		{403, "RequestTimeTooSkewed", "RequestTimeTooSkewed", store.ErrDenied},
		{403, "secret", "403", store.ErrDenied},
		{403, "<", "403", store.ErrDenied},
		{404, "NoSuchBucket", "NoSuchBucket", store.ErrNotFound},
	} {
		var requests atomic.Int64
		_, err := storetest.Probe(t.Context(), storeOn(t, func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			refuse(w, tt.status, tt.code)
		}), objectURL)
		storetest.WantError(t, err, tt.want, tt.phrase)
		if got := requests.Load(); got != 1 {
			t.Errorf("%s took %d requests", tt.code, got)
		}
	}
}

func TestCodesThatTheSDKRepeats(t *testing.T) {
	for _, codes := range []map[string]struct{}{retry.DefaultRetryableErrorCodes, retry.DefaultThrottleErrorCodes} {
		for code := range codes {
			t.Run(code, func(t *testing.T) {
				var requests atomic.Int64
				_, err := storetest.Probe(t.Context(), storeOn(t, func(w http.ResponseWriter, _ *http.Request) {
					requests.Add(1)
					w.Header().Set("Retry-After", "60") // Too long to wait for.
					refuse(w, http.StatusBadRequest, code)
				}), objectURL)
				storetest.WantError(t, err, store.ErrUnavailable, code)
				if got := requests.Load(); got != 1 {
					t.Errorf("took %d requests", got)
				}
			})
		}
	}
}

func TestAcceptEncodingIsNotSigned(t *testing.T) {
	wantObject(t, storeOn(t, func(w http.ResponseWriter, r *http.Request) {
		signed := r.Header.Get("Authorization")
		if !strings.Contains(signed, ";range;") || strings.Contains(signed, "accept-encoding") || r.Header.Get("Accept-Encoding") != "identity" {
			t.Errorf("the request's headers are %v", r.Header)
		}
		sendObject(w, r)
	}))
}

func TestSettingsAreLoadedOnUseUntilTheyWork(t *testing.T) {
	s := storeOn(t, sendObject)
	t.Setenv("AWS_PROFILE", "missing")
	_, err := storetest.Probe(t.Context(), s, objectURL)
	storetest.WantError(t, err, store.ErrDenied, "AWS_PROFILE")
	t.Setenv("AWS_PROFILE", "")
	wantObject(t, s)
}

func TestMissingCredentialsAreLookedForAgain(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	s := storeOn(t, sendObject)
	_, err := storetest.Probe(t.Context(), s, objectURL)
	storetest.WantError(t, err, store.ErrDenied, "AWS_ACCESS_KEY_ID")

	t.Setenv("AWS_CONFIG_FILE", writeFile(t, "[default]\ncredential_process = echo secret\n"))
	_, err = storetest.Probe(t.Context(), s, objectURL)
	storetest.WantError(t, err, store.ErrDenied, "AWS_ACCESS_KEY_ID")

	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", writeFile(t, "[default]\naws_access_key_id = key\naws_secret_access_key = secret\n"))
	wantObject(t, s)
}

func TestMalformedEndpoint(t *testing.T) {
	backend := s3store.New(s3store.Config{Endpoint: "127.0.0.1 secret", Transport: storetest.Transport(t)})
	_, err := storetest.Probe(t.Context(), storetest.Over("s3", backend), objectURL)
	storetest.WantError(t, err, store.ErrInvalid, "endpoint")
}

package store_test

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/fsouza/fake-gcs-server/fakestorage"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store/filestore"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store/gcsstore"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store/internal/storetest"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store/s3store"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
)

func TestContractHTTP(t *testing.T) {
	b, wire := newBucket(t, bucket.Options{}), newWire(t)
	runContract(t, target{
		scheme: "http", backend: store.HTTPBackends(wire, store.AllowList{})["http"], wire: wire,
		put:       func(_ *testing.T, key string, data []byte) { b.Put(key, bucket.Bytes(data)) },
		url:       b.SignedURL,
		forbidden: b.SignedURL("a.zip") + "secret", denial: store.ErrDenied,
	})
}

func TestContractS3(t *testing.T) {
	memory := s3mem.New()
	must(t, memory.CreateBucket(bucket.Name))
	server := serve(t, forbidding(gofakes3.New(memory).Server()))
	runContract(t, s3Target(t, server.URL))
}

func s3Target(t *testing.T, endpoint string) target {
	wire, client := newWire(t), s3Client(t, endpoint, storetest.AccessKey)
	return target{
		scheme: "s3", backend: s3store.New(s3store.Config{Endpoint: endpoint, PathStyle: true, Transport: wire}), wire: wire,
		put: func(t *testing.T, key string, data []byte) {
			_, err := client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: new(bucket.Name), Key: &key, Body: bytes.NewReader(data)})
			must(t, err)
		},
		url:       below("s3", bucket.Name, ""),
		forbidden: "s3://forbidden/a.zip", denial: store.ErrDenied,
	}
}

func s3Client(t *testing.T, endpoint, accessKey string) *s3.Client {
	return s3.New(s3.Options{
		BaseEndpoint: &endpoint, UsePathStyle: true, Region: "us-east-1", RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider(accessKey, storetest.SecretKey, ""),
		HTTPClient:  store.NewClient(storetest.Transport(t)),
	})
}

func TestContractGCS(t *testing.T) {
	fake, err := fakestorage.NewServerWithOptions(fakestorage.Options{NoListener: true, PublicHost: "127.0.0.1"})
	must(t, err)
	t.Cleanup(fake.Stop)
	server, wire := serve(t, forbidding(fake.HTTPHandler())), newWire(t)
	put := func(key, encoding string, data []byte) {
		attrs := fakestorage.ObjectAttrs{BucketName: bucket.Name, Name: key, ContentEncoding: encoding}
		fake.CreateObject(fakestorage.Object{ObjectAttrs: attrs, Content: data})
	}
	on := target{
		scheme: "gs", backend: gcsstore.New(gcsstore.Config{Endpoint: server.URL, Anonymous: true, Transport: wire}), wire: wire,
		put:       func(_ *testing.T, key string, data []byte) { put(key, "", data) },
		url:       below("gs", bucket.Name, ""),
		forbidden: "gs://forbidden/a.zip", denial: store.ErrDenied,
	}
	runContract(t, on)

	t.Run("transcoded", func(t *testing.T) {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		_, err := packer.Write(storetest.Random(1, 1000))
		must(t, err)
		must(t, packer.Close())
		put("packed.zip", "gzip", packed.Bytes())
		_, err = storetest.Probe(t.Context(), storetest.Over("gs", on.backend), on.url("packed.zip"))
		storetest.WantError(t, err, store.ErrEncoded)
	})
}

func TestContractFile(t *testing.T) {
	dir, outside := t.TempDir(), filepath.Join(t.TempDir(), "outside.zip")
	must(t, os.WriteFile(outside, []byte("outside"), 0o600))
	must(t, os.Symlink(outside, filepath.Join(dir, "link.zip")))
	modified := time.Now()
	runContract(t, target{
		scheme: "file", backend: filestore.New([]string{dir}),
		put: func(t *testing.T, key string, data []byte) {
			path := filepath.Join(dir, key)
			must(t, os.MkdirAll(filepath.Dir(path), 0o700))
			must(t, os.WriteFile(path, data, 0o600))
			// Two writes can fall within one tick of the file system's clock.
			modified = modified.Add(time.Second)
			must(t, os.Chtimes(path, modified, modified))
		},
		url:       below("file", "", dir),
		forbidden: below("file", "", dir)("link.zip"), denial: store.ErrNotAllowed,
	})
}

func below(scheme, host, dir string) func(key string) string {
	return func(key string) string { return (&url.URL{Scheme: scheme, Host: host, Path: dir + "/" + key}).String() }
}

// forbidding gives a fake that checks no rights a bucket that nobody may read.
func forbidding(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/forbidden/") {
			http.Error(w, "<Error><Code>AccessDenied</Code><Message>secret</Message></Error>", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	}
}

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func newBucket(t *testing.T, options bucket.Options) *bucket.Server {
	b := bucket.New(options)
	t.Cleanup(b.Close)
	return b
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

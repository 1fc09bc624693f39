package store_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store/internal/storetest"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
)

func httpStore(t *testing.T, allow store.AllowList) *store.Store {
	return storetest.NewStore(store.Config{Allow: allow, Backends: store.HTTPBackends(storetest.Transport(t), allow)})
}

// stored returns a bucket that holds size bytes as a.zip, and that object.
func stored(t *testing.T, size int) (*bucket.Server, *store.Object, []byte) {
	b, data := newBucket(t, bucket.Options{}), storetest.Random(1, size)
	b.Put("a.zip", bucket.Bytes(data))
	return b, storetest.Open(t, httpStore(t, store.AllowAny()), store.Address{URL: b.SignedURL("a.zip")}), data
}

func wantRequests(t *testing.T, b *bucket.Server, want int) {
	t.Helper()
	if got := len(b.Requests()); got != want {
		t.Errorf("the bucket got %d requests, want %d", got, want)
	}
}

func TestRedirects(t *testing.T) {
	front, back := newBucket(t, bucket.Options{}), newBucket(t, bucket.Options{Public: true})
	back.Put("in/a.zip", bucket.Bytes("content"))
	inside, start := back.ObjectURL("in/a.zip"), front.SignedURL("a.zip")
	listed := allowing(t, front.URL, back.ObjectURL("in/"), "file:///dir/")

	front.FailAll(bucket.Fault{Redirect: inside})
	storetest.WantBytes(t, storetest.Open(t, httpStore(t, listed), store.Address{URL: start}), 1, []byte("onte"))
	if got := back.Requests(); len(got) != 1 || got[0].Range != "bytes=1-4" || got[0].Header.Get("Referer") != "" {
		t.Errorf("the redirected requests are %+v", got)
	}

	for _, tt := range []struct {
		name, location, header string
		allow                  store.AllowList
		requests               int
	}{
		{"with a bearer token", inside, "Authorization", listed, 1},
		{"with a private token", inside, "PRIVATE-TOKEN", listed, 1},
		{"with a job token, to the same origin", "/artifacts/b.zip", "JOB-TOKEN", listed, 1},
		{"out of the list", back.ObjectURL("out.zip") + "?sig=secret", "", listed, 1},
		{"out of the list by dots", back.ObjectURL("in/") + "%2e%2e/out.zip", "", listed, 1},
		{"to another scheme", "file:///dir/a.zip", "", listed, 1},
		{"malformed", back.URL + "/%zz?sig=secret", "", listed, 1},
		{"with no list", inside, "", store.AllowAny(), 1},
		{"in a loop", "/artifacts/a.zip", "", listed, 6},
	} {
		t.Run(tt.name, func(t *testing.T) {
			front.Reset()
			back.Reset()
			front.FailAll(bucket.Fault{Redirect: tt.location})
			src := store.Address{URL: start}
			if tt.header != "" {
				src.Credential = store.Credential{Header: tt.header, Value: "secret"}
			}
			_, err := storetest.Open(t, httpStore(t, tt.allow), src).Probe(t.Context())
			storetest.WantError(t, err, store.ErrRedirected)
			wantRequests(t, front, tt.requests)
			wantRequests(t, back, 0)
			if got := front.Requests()[0].Header.Get(tt.header); got != src.Credential.Value {
				t.Errorf("the first request's credential is %q", got)
			}
		})
	}
}

func TestForwardedFor(t *testing.T) {
	const chain = "192.0.2.1, 2001:db8::1"
	front, back := newBucket(t, bucket.Options{}), newBucket(t, bucket.Options{Public: true})
	back.Put("a.zip", bucket.Bytes("content"))
	front.FailAll(bucket.Fault{Redirect: back.ObjectURL("a.zip")})
	s := httpStore(t, allowing(t, front.URL, back.URL))

	storetest.WantBytes(t, storetest.Open(t, s, store.Address{URL: front.SignedURL("a.zip"), ForwardedFor: chain}), 1, []byte("onte"))
	if first, second := front.Requests()[0].Header, back.Requests()[0].Header; first.Get("X-Forwarded-For") != chain || second["X-Forwarded-For"] != nil {
		t.Errorf("sent %v, and after the redirect %v", first, second)
	}

	_, err := storetest.Open(t, s, store.Address{URL: front.SignedURL("a.zip"), ForwardedFor: "192.0.2.1\r\nRange: secret"}).Probe(t.Context())
	storetest.WantError(t, err, store.ErrInvalid, "forwarded address")
	wantRequests(t, front, 1)
}

func TestVersionWithoutStrongETag(t *testing.T) {
	for _, fault := range []bucket.Fault{{WeakETag: true}, {NoETag: true}, {WeakETag: true, NoLastModified: true}} {
		b, object, data := stored(t, 100)
		b.FailAll(fault)
		storetest.WantBytes(t, object, 0, data)
		storetest.WantBytes(t, object, 50, data[50:])
		if version := object.Version(); version.Trusted == fault.NoLastModified || strings.Contains(version.Tag, `"`) {
			t.Errorf("with %+v the version is %+v", fault, version)
		}
		if !fault.NoLastModified {
			b.Put("a.zip", bucket.Bytes(storetest.Random(2, 100)))
			_, err := object.Probe(t.Context())
			storetest.WantError(t, err, store.ErrChanged)
		}
	}
}

func TestRecentTimeIsNotTrusted(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		now := time.Now()
		w.Header().Set("Date", now.UTC().Format(http.TimeFormat))
		http.ServeContent(w, r, "", now, strings.NewReader("content"))
	})
	if version, err := storetest.Probe(t.Context(), httpStore(t, store.AllowAny()), server.URL+"/a"); err != nil || version.Tag == "" || version.Trusted {
		t.Errorf("Probe = %+v, %v", version, err)
	}
}

func TestHarmlessQuirks(t *testing.T) {
	for _, fault := range []bucket.Fault{{NoAcceptRanges: true}, {RefuseSuffix: true}, {IgnoreRange: true}} {
		b, object, data := stored(t, store.FirstRead)
		b.FailAll(fault)
		storetest.WantBytes(t, object, 0, data[:10])
		storetest.WantBytes(t, object, 1000, data[1000:2000])
		storetest.WantBytes(t, object, len(data)-10, data[len(data)-10:])
		wantRequests(t, b, 3)
	}
}

func TestLargeObjectWithRangeIgnored(t *testing.T) {
	closed := make(chan struct{})
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", fmt.Sprint(store.FirstRead+1))
		w.(http.Flusher).Flush()
		<-r.Context().Done()
		close(closed)
	})
	s := httpStore(t, store.AllowAny())
	_, err := storetest.Probe(t.Context(), s, server.URL+"/a?sig=secret")
	storetest.WantError(t, err, store.ErrUnusable, "ignored the Range header")
	select {
	case <-closed:
	case <-time.After(5 * time.Second):
		t.Error("the connection is still open")
	}
	if got := s.Stats(); got != (store.Stats{Requests: 1}) {
		t.Errorf("Stats = %+v", got)
	}
}

// rawServer answers with reply as it stands, and returns a signed URL on it.
func rawServer(t *testing.T, reply string) string {
	return serve(t, func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, strings.ReplaceAll(reply, "\n", "\r\n"))
	}).URL + "/a.zip?X-Amz-Signature=secret"
}

func TestRepliesToARange(t *testing.T) {
	const partial = "HTTP/1.1 206 Partial Content\nContent-Length: 4\n"
	for reply, want := range map[string]error{
		partial + "Content-Range: bytes 2-5/10\n\n2345":                                       nil,
		partial + "Content-Range: bytes 2-5/10\nContent-Encoding: aws-chunked, UTF-8\n\n2345": nil,
		"HTTP/1.1 206 Partial Content\nContent-Range: bytes 2-5/10\n\n2345 and more":          nil,
		"HTTP/1.1 200 OK\nContent-Range: bytes 2-5/10\nContent-Length: 4\n\n2345":             nil,
		partial + "Content-Range: bytes 1-4/10\n\n1234":                                       store.ErrUnusable,
		partial + "Content-Range: bytes 2-6/10\n\n2345":                                       store.ErrUnusable,
		partial + "Content-Range: bytes 5-2/10\n\n2345":                                       store.ErrUnusable,
		partial + "Content-Range: bytes 2-5/5\n\n2345":                                        store.ErrUnusable,
		partial + "Content-Range: bytes 2-5/*\n\n2345":                                        store.ErrUnusable,
		partial + "Content-Range: secret\n\n2345":                                             store.ErrUnusable,
		partial + "\n2345":              store.ErrUnusable,
		"HTTP/1.1 200 OK\n\n0123456789": store.ErrUnusable,
		"HTTP/1.1 204 No Content\n\n":   store.ErrUnusable,
		partial + "Content-Range: bytes 2-5/10\nContent-Encoding: GZIP\n\n2345": store.ErrEncoded,
		partial + "Content-Range: bytes 2-5/11\n\n2345":                         store.ErrChanged,
		"HTTP/1.1 416 Range Not Satisfiable\n\nsecret":                          store.ErrChanged,
		"HTTP/1.1 400 secret\n\nsecret":                                         store.ErrDenied,
		"HTTP/1.1 401 secret\nWWW-Authenticate: secret\n\nsecret":               store.ErrDenied,
		"HTTP/1.1 410 secret\n\nsecret":                                         store.ErrNotFound,
	} {
		t.Run(reply, func(t *testing.T) {
			s := httpStore(t, store.AllowAny())
			got, err := storetest.Read(t.Context(), storetest.Open(t, s, store.Address{URL: rawServer(t, reply), Size: 10}), 2, 4)
			wantBody := "2345"
			if want != nil {
				storetest.WantError(t, err, want)
				wantBody = ""
			}
			if string(got) != wantBody || !errors.Is(err, want) || s.Stats().Requests != 1 {
				t.Errorf("got %q, %v in %d requests", got, err, s.Stats().Requests)
			}
		})
	}
}

func TestEchoedSignatureStaysOutOfErrors(t *testing.T) {
	t.Parallel()
	replies := []string{"GET /a.zip?X-Amz-Signature=secret HTTP/1.1\n\n", "HTTP/1.1 200 OK\n/a.zip?X-Amz-Signature=secret\n\n", "HTTP/1.1 200 OK\nContent-Length: secret\n\n"}
	errs := make(chan error, len(replies))
	for _, reply := range replies {
		s, url := httpStore(t, store.AllowAny()), rawServer(t, reply)
		go func() {
			_, err := storetest.Probe(t.Context(), s, url)
			errs <- err
		}()
	}
	for range replies {
		storetest.WantError(t, <-errs, store.ErrUnavailable)
	}
}

func TestExpiredSignature(t *testing.T) {
	b, object, _ := stored(t, 10)
	b.ExpireURLs()
	_, err := object.Probe(t.Context())
	storetest.WantError(t, err, store.ErrDenied, "403")
	wantRequests(t, b, 1)
}

package store_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store/gcsstore"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store/internal/storetest"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store/s3store"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
)

type backendFunc func(context.Context, store.Request) (*store.Reply, error)

func (f backendFunc) Get(ctx context.Context, req store.Request) (*store.Reply, error) {
	return f(ctx, req)
}

// remoteStore reads from one endpoint through every back end that has a network.
func remoteStore(t *testing.T, endpoint string, stall time.Duration) (s *store.Store, urls []string) {
	transport := storetest.Transport(t)
	backends := store.HTTPBackends(transport, store.AllowList{})
	backends["s3"] = s3store.New(s3store.Config{Endpoint: endpoint, PathStyle: true, Transport: transport})
	backends["gs"] = gcsstore.New(gcsstore.Config{Endpoint: endpoint, Anonymous: true, Transport: transport})
	return storetest.NewStore(store.Config{Allow: store.AllowAny(), Backends: backends, StallTimeout: stall}),
		[]string{endpoint + "/artifacts/a.zip?sig=secret", "s3://artifacts/a.zip", "gs://artifacts/a.zip"}
}

func TestFaultsOnEveryRemoteBackend(t *testing.T) {
	const whole, rest = "bytes=1000-99999", "bytes=41000-99999"
	data := storetest.Random(1, 100_000)
	elsewhere := newBucket(t, bucket.Options{})
	for _, tt := range []struct {
		name  string
		fault bucket.Fault
		retry string // The range of the second request.
		err   error
	}{
		{name: "429", fault: bucket.Fault{Status: 429}, retry: whole},
		{name: "500", fault: bucket.Fault{Status: 500}, retry: whole},
		{name: "503", fault: bucket.Fault{Status: 503}, retry: whole},
		{name: "400 RequestTimeout", fault: bucket.Fault{Status: 400, Code: "RequestTimeout"}, retry: whole},
		{name: "400 Throttling", fault: bucket.Fault{Status: 400, Code: "Throttling"}, retry: whole},
		{name: "400 ExpiredToken", fault: bucket.Fault{Status: 400, Code: "ExpiredToken"}, err: store.ErrDenied},
		{name: "501", fault: bucket.Fault{Status: 501}, err: store.ErrUnusable},
		{name: "dropped", fault: bucket.Fault{Drop: true}, retry: whole},
		{name: "cut", fault: bucket.Fault{CutAfter: 40_000}, retry: rest},
		{name: "stalled before the reply", fault: bucket.Fault{Stall: true}, retry: whole},
		{name: "stalled in the body", fault: bucket.Fault{StallAfter: 40_000}, retry: rest},
		{name: "long Retry-After", fault: bucket.Fault{Status: 503, RetryAfter: "60"}, err: store.ErrUnavailable},
		{name: "wrong range", fault: bucket.Fault{WrongRange: true}, err: store.ErrUnusable},
		{name: "transcoded", fault: bucket.Fault{Transcode: true}, err: store.ErrEncoded},
		{name: "redirected", fault: bucket.Fault{Redirect: elsewhere.SignedURL("a.zip")}, err: store.ErrRedirected},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			b := newBucket(t, bucket.Options{Public: true})
			b.Put("a.zip", bucket.Bytes(data))
			var stall time.Duration
			if strings.HasPrefix(tt.name, "stalled") {
				stall = 400 * time.Millisecond
			}
			s, urls := remoteStore(t, b.URL, stall)
			for _, url := range urls {
				b.Reset()
				b.FailNext(1, tt.fault)
				object, want := storetest.Open(t, s, store.Address{URL: url}), []string{whole}
				if tt.err == nil {
					storetest.WantBytes(t, object, 1000, data[1000:])
					want = append(want, tt.retry)
				} else {
					_, err := storetest.Read(t.Context(), object, 1000, 99_000)
					storetest.WantError(t, err, tt.err)
				}
				var got []string
				for _, request := range b.Requests() {
					got = append(got, request.Range)
				}
				if !slices.Equal(got, want) {
					t.Errorf("%s: asked for %q, want %q", url, got, want)
				}
			}
			wantRequests(t, elsewhere, 0)
		})
	}
}

func TestBusyBucketIsAskedFiveTimes(t *testing.T) {
	t.Parallel()
	b := newBucket(t, bucket.Options{})
	b.FailAll(bucket.Fault{Status: 503})
	s, urls := remoteStore(t, b.URL, 0)
	errs := make(chan error, len(urls))
	for _, url := range urls {
		go func() {
			_, err := storetest.Probe(t.Context(), s, url)
			errs <- err
		}()
	}
	for range urls {
		storetest.WantError(t, <-errs, store.ErrUnavailable, "5 attempts: HTTP 503")
	}
	wantRequests(t, b, 5*len(urls))
}

func TestUntrustedCertificateIsFinal(t *testing.T) {
	s, urls := remoteStore(t, storetest.UntrustedServer(t), 0)
	for _, url := range urls {
		_, err := storetest.Probe(t.Context(), s, url)
		storetest.WantError(t, err, store.ErrUnusable, "certificate", "--ca-cert")
		if strings.Contains(err.Error(), "range") {
			t.Errorf("%q blames ranges", err)
		}
	}
	if got := s.Stats().Retries; got != 0 {
		t.Errorf("made %d retries", got)
	}
}

func TestBackoff(t *testing.T) {
	refused := &url.Error{Op: "Get", URL: "https://h/a?sig=secret", Err: &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}}
	for _, tt := range []struct {
		failure error
		phrase  string
		extra   time.Duration
	}{
		{store.StatusError(429, http.Header{"Retry-After": {"2"}}), "HTTP 429", 2 * time.Second},
		{store.StatusError(500, nil), "HTTP 500", 0},
		{store.StatusError(503, http.Header{"Retry-After": {"soon"}}), "HTTP 503", 0},
		{refused, "connection refused", 0},
		{context.DeadlineExceeded, "deadline", 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			var times []time.Time
			s := storetest.Over("https", backendFunc(func(context.Context, store.Request) (*store.Reply, error) {
				times = append(times, time.Now())
				return nil, tt.failure
			}))
			_, err := storetest.Probe(t.Context(), s, "https://h/a")
			storetest.WantError(t, err, store.ErrUnavailable, tt.phrase)
			if errors.Is(err, context.DeadlineExceeded) || s.Stats() != (store.Stats{Requests: 5, Retries: 4}) {
				t.Fatalf("error %v after %+v", err, s.Stats())
			}
			for i := range 4 {
				if wait, most := times[i+1].Sub(times[i])-tt.extra, 100*time.Millisecond<<i; wait < most/2 || wait > most {
					t.Errorf("after %v, wait %d is %v", tt.failure, i, wait)
				}
			}
		})
	}
}

func TestSilentStorage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := storetest.Over("https", backendFunc(func(ctx context.Context, _ store.Request) (*store.Reply, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}))
		_, err := storetest.Probe(t.Context(), s, "https://h/a")
		storetest.WantError(t, err, store.ErrUnavailable, "5 attempts", "stalled")

		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		_, err = storetest.Probe(ctx, s, "https://h/a")
		storetest.WantError(t, err, context.DeadlineExceeded)
		if got := s.Stats().Requests - 5; got != 2 {
			t.Errorf("made %d requests in ten seconds, want 2", got)
		}
	})
}

func TestSlowReaderIsNoStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var request context.Context
		s := storetest.Over("https", backendFunc(func(ctx context.Context, _ store.Request) (*store.Reply, error) {
			request = ctx
			return &store.Reply{Body: io.NopCloser(strings.NewReader("ab")), Length: 2, Size: 2}, nil
		}))
		stream := startReading(t.Context(), t, storetest.Open(t, s, store.Address{URL: "https://h/a"}), 2)
		time.Sleep(time.Hour)
		must(t, request.Err())

		must(t, stream.Close())
		if _, err := stream.Read(make([]byte, 1)); err == nil || request.Err() == nil || s.Stats().Requests != 1 {
			t.Errorf("after Close: read error %v, request error %v, %+v", err, request.Err(), s.Stats())
		}
	})
}

// Each reply breaks after one byte, which a reader that does not pause gives up on.
func TestPausesDoNotEndAStream(t *testing.T) {
	const content = "0123456789abcdefghij"
	for pause, want := range map[time.Duration]error{time.Minute: nil, 0: store.ErrUnavailable} {
		synctest.Test(t, func(t *testing.T) {
			s := storetest.Over("https", backendFunc(func(_ context.Context, req store.Request) (*store.Reply, error) {
				body := io.MultiReader(strings.NewReader(content[req.Offset:][:1]), iotest.ErrReader(syscall.ECONNRESET))
				return &store.Reply{Body: io.NopCloser(body), Offset: req.Offset, Length: req.Length, Size: int64(len(content))}, nil
			}))
			stream := startReading(t.Context(), t, storetest.Open(t, s, store.Address{URL: "https://h/a"}), len(content))
			defer stream.Close()
			got, one := content[:1], make([]byte, 1)
			var err error
			for err == nil && len(got) < len(content) {
				time.Sleep(pause)
				_, err = io.ReadFull(stream, one)
				got += string(one)
			}
			if !errors.Is(err, want) || err == nil && got != content {
				t.Errorf("with pauses of %v: got %q, %v", pause, got, err)
			}
		})
	}
}

func TestPauseRestoresTheAttempts(t *testing.T) {
	t.Parallel()
	b, object, data := stored(t, 1000)
	b.FailNext(5, bucket.Fault{CutAfter: 100})
	stream := startReading(t.Context(), t, object, len(data))
	defer stream.Close()
	_, err := io.CopyN(io.Discard, stream, 449) // Into the fifth reply.
	must(t, err)
	time.Sleep(time.Second)
	if rest, err := io.ReadAll(stream); err != nil || !bytes.Equal(rest, data[450:]) {
		t.Errorf("then came %d bytes, %v", len(rest), err)
	}
	wantRequests(t, b, 6)
}

func TestResumeDoesNotMixVersions(t *testing.T) {
	b, object, data := stored(t, 100_000)
	b.FailNext(1, bucket.Fault{CutAfter: 40_000})
	stream := startReading(t.Context(), t, object, len(data))
	b.Put("a.zip", bucket.Bytes(storetest.Random(2, len(data))))
	got, err := io.ReadAll(stream)
	storetest.WantError(t, err, store.ErrChanged)
	if !bytes.Equal(got, data[1:40_000]) {
		t.Errorf("got %d bytes, not all of them the old version's", len(got))
	}
}

func TestCloseEndsStalledRequests(t *testing.T) {
	b, object, data := stored(t, 8<<20)
	b.FailAll(bucket.Fault{StallAfter: 1000})
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent()) // While the bucket still runs.
	stream := startReading(t.Context(), t, object, len(data))
	// A connection that no request has used yet would stay in the pool.
	for b.BytesSent() < 16*1000 {
		time.Sleep(time.Millisecond)
	}
	must(t, stream.Close())
}

package store_test

import (
	"bytes"
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store/internal/storetest"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
)

func TestRequestCounts(t *testing.T) {
	b, _, data := stored(t, 40<<20+1)
	for _, tt := range []struct {
		name          string
		fill, metered bool
		n, requests   int
	}{
		{name: "fill nothing", fill: true},
		{name: "fill one part", fill: true, n: 256 << 10, requests: 1},
		{name: "fill a byte more", fill: true, n: 256<<10 + 1, requests: 2},
		{name: "fill the first read", fill: true, n: store.FirstRead, requests: 8},
		{name: "fill metered", fill: true, metered: true, n: store.FirstRead, requests: 1},
		{name: "longest single range", n: 2 << 20, requests: 1},
		{name: "a byte more", n: 2<<20 + 1, requests: 5},
		{name: "one part for each connection", n: 16 << 20, requests: 16},
		{name: "more parts than connections", n: 40 << 20, requests: 20},
		{name: "metered range", metered: true, n: 16 << 20, requests: 1},
	} {
		t.Run(tt.name, func(t *testing.T) {
			b.Reset()
			s, want := httpStore(t, store.AllowAny()), data[1:][:tt.n]
			object := storetest.Open(t, s, store.Address{URL: b.SignedURL("a.zip"), Size: int64(len(data)), Metered: tt.metered})
			if tt.fill {
				got := make([]byte, tt.n)
				if err := object.Fill(t.Context(), got, 1); err != nil || !bytes.Equal(got, want) {
					t.Errorf("Fill gave wrong bytes, or failed: %v", err)
				}
			} else {
				storetest.WantBytes(t, object, 1, want)
			}
			wantRequests(t, b, tt.requests)
			if want := (store.Stats{Requests: int64(tt.requests), Bytes: int64(tt.n)}); s.Stats() != want || b.BytesSent() != want.Bytes {
				t.Errorf("Stats = %+v and the bucket sent %d bytes, want %+v", s.Stats(), b.BytesSent(), want)
			}
		})
	}
}

func TestFillTakesOneRoundTrip(t *testing.T) {
	b, object, data := stored(t, store.FirstRead)
	var arrived sync.WaitGroup
	arrived.Add(8)
	b.SetFaults(func(int, *http.Request) bucket.Fault {
		arrived.Done()
		arrived.Wait()
		return bucket.Fault{}
	})
	must(t, object.Fill(t.Context(), make([]byte, len(data)), 0))
}

func TestFillFailsWithItsFirstFailure(t *testing.T) {
	b, object, data := stored(t, store.FirstRead)
	b.FailNext(1, bucket.Fault{Status: 403})
	b.FailAll(bucket.Fault{Stall: true})
	storetest.WantError(t, object.Fill(t.Context(), make([]byte, len(data)), 0), store.ErrDenied)
}

func TestFillSurvivesAPanic(t *testing.T) {
	s := storetest.Over("https", backendFunc(func(context.Context, store.Request) (*store.Reply, error) { panic("broken") }))
	err := storetest.Open(t, s, store.Address{URL: "https://h/a"}).Fill(t.Context(), make([]byte, 1), 0)
	if err == nil || !strings.Contains(err.Error(), "panic: broken") {
		t.Errorf("Fill = %v", err)
	}
}

func TestConnectionIsReused(t *testing.T) {
	clients := make(chan string, 3)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		clients <- r.RemoteAddr
		if r.URL.Path == "/missing" {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write([]byte("x"))
	})
	s := httpStore(t, store.AllowAny())
	_, err := storetest.Probe(t.Context(), s, server.URL+"/missing")
	storetest.WantError(t, err, store.ErrNotFound)
	for range 2 {
		_, err = storetest.Probe(t.Context(), s, server.URL+"/a")
		must(t, err)
	}
	if first, second, third := <-clients, <-clients, <-clients; first != second || first != third {
		t.Error("three requests in a row took more than one connection")
	}
}

func TestPin(t *testing.T) {
	b, first, data := stored(t, 100)
	version, err := first.Probe(t.Context())
	must(t, err)
	reopen := func(size int64) *store.Object {
		return storetest.Open(t, httpStore(t, store.AllowAny()), store.Address{URL: b.SignedURL("a.zip"), Size: size})
	}
	storetest.WantError(t, reopen(99).Pin(version), store.ErrChanged, "100 bytes long, not 99")
	_, err = storetest.Read(t.Context(), reopen(0), 50, 100)
	storetest.WantError(t, err, store.ErrChanged, "100 bytes long")

	second := reopen(100)
	must(t, second.Pin(version))
	b.Put("a.zip", bucket.Bytes(data))
	_, err = second.Probe(t.Context())
	storetest.WantError(t, err, store.ErrChanged, "replaced")
}

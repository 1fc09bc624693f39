package store_test

import (
	"net/http"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store/internal/storetest"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
)

func TestRequestCounts(t *testing.T) {
	b, _, data := stored(t, 40<<20+1)
	for _, tt := range []struct {
		name        string
		metered     bool
		n, requests int
	}{
		{name: "longest single range", n: 2 << 20, requests: 1},
		{name: "a byte more", n: 2<<20 + 1, requests: 5},
		{name: "one part to read and sixteen ahead, so one round trip", n: 16 << 20, requests: 17},
		{name: "more parts than connections", n: 40 << 20, requests: 20},
		{name: "metered range", metered: true, n: 16 << 20, requests: 1},
	} {
		t.Run(tt.name, func(t *testing.T) {
			b.Reset()
			s, want := httpStore(t, store.AllowAny()), data[1:][:tt.n]
			object := storetest.Open(t, s, store.Address{URL: b.SignedURL("a.zip"), Size: int64(len(data)), Metered: tt.metered})
			storetest.WantBytes(t, object, 1, want)
			wantRequests(t, b, tt.requests)
			if want := (store.Stats{Requests: int64(tt.requests), Bytes: int64(tt.n)}); s.Stats() != want || b.BytesSent() != want.Bytes {
				t.Errorf("Stats = %+v and the bucket sent %d bytes, want %+v", s.Stats(), b.BytesSent(), want)
			}
		})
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

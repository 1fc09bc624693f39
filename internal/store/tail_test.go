package store_test

import (
	"bytes"
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/byterange"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store/internal/storetest"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
)

const urgent = 12 << 10

func openTail(t *testing.T, b *bucket.Server, size int, metered bool) *store.Tail {
	t.Helper()
	object := storetest.Open(t, httpStore(t, store.AllowAny()), store.Address{URL: b.SignedURL("a.zip"), Size: int64(size), Metered: metered})
	tail, err := object.OpenTail(t.Context(), urgent)
	must(t, err)
	t.Cleanup(func() {
		tail.Abort()
		tail.Close()
	})
	return tail
}

func wantSpan(t *testing.T, tail *store.Tail, data []byte, start, end int) {
	t.Helper()
	got := make([]byte, end-start)
	if err := byterange.Fill(t.Context(), tail, got, int64(start)); err != nil || !bytes.Equal(got, data[start:end]) {
		t.Errorf("bytes %d to %d are wrong, or failed: %v", start, end, err)
	}
}

func TestTailOnAFastLine(t *testing.T) {
	for _, tt := range []struct {
		size, requests int
		metered        bool
	}{
		{size: 1, requests: 1},
		{size: 256 << 10, requests: 1},
		{size: 256<<10 + 1, requests: 3},
		{size: store.FirstRead, requests: 9},
		{size: store.FirstRead, metered: true, requests: 1},
		{size: store.FirstRead + 1, requests: 10},
	} {
		b, _, data := stored(t, tt.size)
		tail := openTail(t, b, tt.size, tt.metered)
		tail.Need(int64(tt.size - 1))
		wantSpan(t, tail, data, 0, tt.size)
		wantSpan(t, tail, data, tt.size/3, tt.size/2)
		if whole := tail.Whole(t.Context()); bytes.Equal(whole, data) != (tt.size <= store.FirstRead) {
			t.Errorf("%+v: Whole gave %d bytes", tt, len(whole))
		}
		tail.Close()
		wantRequests(t, b, tt.requests)
		if b.BytesSent() != int64(tt.size) {
			t.Errorf("%+v: the bucket sent %d bytes", tt, b.BytesSent())
		}
	}
}

func TestTailTakesOneRoundTrip(t *testing.T) {
	b, _, data := stored(t, store.FirstRead)
	var arrived sync.WaitGroup
	arrived.Add(9)
	b.SetFaults(func(int, *http.Request) bucket.Fault {
		arrived.Done()
		arrived.Wait()
		return bucket.Fault{}
	})
	wantSpan(t, openTail(t, b, len(data), false), data, 0, len(data))
}

func TestTailWaitsOnlyForWhatIsRead(t *testing.T) {
	b, _, data := stored(t, store.FirstRead+100)
	b.SetFaults(func(_ int, r *http.Request) bucket.Fault {
		asked := r.Header.Get("Range")
		return bucket.Fault{Stall: asked != store.RangeHeader(int64(len(data))-urgent, urgent) && asked != store.RangeHeader(0, 100)}
	})
	tail := openTail(t, b, len(data), false)
	wantSpan(t, tail, data, len(data)-urgent, len(data))
	wantSpan(t, tail, data, 0, 100)
}

func TestTailOnASlowLine(t *testing.T) {
	const needed = 20 << 10
	b, _, data := stored(t, store.FirstRead)
	b.SetLink(bucket.Link{SharedRate: 1e6})
	tail := openTail(t, b, len(data), false)
	tail.Need(int64(len(data) - needed))
	wantSpan(t, tail, data, len(data)-needed, len(data))
	if tail.Whole(t.Context()) != nil || b.BytesSent() > store.FirstRead/2 {
		t.Errorf("the bucket sent %d bytes", b.BytesSent())
	}
	// Of a range that spans dropped parts, only what is missing is asked for.
	b.SetLink(bucket.Link{})
	wantSpan(t, tail, data, 5, len(data))
	log := b.Requests()
	if got, want := log[len(log)-1].Range, store.RangeHeader(5, store.FirstRead-64<<10-5); len(log) > 10 || got != want {
		t.Errorf("the last of %d requests is for %s, want %s", len(log), got, want)
	}
}

func TestTailGivesThePartsFailure(t *testing.T) {
	b, _, data := stored(t, store.FirstRead)
	b.FailAll(bucket.Fault{Status: 403})
	tail := openTail(t, b, len(data), false)
	storetest.WantError(t, byterange.Fill(t.Context(), tail, make([]byte, 1), 0), store.ErrDenied)
	if tail.Whole(t.Context()) != nil {
		t.Error("Whole gave bytes that never came")
	}
}

func TestTailSurvivesAPanic(t *testing.T) {
	s := storetest.Over("https", backendFunc(func(context.Context, store.Request) (*store.Reply, error) { panic("broken") }))
	tail, err := storetest.Open(t, s, store.Address{URL: "https://h/a", Size: 1}).OpenTail(t.Context(), urgent)
	must(t, err)
	defer tail.Close()
	if _, err = tail.OpenRange(t.Context(), 0, 1); err == nil || !strings.Contains(err.Error(), "panic: broken") {
		t.Errorf("OpenRange = %v", err)
	}
}

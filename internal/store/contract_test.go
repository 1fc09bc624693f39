package store_test

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store/internal/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }

// A target is a back end with storage behind it.
type target struct {
	scheme  string
	backend store.Backend
	// put stores or replaces an object, and url names one.
	put func(t *testing.T, key string, data []byte)
	url func(key string) string
	// forbidden is a URL that fails with the error denial.
	forbidden string
	denial    error
	wire      *wire // Nil for files.
}

// A wire counts the requests that really leave a back end, and breaks replies.
type wire struct {
	next     http.RoundTripper
	requests atomic.Int64
	cutAfter atomic.Int64 // If positive, each body breaks after this many bytes.
}

func newWire(t *testing.T) *wire { return &wire{next: storetest.Transport(t)} }

func (w *wire) RoundTrip(req *http.Request) (*http.Response, error) {
	w.requests.Add(1)
	resp, err := w.next.RoundTrip(req)
	if n := w.cutAfter.Load(); err == nil && n > 0 && n < resp.ContentLength {
		resp.Body = &cutBody{ReadCloser: resp.Body, left: n}
	}
	return resp, err
}

type cutBody struct {
	io.ReadCloser
	left int64
}

func (b *cutBody) Read(p []byte) (int, error) {
	if b.left == 0 {
		return 0, io.ErrUnexpectedEOF
	}
	n, err := b.ReadCloser.Read(p[:min(int64(len(p)), b.left)])
	b.left -= int64(n)
	return n, err
}

// A trial is one case of the contract on one target.
type trial struct {
	target
	store *store.Store
}

func (c trial) create(t *testing.T, key string, data []byte) *store.Object {
	t.Helper()
	c.put(t, key, data)
	return storetest.Open(t, c.store, store.Address{URL: c.url(key)})
}

// wantRequests also shows that the back end makes no request of its own.
func (c trial) wantRequests(t *testing.T, want int64) {
	t.Helper()
	if got := c.store.Stats().Requests; got != want {
		t.Errorf("the store made %d requests, want %d", got, want)
	}
	if c.wire != nil && c.wire.requests.Load() != want {
		t.Errorf("the back end sent %d requests, want %d", c.wire.requests.Load(), want)
	}
}

func runContract(t *testing.T, on target) {
	for _, tt := range []struct {
		name string
		run  func(trial, *testing.T)
	}{
		{"ranges", trial.ranges},
		{"parallel ranges", trial.parallelRanges},
		{"missing", trial.missing},
		{"forbidden", trial.refused},
		{"empty", trial.empty},
		{"replaced", trial.replaced},
		{"cut short", trial.cutShort},
		{"cancelled", trial.cancelled},
		{"odd keys", trial.oddKeys},
	} {
		t.Run(tt.name, func(t *testing.T) {
			if on.wire != nil {
				on.wire.requests.Store(0)
				on.wire.cutAfter.Store(0)
			}
			tt.run(trial{on, storetest.Over(on.scheme, on.backend)}, t)
		})
	}
}

func (c trial) ranges(t *testing.T) {
	const size = 100_000
	data := storetest.Random(1, size)
	object := c.create(t, "ranges.zip", data)
	if version, err := object.Probe(t.Context()); err != nil || version.Size != size || version.Tag == "" || c.wire != nil && !version.Trusted {
		t.Fatalf("Probe = %+v, %v", version, err)
	}
	fetched := int64(1)
	for _, r := range [][2]int{{0, 1}, {0, size}, {1, size}, {size - 1, size}, {4321, 70_000}, {5, 5}} {
		storetest.WantBytes(t, object, r[0], data[r[0]:r[1]])
		fetched += int64(r[1] - r[0])
	}
	c.wantRequests(t, 6) // The empty range takes none.
	if got := c.store.Stats().Bytes; got != fetched {
		t.Errorf("fetched %d bytes, want %d", got, fetched)
	}
}

func (c trial) parallelRanges(t *testing.T) {
	data := storetest.Random(2, 3<<20+7)
	object := c.create(t, "parallel.zip", data)
	storetest.WantBytes(t, object, 7, data[7:])
	c.wantRequests(t, 6)
	tail, err := object.OpenTail(t.Context(), urgent)
	must(t, err)
	wantSpan(t, tail, data, len(data)-store.FirstRead, len(data))
	tail.Close()
	c.wantRequests(t, 6+9)
}

func (c trial) missing(t *testing.T) {
	_, err := storetest.Probe(t.Context(), c.store, c.url("missing.zip"))
	storetest.WantError(t, err, store.ErrNotFound)
	c.wantRequests(t, 1)
}

func (c trial) refused(t *testing.T) {
	_, err := storetest.Probe(t.Context(), c.store, c.forbidden)
	storetest.WantError(t, err, c.denial)
	c.wantRequests(t, 1)
}

func (c trial) empty(t *testing.T) {
	if version, err := c.create(t, "empty.zip", nil).Probe(t.Context()); err != nil || version.Size != 0 {
		t.Errorf("Probe = %+v, %v", version, err)
	}
	c.wantRequests(t, 1)
}

func (c trial) replaced(t *testing.T) {
	for _, size := range []int{1000, 2000, 10, 0} {
		old, fresh := storetest.Random(3, 1000), storetest.Random(4, size)
		object := c.create(t, "replaced.zip", old)
		storetest.WantBytes(t, object, 0, old[:10])
		reopened := c.create(t, "replaced.zip", fresh)
		for _, off := range []int{0, 500} {
			got, err := storetest.Read(t.Context(), object, off, 100)
			storetest.WantError(t, err, store.ErrChanged)
			if len(got) > 0 {
				t.Errorf("got %d bytes of a new version of %d", len(got), size)
			}
		}
		storetest.WantBytes(t, reopened, 0, fresh)
	}
}

func (c trial) cutShort(t *testing.T) {
	data := storetest.Random(5, 200_000)
	object := c.create(t, "cut.zip", data)
	if c.wire == nil { // A file is cut short by being truncated.
		stream := startReading(t.Context(), t, object, len(data))
		c.put(t, "cut.zip", data[:100])
		_, err := io.ReadAll(stream)
		storetest.WantError(t, err, store.ErrChanged)
		return
	}
	c.wire.cutAfter.Store(60_000)
	storetest.WantBytes(t, object, 0, data)
	c.wantRequests(t, 4)

	c.wire.cutAfter.Store(10)
	_, err := storetest.Read(t.Context(), object, 0, len(data))
	storetest.WantError(t, err, store.ErrUnavailable, "cut short")
	c.wantRequests(t, 4+5)
}

func (c trial) cancelled(t *testing.T) {
	object := c.create(t, "cancelled.zip", storetest.Random(6, 1<<20))
	ctx, cancel := context.WithCancel(t.Context())
	stream := startReading(ctx, t, object, 1<<20)
	cancel()
	_, err := io.ReadAll(stream)
	storetest.WantError(t, err, context.Canceled)
	_, err = object.Probe(ctx)
	storetest.WantError(t, err, context.Canceled)
	c.wantRequests(t, 1)
}

func (c trial) oddKeys(t *testing.T) {
	// Each holds its own name, so that no two can be mistaken for each other.
	keys := []string{"a b.zip", "a+b.zip", "a%20b.zip", "a%2Bb.zip", "100%.zip", "d/e f/größe-日本.zip", "d%2Fe.zip", "d/e.zip", "q?x=1&y#z.zip"}
	var objects []*store.Object
	for _, key := range keys {
		objects = append(objects, c.create(t, key, []byte(key)))
	}
	for i, key := range keys {
		storetest.WantBytes(t, objects[i], 0, []byte(key))
	}
}

// startReading opens the first n bytes of object and reads one.
func startReading(ctx context.Context, t *testing.T, object *store.Object, n int) io.ReadCloser {
	t.Helper()
	stream, err := object.OpenRange(ctx, 0, int64(n))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { stream.Close() })
	if _, err := stream.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	return stream
}

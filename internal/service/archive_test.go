package service

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

func TestRequestsForSmallFiles(t *testing.T) {
	r, many := newRig(t), fixture.NewMany(1, 11_478)
	source := r.put("a.zip", bucket.Bytes(many.Zip()))
	for i, step := range []struct{ entry, requests int }{{5, 10}, {6, 1}, {5, 0}} {
		source.Url = r.bucket.SignedURL("a.zip")
		got := r.text(&pb.ReadTextRequest{Source: source, Path: many.Name(step.entry)})
		requests, fetched := r.traffic()
		if got.GetContent() != string(many.Content(step.entry)) || requests != step.requests || fetched > store.FirstRead+got.GetTotalBytes()+200 {
			t.Errorf("read %d took %d requests for %d bytes", i, requests, fetched)
		}
	}
}

func TestSmallArchiveArrivesWithTheFirstRead(t *testing.T) {
	r := newRig(t)
	source := r.zip(textFile("a", "1"), textFile("b", "2"))
	a, b := r.text(&pb.ReadTextRequest{Source: source, Path: "a"}), r.text(&pb.ReadTextRequest{Source: source, Path: "b"})
	if requests, _ := r.traffic(); a.GetContent()+b.GetContent() != "12" || requests != 1 {
		t.Errorf("%d requests", requests)
	}
}

func TestUnversionedSourceIsRevalidated(t *testing.T) {
	for name, fault := range map[string]bucket.Fault{"strong": {}, "weak": {WeakETag: true}, "none": {NoETag: true, NoLastModified: true}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.bucket.FailAll(fault)
			var req *pb.ReadTextRequest
			for _, content := range []string{"old", "new"} {
				req = &pb.ReadTextRequest{Source: &pb.Source{Url: r.zip(textFile("a", content)).GetUrl()}, Path: "a"}
				if got := r.text(req).GetContent(); got != content {
					t.Errorf("got %q, want %q", got, content)
				}
			}
			r.bucket.ExpireURLs()
			_, err := r.ReadText(t.Context(), req)
			r.refused(err, pb.Reason_REASON_SOURCE_DENIED)
		})
	}
}

func TestReplacedObjectIsNeverMixedWithTheOld(t *testing.T) {
	r := newRig(t)
	build := func(a, b string) *pb.Source {
		return r.zip(textFile(a, a), textFile(b, b), fixture.File{Name: "pad", Data: fixture.Random(1, 3<<20), Method: fixture.Store})
	}
	r.text(&pb.ReadTextRequest{Source: build("a", "b"), Path: "a"})
	if got := r.text(&pb.ReadTextRequest{Source: build("b", "a"), Path: "b"}).GetContent(); got != "b" {
		t.Errorf("got %q", got)
	}
}

func TestCallersShareALoadButNotItsFailure(t *testing.T) {
	r := newRig(t)
	source := r.zip(textFile("a", "1"))
	arrived := make(chan struct{})
	r.bucket.SetFaults(func(n int, _ *http.Request) bucket.Fault {
		if n == 1 {
			close(arrived)
		}
		return bucket.Fault{Stall: n == 1}
	})
	leader, cancel := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	wg.Go(func() { _, _ = r.ReadText(leader, &pb.ReadTextRequest{Source: source, Path: "a"}) })
	<-arrived
	for range 50 {
		wg.Go(func() {
			if got, err := r.ReadText(t.Context(), &pb.ReadTextRequest{Source: source, Path: "a"}); got.GetContent() != "1" {
				t.Error(err)
			}
		})
	}
	cancel()
	wg.Wait()
	if requests, _ := r.traffic(); requests != 2 {
		t.Errorf("%d requests", requests)
	}
}

func TestDirectoryLimitsNameTheirFlag(t *testing.T) {
	for flag, adjust := range map[string]func(*Config){
		"--max-entries":         func(c *Config) { c.Limits.Entries = 1 },
		"--max-directory-bytes": func(c *Config) { c.Limits.DirectoryBytes = 100 },
	} {
		r := newRig(t, adjust)
		_, err := r.ListEntries(t.Context(), &pb.ListEntriesRequest{Source: r.zip(textFile("a", ""), textFile("b", ""))})
		if r.refused(err, pb.Reason_REASON_LIMIT).GetLimitFlag() != flag || !strings.Contains(err.Error(), flag) {
			t.Errorf("got %v, want %s", err, flag)
		}
	}
}

// A panickingBackend panics while it is armed.
type panickingBackend struct {
	store.Backend
	armed *atomic.Bool
}

func (b panickingBackend) Get(ctx context.Context, req store.Request) (*store.Reply, error) {
	if b.armed.Load() {
		panic("a fault")
	}
	return b.Backend.Get(ctx, req)
}

func TestPanicFailsOneCall(t *testing.T) {
	var armed atomic.Bool
	r := newRig(t, func(c *Config) {
		c.Logger = slog.New(slog.DiscardHandler)
		c.Store.Backends["http"] = panickingBackend{c.Store.Backends["http"], &armed}
	})
	source := r.zip(textFile("a", "1"), fixture.File{Name: "big", Data: fixture.LogBytes(1, 8<<20), Method: fixture.Store})
	armed.Store(true)
	_, err := r.ListEntries(t.Context(), &pb.ListEntriesRequest{Source: source})
	r.refused(err, pb.Reason_REASON_UNSPECIFIED)
	armed.Store(false)
	r.text(&pb.ReadTextRequest{Source: source, Path: "big", ByteLimit: 1})
	armed.Store(true)
	_, err = r.bytes(&pb.ReadEntryRequest{Source: source, Path: "big"})
	r.refused(err, pb.Reason_REASON_UNSPECIFIED)
	_, err = r.search(&pb.SearchRequest{Source: source, Pattern: "x"})
	r.refused(err, pb.Reason_REASON_UNSPECIFIED)
	armed.Store(false)
	r.text(&pb.ReadTextRequest{Source: source, Path: "a"})
}

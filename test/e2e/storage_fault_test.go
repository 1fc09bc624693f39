package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

// Passing faults strike the cold read, and then the read of the entry.
func TestPassingStorageFaults(t *testing.T) {
	t.Parallel()
	if store.DefaultStallTimeout >= 10*time.Second {
		t.Errorf("by default a stalled request is replaced after %v, want within 10 s", store.DefaultStallTimeout)
	}
	for name, fault := range map[string]bucket.Fault{
		"429":                  {Status: 429, RetryAfter: "0"},
		"500":                  {Status: 500},
		"503":                  {Status: 503},
		"dropped connection":   {Drop: true},
		"body cut short":       {CutAfter: 1000},
		"stall before headers": {Stall: true},
		"stall in the body":    {StallAfter: 1000},
	} {
		t.Run(name, func(t *testing.T) {
			w := deploy(t, "--stall-timeout=500ms")
			job := w.upload(logZip())
			for _, offset := range []int{0, 9 * mib} {
				w.bucket.FailNext(1, fault)
				w.wantFile(file(job, logName, "byte_offset", offset), testLog()[offset:][:mib])
			}
		})
	}
}

func TestCutBodyResumesWhereItStopped(t *testing.T) {
	t.Parallel()
	const cut = 10_000
	w := deploy(t)
	w.bucket.FailAll(bucket.Fault{CutAfter: cut})
	w.wantFile(file(w.upload(sample()), sampleName), []byte(fixture.SampleText))
	requests := w.bucket.Requests()
	for i, r := range requests {
		if want := fmt.Sprintf("bytes=%d-%d", i*cut, len(sample())-1); r.Range != want {
			t.Errorf("request %d asks for %s, want %s", i+1, r.Range, want)
		}
	}
	if want := len(sample())/cut + 1; len(requests) != want {
		t.Errorf("made %d requests, want %d", len(requests), want)
	}
}

func TestStoresWithQuirks(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]bucket.Fault{
		"no suffix ranges": {RefuseSuffix: true},
		"no Accept-Ranges": {NoAcceptRanges: true},
		"weak ETag":        {WeakETag: true},
		"no validator":     {NoETag: true, NoLastModified: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := deploy(t)
			w.bucket.FailAll(fault)
			w.wantFile(file(w.upload(logZip()), logName, "tail_lines", 5), fixture.LastLines(testLog(), 5))
		})
	}
	t.Run("no ranges, and a small archive", func(t *testing.T) {
		w := deploy(t)
		w.bucket.FailAll(bucket.Fault{IgnoreRange: true})
		w.wantFile(file(w.upload(sample()), sampleName), []byte(fixture.SampleText))
	})
}

// A lasting fault gives its cause after a bounded number of requests, and is not remembered.
func TestLastingStorageFaults(t *testing.T) {
	t.Parallel()
	const attempts, firstReadParts = 5, 9
	for name, tt := range map[string]struct {
		fault       bucket.Fault
		archive     []byte
		cause       string
		maxRequests int
	}{
		"503":                 {bucket.Fault{Status: 503}, sample(), "503", attempts},
		"429 for a long time": {bucket.Fault{Status: 429, RetryAfter: "120"}, sample(), "retry after 2m", 1},
		"dropped connections": {bucket.Fault{Drop: true}, sample(), "after 5 attempts", attempts},
		"403":                 {bucket.Fault{Status: 403}, sample(), "403", 2},
		"404":                 {bucket.Fault{Status: 404}, sample(), "404", 1},
		"wrong Content-Range": {bucket.Fault{WrongRange: true}, logZip(), "Content-Range", firstReadParts},
		"no ranges":           {bucket.Fault{IgnoreRange: true}, logZip(), "ignored the Range header", firstReadParts},
		"GCS transcoding":     {bucket.Fault{Transcode: true}, sample(), "Content-Encoding", 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := deploy(t)
			job := w.upload(tt.archive)
			w.bucket.FailAll(tt.fault)
			text := w.wantRefusal("list_artifact_files", inJob(job), tt.cause, w.downloadURL(job))
			if strings.Contains(text, "inaccessible") {
				t.Errorf("a fault of storage is reported as a denial: %s", text)
			}
			w.wantCost("the failure", tt.maxRequests, anyNumber)

			w.bucket.SetFaults(nil)
			if w.call("list_artifact_files", inJob(job)).TotalFiles == 0 {
				t.Error("the archive is empty once storage has recovered")
			}
		})
	}
}

func TestRedirectOutOfTheAllowListIsNotFollowed(t *testing.T) {
	t.Parallel()
	w, other := deploy(t), bucket.New(bucket.Options{})
	defer other.Close()
	other.Put("a.zip", bucket.Bytes(sample()))
	w.bucket.FailAll(bucket.Fault{Redirect: other.SignedURL("a.zip")})
	w.wantRefusal("get_artifact_file", file(w.upload(sample()), sampleName), "redirect")
	if len(other.Requests()) > 0 {
		t.Error("the other bucket was asked")
	}
}

// onEntry runs change once, when storage is first asked for the start of logZip's
// log: after the directory has been read.
func (w *world) onEntry(change func()) {
	once := sync.OnceFunc(change)
	w.bucket.SetFaults(func(_ int, r *http.Request) bucket.Fault {
		if strings.HasPrefix(r.Header.Get("Range"), "bytes=0-") {
			once()
			return bucket.Fault{CutAfter: 1000}
		}
		return bucket.Fault{}
	})
}

func TestExpiredSignatureIsRenewedThroughGitLab(t *testing.T) {
	t.Parallel()
	w := deploy(t)
	w.resetCounts()
	w.onEntry(w.bucket.ExpireURLs)
	w.wantFile(file(w.upload(logZip()), logName, "tail_lines", 5), fixture.LastLines(testLog(), 5))
	if asked := len(w.gitlab.Requests()); asked != 5 {
		t.Errorf("GitLab got %d requests, want the three of a check, and the two of a repeated one", asked)
	}

	w.onEntry(func() {
		w.gitlab.UpdateProject(projectID, func(p *fakegitlab.Project) { delete(p.Members, "dev") })
		w.bucket.ExpireURLs()
	})
	w.wantRefusal("get_artifact_file", file(w.upload(logZip()), logName, "tail_lines", 5), "Job not found or inaccessible")
}

func TestObjectReplacedInMidRead(t *testing.T) {
	t.Parallel()
	// The two have the same size and layout, and a window is not checked by CRC.
	version := func(letter string) []byte {
		return fixture.Zip(fixture.File{Name: logName, Data: bytes.Repeat([]byte(letter+"\n"), 2*mib), Method: fixture.Store})
	}
	w := deploy(t)
	job := w.upload(version("a"))
	w.onEntry(func() { w.bucket.Put(w.gitlab.ArchiveKey(job), bucket.Bytes(version("b"))) })
	w.wantFile(file(job, logName, "byte_limit", 4000), bytes.Repeat([]byte("b\n"), 2000))

	// Each reply is cut short, and the next comes from the other version.
	job = w.upload(version("a"))
	versions := []bucket.Object{bucket.Bytes(version("a")), bucket.Bytes(version("b"))}
	w.bucket.SetFaults(func(n int, _ *http.Request) bucket.Fault {
		w.bucket.Put(w.gitlab.ArchiveKey(job), versions[n%2])
		return bucket.Fault{CutAfter: 1000}
	})
	w.wantRefusal("get_artifact_file", file(job, logName, "byte_limit", 4000), "replaced", w.downloadURL(job))
}

func TestDamagedEntryIsNeverReturnedWhole(t *testing.T) {
	t.Parallel()
	damaged := fixture.Zip(
		fixture.File{Name: "bad.txt", Data: []byte("total: 100\n"), Method: fixture.Store},
		fixture.File{Name: "good.txt", Data: []byte("fine\n")},
	)
	w := deploy(t)
	job := w.upload(bytes.Replace(damaged, []byte("total: 100"), []byte("total: 900"), 1))
	for range 2 {
		w.wantRefusal("get_artifact_file", file(job, "bad.txt"), "corrupt", w.downloadURL(job))
	}
	w.wantFile(file(job, "good.txt"), []byte("fine\n"))
}

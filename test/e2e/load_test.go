package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
	"gitlab.com/artifact-proxy/artifact-proxy/test/stack"
)

// patientService keeps a busy test machine from passing for an overloaded service.
var patientService = []string{"--max-wait=" + patience.String(), neverStalls}

func TestCrowdOnOneColdArchiveFetchesOneDirectory(t *testing.T) {
	t.Parallel()
	const callers = 200
	w, a := deploy(t, patientService...), files200k()
	job := w.upload(a.zip)
	_, release := w.holdStorage()
	var crowd errgroup.Group
	for i := range callers {
		crowd.Go(func() error { return w.read(file(job, a.Name(i*900), "byte_limit", 32<<10), a.Content(i*900)) })
	}
	eventually(t, "all callers are in the service", func() bool { return w.rpcsInFlight() == callers })
	release()
	check(t, crowd.Wait())
	// A second fetch of the directory would be over ten times the slack.
	w.wantCost("the crowd", anyNumber, directorySize(a.zip)+callers*smallEntry+2*mib)
}

func TestManyLargeColdArchivesAtOnce(t *testing.T) {
	t.Parallel()
	archives := 60
	if stack.Race {
		archives = 6
	}
	w, a := deploy(t, patientService...), files200k()
	_, release := w.holdStorage()
	var crowd errgroup.Group
	for i := range archives {
		job := w.upload(a.zip)
		crowd.Go(func() error { return w.read(file(job, a.Name(i*3000)), a.Content(i*3000)) })
	}
	eventually(t, "all callers are in the service", func() bool { return w.rpcsInFlight() == archives })
	release()
	check(t, crowd.Wait())
	if fetched := int64(metric(t, w.Proxy, "artifact_proxy_fetched_bytes_total")); fetched < int64(archives)*directorySize(a.zip) {
		t.Errorf("the service fetched %d bytes, too few for %d directories of %d", fetched, archives, directorySize(a.zip))
	}
	wantPeakUnder(t, w.Proxy, 1024*mib)
}

func TestSmallReadsGoOnDuringBigSearches(t *testing.T) {
	t.Parallel()
	const searches, reads = 8, 20
	w, a := deploy(t, append([]string{"--max-call-time=1h"}, patientService...)...), files11k()
	ctx, stop := context.WithCancel(t.Context())
	var searchers sync.WaitGroup
	defer searchers.Wait()
	defer stop()
	greedy := w.connect(reporterToken)
	for range searches {
		// With no literal to look for, this takes minutes over 4 GiB.
		args := inJob(w.addJob(fakegitlab.Job{Archive: huge()}), "pattern", `\w{40}\d{40}`, "glob", fixture.HugeFiller)
		searchers.Go(func() {
			if _, err := w.try(ctx, greedy, "search_artifact_files", args); !errors.Is(err, context.Canceled) {
				t.Errorf("a search ended before the small reads did, with %v", err)
			}
		})
	}
	eventually(t, "the searches are under way", func() bool { return w.rpcsInFlight() == searches && w.bucket.BytesSent() > 32*mib })

	job := w.upload(a.zip)
	for i := range reads {
		w.wantFile(file(job, a.Name(i*500)), a.Content(i*500))
	}
	if found := w.call("search_artifact_files", inJob(job, "pattern", "pkg-", "glob", a.Name(3))); len(found.Matches) == 0 {
		t.Error("a small search found nothing")
	}
	wantPeakUnder(t, w.Proxy, 1024*mib)
}

func TestOverloadIsRefusedAndPasses(t *testing.T) {
	t.Parallel()
	w := deploy(t, "--max-searches=1", "--max-wait=50ms", neverStalls)
	job := w.addJob(fakegitlab.Job{Archive: huge()})
	w.call("list_artifact_files", inJob(job))
	args := inJob(job, "pattern", "INFO", "limit", 1, "glob", fixture.HugeFiller)

	waiting, release := w.holdStorage()
	first := background(func() error {
		r, err := w.try(t.Context(), w.Session, "search_artifact_files", args)
		if err == nil && len(r.Matches) != 1 {
			return fmt.Errorf("the first search found %v", r.Matches)
		}
		return err
	})
	eventually(t, "the first search reaches storage", func() bool { return waiting.Load() > 0 })
	w.wantRefusal("search_artifact_files", args, "busy", "again shortly")
	release()
	check(t, first())
	wantPhrases(t, metricsPage(t, w.Proxy), `code="ResourceExhausted"`)
	eventually(t, "the first search has left", func() bool { return w.rpcsInFlight() == 0 })
	w.call("search_artifact_files", args)
}

// Each result takes many megabytes on its way out.
func TestCrowdOfLargeResults(t *testing.T) {
	t.Parallel()
	const memory = 256 * mib
	callers := 200
	if stack.Race {
		callers = 20
	}
	// JSON spells an escape in six bytes.
	content := bytes.Repeat([]byte("\x1b[0m\n"), mib/5)
	w := newWorld(t)
	w.start(stack.Config{HTTP: true, Allow: w.prefixes(), ServiceArgs: patientService, MCPArgs: []string{fmt.Sprint("--max-memory=", memory)}})
	args := file(w.upload(fixture.Zip(fixture.File{Name: logName, Data: content})), logName)
	var crowd sync.WaitGroup
	for range callers {
		crowd.Go(func() {
			_, body := post(t, http.DefaultTransport, w.Endpoint(), map[string]string{"Private-Token": devToken}, args)
			if strings.Count(body, `u001b[0m`) != 2*len(content)/5 && !strings.Contains(body, "try again shortly") {
				t.Errorf("got neither the whole file, twice, nor a refusal: %.200s", body)
			}
		})
	}
	crowd.Wait()
	wantPeakUnder(t, w.MCP, 2*memory)
	w.wantFile(args, content)
}

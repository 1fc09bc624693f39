package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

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

func TestOverloadIsRefusedAndPasses(t *testing.T) {
	t.Parallel()
	w := deploy(t, "--max-memory=64MiB", "--max-wait=50ms", neverStalls)
	job := w.upload(logZip())
	w.call("list_artifact_files", inJob(job))
	args := file(job, logName, "byte_limit", mib)

	// Together these need more than one caller may have.
	_, release := w.holdStorage()
	results := make(chan error, 10)
	for range cap(results) {
		go func() { results <- w.read(args, testLog()[:mib]) }()
	}
	wantPhrases(t, fmt.Sprint(<-results), "again shortly")
	release()
	for range cap(results) - 1 {
		if err := <-results; err != nil {
			wantPhrases(t, err.Error(), "again shortly")
		}
	}
	wantPhrases(t, metricsPage(t, w.Proxy), `code="ResourceExhausted"`)
	w.wantFile(args, testLog()[:mib])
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
	args := file(w.upload(fixture.Zip(fixture.File{Name: logName, Data: content})), logName, "byte_limit", mib)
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

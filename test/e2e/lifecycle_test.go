package e2e

import (
	"context"
	"errors"
	"net/http"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
	"gitlab.com/artifact-proxy/artifact-proxy/test/stack"
)

// holdStorage keeps requests to the bucket unanswered until release is called. It
// returns how many are waiting, less those whose client has given up.
func (w *world) holdStorage() (waiting *atomic.Int64, release func()) {
	waiting, released := new(atomic.Int64), make(chan struct{})
	w.bucket.SetFaults(func(_ int, r *http.Request) bucket.Fault {
		waiting.Add(1)
		defer waiting.Add(-1)
		select {
		case <-released:
		case <-r.Context().Done():
		}
		return bucket.Fault{}
	})
	return waiting, sync.OnceFunc(func() { close(released) })
}

// neverStalls leaves it to the test when a held request ends.
const neverStalls = "--stall-timeout=1h"

func TestServiceRestartsUnderARunningFrontEnd(t *testing.T) {
	t.Parallel()
	// No other program can take a socket's path between the two lives, as it can a port.
	listen := "--listen=unix:" + filepath.Join(t.TempDir(), "s")
	w, a := deploy(t, listen), files11k()
	restart := func() {
		proxy, err := w.bin.Proxy(nil, listen, "--allow="+w.bucket.URL)
		check(t, err)
		w.Proxy = proxy
	}
	job := w.upload(a.zip)
	page := w.call("list_artifact_files", inJob(job, "limit", 10))

	check(t, w.Proxy.Stop())
	restart()
	if next := w.call("list_artifact_files", inJob(job, "limit", 10, "cursor", page.NextCursor)); next.Files[0].Path != a.Name(10) {
		t.Errorf("after a restart the cursor goes on at %s, want %s", next.Files[0].Path, a.Name(10))
	}

	waiting, release := w.holdStorage()
	read := background(func() error { return w.read(file(job, a.Name(7)), a.Content(7)) })
	eventually(t, "the read reaches storage", func() bool { return waiting.Load() > 0 })
	w.Proxy.Kill()
	release()
	restart()
	if err := read(); err != nil {
		t.Errorf("a call in progress during a crash: %v", err)
	}
}

func TestSIGTERMDrains(t *testing.T) {
	t.Parallel()
	for name, pick := range map[string]func(*world) *stack.Process{
		"artifact-proxy": func(w *world) *stack.Process { return w.Proxy },
		"artifact-mcp":   func(w *world) *stack.Process { return w.MCP },
	} {
		t.Run(name, func(t *testing.T) {
			w := deploy(t, neverStalls)
			process, job := pick(w), w.upload(sample())
			probe := func(path string) int {
				status, _, err := process.Probe(path)
				check(t, err)
				return status
			}
			if status := probe("/readyz"); status != http.StatusOK {
				t.Errorf("/readyz answers %d at first", status)
			}
			waiting, release := w.holdStorage()
			read := background(func() error { return w.read(file(job, sampleName), []byte(fixture.SampleText)) })
			eventually(t, "the read reaches storage", func() bool { return waiting.Load() > 0 })

			stopped := background(process.Stop)
			eventually(t, "it is no longer ready", func() bool { return probe("/readyz") == http.StatusServiceUnavailable })
			if status := probe("/healthz"); status != http.StatusOK {
				t.Errorf("/healthz answers %d during the drain", status)
			}
			release()
			check(t, errors.Join(read(), stopped()))
		})
	}
}

func TestStdioEndsWithItsClient(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.start(stack.Config{})
	w.wantFile(file(w.upload(sample()), sampleName), []byte(fixture.SampleText))
	check(t, w.Session.Close())
	check(t, w.MCP.Wait())
}

func TestClientThatGoesAwayLeavesNothingRunning(t *testing.T) {
	t.Parallel()
	for name, overHTTP := range map[string]bool{"stdio": false, "HTTP": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.start(stack.Config{HTTP: overHTTP, Allow: w.prefixes(), ServiceArgs: []string{neverStalls}})
			var jobs []int64
			const callers = 20
			for range callers {
				job := w.upload(logZip())
				w.call("list_artifact_files", inJob(job))
				jobs = append(jobs, job)
			}
			// Idle connections have goroutines too: at most this many for each descriptor.
			const perConnection = 2
			unexplained := func(p *stack.Process) float64 {
				return metric(t, p, "go_goroutines") - perConnection*metric(t, p, "process_open_fds")
			}
			proxyBefore, mcpBefore := unexplained(w.Proxy), unexplained(w.MCP)

			waiting, _ := w.holdStorage()
			ctx, leave := context.WithCancel(t.Context())
			var calls sync.WaitGroup
			for i, job := range jobs {
				tool, args := "get_artifact_file", file(job, logName, "tail_lines", 1)
				if i%10 == 0 {
					tool, args = "search_artifact_files", inJob(job, "pattern", "panic")
				}
				calls.Go(func() {
					if _, err := w.try(ctx, w.Session, tool, args); !errors.Is(err, context.Canceled) {
						t.Errorf("%s ended with %v", tool, err)
					}
				})
			}
			eventually(t, "all calls wait for storage", func() bool { return w.rpcsInFlight() == callers && waiting.Load() >= callers })
			leave()
			calls.Wait()
			eventually(t, "the calls and their requests end", func() bool { return w.rpcsInFlight() == 0 && waiting.Load() == 0 })
			eventually(t, "their goroutines end", func() bool {
				const slack = callers / 4
				return unexplained(w.Proxy) <= proxyBefore+slack && unexplained(w.MCP) <= mcpBefore+slack
			})

			w.bucket.SetFaults(nil)
			w.wantFile(file(jobs[1], logName, "tail_lines", 1), fixture.LastLines(testLog(), 1))
		})
	}
}

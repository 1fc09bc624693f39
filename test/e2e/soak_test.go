package e2e

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
	"gitlab.com/artifact-proxy/artifact-proxy/test/stack"
)

var fullSoak = flag.Bool("soak", false, "run TestSoak for five minutes")

// TestSoak checks every answer while one storage request in ten goes wrong,
// signatures expire, and new jobs keep the cache evicting.
func TestSoak(t *testing.T) {
	const callers, callsPerRound, jobsPerRound = 8, 25, 4
	// Under the race detector, a search beside seven other callers can take a minute.
	w := newWorld(t)
	w.start(stack.Config{
		HTTP: true, Allow: w.prefixes(), MCPArgs: []string{"--call-timeout=" + (3 * patience).String()},
		ServiceArgs: []string{
			fmt.Sprint("--max-memory=", smallMemory), "--stall-timeout=1s", "--max-wait=" + patience.String(), "--max-call-time=" + (2 * patience).String(),
		},
	})
	faults := []bucket.Fault{{Status: 429}, {Status: 500}, {Status: 503}, {Drop: true}, {CutAfter: 700}, {CutAfter: 100_000}}
	var injected, right, refused atomic.Int64
	w.bucket.SetFaults(func(n int, _ *http.Request) (fault bucket.Fault) {
		switch {
		case n%499 == 0:
			fault = bucket.Fault{StallAfter: 500}
		case n%307 == 0:
			w.bucket.ExpireURLs()
		case n%10 == 0:
			fault = faults[n/10%len(faults)]
		default:
			return fault
		}
		injected.Add(1)
		return fault
	})

	var (
		jobs     []soakJobs
		proxyRSS []int64
		mcpRSS   []int64
	)
	rounds := 2
	if stack.Race {
		rounds = 1
	}
	for round, start := 0, time.Now(); round < rounds || *fullSoak && time.Since(start) < 5*time.Minute; round++ {
		for range jobsPerRound {
			jobs = append(jobs, soakJobs{many: w.upload(files11k().zip), log: w.upload(logZip())})
		}
		var crowd errgroup.Group
		for caller := range callers {
			random := rand.New(rand.NewPCG(uint64(round), uint64(caller)))
			crowd.Go(func() error {
				for range callsPerRound {
					// Most calls go to recent jobs.
					err := w.soakCall(random, jobs[len(jobs)-1-int(random.ExpFloat64()*4)%len(jobs)])
					if refusal, ok := errors.AsType[stack.ToolError](err); ok && strings.Contains(string(refusal), "storage") {
						refused.Add(1) // Faults in a row can outlast the retries.
						t.Logf("%.160s", refusal)
					} else if err != nil {
						return err
					} else {
						right.Add(1)
					}
				}
				return nil
			})
		}
		check(t, crowd.Wait())
		if *fullSoak {
			w.resetCounts()
			proxyRSS, mcpRSS = append(proxyRSS, rss(t, w.Proxy)), append(mcpRSS, rss(t, w.MCP))
		}
	}
	t.Logf("%d right answers and %d clear errors, with %d faults injected", right.Load(), refused.Load(), injected.Load())
	if injected.Load() == 0 || refused.Load() > right.Load()/20 {
		t.Error("want faults, and nearly all calls to outlive them")
	}
	wantPeakUnder(t, w.Proxy, 2*smallMemory)
	if *fullSoak {
		if metric(t, w.Proxy, "artifact_proxy_cache_evictions_total") == 0 {
			t.Error("the cache never filled")
		}
		wantFlat(t, "artifact-proxy", proxyRSS)
		wantFlat(t, "artifact-mcp", mcpRSS)
	}
}

type soakJobs struct{ many, log int64 }

// soakCall makes one random call, and fails unless the answer is right.
func (w *world) soakCall(random *rand.Rand, jobs soakJobs) error {
	many, log := files11k(), testLog()
	i, offset := random.IntN(many.Len()), random.IntN(len(log)-mib)
	switch kind := random.IntN(20); {
	case kind < 10:
		return w.read(file(jobs.many, many.Name(i)), many.Content(i))
	case kind < 14:
		limit := 1 + random.IntN(128<<10)
		return w.read(file(jobs.log, logName, "byte_offset", offset, "byte_limit", limit), log[offset:][:limit])
	case kind < 16:
		lines := 1 + random.IntN(200)
		return w.read(file(jobs.log, logName, "tail_lines", lines), fixture.LastLines(log, lines))
	case kind < 18:
		start := bytes.LastIndexByte(log[:offset], '\n') + 1
		line := log[start : offset+bytes.IndexByte(log[offset:], '\n')+1]
		return w.read(file(jobs.log, logName, "start_line", 1+bytes.Count(log[:start], []byte("\n")), "line_limit", 1), line)
	case kind < 19:
		list, err := w.try(w.t.Context(), w.Session, "list_artifact_files", inJob(jobs.many, "glob", many.Name(i)))
		if err == nil && (len(list.Files) != 1 || list.Files[0].Path != many.Name(i)) {
			return fmt.Errorf("%s lists %v", many.Name(i), list.Files)
		}
		return err
	}
	found, err := w.try(w.t.Context(), w.Session, "search_artifact_files", inJob(jobs.many, "pattern", regexp.QuoteMeta(many.Name(i))))
	if err == nil && (len(found.Matches) != 1 || found.Matches[0].Path != many.Name(i) || found.Stopped != "complete" || len(found.Skipped) > 0) {
		return fmt.Errorf("a search for %s gives %+v", many.Name(i), found)
	}
	return err
}

func rss(t *testing.T, p *stack.Process) int64 {
	bytes, err := p.RSS()
	check(t, err)
	return bytes
}

// wantFlat compares the last third of the samples with the one before. The first
// is for the cache to fill.
func wantFlat(t *testing.T, name string, samples []int64) {
	third := len(samples) / 3
	median := func(of []int64) int64 { return slices.Sorted(slices.Values(of))[len(of)/2] }
	before, after := median(samples[third:2*third]), median(samples[2*third:])
	t.Logf("%s: a median of %d MiB, then %d MiB", name, before/mib, after/mib)
	if after > before+before/10 {
		t.Errorf("%s grew by over a tenth", name)
	}
}

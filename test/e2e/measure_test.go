package e2e

import (
	"bytes"
	"encoding/binary"
	"math"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
	"gitlab.com/artifact-proxy/artifact-proxy/test/stack"
)

const (
	mib = 1 << 20

	// patience only turns a hang into a failure. No test asserts a speed.
	patience = 2 * time.Minute
)

// An archive is a generated zip of many small files.
type archive struct {
	*fixture.Many
	zip []byte
}

func manyFiles(entries int) func() archive {
	return sync.OnceValue(func() archive {
		many := fixture.NewMany(1, entries)
		return archive{many, many.Zip()}
	})
}

// The tests share these, and change none.
var (
	files11k, files200k = manyFiles(11_478), manyFiles(200_000)

	sample = sync.OnceValue(func() []byte { return fixture.Zip(fixture.Sample()...) })
	huge   = sync.OnceValue(func() *fixture.Huge { return fixture.NewHuge() })

	// testLog is deflated in logZip, as logName. The padding keeps it out of the first read.
	testLog = sync.OnceValue(func() []byte { return fixture.LogBytes(1, 24*mib) })
	logZip  = sync.OnceValue(func() []byte {
		return fixture.Zip(
			fixture.File{Name: logName, Data: testLog()},
			fixture.File{Name: "padding.bin", Data: fixture.Random(1, 2*mib), Method: fixture.Store},
		)
	})
)

const (
	sampleName = "ci_artifacts.txt"
	logName    = "logs/test.log"
)

// The end record of a zip without a comment, and where its fields lie.
const (
	endSize         = 22
	endDirectoryLen = 12
	endDirectoryAt  = 16
)

func directorySize(zip []byte) int64 {
	if size := binary.LittleEndian.Uint32(zip[len(zip)-endSize+endDirectoryLen:]); size != math.MaxUint32 {
		return int64(size)
	}
	const end64DirectoryLen = 40
	return int64(binary.LittleEndian.Uint64(zip[bytes.LastIndex(zip, []byte("PK\x06\x06"))+end64DirectoryLen:]))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantPhrases(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("want %q in: %.3000s", phrase, text)
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting until", what)
		}
	}
}

// background runs f on a goroutine, and returns a function that waits for it.
func background(f func() error) (wait func() error) {
	done := make(chan error, 1)
	go func() { done <- f() }()
	return func() error { return <-done }
}

// program returns the path that variable holds, or skips the test if it is not set.
func program(t *testing.T, variable string) string {
	t.Helper()
	path, set := os.LookupEnv(variable)
	if !set {
		t.Skip(variable, "is not set")
	}
	return path
}

// wantCost checks what storage was asked for since the counts were last reset, and resets them.
func (w *world) wantCost(what string, maxRequests int, maxBytes int64) {
	w.t.Helper()
	requests, sent := len(w.bucket.Requests()), w.bucket.BytesSent()
	w.t.Logf("%s: %d requests, %d bytes", what, requests, sent)
	if requests > maxRequests || sent > maxBytes {
		w.t.Errorf("%s took %d requests and %d bytes, want at most %d and %d", what, requests, sent, maxRequests, maxBytes)
	}
	w.resetCounts()
}

func metricsPage(t *testing.T, p *stack.Process) string {
	t.Helper()
	_, page, err := p.Probe("/metrics")
	check(t, err)
	return page
}

// metric returns the sum of a metric over its labels.
func metric(t *testing.T, p *stack.Process, name string) (sum float64) {
	t.Helper()
	for line := range strings.Lines(metricsPage(t, p)) {
		if strings.HasPrefix(line, name+" ") || strings.HasPrefix(line, name+"{") {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			check(t, err)
			sum += value
		}
	}
	return sum
}

func (w *world) rpcsInFlight() int {
	return int(metric(w.t, w.Proxy, "artifact_proxy_rpc_calls_in_flight"))
}

// measuresMemory is false where a process's size cannot be read, or is mostly the
// race detector's.
const measuresMemory = runtime.GOOS == "linux" && !stack.Race

func wantPeakUnder(t *testing.T, p *stack.Process, limit int64) {
	t.Helper()
	if !measuresMemory {
		return
	}
	peak, err := p.PeakRSS()
	check(t, err)
	t.Logf("peak memory: %d MiB", peak/mib)
	if peak >= limit {
		t.Errorf("the process reached %d MiB, want under %d", peak/mib, limit/mib)
	}
}

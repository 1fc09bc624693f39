package main

import (
	"fmt"
	"hash/crc32"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// timePerRun, times -runs, is how long one row may go on starting runs. Slow rows
// vary least, and would otherwise take most of the time.
const timePerRun = 500 * time.Millisecond

// A digest stands for an answer, which may be too large to keep.
type digest struct {
	size int64
	crc  uint32
}

func digestOf(p []byte) digest { return digest{int64(len(p)), crc32.ChecksumIEEE(p)} }

func (d *digest) Write(p []byte) (int, error) {
	d.size, d.crc = d.size+int64(len(p)), crc32.Update(d.crc, crc32.IEEETable, p)
	return len(p), nil
}

func (d digest) check(want digest) error {
	if d != want || d.size == 0 {
		return fmt.Errorf("wrong answer: %d bytes with CRC %08x, want %d with %08x", d.size, d.crc, want.size, want.crc)
	}
	return nil
}

// A trial is one timed call. Its answer is written to it.
type trial struct {
	digest
	began   time.Time
	elapsed time.Duration
}

func startTrial() *trial { return &trial{began: time.Now()} }

// stop stops the clock, if it runs. What follows is the benchmark's own work.
func (t *trial) stop() {
	if t.elapsed == 0 {
		t.elapsed = time.Since(t.began)
	}
}

// A contender is one way to do a piece of work.
type contender struct {
	name string
	// prepare is not timed. It returns what is.
	prepare func(run int) func(*trial) error
	// peak, if set, returns the most memory that its process has held.
	peak func() int64
}

// always prepares nothing.
func always(work func(*trial) error) func(int) func(*trial) error {
	return func(int) func(*trial) error { return work }
}

// A result holds a contender's figures, one for each run.
type result struct {
	name                     string
	times                    []time.Duration
	requests, fetched, peaks []int64
}

func (r result) time() time.Duration { return median(r.times) }

func median[T ~int64](values []T) T {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// results are those of one piece of work. The first is the baseline.
type results []result

func (rs results) of(name string) result {
	return rs[slices.IndexFunc(rs, func(r result) bool { return r.name == name })]
}

// measure runs the contenders in turn, so that a change in the machine's load
// falls on all of them.
func (b *bench) measure(contenders ...contender) (results, error) {
	rs, spent := make(results, len(contenders)), make([]time.Duration, len(contenders))
	for run := range b.runs {
		for i, c := range contenders {
			if spent[i] >= time.Duration(b.runs)*timePerRun {
				continue
			}
			work := c.prepare(run)
			b.gitlab.Reset()
			b.bucket.Reset()
			runtime.GC()

			t := startTrial()
			err := work(t)
			t.stop()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}

			var peak int64
			if c.peak != nil {
				peak = c.peak()
			}
			spent[i] += t.elapsed
			r := &rs[i]
			r.name, r.times, r.peaks = c.name, append(r.times, t.elapsed), append(r.peaks, peak)
			r.requests, r.fetched = append(r.requests, int64(len(b.bucket.Requests()))), append(r.fetched, b.bucket.BytesSent())
		}
	}
	return rs, nil
}

// peakRSS returns the most memory that a live process has held, or 0 if unknown.
func peakRSS(pid int) int64 {
	kib, _ := strconv.ParseInt(strings.TrimSuffix(procField(fmt.Sprintf("/proc/%d/status", pid), "VmHWM"), " kB"), 10, 64)
	return kib << 10
}

// procField returns a value from one of Linux's "name: value" files, or "".
func procField(file, name string) string {
	text, _ := os.ReadFile(file)
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

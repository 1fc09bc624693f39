package e2e

import (
	"bytes"
	"math"
	"regexp"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

const (
	// smallEntry is more than any file of [manyFiles] takes in its archive.
	smallEntry = 8 << 10
	anyNumber  = math.MaxInt
)

func TestCostOfSmallFiles(t *testing.T) {
	t.Parallel()
	for name, load := range map[string]func() archive{"11,478 entries": files11k, "200,000 entries": files200k} {
		t.Run(name, func(t *testing.T) {
			w, a := deploy(t), load()
			job := w.upload(a.zip)
			w.wantFile(file(job, a.Name(100)), a.Content(100))
			w.wantCost("a cold read", anyNumber, directorySize(a.zip)+smallEntry+2*mib)
			w.wantFile(file(job, a.Name(5000)), a.Content(5000))
			w.wantCost("another file", 1, smallEntry)
			w.wantFile(file(job, a.Name(5000)), a.Content(5000))
			w.wantCost("the same file", 0, 0)
			if total := w.call("list_artifact_files", inJob(job)).TotalFiles; total != a.Len() {
				t.Errorf("listed %d files, want %d", total, a.Len())
			}
			w.wantCost("a listing", 0, 0)
		})
	}
	t.Run("over 4 GiB", func(t *testing.T) {
		w := deploy(t)
		job := w.addJob(fakegitlab.Job{Archive: huge()})
		w.wantFile(file(job, fixture.HugeAfter), []byte(fixture.HugeAfter+"\n"))
		w.wantCost("a cold read", anyNumber, smallEntry+2*mib)
		w.wantFile(file(job, fixture.HugeBefore), []byte(fixture.HugeBefore+"\n"))
		w.wantCost("another file", 1, smallEntry)
		w.wantFile(file(job, fixture.HugeBefore), []byte(fixture.HugeBefore+"\n"))
		w.wantCost("the same file", 0, 0)
	})
}

func TestCostOfALargeLog(t *testing.T) {
	t.Parallel()
	w, log := deploy(t), testLog()
	job := w.upload(logZip())
	w.wantFile(file(job, logName, "tail_lines", 20), fixture.LastLines(log, 20))
	w.wantCost("the first tail", anyNumber, int64(len(logZip()))+mib)

	for _, offset := range []int{17*mib + 3, 5*mib + 1, 22 * mib} {
		w.wantFile(file(job, logName, "byte_offset", offset), log[offset:][:mib])
		w.wantCost("a window", 1, 2*mib-1)
	}
	lines := bytes.SplitAfter(log, []byte("\n"))
	const start = 123_456
	w.wantFile(file(job, logName, "start_line", start, "line_limit", 3), bytes.Join(lines[start-1:][:3], nil))
	w.wantCost("lines by number", 1, 2*mib-1)

	found := w.call("search_artifact_files", inJob(job, "pattern", "error|fatal|panic", "ignore_case", true))
	if len(found.Matches) != len(log)/(8*mib) || found.Stopped != "complete" {
		t.Errorf("the search stopped as %q with %v, want a match in each 8 MiB", found.Stopped, found.Matches)
	}
	colour := regexp.MustCompile("\x1b\\[[0-9;]*m")
	for _, match := range found.Matches {
		if want := colour.ReplaceAll(lines[match.Line-1], nil); match.Text+"\n" != string(want) {
			t.Errorf("line %d is %q, want %q", match.Line, match.Text, want)
		}
	}
}

func TestCostOfAnOrdinaryLog(t *testing.T) {
	t.Parallel()
	w, log := deploy(t), fixture.LogBytes(2, 6*mib)
	job := w.upload(fixture.Zip(
		fixture.File{Name: logName, Data: log},
		fixture.File{Name: "padding.bin", Data: fixture.Random(1, 2*mib), Method: fixture.Store},
	))
	w.call("list_artifact_files", inJob(job))
	w.resetCounts()
	w.wantFile(file(job, logName, "tail_lines", 20), fixture.LastLines(log, 20))
	w.wantCost("the first tail", 1, mib)
}

func TestCostOfSearchingManyFiles(t *testing.T) {
	t.Parallel()
	w, a := deploy(t), files11k()
	want := a.Name(a.Len() - 2)
	found := w.call("search_artifact_files", inJob(w.upload(a.zip), "pattern", regexp.QuoteMeta(want)))
	if len(found.Matches) != 1 || found.Matches[0].Path != want || found.Stopped != "complete" {
		t.Errorf("the search stopped as %q with %v, want the first line of %s", found.Stopped, found.Matches, want)
	}
	w.wantCost("a cold search", 64, int64(len(a.zip))+2*mib)
}

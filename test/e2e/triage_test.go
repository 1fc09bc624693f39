package e2e

import (
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
	"gitlab.com/artifact-proxy/artifact-proxy/test/stack"
)

func TestFailuresInEveryStorageMode(t *testing.T) {
	const pipelineID = 9
	junit := func(message string) string {
		return `<testsuite><testcase name="a"><failure>` + message + `</failure></testcase></testsuite>`
	}
	w := deploy(t)
	for name, storage := range storageModes {
		id := pipelineID + int64(storage)
		w.gitlab.AddPipeline(fakegitlab.Pipeline{ID: id, ProjectID: projectID, Status: "failed"})
		for _, job := range []fakegitlab.Job{
			{Name: "log", Log: bucket.Bytes([]byte(fixture.JobLog("make", "fatal: in the log\n", 1)))},
			{Name: "report", Reports: []fakegitlab.Report{fakegitlab.JUnit(junit("in the report"))}},
			{Name: "archive", Archive: bucket.Bytes(fixture.Zip(fixture.File{Name: "out/tests.xml", Data: []byte(junit("in the archive"))}))},
			{Name: "lost", Archive: bucket.Bytes(fixture.Zip()), Lost: true},
		} {
			job.PipelineID, job.Status, job.Storage = id, "failed", storage
			w.addJob(job)
		}
		text, err := w.Call(t.Context(), "get_pipeline_failures", stack.Args{"project_id": projectID, "pipeline_id": id})
		check(t, err)
		w.wantNoSecret(name, text)
		wantPhrases(t, text, "6: fatal: in the log", "in the report", "in the archive", `"unreadable":[{"part":"archive"`)
	}
}

func TestLogOf100MBNeedsNoService(t *testing.T) {
	w := deploy(t)
	log := fixture.JobLog("make", "the first line\n"+strings.Repeat(strings.Repeat("word ", 200)+"\n", 100_000)+"fatal: the last line\n", 1)
	job := w.addJob(fakegitlab.Job{Status: "failed", Log: bucket.Bytes([]byte(log))})
	check(t, w.Service().Stop())

	wantPhrases(t, w.call("get_job_log", inJob(job, "tail_lines", 3)).Content, "fatal: the last line")
	if found := w.call("get_job_log", inJob(job, "pattern", "^the first|^fatal")).Matches; len(found) != 2 || found[1].Line != 100_007 {
		t.Errorf("found %v", found)
	}
	wantPeakUnder(t, w.MCP, 80<<20)
	reads := 0
	for _, r := range w.gitlab.Requests() {
		if strings.HasSuffix(r.Path, "/trace") {
			reads++
		}
	}
	if reads != 2 {
		t.Errorf("two calls read the log %d times", reads)
	}
}

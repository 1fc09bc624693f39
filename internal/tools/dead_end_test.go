package tools_test

import (
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
)

func TestLogSearchForPastedTextSaysHowToQuoteIt(t *testing.T) {
	w := newRedWorld(t, []fakegitlab.Job{{Log: bucket.Bytes("TestSum (0.00s) failed in f(\n")}})
	find := func(pattern string) args { return args{"url": w.JobURL(11), "pattern": pattern} }
	holds(t, w.text(getLog, find("TestSum (0.00s)")), `"matches":[]`, `start it with \\Q`)
	w.fails(getLog, find("f("), "missing closing", `start it with \Q`)
	for _, pattern := range []string{`\QTestSum (0.00s)`, `\Qf(`, "(passed|failed)"} {
		found := w.text(getLog, find(pattern))
		holds(t, found, `"line":1`)
		lacks(t, found, "start it with")
	}
	lacks(t, w.text(getLog, find("absent")), "start it with")
}

func TestMissingPipelineSaysWhatToCheck(t *testing.T) {
	w := newRedWorld(t, nil)
	for _, tool := range []string{getFailures, listJobs} {
		w.fails(tool, red().with(args{"pipeline_id": 9}), "Pipeline not found or inaccessible", "Check url, or project_id and pipeline_id")
		w.fails(tool, args{"url": w.URL + "/group/app/-/merge_requests/9"}, "Merge request not found or inaccessible", "Check url")
	}
}

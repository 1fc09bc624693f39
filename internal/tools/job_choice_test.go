package tools_test

import (
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

func TestJobNamedByLink(t *testing.T) {
	w := newWorld(t, fixture.Sample())
	w.AddPipeline(fakegitlab.Pipeline{ID: 100, ProjectID: projectID, Ref: "fix/a", Status: "failed"})
	for _, url := range []string{
		w.URL + "/group/app/-/jobs/artifacts/fix/a/raw/ci_artifacts.txt?job=test",
		w.URL + "/api/v4/projects/group%2Fapp/jobs/artifacts/fix%2Fa/raw/ci_artifacts.txt?job=test",
	} {
		holds(t, w.text(getFile, args{"url": url}), `{"chosen_job":"`, "pipeline 100 (failed)", w.JobURL(jobID), `"job_id":7`, "Sample artifact")
	}
	lacks(t, w.text(getFile, args{"url": w.URL + "/api/v4/projects/42/jobs/7/artifacts/ci_artifacts.txt"}), "chosen_job")

	download := w.URL + "/group/app/-/jobs/artifacts/fix/a/download?job="
	_, text := w.call(getImage, args{"url": download + "test", "artifact_path": "rails_sample.jpg"})
	holds(t, text, "pixels", w.JobURL(jobID))
	w.fails(getFile, args{"url": download + "test", "artifact_path": "nope"}, "not found", w.JobURL(jobID))
	w.fails(list, args{"url": download + "tests"}, `no job "tests"`, `names there are: "test"`)
	w.fails(list, args{"url": w.URL + "/group/app/-/issues/1"}, "names no job")
}

package gitlab_test

import (
	"errors"
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	fake "gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
)

func add(gl *fake.Server, pipelines []fake.Pipeline, jobs ...fake.Job) {
	for _, p := range pipelines {
		p.ProjectID = 42
		gl.AddPipeline(p)
	}
	for _, job := range jobs {
		job.ProjectID = 42
		gl.AddJob(job)
	}
}

func TestPipelineOfARef(t *testing.T) {
	for _, listsMergeRequests := range []bool{false, true} {
		gl, c := start(t, fake.Options{MergeRequestRefs: listsMergeRequests})
		add(gl, []fake.Pipeline{
			{ID: 1, Status: "failed"}, {ID: 2, Status: "skipped"}, {ID: 3, Source: "security_orchestration_policy"}, {ID: 4, Source: "external"},
			{ID: 5, Ref: "feature"}, {ID: 6, Ref: "refs/merge-requests/1/head", Source: "merge_request_event"},
			{ID: 7, Ref: "docs", Status: "skipped"}, {ID: 8, Ref: "refs/merge-requests/2/head", Source: "merge_request_event"},
		})
		gl.AddMergeRequest(fake.MergeRequest{ProjectID: 42, IID: 1, SourceBranch: "feature", HeadPipeline: 6})
		gl.AddMergeRequest(fake.MergeRequest{ProjectID: 42, IID: 2, SourceBranch: "main", SourceProjectID: 43, HeadPipeline: 8})
		find := func(ref string) (gitlab.Pipeline, error) {
			return c.FindPipeline(t.Context(), dev, gitlab.Link{Kind: gitlab.RefLink, Project: "group/app", Ref: ref})
		}
		for ref, want := range map[string]int64{"main": 1, "": 1, "feature": 6} {
			if p, err := find(ref); p.ID != want {
				t.Errorf("ref %q: pipeline %d, %v; want %d", ref, p.ID, err, want)
			}
		}
		_, err := find("docs")
		wantError(t, err, gitlab.ErrNoPipeline, "skipped")

		// A guest sees pipelines, but no merge requests.
		gl.UpdateProject(42, func(p *fake.Project) { p.Members["dev"] = fake.Guest })
		if p, err := find("main"); p.ID != 1 {
			t.Errorf("for a guest: pipeline %d, %v", p.ID, err)
		}
	}
}

func TestFindJobByName(t *testing.T) {
	gl, c := start(t, fake.Options{})
	add(gl, []fake.Pipeline{
		{ID: 1}, {ID: 2, Status: "failed"}, {ID: 3, Source: "parent_pipeline"}, {ID: 4, Source: "parent_pipeline"}, {ID: 5, Status: "running"},
	},
		fake.Job{ID: 10, PipelineID: 1, Name: "build"},
		fake.Job{ID: 19, PipelineID: 2, Name: "build", Status: "failed", Retried: true},
		fake.Job{ID: 20, PipelineID: 2, Name: "build", Status: "failed"},
		fake.Job{ID: 21, PipelineID: 2, Name: "e2e", Trigger: true, Downstream: 3},
		fake.Job{ID: 22, PipelineID: 2, Name: "more", Trigger: true, Downstream: 4},
		fake.Job{ID: 30, PipelineID: 3, Name: "e2e", Status: "failed"},
		fake.Job{ID: 31, PipelineID: 3, Name: "lint"},
		fake.Job{ID: 32, PipelineID: 3, Name: "build"},
		fake.Job{ID: 40, PipelineID: 4, Name: "lint"},
		fake.Job{ID: 41, PipelineID: 4, Name: "rspec 1/2"},
		fake.Job{ID: 50, PipelineID: 5, Name: "build", Status: "running"},
		fake.Job{ID: 51, PipelineID: 5, Name: "deploy", Status: "manual"},
	)
	gl.AddMergeRequest(fake.MergeRequest{ProjectID: 42, IID: 9, HeadPipeline: 2})
	find := func(page, name string) (gitlab.Job, error) {
		link, err := c.ParseURL(gl.URL + "/group/app/-/" + page)
		if err != nil {
			t.Fatal(err)
		}
		if name != "" {
			link.JobName = name
		}
		return c.FindJob(t.Context(), dev, link)
	}
	for asked, want := range map[[2]string]int64{
		{"pipelines/2", "build"}: 20, {"pipelines/5", "build"}: 50, {"merge_requests/9", "e2e"}: 30,
		{"tree/main", "build"}: 20, {"tree/main", "e2e"}: 30, {"tree/main", "deploy"}: 51,
		{"jobs/artifacts/main/download?job=build"}: 10, {"jobs/artifacts/main/browse?job=e2e"}: 30,
	} {
		if job, err := find(asked[0], asked[1]); job.ID != want || !strings.HasSuffix(job.Choice(), gl.JobURL(want)) {
			t.Errorf("%q: %s, %v; want job %d", asked, job.Choice(), err, want)
		}
	}
	_, err := find("pipelines/2", "RSpec")
	wantError(t, err, gitlab.ErrJobName, `: "rspec 1/2", "build", "e2e", "lint"`)
	_, err = find("pipelines/2", "lint")
	wantError(t, err, gitlab.ErrJobName, gl.JobURL(31)+" (success), "+gl.JobURL(40))

	// An older pipeline's job must not stand in for one that could not be looked for.
	answerRoute(gl, "/pipelines/3/jobs", fake.RateLimited(5))
	if _, err = find("tree/main", "e2e"); !errors.As(err, new(*gitlab.RateLimitError)) {
		t.Errorf("when rate limited: %v", err)
	}
}

func TestSearchForANameIsBounded(t *testing.T) {
	gl, c := start(t, fake.Options{})
	for id := range int64(50) {
		add(gl, []fake.Pipeline{{ID: id + 1}}, fake.Job{ID: 100 + id, PipelineID: id + 1})
	}
	_, err := c.FindJob(t.Context(), dev, gitlab.Link{Kind: gitlab.RefLink, Project: "42", Ref: "main", JobName: "nope"})
	if wantError(t, err, gitlab.ErrJobName, "/pipelines/50 or the 9 before it"); len(gl.Requests()) != 22 {
		t.Errorf("%d requests", len(gl.Requests()))
	}
}

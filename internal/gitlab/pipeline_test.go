package gitlab_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
)

func TestFindPipeline(t *testing.T) {
	gl, c := start(t, fakegitlab.Options{})
	ctx := t.Context()
	gl.AddProject(fakegitlab.Project{ID: 43, Path: "fork/app", Public: true})
	gl.AddPipeline(fakegitlab.Pipeline{ID: 1, ProjectID: 42, Ref: "fix/a+b"})
	gl.AddPipeline(fakegitlab.Pipeline{ID: 2, ProjectID: 42, Ref: "fix/a+b", Status: "failed", Outdated: true})
	gl.AddPipeline(fakegitlab.Pipeline{ID: 3, ProjectID: 42, Ref: "fix/a+b", Source: "parent_pipeline"})
	gl.AddPipeline(fakegitlab.Pipeline{ID: 4, ProjectID: 43})
	gl.AddMergeRequest(fakegitlab.MergeRequest{ProjectID: 42, IID: 5, SourceProjectID: 43, HeadPipeline: 4})
	gl.AddMergeRequest(fakegitlab.MergeRequest{ProjectID: 42, IID: 6})

	if p, err := c.FindPipeline(ctx, dev, gitlab.Link{Kind: gitlab.PipelineLink, Project: "group/app", ID: 1}); p.ID != 1 || p.ProjectID != 42 {
		t.Errorf("by id: %+v, %v", p, err)
	}
	if p, err := c.FindPipeline(ctx, dev, gitlab.Link{Kind: gitlab.RefLink, Project: "old/app", Ref: "fix/a+b"}); p.ID != 2 || p.Status != "failed" {
		t.Errorf("by ref: %+v, %v", p, err)
	}
	if p, err := c.FindPipeline(ctx, dev, gitlab.Link{Kind: gitlab.MergeRequestLink, Project: "42", ID: 5}); p.ID != 4 || p.ProjectID != 43 {
		t.Errorf("by merge request: %+v, %v", p, err)
	}
	_, err := c.FindPipeline(ctx, dev, gitlab.Link{Kind: gitlab.PipelineLink, Project: "42", ID: 4})
	wantError(t, err, gitlab.ErrPipelineNotFound, "")
	_, err = c.FindPipeline(ctx, dev, gitlab.Link{Kind: gitlab.RefLink, Project: "42", Ref: "nope"})
	wantError(t, err, gitlab.ErrNoPipeline, `"nope"`)
	_, err = c.FindPipeline(ctx, dev, gitlab.Link{Kind: gitlab.MergeRequestLink, Project: "42", ID: 6})
	wantError(t, err, gitlab.ErrNoPipeline, "!6")
	_, err = c.FindPipeline(ctx, dev, gitlab.Link{Kind: gitlab.MergeRequestLink, Project: "42", ID: 99})
	wantError(t, err, gitlab.ErrMergeRequestNotFound, "")
	_, err = c.PipelineJobs(ctx, dev, gitlab.Pipeline{ID: 99, ProjectID: 42}, gitlab.LatestAttempts)
	wantError(t, err, gitlab.ErrPipelineNotFound, "")
}

func listJobs(t *testing.T, c *gitlab.Client) (list gitlab.JobList, ids []int64) {
	t.Helper()
	list, err := c.PipelineJobs(t.Context(), dev, gitlab.Pipeline{ID: 1, ProjectID: 42}, gitlab.LatestAttempts)
	if err != nil {
		t.Fatal(err)
	}
	for _, job := range list.Jobs {
		ids = append(ids, job.ID)
	}
	return list, ids
}

func TestPipelineJobs(t *testing.T) {
	gl, c := start(t, fakegitlab.Options{ExternalURL: "https://outside.invalid"})
	gl.AddProject(fakegitlab.Project{ID: 43, Path: "closed/app"})
	for id, project := range map[int64]int64{1: 42, 2: 42, 3: 42, 4: 43} {
		gl.AddPipeline(fakegitlab.Pipeline{ID: id, ProjectID: project})
	}
	for _, job := range []fakegitlab.Job{
		{ID: 10, PipelineID: 1, Status: "failed", AllowFailure: true},
		{ID: 11, PipelineID: 1, Status: "failed", Retried: true},
		{ID: 12, PipelineID: 1, Status: "failed", Trigger: true, Downstream: 2},
		{ID: 13, PipelineID: 1, Trigger: true, Downstream: 4},
		{ID: 14, PipelineID: 2, Trigger: true, Downstream: 3},
		{ID: 15, PipelineID: 2, Status: "failed", Trigger: true},
		{ID: 16, PipelineID: 3, Status: "failed"},
	} {
		job.ProjectID = 42
		gl.AddJob(job)
	}
	want := []int64{15, 16, 10}
	for id := range int64(250) {
		gl.AddJob(fakegitlab.Job{ID: 100 + id, ProjectID: 42, PipelineID: 1})
		want = append(want, 100+id)
	}
	list, ids := listJobs(t, c)
	if !slices.Equal(ids, want) || list.Truncated || len(list.Unreadable) != 1 || list.Unreadable[0].ID != 4 {
		t.Fatalf("jobs %v, truncated %t, unreadable %v", ids, list.Truncated, list.Unreadable)
	}
	if job := list.Jobs[1]; job.FailureReason != "script_failure" || job.Pipeline.ID != 3 || job.WebURL != gl.JobURL(16) {
		t.Errorf("failed job: %+v", job)
	}
	if n := len(gl.Requests()); n > 4*2+2 {
		t.Errorf("%d requests for four pipelines and two further pages", n)
	}
}

func TestPipelineLimit(t *testing.T) {
	gl, c := start(t, fakegitlab.Options{})
	gl.AddPipeline(fakegitlab.Pipeline{ID: 1, ProjectID: 42})
	for id := int64(2); id <= gitlab.MaxPipelines+1; id++ {
		gl.AddPipeline(fakegitlab.Pipeline{ID: id, ProjectID: 42})
		gl.AddJob(fakegitlab.Job{ID: 1000 + id, ProjectID: 42, PipelineID: 1, Trigger: true, Downstream: id})
		gl.AddJob(fakegitlab.Job{ID: 2000 + id, ProjectID: 42, PipelineID: id})
	}
	// The oldest is listed last, and would be the one left out.
	gl.UpdateJob(1002, func(j *fakegitlab.Job) { j.Status = "failed" })
	gl.UpdateJob(2002, func(j *fakegitlab.Job) { j.Status = "failed" })
	if list, ids := listJobs(t, c); !list.Truncated || len(ids) != gitlab.MaxPipelines-1 || ids[0] != 2002 {
		t.Errorf("truncated %t, jobs %v", list.Truncated, ids)
	}
}

func TestJobLimitWithoutTotals(t *testing.T) {
	gl, c := start(t, fakegitlab.Options{})
	gl.AddPipeline(fakegitlab.Pipeline{ID: 1, ProjectID: 42})
	gl.Intercept(func(r *http.Request) http.Handler {
		var page int
		if _, err := fmt.Sscan(r.URL.Query().Get("page"), &page); err != nil || !strings.HasSuffix(r.URL.Path, "/jobs") {
			return nil
		}
		jobs := make([]string, 100)
		for i := range jobs {
			jobs[i] = fmt.Sprintf(`{"id":%d}`, page*100+i)
		}
		return fakegitlab.Answer(200, "application/json", "["+strings.Join(jobs, ",")+"]", "X-Next-Page", fmt.Sprint(page+1))
	})
	if list, ids := listJobs(t, c); !list.Truncated || len(ids) != gitlab.MaxJobs || len(gl.Requests()) != gitlab.MaxJobs/100+1 {
		t.Errorf("truncated %t, %d jobs, %d requests", list.Truncated, len(ids), len(gl.Requests()))
	}
}

func TestInvalidConfiguration(t *testing.T) {
	gl, c := start(t, fakegitlab.Options{})
	const fault = "jobs:test config contains unknown keys: commands"
	add(gl, []fakegitlab.Pipeline{{ID: 1, Status: "failed"}, {ID: 2, Status: "failed", YAMLErrors: fault}},
		fakegitlab.Job{ID: 10, PipelineID: 1, Trigger: true, Downstream: 2, Status: "failed", FailureReason: "downstream_pipeline_creation_failed"})
	if list, ids := listJobs(t, c); !slices.Equal(ids, []int64{10}) || !list.Jobs[0].Trigger || list.Jobs[0].Downstream.YAMLErrors != fault {
		t.Errorf("in a child: %+v", list)
	}
	list, err := c.PipelineJobs(t.Context(), dev, gitlab.Pipeline{ID: 2, ProjectID: 42, Status: "failed"}, gitlab.LatestAttempts)
	if err != nil || !strings.Contains(fmt.Sprint(list.Notes()), fault) {
		t.Errorf("at the root: %q, %v", list.Notes(), err)
	}
}

func TestRateLimitKeepsWhatWasRead(t *testing.T) {
	gl, c := start(t, fakegitlab.Options{})
	add(gl, []fakegitlab.Pipeline{{ID: 1}, {ID: 2}}, fakegitlab.Job{ID: 10, PipelineID: 1, Trigger: true, Downstream: 2})
	for id := range int64(950) {
		add(gl, nil, fakegitlab.Job{ID: 100 + id, PipelineID: 1})
	}
	gl.Intercept(func(r *http.Request) http.Handler {
		if r.URL.Query().Get("page") > "2" {
			return fakegitlab.RateLimited(42)
		}
		return nil
	})
	list, ids := listJobs(t, c)
	if notes := fmt.Sprint(list.Notes()); len(ids) != 200 || list.Truncated || !strings.Contains(notes, "partial") || !strings.Contains(notes, "42 seconds") {
		t.Errorf("%d jobs, notes %s", len(ids), notes)
	}
	if n := len(gl.Requests()); n > 5 {
		t.Errorf("%d requests: the listing went on after the limit", n)
	}
}

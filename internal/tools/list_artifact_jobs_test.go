package tools_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
)

type jobPage struct {
	TotalJobs   int      `json:"total_jobs"`
	Unreadable  []string `json:"unreadable_pipelines"`
	NextCursor  string   `json:"next_cursor"`
	Instruction string   `json:"system_instruction"`
	Jobs        []struct{ ID int64 }
}

func (p jobPage) ids() (ids []int64) {
	for _, job := range p.Jobs {
		ids = append(ids, job.ID)
	}
	return ids
}

func TestListJobs(t *testing.T) {
	w := newWorld(t, nil)
	w.AddProject(fakegitlab.Project{ID: 43, Path: "group/secret"})
	w.AddPipeline(fakegitlab.Pipeline{ID: 99, ProjectID: projectID})
	w.AddPipeline(fakegitlab.Pipeline{ID: 100, ProjectID: projectID, Status: "failed"})
	w.AddPipeline(fakegitlab.Pipeline{ID: 101, ProjectID: projectID, Source: "parent_pipeline"})
	w.AddPipeline(fakegitlab.Pipeline{ID: 102, ProjectID: 43, Source: "pipeline"})
	w.AddJob(fakegitlab.Job{ID: 8, ProjectID: projectID, PipelineID: 100, Trigger: true, Downstream: 101})
	w.AddJob(fakegitlab.Job{ID: 9, ProjectID: projectID, PipelineID: 100, Trigger: true, Downstream: 102})
	w.AddJob(fakegitlab.Job{
		ID: 10, ProjectID: projectID, PipelineID: 101, Name: "e2e", Status: "failed", ExpireAt: time.Date(2999, 1, 2, 0, 0, 0, 0, time.UTC),
		Archive: bucket.Bytes("12345"), Reports: []fakegitlab.Report{{Type: "junit", Data: bucket.Bytes("123")}},
	})
	w.AddMergeRequest(fakegitlab.MergeRequest{ProjectID: projectID, IID: 3, HeadPipeline: 100})

	for _, a := range []args{
		{"url": w.URL + "/group/app/-/pipelines/100/failures?x=1"},
		{"url": w.URL + "/group/app/-/merge_requests/3/diffs#note_1"},
		{"url": w.JobURL(jobID)},
		{"project_id": "group/app", "pipeline_id": "100"},
		{"project_id": 42, "ref": "main", "pipeline_id": 0},
	} {
		page := get[jobPage](w, listJobs, a)
		equal(t, page.ids(), []int64{10, 7})
		equal(t, page.Unreadable, []string{w.URL + "/group/secret/-/pipelines/102"})
	}
	holds(t, w.text(listJobs, args{"project_id": 42, "pipeline_id": 100}),
		`{"pipeline":{"id":100,"project_id":42,"status":"failed","ref":"main"`, `"total_jobs":2,"failed_jobs":1`,
		`{"id":10,"name":"e2e","stage":"test","status":"failed","failure_reason":"script_failure","url":"`+w.JobURL(10)+`","pipeline_id":101,`,
		`{"file_type":"archive","size":5}`, `{"file_type":"junit","size":3}`, `"artifacts_expire_at":"2999-01-02T00:00:00Z"`)

	w.fails(listJobs, args{"url": w.JobURL(jobID), "ref": "main"}, "not both")
	w.fails(listJobs, args{"project_id": 42, "pipeline_id": 100, "ref": "main"}, "not both")
	w.fails(listJobs, args{"project_id": 42}, "pipeline_id or ref")
	w.fails(listJobs, args{"url": w.URL + "/group/app"}, "pipelines/<id>")
	w.fails(listJobs, args{"project_id": 42, "ref": "gone"}, "No pipeline", "gone")
	equal(t, w.fails(listJobs, args{"project_id": 42, "pipeline_id": 5}, "not found or inaccessible"),
		w.fails(listJobs, args{"project_id": 43, "pipeline_id": 102}))
}

func TestJobPages(t *testing.T) {
	for _, name := range []string{"rspec", strings.Repeat("\x01", 255)} {
		w := newWorld(t, nil)
		w.AddPipeline(fakegitlab.Pipeline{ID: 200, ProjectID: projectID})
		var want, got []int64
		for id := int64(1000); id < 1130; id++ {
			w.AddJob(fakegitlab.Job{ID: id, ProjectID: projectID, PipelineID: 200, Name: name, Stage: name})
			want = append(want, id)
		}
		pipeline := args{"project_id": 42, "pipeline_id": 200}
		for page := (jobPage{}); got == nil || page.NextCursor != ""; {
			page = getPage[jobPage](w, listJobs, pipeline.with(args{"cursor": page.NextCursor}))
			got = append(got, page.ids()...)
		}
		equal(t, got, want)

		cursor := get[jobPage](w, listJobs, pipeline).NextCursor
		w.UpdateJob(1129, func(j *fakegitlab.Job) { j.Status = "failed" })
		for _, stale := range []string{cursor, "-1", "999-0"} {
			w.fails(listJobs, pipeline.with(args{"cursor": stale}), "cursor is invalid")
		}
	}
}

func TestRetriedJobs(t *testing.T) {
	w := newWorld(t, nil)
	w.AddPipeline(fakegitlab.Pipeline{ID: 100, ProjectID: projectID})
	w.AddJob(fakegitlab.Job{ID: 6, ProjectID: projectID, PipelineID: 100, Status: "failed", Retried: true})
	pipeline := args{"project_id": 42, "pipeline_id": 100}
	equal(t, get[jobPage](w, listJobs, pipeline).ids(), []int64{7})
	holds(t, w.text(listJobs, pipeline.with(args{"include_retried": true})), `"total_jobs":2,"failed_jobs":0`, `"retried":true,"url":"`+w.JobURL(6))
}

func TestListingSaysWhatItLacks(t *testing.T) {
	w := newWorld(t, nil)
	w.AddPipeline(fakegitlab.Pipeline{ID: 100, ProjectID: projectID, Ref: "child", Status: "failed"})
	w.AddPipeline(fakegitlab.Pipeline{ID: 101, ProjectID: projectID, Status: "failed", YAMLErrors: "unknown keys: commands"})
	w.AddJob(fakegitlab.Job{ID: 8, ProjectID: projectID, PipelineID: 100, Trigger: true, Downstream: 101, Status: "failed"})
	holds(t, w.text(listJobs, args{"project_id": 42, "ref": "main"}), `"yaml_errors":"unknown keys: commands"`, "configuration is invalid")
	parent := args{"url": w.URL + "/group/app/-/tree/child"}
	holds(t, w.text(listJobs, parent), `"failed_jobs":1`, `"yaml_errors":"unknown keys: commands"`)

	w.Intercept(func(r *http.Request) http.Handler {
		if strings.Contains(r.URL.Path, "/pipelines/101/") {
			return fakegitlab.RateLimited(42)
		}
		return nil
	})
	holds(t, w.text(listJobs, parent), `"total_jobs":2`, `"partial":true,"retry_after_seconds":42`, "more may have failed")
}

func TestJobPageIsBoundedWhateverItHolds(t *testing.T) {
	w := newWorld(t, nil)
	worst := strings.Repeat("\x01", 255)
	broken := fakegitlab.Pipeline{ID: 201, ProjectID: projectID, Ref: worst, Status: "failed", YAMLErrors: strings.Repeat(worst, 100)}
	w.AddPipeline(broken)
	w.AddPipeline(fakegitlab.Pipeline{ID: 200, ProjectID: projectID, Ref: worst})
	for id := range int64(5) {
		w.AddJob(fakegitlab.Job{ID: 1000 + id, ProjectID: projectID, PipelineID: 200, Name: worst, Stage: worst, Status: "failed", Trigger: true, Downstream: 201})
	}
	for _, id := range []int{200, 201} {
		getPage[jobPage](w, listJobs, args{"project_id": 42, "pipeline_id": id})
	}
}

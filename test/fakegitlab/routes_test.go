package fakegitlab_test

import (
	"crypto/sha256"
	"fmt"
	"testing"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

const download = "GET projects/42/jobs/7/artifacts"

func TestArtifactChecks(t *testing.T) {
	w := start(t, fakegitlab.Options{})
	w.AddJob(fakegitlab.Job{ID: 8, ProjectID: 42, Reports: []fakegitlab.Report{{Type: "sast", Data: bucket.Bytes("{}"), Storage: fakegitlab.Local}}})
	w.want(w.ask("unknown", "GET projects/42/jobs/x/artifacts"), 400, "job_id is invalid")
	w.want(w.ask("outsider", download), 404, "404 Project Not Found")
	w.want(w.ask("dev", "GET projects/42/jobs/9/artifacts"), 404, "404 Not found")
	w.want(w.ask("dev", "GET projects/42/jobs/8/artifacts"), 404, "404 Not Found")
	w.want(w.ask("dev", "GET projects/42/jobs/8/artifacts?file_type=sast"), 200, "gl-sast-report.json")
	w.want(w.ask("dev", download+"?file_type=trace"), 400)

	w.UpdateProject(42, func(p *fakegitlab.Project) { p.Public = true })
	w.want(w.ask("", download), 200)
	w.want(w.ask("", "GET projects/42/jobs/7"), 401)
	w.UpdateJob(7, func(j *fakegitlab.Job) { j.Access = fakegitlab.AccessDeveloper })
	w.want(w.ask("guest", download), 403)
	w.want(w.ask("guest", "GET projects/42/jobs/7"), 200, "artifacts_file")
	w.UpdateProject(42, func(p *fakegitlab.Project) { p.PrivateBuilds = true })
	w.want(w.ask("guest", "GET projects/42/jobs/9/artifacts"), 403)
	w.want(w.ask("dev", download), 200)
}

func TestStorageModes(t *testing.T) {
	w := start(t, fakegitlab.Options{})
	ranged := fmt.Sprint("Content-Range: bytes 0-0/", len(w.archive))
	w.want(w.ask("dev", download, "Range", "bytes=0-0"), 206, ranged, fmt.Sprintf(`Etag: "%x"`, sha256.Sum256(w.archive)))

	w.UpdateJob(7, func(j *fakegitlab.Job) { j.Storage = fakegitlab.Redirect })
	w.want(w.ask("dev", download, "Range", "bytes=0-0"), 302, "Location: "+w.Bucket.ObjectURL(w.ArchiveKey(7))+"?X-Amz-")
	if log := w.Bucket.Requests(); len(log) != 0 {
		t.Errorf("the bucket saw %+v", log)
	}

	w.UpdateJob(7, func(j *fakegitlab.Job) { j.Storage = fakegitlab.Proxy })
	w.want(w.ask("dev", download, "Range", "bytes=0-0"), 206, ranged, "X-Goog-Generation: 1")
	w.want(w.ask("dev", "HEAD projects/42/jobs/7/artifacts"), 200)
	if got, want := w.Bucket.BytesSent(), 1+w.archive.Size(); got != want {
		t.Errorf("the bucket sent %d bytes, want %d: HEAD drains the object", got, want)
	}
	w.UpdateJob(7, func(j *fakegitlab.Job) { j.Lost = true })
	w.want(w.ask("dev", download), 404, "<Code>NoSuchKey</Code>")
}

func TestConstantETag(t *testing.T) {
	const etag = `W/"12ae32cb1ec02d01eda3581b127c1fee"`
	w := start(t, fakegitlab.Options{Version: "18.7.0"})
	w.want(w.ask("dev", download+"?file_type=junit", "Range", "bytes=0-0", "If-Range", etag), 200, etag)
	w.want(w.ask("dev", download, "If-Match", etag), 412)
	w.want(w.ask("dev", download+"/tree"), 404, "404 page not found")
}

func TestExpiry(t *testing.T) {
	w := start(t, fakegitlab.Options{})
	w.UpdateJob(7, func(j *fakegitlab.Job) { j.ExpireAt = time.Now().Add(-time.Hour) })
	w.want(w.ask("dev", download), 200)
	w.want(w.ask("dev", download+"/tree"), 404, "404 Artifacts Not Found")
	w.want(w.ask("dev", download+"/ci_artifacts.txt"), 404, "404 Not Found")

	w.UpdateJob(7, func(j *fakegitlab.Job) { j.Kept = true })
	w.want(w.ask("dev", "GET projects/42/jobs/7"), 200, `"file_type":"archive"`, "!artifacts_file")
	w.want(w.ask("dev", download+"/tree?per_page=1"), 200, `"path":"other_artifacts_0.1.2/"`, "X-Total: 6")
	w.want(w.ask("dev", download+"/tree?path=nope"), 404, "404 Path Not Found")
	w.want(w.ask("dev", download+"/ci_artifacts.txt", "Range", "bytes=0-0"), 200, fixture.SampleText)

	w.UpdateJob(7, func(j *fakegitlab.Job) { j.Archive = nil })
	w.want(w.ask("dev", download), 404)
	w.want(w.ask("dev", "GET projects/42/jobs/7"), 200, `!"file_type":"archive"`)
}

func TestRepositoryFiles(t *testing.T) {
	const files = "projects/42/repository/files/"
	w := start(t, fakegitlab.Options{})
	w.want(w.ask("dev", "GET "+files+"a/raw"), 404, "404 Commit Not Found")
	w.UpdateProject(42, func(p *fakegitlab.Project) {
		p.Files = fakegitlab.Files{
			"d/a.txt": bucket.Bytes("hello"), "huge": fixture.NewHuge().Filler,
			"big": fakegitlab.LFS(bucket.Bytes("payload"), fakegitlab.Proxy),
		}
		p.Refs = map[string]fakegitlab.Files{"fix/x": {"a": bucket.Bytes("fixed")}}
	})
	w.want(w.ask("dev", "GET projects/42"), 200, `"default_branch":"main"`)
	w.want(w.ask("dev", "GET "+files+"d%2Fa%2Etxt?ref=HEAD"), 200, `"size":5,"content":"aGVsbG8="}`)
	w.want(w.ask("dev", "GET "+files+"d%2Fa.txt/raw", "Range", "bytes=0-0"), 200, "hello", "X-Gitlab-Ref: \r")
	w.want(w.ask("dev", "GET "+files+"a/raw?ref=fix%2Fx"), 200, "fixed")
	w.want(w.ask("dev", "HEAD "+files+"huge?ref=main"), 200, fmt.Sprint("X-Gitlab-Size: ", fixture.HugeFillerSize))
	w.want(w.ask("dev", "GET "+files+"big/raw"), 200, "git-lfs", "size 7\n")
	w.want(w.ask("dev", "GET "+files+"big/raw?lfs=true"), 200, "payload", "!X-Gitlab")
	w.want(w.ask("dev", "GET "+files+"d/a.txt/raw"), 404, `{"error":"404 Not Found"}`)
	w.want(w.ask("dev", "GET "+files+"a/raw"), 404, "404 File Not Found")
	w.want(w.ask("dev", "GET "+files+"..%2Fa/raw"), 400, "valid file path")
	w.want(w.ask("dev", "GET "+files+"a"), 400, "ref is missing")
	w.want(w.ask("guest", "GET "+files+"big/raw"), 403)
}

func TestPipelines(t *testing.T) {
	w := start(t, fakegitlab.Options{})
	w.AddPipeline(fakegitlab.Pipeline{ID: 1, ProjectID: 42, Status: "failed"})
	w.AddPipeline(fakegitlab.Pipeline{ID: 2, ProjectID: 42, Source: "parent_pipeline"})
	w.AddPipeline(fakegitlab.Pipeline{ID: 3, ProjectID: 42, Ref: "moved", Outdated: true})
	w.AddJob(fakegitlab.Job{ID: 8, ProjectID: 42, PipelineID: 1, Status: "failed"})
	w.AddJob(fakegitlab.Job{ID: 9, ProjectID: 42, PipelineID: 1, Retried: true})
	w.AddJob(fakegitlab.Job{ID: 10, ProjectID: 42, PipelineID: 1, Trigger: true, Downstream: 2})

	w.want(w.ask("dev", "GET projects/42/pipelines/1/jobs?per_page=1"), 200, "/jobs/8", "script_failure", "X-Total: 2", "X-Next-Page: 2", `rel="next"`)
	w.want(w.ask("dev", "GET projects/42/pipelines/1/jobs?per_page=1&page=2"), 200, "/jobs/7", "X-Next-Page: \r")
	w.want(w.ask("dev", "GET projects/42/pipelines/1/bridges"), 200, "/jobs/10", "/pipelines/2")
	w.want(w.ask("dev", "GET projects/42/pipelines/latest"), 200, "/pipelines/1")
	w.want(w.ask("dev", "GET projects/42/pipelines/latest?ref=moved"), 403)
	w.want(w.ask("dev", "GET projects/42/pipelines?ref=moved"), 200, "/pipelines/3")
	w.want(w.ask("dev", "GET projects/42/pipelines?ref=main"), 200, "/pipelines/1", "!/pipelines/2")
	w.want(w.ask("dev", "GET projects/42/pipelines/2"), 200, "parent_pipeline")
	w.want(w.ask("dev", "GET projects/42/pipelines/4"), 404)
}

func TestMergeRequests(t *testing.T) {
	w := start(t, fakegitlab.Options{MergeRequestRefs: true})
	w.AddProject(fakegitlab.Project{ID: 43, Path: "fork/app"})
	w.AddPipeline(fakegitlab.Pipeline{ID: 1, ProjectID: 42, Ref: "refs/merge-requests/5/head", Source: "merge_request_event"})
	w.AddPipeline(fakegitlab.Pipeline{ID: 2, ProjectID: 42, Ref: "feature"})
	w.AddPipeline(fakegitlab.Pipeline{ID: 3, ProjectID: 43, Ref: "refs/merge-requests/6/head", Source: "merge_request_event"})
	w.AddMergeRequest(fakegitlab.MergeRequest{ProjectID: 42, IID: 5, HeadPipeline: 2, Pipelines: []int64{1}})
	w.AddMergeRequest(fakegitlab.MergeRequest{ProjectID: 42, IID: 6, SourceProjectID: 43, HeadPipeline: 3})

	w.want(w.ask("dev", "GET projects/42/merge_requests/5/pipelines?per_page=1"), 200, "/pipelines/1", "X-Total: 2")
	w.want(w.ask("dev", "GET projects/42/pipelines?ref=feature"), 200, "X-Total: 2")
	w.want(w.ask("dev", "GET projects/42/merge_requests/6"), 200, "/fork/app/-/pipelines/3")
	w.want(w.ask("dev", "GET projects/42/merge_requests/6/pipelines"), 200, "X-Total: 0")
	w.want(w.ask("guest", "GET projects/42/merge_requests/5"), 403)
}

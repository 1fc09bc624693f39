package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
	"gitlab.com/artifact-proxy/artifact-proxy/test/stack"
)

// TestMainJob uses every tool in every deployment and storage mode.
func TestMainJob(t *testing.T) {
	t.Parallel()
	for name, mode := range map[string]struct{ http, separate bool }{
		"stdio embedded": {}, "stdio with --proxy": {separate: true},
		"HTTP embedded": {http: true}, "HTTP with --proxy": {http: true, separate: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			config := stack.Config{HTTP: mode.http}
			if mode.separate {
				config.Allow = w.prefixes()
			}
			w.start(config)
			w.gitlab.AddPipeline(fakegitlab.Pipeline{ID: 1, ProjectID: projectID})
			w.gitlab.UpdateProject(projectID, func(p *fakegitlab.Project) {
				p.Rules, p.Files = []string{"*.yml"}, fakegitlab.Files{"README.md": strings.NewReader("# App\n")}
			})

			for _, storage := range storageModes {
				w.useSample(w.addJob(fakegitlab.Job{PipelineID: 1, Archive: bucket.Bytes(sample()), Storage: storage}))
				w.useHuge(w.addJob(fakegitlab.Job{PipelineID: 1, Archive: huge(), Storage: storage}))
			}

			jobs, err := w.Call(t.Context(), "list_artifact_jobs", stack.Args{"project_id": projectPath, "ref": "main"})
			check(t, err)
			wantPhrases(t, jobs, fmt.Sprintf(`"total_jobs":%d`, w.lastJob.Load()), w.gitlab.JobURL(1))
			if got := w.call("gitlab_file_get", stack.Args{"project": projectPath, "path": "README.md"}).Content; got != "# App\n" {
				t.Errorf("README.md is %q", got)
			}
			eventually(t, "the last call has its audit line", func() bool {
				return strings.Contains(w.MCP.Log(), `"tool":"gitlab_file_get"`)
			})
			wantPhrases(t, w.MCP.Log(), `"job":1,"path":"ci_artifacts.txt","outcome":"ok"`, `"path":"generated.yml","outcome":"excluded"`)
		})
	}
}

func (w *world) useSample(job int64) {
	t, jobURL := w.t, w.gitlab.JobURL(job)
	w.wantFile(file(job, sampleName), []byte(fixture.SampleText))
	w.wantFile(stack.Args{"url": jobURL + "/artifacts/file/" + sampleName, "byte_offset": 7, "byte_limit": 8}, []byte("artifact"))
	w.wantRefusal("get_artifact_file", file(job, "ci_artifact.txt"), "not found", sampleName)
	w.wantRefusal("get_artifact_file", file(job, "rails_sample.jpg"), "image/jpeg", "35255 bytes", jobURL+"/artifacts/raw/rails_sample.jpg")
	w.wantRefusal("get_artifact_file", file(job, "generated.yml"),
		"File 'generated.yml' is excluded from AI context by this project's settings and cannot be read.")

	if list := w.call("list_artifact_files", inJob(job, "glob", "*.txt")); len(list.Files) != 1 || list.Files[0].Path != sampleName {
		t.Errorf("*.txt lists %v", list.Files)
	}
	// Only the excluded file holds "make test".
	found := w.call("search_artifact_files", inJob(job, "pattern", "Sample artifact|make test"))
	if len(found.Matches) != 1 || found.Matches[0].Path != sampleName {
		t.Errorf("the search found %v", found.Matches)
	}

	shown, err := w.CallTool(t.Context(), &mcp.CallToolParams{Name: "get_artifact_image", Arguments: file(job, "rails_sample.jpg")})
	check(t, err)
	images := 0
	for _, content := range shown.Content {
		if image, ok := content.(*mcp.ImageContent); ok && len(image.Data) == 35255 && bytes.HasPrefix(image.Data, []byte("\xff\xd8")) {
			images++
		}
	}
	if images != 1 {
		t.Errorf("got %d copies of the JPEG in %v", images, shown.Content)
	}
}

func (w *world) useHuge(job int64) {
	w.wantFile(file(job, fixture.HugeAfter), []byte(fixture.HugeAfter+"\n"))
	const offset = 4<<30 + 12345
	want := make([]byte, mib)
	_, err := huge().Filler.ReadAt(want, offset)
	check(w.t, err)
	w.wantFile(file(job, fixture.HugeFiller, "byte_offset", offset), want)
}

func TestOneGitLabRoundTrip(t *testing.T) {
	t.Parallel()
	w := deploy(t)
	for _, project := range []any{projectID, projectPath} {
		job := w.upload(sample())
		for i, cache := range []string{"cold", "warm"} {
			questions := 3 - i // A finished job is remembered.
			w.resetCounts()
			together := w.gitlab.Barrier(questions)
			w.wantFile(file(job, sampleName, "project_id", project), []byte(fixture.SampleText))
			if asked := len(w.gitlab.Requests()); !together() || asked != questions {
				t.Errorf("project %v, %s: %d requests, together: %v; want %d together", project, cache, asked, together(), questions)
			}
		}
	}
}

func TestCachedArchiveStaysForbidden(t *testing.T) {
	t.Parallel()
	for name, storage := range storageModes {
		t.Run(name, func(t *testing.T) {
			w := deploy(t)
			job := w.addJob(fakegitlab.Job{Archive: bucket.Bytes(sample()), Storage: storage, Access: fakegitlab.AccessDeveloper})
			w.wantFile(file(job, sampleName), []byte(fixture.SampleText))
			missing := w.wantRefusal("get_artifact_file", file(job+1, sampleName), "Job not found or inaccessible")

			wantMissing := func(who string, session stack.Session) {
				rpcs := metric(t, w.Proxy, "artifact_proxy_rpc_calls_total")
				for tool, args := range map[string]stack.Args{
					"get_artifact_file": file(job, sampleName), "get_artifact_image": file(job, "rails_sample.jpg"),
					"list_artifact_files": inJob(job), "search_artifact_files": inJob(job, "pattern", "Sample"),
				} {
					if _, err := w.try(t.Context(), session, tool, args); err == nil || err.Error() != missing {
						t.Errorf("%s, %s: got %v, want %s", who, tool, err, missing)
					}
				}
				if metric(t, w.Proxy, "artifact_proxy_rpc_calls_total") != rpcs {
					t.Errorf("%s: the service was called", who)
				}
			}
			wantMissing("a reporter, who may read the job", w.connect(reporterToken))
			w.gitlab.UpdateProject(projectID, func(p *fakegitlab.Project) { delete(p.Members, "dev") })
			wantMissing("a member just removed", w.Session)
		})
	}
}

func TestHTTPNeverFallsBackOnItsOwnToken(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.start(stack.Config{HTTP: true, Env: []string{"GITLAB_TOKEN=" + devToken}})
	w.resetCounts()
	status, _ := post(t, http.DefaultTransport, w.Endpoint(), nil, file(w.upload(sample()), sampleName))
	if status != http.StatusUnauthorized || len(w.gitlab.Requests()) > 0 {
		t.Errorf("got status %d after %d requests to GitLab, want 401 after none", status, len(w.gitlab.Requests()))
	}
}

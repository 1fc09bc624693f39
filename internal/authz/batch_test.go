package authz

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	fake "gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
)

func wantText(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(fmt.Sprint(err), phrase) {
			t.Errorf("error = %v; want %q in it", err, phrase)
		}
	}
}

func TestBatch(t *testing.T) {
	gl, c := start(t, fake.Options{}, fake.Redirect)
	gl.AddPipeline(fake.Pipeline{ID: 1, ProjectID: 42})
	content := bucket.Bytes(archive)
	for i, job := range []fake.Job{
		{Archive: content}, {Archive: content, Storage: fake.Local}, {Archive: content, Access: fake.AccessMaintainer},
		{Status: "running"}, {Archive: content, ExpireAt: yesterday},
	} {
		job.ID, job.ProjectID, job.PipelineID = int64(10+i), 42, 1
		gl.AddJob(job)
	}
	list, err := c.client.PipelineJobs(t.Context(), dev, gitlab.Pipeline{ID: 1, ProjectID: 42}, gitlab.LatestAttempts)
	if err != nil {
		t.Fatal(err)
	}
	for _, tt := range []struct {
		batch    *Batch
		ruled    bool
		expired  string
		requests int
	}{{c.Batch(dev), true, "expired", 6}, {DownloadBatch(c.client, dev), false, "<nil>", 4}} {
		gl.Reset()
		grants, errs := make([]*Grant, len(list.Jobs)), make([]error, len(list.Jobs))
		var wg sync.WaitGroup
		for i, job := range list.Jobs {
			wg.Go(func() { grants[i], errs[i] = tt.batch.Grant(t.Context(), job) })
		}
		excluded, err := tt.batch.Excludes(t.Context(), list.Jobs[3], "a.pem")
		wg.Wait()
		if err != nil || excluded != tt.ruled || len(gl.Requests()) != tt.requests {
			t.Errorf("excluded %t, %v after %d requests", excluded, err, len(gl.Requests()))
		}
		for i, want := range []string{"<nil>", "<nil>", ErrNotFound.Error(), "still running", tt.expired} {
			wantText(t, errs[i], want)
		}
		for _, grant := range grants[:2] {
			if wantReadable(t, gl, grant); grant.Excludes("a.pem") != tt.ruled || grant.Location().Size == 0 {
				t.Errorf("rules %q, size %d", grant.Rules(), grant.Location().Size)
			}
		}
	}
	answerRoute(gl, "/graphql", fake.RateLimited(1))
	_, err = c.Batch(dev).Grant(t.Context(), list.Jobs[0])
	wantError(t, err, ErrRules)
}

func TestRememberedJobDecidesNothing(t *testing.T) {
	gl, c := start(t, fake.Options{}, fake.Redirect)
	gl.AddProject(fake.Project{ID: 43, Path: "group/other", Public: true})
	check(t, c, "42")
	_, err := c.Check(t.Context(), gitlab.Token(secret+"outsider"), "42", 7)
	wantError(t, err, ErrNotFound)
	_, err = c.Check(t.Context(), dev, "43", 7)
	wantError(t, err, ErrNotFound)

	gl.UpdateProject(42, func(p *fake.Project) { p.Rules = []string{"*.txt"} })
	if !check(t, c, "42").Excludes("a.txt") {
		t.Error("new rules do not apply")
	}
	gl.UpdateJob(7, func(j *fake.Job) { j.Access = fake.AccessMaintainer })
	_, err = c.Check(t.Context(), dev, "42", 7)
	wantError(t, err, ErrNotFound)
	gl.UpdateJob(7, func(j *fake.Job) { j.Access, j.Erased = fake.AccessAll, true })
	_, err = c.Check(t.Context(), dev, "42", 7)
	wantText(t, err, "no artifacts archive", "erased")
}

func TestWhichJobsAreRemembered(t *testing.T) {
	for name, tt := range map[string]struct {
		job   fake.Job
		asked bool
	}{
		"finished":        {fake.Job{ExpireAt: time.Now().Add(time.Hour)}, false},
		"about to expire": {fake.Job{ExpireAt: time.Now().Add(clockSkew / 2)}, true},
		"running":         {fake.Job{Status: "running"}, true},
		"kept":            {fake.Job{ExpireAt: yesterday, Kept: true}, false},
	} {
		gl, c := start(t, fake.Options{}, fake.Redirect)
		tt.job.ID, tt.job.ProjectID, tt.job.Archive = 7, 42, bucket.Bytes(archive)
		gl.AddJob(tt.job)
		check(t, c, "42")
		answerRoute(gl, "/jobs/7", fake.RateLimited(1))
		if _, err := c.Check(t.Context(), dev, "42", 7); errors.As(err, new(*gitlab.RateLimitError)) != tt.asked {
			t.Errorf("%s: %v", name, err)
		}
		if tt.job.Kept {
			gl.UpdateJob(7, func(j *fake.Job) { j.Kept = false })
			_, err := c.Check(t.Context(), dev, "42", 7)
			wantText(t, err, "expired")
		}
	}
}

func TestMemoryIsBounded(t *testing.T) {
	var m memory[int, int]
	for i := range 3 * maxRemembered {
		m.put(i, i, time.Now().Add(time.Hour))
	}
	if _, current := m.get(3*maxRemembered - 1); !current || len(m.facts) > maxRemembered {
		t.Errorf("%d facts, the last current: %t", len(m.facts), current)
	}
}

func TestAddressGoesOnlyToGitLab(t *testing.T) {
	for name, storage := range storages {
		_, c := start(t, fake.Options{}, storage)
		grant, err := c.Check(t.Context(), dev.From(&http.Request{RemoteAddr: "192.0.2.1:5"}), "42", 7)
		if err != nil || (grant.Location().ForwardedFor == "192.0.2.1") != (storage != fake.Redirect) {
			t.Errorf("%s: %+v, %v", name, grant, err)
		}
	}
}

func TestFineGrainedTokens(t *testing.T) {
	fine := gitlab.Token(secret + "fine")
	permit := func(gl *fake.Server, more ...string) {
		gl.AddToken(fake.Token{Secret: secret + "fine", User: "dev", Kind: fake.FineGrained, Scopes: append(more, "download_job_artifact", "read_job")})
	}
	gl, c := start(t, fake.Options{}, fake.Redirect)
	permit(gl, "read_project")
	_, err := c.Check(t.Context(), fine, "42", 7)
	wantError(t, err, ErrRules)
	wantText(t, err, "this token may not read the rules")
	_, err = c.Rules(t.Context(), fine, "42")
	wantError(t, err, ErrRules)

	// GitLab answers for a hidden project as it does for a job with no archive.
	_, err = c.Check(t.Context(), fine, "group/hidden", 7)
	wantError(t, err, ErrNotFound)
	_, err = Download(t.Context(), c.client, fine, "group/hidden", 7)
	wantError(t, err, ErrNotFound)

	gl, c = start(t, fake.Options{Version: "19.5.0"}, fake.Redirect)
	gl.UpdateProject(42, func(p *fake.Project) { p.FineGrainedOnly = true })
	if _, err = c.Check(t.Context(), dev, "42", 7); strings.Contains(fmt.Sprint(err), "read_api") {
		t.Errorf("a read_api token is told to become one: %v", err)
	}
	wantText(t, err, "use a fine-grained token", "download_job_artifact")
	permit(gl)
	_, err = c.Check(t.Context(), fine, "42", 7)
	wantText(t, err, "read_project")
	permit(gl, "read_project")
	if grant, err := c.Check(t.Context(), fine, "42", 7); err != nil || !grant.Excludes("a.pem") {
		t.Errorf("with all permissions: %v", err)
	}
}

func TestJobTokenRefusals(t *testing.T) {
	for phrase, unlicensed := range map[string]bool{"without Premium": true, "job token allowlist": false} {
		gl, c := start(t, fake.Options{Unlicensed: unlicensed}, fake.Redirect)
		gl.AddProject(fake.Project{ID: 43, Path: "group/other"})
		gl.AddJob(fake.Job{ID: 8, ProjectID: map[bool]int64{true: 42, false: 43}[unlicensed], Status: "running"})
		gl.AddToken(fake.Token{Secret: secret + "job", User: "dev", Kind: fake.JobToken, JobID: 8})
		_, err := Download(t.Context(), c.client, gitlab.JobToken(secret+"job"), "42", 7)
		wantText(t, err, phrase)
	}
}

func TestDownloadDoesWithoutTheJob(t *testing.T) {
	gl, c := start(t, fake.Options{}, fake.Redirect)
	met := gl.Barrier(2)
	answerRoute(gl, "/jobs/7", fake.RateLimited(1))
	grant, err := Download(t.Context(), c.client, dev, "42", 7)
	if err != nil || !met() {
		t.Fatalf("%v; together: %t", err, met())
	}
	wantReadable(t, gl, grant)
}

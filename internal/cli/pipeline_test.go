package cli

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/triage"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

const (
	branch    = "fix/cart#2"
	unitJobID = 21
)

func junitReport(failures int, message string) fakegitlab.Report {
	var cases string
	for i := range failures {
		cases += fmt.Sprintf(`<testcase classname="cart" name="case-%03d"><failure>%s</failure></testcase>`, i, message)
	}
	return fakegitlab.JUnit("<testsuite>" + cases + "</testsuite>")
}

// startPipeline signs in to a GitLab whose pipeline 3, of a branch and its merge
// request, has failed. It returns what the URLs of the project's pages start with.
func startPipeline(t *testing.T) (gl *fakegitlab.Server, pages string) {
	gl = startGitLab(t, fakegitlab.Options{Root: "/gitlab"}, fakegitlab.Redirect)
	signIn(t, gl)
	gl.AddPipeline(fakegitlab.Pipeline{ID: 3, ProjectID: projectID, Ref: branch, Status: "failed"})
	gl.AddMergeRequest(fakegitlab.MergeRequest{ProjectID: projectID, IID: 12, SourceBranch: branch, HeadPipeline: 3})
	gl.AddJob(fakegitlab.Job{ID: 20, ProjectID: projectID, PipelineID: 3, Name: "build", Stage: "build"})
	gl.AddJob(fakegitlab.Job{
		ID: unitJobID, ProjectID: projectID, PipelineID: 3, Name: "unit", Status: "failed",
		Log:     bucket.Bytes(fixture.JobLog("make test", "one\n\x1b[31merror: total is 109\x1b[0m\nthree\n", 1)),
		Archive: bucket.Bytes(fixture.Zip(file("logs/server.log", "coupon applied\n"))),
		Reports: []fakegitlab.Report{junitReport(1, "want 107")},
	})
	return gl, gl.URL + "/group/app/-/"
}

func TestFailures(t *testing.T) {
	gl, pages := startPipeline(t)
	for _, args := range [][]string{
		{pages + "pipelines/3"}, {pages + "merge_requests/12/diffs"}, {pages + "tree/" + url.PathEscape(branch)},
		{gl.JobURL(unitJobID)}, {pages + "pipelines/3", "--job=unit"},
	} {
		got := run(t, append([]string{"failures"}, args...)...)
		got.ends(t, 0)
		holds(t, got.stdout, "Pipeline 3 failed on "+branch, "unit (script failure)  "+gl.JobURL(unitJobID),
			"       7  error: total is 109\n", "1 failed test\n    case-000  cart\n      want 107\n", "15 B  logs/server.log\n")
		if strings.Contains(got.stdout, "\x1b") || strings.Contains(got.stdout, "build") {
			t.Errorf("%s: %q", args, got.stdout)
		}
	}
	holds(t, runOnTerminal(t, "failures", pages+"pipelines/3").stdout, string(failedStyle)+"unit")
	run(t, "failures", pages+"pipelines/99").ends(t, exitFailure, "not found", "GITLAB_TOKEN")
}

func TestFailuresJoinsPages(t *testing.T) {
	gl, pages := startPipeline(t)
	for id := int64(30); id < 36; id++ {
		gl.AddJob(fakegitlab.Job{
			ID: id, ProjectID: projectID, PipelineID: 3, Name: fmt.Sprint("shard-", id), Status: "failed",
			Reports: []fakegitlab.Report{junitReport(70, "want 107")},
		})
	}
	var report triage.Report
	must(t, json.Unmarshal([]byte(run(t, "failures", "--json", pages+"pipelines/3").stdout), &report))
	if len(report.Jobs) != 7 || report.NextCursor != "" {
		t.Fatalf("%d jobs, and the cursor %q", len(report.Jobs), report.NextCursor)
	}
	for _, job := range report.Jobs[1:] {
		if len(job.FailedTests) != 70 || job.FailedTests[69].Name != "case-069" {
			t.Errorf("%s has %d tests", job.Name, len(job.FailedTests))
		}
	}
	short, all := run(t, "failures", pages+"pipelines/3").stdout, run(t, "failures", "--all", pages+"pipelines/3").stdout
	if strings.Count(short, "and 60 more: artifact failures --all") != 6 || strings.Count(all, "case-") != 1+6*70 {
		t.Errorf("%d tests with --all, and without it:\n%s", strings.Count(all, "case-"), short)
	}
}

func TestJobs(t *testing.T) {
	gl, pages := startPipeline(t)
	gl.AddJob(fakegitlab.Job{ID: 19, ProjectID: projectID, PipelineID: 3, Name: "unit", Status: "failed", Retried: true})
	lines := strings.Split(run(t, "jobs", pages+"merge_requests/12").stdout, "\n")
	if len(lines) != 4 {
		t.Fatalf("got %q", lines)
	}
	holds(t, lines[1], "failed   unit   test ", " B  "+gl.JobURL(unitJobID))
	holds(t, lines[2], "success  build  build ", " -  "+gl.JobURL(20))
	holds(t, run(t, "jobs", pages+"pipelines/3", "--include-retried").stdout, "failed (retried)  unit")

	var job jobJSON
	must(t, json.Unmarshal([]byte(run(t, "jobs", "--json", pages+"pipelines/3", "--job=build").stdout), &job))
	if job.ID != 20 || job.Status != "success" || job.URL != gl.JobURL(20) {
		t.Errorf("got %+v", job)
	}
}

func TestLog(t *testing.T) {
	gl, pages := startPipeline(t)
	job := gl.JobURL(unitJobID)
	whole := run(t, "log", job)
	holds(t, whole.stdout, "Running with gitlab-runner 19.4.0\n", "\n$ make test\none\nerror: total is 109\nthree\n", "exit code 1\n")
	lines := strings.SplitAfter(whole.stdout, "\n")
	run(t, "log", job, "--tail=3").prints(t, strings.Join(lines[len(lines)-4:], ""))
	run(t, "log", job, "--tail=0").prints(t, "")
	run(t, "log", job, "--lines=6:7", "-n").prints(t, "       6  one\n       7  error: total is 109\n")
	run(t, "log", job, "--section=step_script", "--tail=1", "--json").prints(t, `{"line":8,"text":"three"}`+"\n")
	run(t, "log", job, "--section=script").ends(t, exitFailure, `no section "script"`, "step_script")
	run(t, "log", job, "--lines=900:").ends(t, 0, fmt.Sprintf("the log has %d lines", len(lines)-1))
	run(t, "log", pages+"jobs/99").ends(t, exitFailure, "Job not found or inaccessible")
	gl.UpdateJob(unitJobID, func(j *fakegitlab.Job) { j.Status = "running" })
	run(t, "log", job).ends(t, 0, "still running")
}

func TestJobByName(t *testing.T) {
	gl, pages := startPipeline(t)
	pipeline, dir := pages+"pipelines/3", t.TempDir()
	for want, args := range map[string][]string{
		"15  logs/server.log":      {"ls", pipeline, "--job=unit"},
		"coupon applied":           {"cat", pages + "merge_requests/12", "logs/server.log", "--job=unit"},
		"server.log:1:coupon":      {"grep", "--job", "unit", "coupon", pages + "tree/" + url.PathEscape(branch)},
		"coupon":                   {"cat", pages + "jobs/artifacts/" + url.PathEscape(branch) + "/raw/logs/server.log?job=unit"},
		"$ make test":              {"log", pipeline, "--job=unit"},
		"the artifacts of job 21 ": {"check", pipeline, "--job=unit"},
		"":                         {"get", pipeline, "--job=unit", "-o", dir},
	} {
		got := run(t, args...)
		got.ends(t, 0, `job "unit" (failed) of pipeline 3`, gl.JobURL(unitJobID))
		holds(t, got.stdout, strings.TrimSpace(want))
	}
	hasOnly(t, filepath.Join(dir, "logs"), map[string]string{"server.log": "coupon applied\n"})
	run(t, "ls", pipeline, "--job=typo").ends(t, exitFailure, "build", "unit")
	run(t, "log", pipeline).ends(t, exitTrouble, "--job NAME")
	run(t, "ls", gl.JobURL(unitJobID), "--job=build").ends(t, exitTrouble, "already names a job")
}

func TestUnknownGitLabPage(t *testing.T) {
	gl, pages := startPipeline(t)
	other := startGitLab(t, fakegitlab.Options{}, fakegitlab.Local)
	for _, page := range []string{pages + "issues/4", pages + "blob/main/a.zip", gl.URL + "/group/app", other.URL + "/group/app/-/commit/abc"} {
		for _, command := range []string{"ls", "failures"} {
			run(t, command, page).ends(t, exitTrouble, "it is on GitLab, but names no job")
		}
	}
	if n := len(gl.Requests()) + len(other.Requests()); n > 0 {
		t.Errorf("%d requests were made", n)
	}
	for _, download := range []string{gl.URL + "/api/v4/projects/42/packages/generic/app/1/app", pages + "archive/main/app.zip"} {
		gl.Reset()
		run(t, "ls", download).ends(t, exitFailure)
		if requests := gl.Requests(); len(requests) == 0 || tokenIn(requests[0].Header) != "" {
			t.Errorf("%s was not asked for as a plain URL: %v", download, requests)
		}
	}
}

func TestJobsCannotControlTheTerminal(t *testing.T) {
	const hostile = "x\x1b]0;t\a\x1b[2J\u009b\u202e\ry"
	gl, pages := startPipeline(t)
	gl.UpdateJob(unitJobID, func(j *fakegitlab.Job) {
		j.Name, j.Stage = hostile, hostile
		j.Log = bucket.Bytes(fixture.JobLog("make", "error: "+hostile+"\nerror \u202e\n", 1))
		j.Archive = bucket.Bytes(fixture.Zip(file("error\u202e\u009b.log", "a")))
		j.Reports = []fakegitlab.Report{junitReport(1, "\u009b2J\u202e")}
	})
	t.Setenv("NO_COLOR", "1")
	for _, args := range [][]string{{"failures", pages + "pipelines/3"}, {"jobs", pages + "pipelines/3"}, {"log", gl.JobURL(unitJobID)}} {
		for _, got := range []result{run(t, args...), runOnTerminal(t, args...), runOnTerminal(t, append(args, "--json")...)} {
			if got.ends(t, 0); strings.ContainsAny(got.stdout+got.stderr, "\x1b\a\r\u009b\u202e") {
				t.Errorf("%s: %q", args[0], got.stdout+got.stderr)
			}
			holds(t, got.stdout, `\u202e`)
		}
	}
}

func TestCurrentBranch(t *testing.T) {
	t.Setenv("PATH", filepath.Dir(program(t, "GIT")))
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(dir, "none"))
	t.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(dir))
	git := func(args string) {
		t.Helper()
		if out, err := exec.Command("git", strings.Fields("-c user.name=dev -c user.email=dev@example.com "+args)...).CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v: %s", args, err, out)
		}
	}
	gl, _ := startPipeline(t)
	other := startGitLab(t, fakegitlab.Options{Root: "/gitlab"}, fakegitlab.Local)
	run(t, "failures").ends(t, exitTrouble, "no current branch", "give the URL")
	git("init -q -b " + branch)
	git("commit --allow-empty -m start")
	run(t, "failures").ends(t, exitTrouble, "no remote")

	git("remote add origin none")
	for _, remote := range []string{other.URL + "/group/app.git", "git@example.invalid:group/app.git", "https://me:hush@example.invalid/group/app"} {
		git("remote set-url origin " + remote)
		got := run(t, "failures")
		if got.ends(t, exitTrouble, "not the configured GitLab", "GITLAB_URL"); strings.Contains(got.stderr, "hush") {
			t.Errorf("the remote's password is shown: %s", got.stderr)
		}
	}
	if n := len(gl.Requests()) + len(other.Requests()); n > 0 {
		t.Errorf("%d requests for remotes that are not on the configured GitLab", n)
	}

	for _, remote := range []string{
		gl.URL + "/group/app.git", strings.Replace(gl.URL, "://", "://me:hush@", 1) + "/group/app/",
		"git@127.0.0.1:group/app.git", "ssh://git@127.0.0.1:2222/group/app.git",
	} {
		git("remote set-url origin " + remote)
		got := run(t, "failures")
		got.ends(t, 0)
		holds(t, got.stdout, "error: total is 109", "did not run on the commit that is checked out")
	}
	git("update-ref refs/remotes/origin/" + branch + " HEAD")
	git("checkout -q -b local --track origin/" + branch)
	holds(t, run(t, "log", "--job=unit").stdout, "$ make test")
	git("checkout -q --detach")
	run(t, "jobs").ends(t, exitTrouble, "no current branch")
}

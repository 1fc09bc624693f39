package tools_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/tools"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

// archiveCalls returns a good call of each tool that reads the sample archive.
func archiveCalls() map[string]args {
	return map[string]args{
		getFile:  job(args{"artifact_path": "ci_artifacts.txt"}),
		getImage: job(args{"artifact_path": "rails_sample.jpg"}),
		list:     job(nil),
		search:   job(args{"pattern": "Sample"}),
	}
}

func TestJobURLs(t *testing.T) {
	for _, root := range []string{"", "/gitlab"} {
		w := newWorld(t, []fixture.File{textFile("d/a+b é.txt", "one"), {Name: "t.zip", Data: fixture.Zip(textFile("in.txt", "one"))}},
			func(s *setup) { s.gitlab.Root = root })
		base := w.JobURL(jobID)
		for _, suffix := range []string{
			"", "/", "?x=1#L2", "/raw", "/artifacts/download", "/artifacts/browse", "/artifacts/browse/d/", "/artifacts/file/%64/a+b%20%C3%A9.txt",
		} {
			equal(t, get[tools.Window](w, getFile, args{"url": base + suffix, "artifact_path": "/d/a+b é.txt"}).Content, "one")
		}
		for _, view := range []string{"file", "raw", "external_file"} {
			equal(t, get[tools.Window](w, getFile, args{"url": base + "/artifacts/" + view + "/d/a+b%20%C3%A9.txt?inline=false"}).Content, "one")
		}
		equal(t, get[tools.Window](w, getFile, args{"url": base + "/artifacts/file/t.zip", "artifact_path": "t.zip!/in.txt"}).Content, "one")
		lacks(t, w.fails(getFile, args{"url": base + "/artifacts/file/nope+file.txt", "artifact_path": "nope+file.txt"}, "not found"), "mismatch")
	}
}

func TestRefusedWithoutARequest(t *testing.T) {
	w := newWorld(t, nil)
	url := w.JobURL(jobID)
	for _, tt := range []struct {
		args args
		want string
	}{
		{args{"url": url, "job_id": 7}, "Provide either url, or project_id and job_id, not both"},
		{args{"url": url, "project_id": "42"}, "not both"},
		{args{"project_id": "42"}, "Provide either url, or project_id and job_id"},
		{args{"url": url + "/artifacts/file/b"}, "Artifact path mismatch: artifact_path is 'a' but url contains 'b'"},
		{args{"url": url + "/artifacts/file/a", "artifact_path": "ab"}, "mismatch"},
		{args{"url": url + "/artifacts/raw/%2E%2E/b", "artifact_path": ""}, "path traversal"},
		{args{"url": w.URL + "/group/app"}, "Invalid job URL"},
		{args{"url": "mailto:dev@example.com"}, "Invalid URL format in url: it must start with https://"},
		{args{"url": w.Bucket.URL + "/group/app/-/jobs/7"}, "not on the configured GitLab"},
		{args{"url": w.URL + "/group/app/-/pipelines/100"}, "list_artifact_jobs"},
		{args{"url": w.URL + "/group/app/-/merge_requests/1/diffs"}, "list_artifact_jobs"},
		{job(args{"artifact_path": "dir/"}), "artifact_path must be a file path, not a directory: 'dir/'"},
		{job(args{"artifact_path": "../secrets.txt"}), "artifact_path must not contain a path traversal sequence: '../secrets.txt'"},
		{job(args{"artifact_path": `a\..\b`}), "path traversal"},
		{job(args{"artifact_path": "a\x00b"}), "NUL"},
		{job(args{"artifact_path": "  "}), "artifact_path must not be empty"},
	} {
		for _, tool := range []string{getFile, getImage} {
			w.fails(tool, args{"artifact_path": "a"}.with(tt.args), tt.want)
		}
	}
	equal(t, len(w.Requests())+len(w.Bucket.Requests()), 0)
}

func TestMissingAndForbiddenLookAlike(t *testing.T) {
	for tool, good := range archiveCalls() {
		w := newWorld(t, fixture.Sample())
		w.AddProject(fakegitlab.Project{ID: 43, Path: "group/secret"})
		w.AddJob(fakegitlab.Job{ID: 8, ProjectID: 43, Archive: bucket.Bytes(fixture.Zip())})
		if result, text := w.call(tool, good); result.IsError { // The archive is cached from here on.
			t.Fatal(text)
		}
		w.Bucket.Reset()
		w.UpdateJob(jobID, func(j *fakegitlab.Job) { j.Access = fakegitlab.AccessMaintainer })

		want := w.fails(tool, good.with(args{"job_id": 999}), "Job not found or inaccessible")
		for _, a := range []args{nil, {"project_id": "group/secret", "job_id": 8}, {"project_id": "no/such"}, {"job_id": 8}} {
			equal(t, w.fails(tool, good.with(a)), want)
		}
		equal(t, len(w.Bucket.Requests()), 0)
	}
}

func TestAnonymousIsRefused(t *testing.T) {
	w := newWorld(t, fixture.Sample(), func(s *setup) { s.token = "" })
	w.UpdateProject(projectID, func(p *fakegitlab.Project) { p.Public = true })
	for tool, a := range archiveCalls() {
		w.fails(tool, a, "token is needed")
	}
}

func TestEveryCallAsksGitLabOnce(t *testing.T) {
	w := newWorld(t, fixture.Sample())
	// Only the first call asks for the job, besides the archive and the rules.
	want := 3
	for tool, a := range archiveCalls() {
		w.Reset()
		met := w.Barrier(want)
		if result, text := w.call(tool, a); result.IsError || !met() || len(w.Requests()) != want {
			t.Errorf("%s made %d requests (together: %v): %s", tool, len(w.Requests()), met(), text)
		}
		want = 2
	}
	equal(t, len(w.Bucket.Requests()), 1)
	equal(t, w.Bucket.Requests()[0].Header.Get("Authorization"), "")
}

func TestAvailability(t *testing.T) {
	w := newWorld(t, fixture.Sample())
	read := archiveCalls()[getFile]
	w.UpdateJob(jobID, func(j *fakegitlab.Job) { j.ExpireAt, j.Kept = time.Now().Add(-time.Hour), true })
	holds(t, w.text(getFile, read), "Sample artifact")

	w.UpdateJob(jobID, func(j *fakegitlab.Job) { j.Kept = false })
	w.fails(getFile, read, "Job 7 has no artifacts archive", "expired")

	w.UpdateJob(jobID, func(j *fakegitlab.Job) { j.Archive, j.ExpireAt = nil, time.Time{} })
	lacks(t, w.fails(getFile, read, "Job 7 has no artifacts archive."), "expired", "report")
	w.fails(getFile, job(args{"artifact_path": "junit.xml.gz"}), "no artifacts archive", "Reports are not in the archive")
}

func TestExclusionRules(t *testing.T) {
	inner := fixture.Zip(textFile("key.txt", "hidden"))
	w := newWorld(t, append(fixture.Sample(), fixture.File{Name: "t.zip", Data: inner}, fixture.File{Name: "b.txt.gz", Data: fixture.Gzip([]byte("hidden"))}))
	excluded := func(path string) string {
		return "File '" + path + "' is excluded from AI context by this project's settings and cannot be read."
	}
	w.setRules("*.txt", "*.jpg")
	for _, path := range []string{"ci_artifacts.txt", "./ci_artifacts.txt", " /ci_artifacts.txt ", "t.zip!/key.txt", "b.txt.gz", "absent.txt"} {
		equal(t, w.fails(getFile, job(args{"artifact_path": path})), excluded(path))
	}
	equal(t, w.fails(getImage, archiveCalls()[getImage]), excluded("rails_sample.jpg"))
	equal(t, len(w.Bucket.Requests()), 0)

	holds(t, w.text(list, job(nil)), "ci_artifacts.txt")
	holds(t, w.text(search, job(args{"pattern": "hidden|Sample artifact"})), `"matches":[]`, `"reason":"excluded"`, "excluded from AI context")

	w.setRules("t.zip")
	equal(t, w.fails(list, job(args{"glob": "t.zip!/**"})), excluded("t.zip"))
	equal(t, w.fails(search, job(args{"glob": "t.zip!/**", "pattern": "hidden"})), excluded("t.zip"))

	for _, rules := range [][]string{nil, {"*.jpg"}, {"*.txt", "!ci_artifacts.txt"}} {
		w.setRules(rules...)
		holds(t, w.text(getFile, archiveCalls()[getFile]), "Sample artifact")
	}
}

func TestGitLabFaults(t *testing.T) {
	w := newWorld(t, fixture.Sample())
	read := archiveCalls()[getFile]
	w.FailNext(3, fakegitlab.RateLimited(17))
	w.fails(getFile, read, "retry after 17 seconds")
	w.Intercept(func(*http.Request) http.Handler { return fakegitlab.BadGateway() })
	w.fails(getFile, read, "GitLab is unavailable")
	w.Intercept(nil)
	w.UpdateToken(token, func(t *fakegitlab.Token) { t.Expired = true })
	w.fails(getFile, read, "token has expired")
}

func TestUnreadableArchives(t *testing.T) {
	content := strings.Repeat("payload ", 10)
	stored := string(fixture.Zip(fixture.File{Name: "a.txt", Data: []byte(content), Method: fixture.Store}))
	deflated := fixture.Zip(textFile("a.txt", content))
	copy(deflated[30+len("a.txt")+33:], "\xFF\xFF\xFF") // The data follows the header, name and extra fields.
	for name, tt := range map[string]struct {
		archive string
		fault   bucket.Fault
		want    string
	}{
		"not a zip":     {archive: content, want: "zip"},
		"changed bytes": {archive: strings.Replace(stored, "payload", "PAYLOAD", 1), want: "CRC"},
		"bad deflate":   {archive: string(deflated), want: "a.txt"},
		"store fails":   {archive: stored, fault: bucket.Fault{Status: 500}, want: "500"},
		"over a limit":  {archive: string(fixture.Zip(fixture.Sample()...)), want: "--max-entries"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, nil, func(s *setup) { s.limits.Entries = 2 })
			w.UpdateJob(jobID, func(j *fakegitlab.Job) { j.Archive = bucket.Bytes(tt.archive) })
			w.Bucket.FailAll(tt.fault)
			w.fails(getFile, job(args{"artifact_path": "a.txt"}),
				"Could not read the artifacts archive of job 7", tt.want, w.JobURL(jobID)+"/artifacts/download")
		})
	}
}

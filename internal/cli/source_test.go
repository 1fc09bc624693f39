package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

func tokenIn(header http.Header) string {
	return header.Get("Authorization") + header.Get("Private-Token") + header.Get("Job-Token") + header.Get("Cookie")
}

func TestJobInEachStorageMode(t *testing.T) {
	for _, tt := range []struct {
		name           string
		storage        fakegitlab.Storage
		gitlab, bucket int
	}{
		// A signed URL does not tell the size, but the job does.
		{"signed URL", fakegitlab.Redirect, 2, 1},
		{"local disk", fakegitlab.Local, 3, 0},
		{"proxy_download", fakegitlab.Proxy, 3, 2},
	} {
		t.Run(tt.name, func(t *testing.T) {
			gl := startGitLab(t, fakegitlab.Options{Root: "/gitlab"}, tt.storage, file("logs/a.log", "one\ntwo\n"))
			signIn(t, gl)
			gl.UpdateProject(projectID, func(p *fakegitlab.Project) { p.Rules = []string{"*.log"} })
			job := gl.JobURL(jobID)
			for want, args := range map[string][]string{
				"           8  logs/a.log\n": {"ls", job},
				"one\ntwo\n":                 {"cat", job, "logs/a.log"},
				"two\n":                      {"cat", job, "logs/a.log", "--tail", "1"},
				"logs/a.log:2:two\n":         {"grep", "tw", job},
			} {
				gl.Reset()
				gl.Bucket.Reset()
				run(t, args...).prints(t, want)
				if g, b := len(gl.Requests()), len(gl.Bucket.Requests()); g != tt.gitlab || b > tt.bucket {
					t.Errorf("%s: %d requests to GitLab and %d to the bucket, want %d and at most %d", args[0], g, b, tt.gitlab, tt.bucket)
				}
				for _, r := range gl.Requests() {
					if !strings.Contains(r.Path, "/jobs/7") {
						t.Errorf("asked GitLab for %s", r.Path)
					}
				}
				for _, r := range gl.Bucket.Requests() {
					if tokenIn(r.Header) != "" {
						t.Error("the bucket was sent a token")
					}
				}
			}
		})
	}
}

func TestTokenGoesOnlyToItsGitLab(t *testing.T) {
	const jobToken = "job-secret"
	gl := startGitLab(t, fakegitlab.Options{}, fakegitlab.Local, file("a", "a\n"))
	gl.UpdateProject(projectID, func(p *fakegitlab.Project) { p.Public = true })
	gl.AddJob(fakegitlab.Job{ID: 8, ProjectID: projectID, Status: "running"})
	gl.AddToken(fakegitlab.Token{Secret: jobToken, User: "dev", Kind: fakegitlab.JobToken, JobID: 8})
	other := startGitLab(t, fakegitlab.Options{}, fakegitlab.Local)
	here, there := gl.URL, other.URL

	for _, tt := range []struct{ name, gitlabURL, user, ciServer, job, want string }{
		{name: "no token"},
		{name: "configured", gitlabURL: here, user: userToken, want: "Bearer " + userToken},
		{name: "token of the default GitLab", user: userToken},
		{name: "token of another GitLab", gitlabURL: there, user: userToken},
		{name: "in a pipeline", ciServer: here, job: jobToken, want: jobToken},
		{name: "user's token in a pipeline", user: userToken, ciServer: here, job: jobToken, want: "Bearer " + userToken},
		{name: "in a pipeline, configured for another", gitlabURL: there, user: userToken, ciServer: here, job: jobToken, want: jobToken},
		{name: "in another's pipeline", gitlabURL: here, ciServer: there, job: jobToken},
		{name: "job token with no server", gitlabURL: here, job: jobToken},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Setenv("GITLAB_URL", tt.gitlabURL)
			t.Setenv("GITLAB_TOKEN", tt.user)
			t.Setenv("CI_SERVER_URL", tt.ciServer)
			t.Setenv("CI_JOB_TOKEN", tt.job)
			gl.Reset()
			run(t, "cat", gl.JobURL(jobID), "a").prints(t, "a\n")
			for _, r := range gl.Requests() {
				if got := tokenIn(r.Header); got != tt.want {
					t.Errorf("sent %q, want %q", got, tt.want)
				}
			}
		})
	}
	if n := len(other.Requests()); n > 0 {
		t.Errorf("%d requests went to the other GitLab", n)
	}
}

func TestRefusalSaysWhatToSet(t *testing.T) {
	gl := startGitLab(t, fakegitlab.Options{}, fakegitlab.Redirect, file("a", "a\n"))
	job := gl.JobURL(jobID)
	run(t, "ls", job).ends(t, exitFailure, "no token was sent", "GITLAB_URL="+gl.URL)
	run(t, "ls", job, "--gitlab-url", gl.URL).ends(t, exitFailure, "set GITLAB_TOKEN")
	run(t, "ls", gl.URL+"/group/app/-/pipelines/3").ends(t, exitTrouble, "/-/jobs/<id>")
	signIn(t, gl)
	run(t, "grep", "a", gl.URL+"/group/app/-/jobs/99").ends(t, exitTrouble, "Job not found or inaccessible")
}

func TestJobURLNamesFileOrDirectory(t *testing.T) {
	gl := startGitLab(t, fakegitlab.Options{}, fakegitlab.Redirect, file("d[1]/a b.txt", "a\n"), file("d1/a b.txt", "a too\n"))
	signIn(t, gl)
	fileURL := gl.JobURL(jobID) + "/artifacts/file/d%5B1%5D/a%20b.txt"
	run(t, "cat", fileURL).prints(t, "a\n")
	run(t, "cat", fileURL, "other").ends(t, exitTrouble, "mismatch")
	run(t, "grep", "a", fileURL).prints(t, "d[1]/a b.txt:1:a\n")
	run(t, "ls", gl.JobURL(jobID)+"/artifacts/browse/d%5B1%5D/").prints(t, "           2  d[1]/a b.txt\n")
}

func TestLocalPaths(t *testing.T) {
	dir := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(dir, "real", "sub"), 0o700))
	must(t, os.Symlink(filepath.Join(dir, "real", "sub"), filepath.Join(dir, "link")))
	t.Chdir(filepath.Join(dir, "link"))
	for _, name := range []string{"a.zip", "a b+%41?x#y.zip", "größe:日本語.zip", `a\b.zip`, "a\n.zip", "%2e%2e", `a\..\b.zip`, ".;a.zip"} {
		must(t, os.WriteFile(filepath.Join(dir, "real", name), fixture.Zip(file("a", name)), 0o600))
		run(t, "cat", "../"+name, "a").prints(t, name)
	}
	must(t, os.Symlink(filepath.Join(dir, "real", "a.zip"), "latest"))
	run(t, "cat", "latest", "a").prints(t, "a.zip")
	run(t, "cat", dir+"/link/../a.zip", "a").prints(t, "a.zip")
	run(t, "cat", "latest", "a", "--proxy", "unix:"+filepath.Join(dir, "absent.sock")).prints(t, "a.zip")
	run(t, "ls", "missing.zip").ends(t, exitFailure, `"missing.zip": no such file`)
	run(t, "ls", ".").ends(t, exitFailure, "not a directory")
}

func TestPlainURLThatRedirects(t *testing.T) {
	store := bucket.New(bucket.Options{})
	defer store.Close()
	store.Put("a.zip", bucket.Bytes(fixture.Zip(file("a", "a\n"))))
	local := localZip(t, file("a", "a\n"))
	redirect := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		targets := map[string]string{"/latest": "/v1", "/v1": store.SignedURL("a.zip"), "/loop": "/loop", "/file": "file://" + local}
		http.Redirect(w, r, targets[r.URL.Path], http.StatusFound)
	})
	releases := httptest.NewServer(redirect)
	defer releases.Close()
	t.Setenv("GITLAB_URL", releases.URL)
	t.Setenv("GITLAB_TOKEN", userToken)

	latest := releases.URL + "/latest?sig=1"
	run(t, "ls", latest).prints(t, "           2  a\n")
	run(t, "cat", latest, "a").prints(t, "a\n")
	run(t, "cat", latest, "a", "--tail=1").prints(t, "a\n")
	run(t, "grep", "a", latest).prints(t, "a:1:a\n")
	for _, r := range store.Requests() {
		if tokenIn(r.Header)+r.Header.Get("Referer") != "" {
			t.Errorf("the redirect's target was sent %v", r.Header)
		}
	}
	run(t, "ls", releases.URL+"/loop").ends(t, exitFailure, "more than 10 times")
	run(t, "ls", releases.URL+"/file").ends(t, exitFailure, "from http to file")

	secure := httptest.NewTLSServer(redirect)
	defer secure.Close()
	store.Reset()
	_, err := followRedirects(t.Context(), secure.Client().Transport, secure.URL+"/latest")
	holds(t, fmt.Sprint(err), "from https to http")
	if n := len(store.Requests()); n > 0 {
		t.Errorf("%d requests went out unencrypted", n)
	}
}

func TestRedirectIsFollowedAgainWhenItsSignatureExpires(t *testing.T) {
	store := bucket.New(bucket.Options{})
	defer store.Close()
	content := fixture.Random(1, 6<<20)
	store.Put("a.zip", bucket.Bytes(fixture.Zip(fixture.File{Name: "a", Data: content, Method: fixture.Store})))
	store.SetFaults(func(n int, _ *http.Request) bucket.Fault {
		if n == 13 { // In the entry: after two probes and the eight parts of the archive's end.
			store.ExpireURLs()
		}
		return bucket.Fault{}
	})
	releases := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, store.SignedURL("a.zip"), http.StatusFound)
	}))
	defer releases.Close()
	run(t, "cat", releases.URL+"/latest", "a").prints(t, string(content))
}

func TestSignatureIsNeverShown(t *testing.T) {
	store := bucket.New(bucket.Options{})
	defer store.Close()
	zip := localZip(t, file("a", "a\n"))
	const query = "?X-Amz-Signature=hush"
	signed := store.ObjectURL("a.zip") + query
	for _, args := range [][]string{
		{"ls", signed},
		{"ls", store.URL + "/%zz" + query},
		{"ls", strings.TrimPrefix(signed, "http://")},
		{"ls", strings.Replace(signed, "://", "://me:hush@", 1)},
		{"ls", zip, signed},
		{"ls", zip, "*", signed},
		{"cat", zip, signed},
		{"check", signed},
		{signed},
	} {
		if got := run(t, args...); got.status == 0 || got.stderr == "" || strings.Contains(got.stdout+got.stderr, "hush") {
			t.Errorf("%q: %+v", args, got)
		}
	}
}

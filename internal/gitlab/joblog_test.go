package gitlab_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	fake "gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
)

func TestJobLog(t *testing.T) {
	const log = "<html>\x1b[31m\xff\r\n"
	for _, version := range []string{"18.0.0", "19.5.0"} {
		gl, c := start(t, fake.Options{Version: version})
		for name, job := range map[string]fake.Job{
			"finished": {}, "running": {Status: "running"}, "debug": {Debug: true}, "erased": {Erased: true},
			"private artifacts": {Archive: bucket.Bytes("zip"), Access: fake.AccessNone, ExpireAt: time.Unix(1, 0)},
		} {
			job.ID, job.ProjectID, job.Log = 7, 42, bucket.Bytes(log)
			gl.AddJob(job)
			gl.Reset()
			body, err := c.JobLog(t.Context(), dev, "group/app", 7)
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			got, err := io.ReadAll(body)
			body.Close()
			if err != nil || (string(got) == log) == job.Erased || len(gl.Requests()) != 1 {
				t.Errorf("%s, %s: %q, %v after %d requests", version, name, got, err, len(gl.Requests()))
			}
			if told, err := c.Job(t.Context(), dev, "42", 7); told.Erased() != job.Erased || told.Finished() == (name == "running") {
				t.Errorf("%s: %+v, %v", name, told, err)
			}
		}
	}
}

func TestJobLogRefusals(t *testing.T) {
	gl, c := start(t, fake.Options{})
	gl.UpdateJob(7, func(j *fake.Job) { j.Debug = true })
	gl.UpdateProject(42, func(p *fake.Project) { p.Members["dev"], p.Public = fake.Guest, true })
	_, err := c.JobLog(t.Context(), dev, "42", 7)
	wantError(t, err, gitlab.ErrLogForbidden, "Developer")
	_, err = c.JobLog(t.Context(), gitlab.Credential{}, "42", 7)
	wantError(t, err, gitlab.ErrTokenMissing, "")

	_, missing := c.JobLog(t.Context(), dev, "42", 8)
	gl.UpdateProject(42, func(p *fake.Project) { p.PrivateBuilds = true })
	_, forbidden := c.JobLog(t.Context(), dev, "42", 7)
	wantError(t, forbidden, gitlab.ErrJobNotFound, missing.Error())
}

func TestJobLogMayBeReadSlowly(t *testing.T) {
	const timeout, size = 500 * time.Millisecond, 8 << 20
	gl, _ := start(t, fake.Options{})
	gl.UpdateJob(7, func(j *fake.Job) { j.Log = bucket.Bytes(strings.Repeat("x", size)) })
	body, err := newClient(t, gitlab.Config{URL: gl.URL, Timeout: timeout}).JobLog(t.Context(), dev, "42", 7)
	if err != nil {
		t.Fatal(err)
	}
	defer body.Close()
	time.Sleep(timeout + timeout/5)
	if n, err := io.Copy(io.Discard, body); n != size || err != nil {
		t.Errorf("%d bytes, %v", n, err)
	}
}

func TestJobLogCutShortIsAnError(t *testing.T) {
	gl, c := start(t, fake.Options{})
	gl.FailNext(1, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, "the start")
	}))
	body, err := c.JobLog(t.Context(), dev, "42", 7)
	if err == nil {
		defer body.Close()
		_, err = io.ReadAll(body)
	}
	wantError(t, err, gitlab.ErrUnavailable, "try again")
}

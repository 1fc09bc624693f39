package gitlab_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"strings"
	"testing"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
)

const secret = "s3cret-token"

var dev = gitlab.Token(secret)

// start returns a GitLab in which dev may read project 42 and its job 7.
func start(t *testing.T, options fakegitlab.Options) (*fakegitlab.Server, *gitlab.Client) {
	t.Helper()
	gl := fakegitlab.New(options)
	t.Cleanup(gl.Close)
	gl.AddToken(fakegitlab.Token{Secret: secret, User: "dev"})
	gl.AddProject(fakegitlab.Project{
		ID: 42, Path: "group/app", OldPaths: []string{"old/app"}, Members: fakegitlab.Members{"dev": fakegitlab.Developer},
	})
	gl.AddJob(fakegitlab.Job{ID: 7, ProjectID: 42, Archive: bucket.Bytes("archive")})
	return gl, newClient(t, gitlab.Config{URL: gl.URL})
}

func wantError(t *testing.T, err, want error, phrase string) {
	t.Helper()
	if !errors.Is(err, want) || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("error = %v; want %q, with %q and no secret", err, want, phrase)
	}
}

// eachRoute makes a call of each kind that handles answers in its own way.
func eachRoute(ctx context.Context, c *gitlab.Client, cred gitlab.Credential) map[string]error {
	errs := map[string]error{}
	_, errs["archive"] = c.LocateArchive(ctx, cred, "42", 7)
	_, errs["job"] = c.Job(ctx, cred, "42", 7)
	_, errs["rules"] = c.Rules(ctx, cred, "42")
	_, errs["file"] = c.RawFile(ctx, cred, "42", "a", "")
	_, errs["jobs"] = c.PipelineJobs(ctx, cred, gitlab.Pipeline{ID: 1, ProjectID: 42}, gitlab.LatestAttempts)
	_, errs["log"] = c.JobLog(ctx, cred, "42", 7)
	return errs
}

func TestFaults(t *testing.T) {
	gl, c := start(t, fakegitlab.Options{})
	redirect := func(status int, to string) http.Handler {
		return fakegitlab.Answer(status, "text/plain", to, "Location", to)
	}
	tests := []struct {
		name   string
		answer http.Handler
		want   error
		phrase string
	}{
		{"restarting", fakegitlab.BadGateway(), gitlab.ErrUnavailable, "HTML error page (HTTP 502)"},
		{"failing", fakegitlab.Answer(500, "application/json", `{"message":"500"}`), gitlab.ErrUnavailable, "HTTP 500"},
		{"sign-in page", fakegitlab.Answer(200, "text/html", "<html>"), gitlab.ErrUnexpected, "HTML page"},
		{"firewall", fakegitlab.Answer(403, "text/html", "<html>"), gitlab.ErrUnexpected, "HTML page (HTTP 403)"},
		{"wrong root", fakegitlab.Answer(404, "text/html", "<html>"), gitlab.ErrUnexpected, "check the GitLab URL"},
		{"moved host", redirect(301, gl.Bucket.URL+"/x?s3cret"), gitlab.ErrUnexpected, gl.Bucket.URL},
		{"moved for ever", redirect(301, gl.Bucket.URL+"/api/v4/projects/43/x"), gitlab.ErrUnexpected, "redirect"},
		{"sent to sign in", redirect(302, gl.URL+"/users/sign_in"), gitlab.ErrUnexpected, "redirect"},
		{"sent to a file", redirect(302, "file:///s3cret"), gitlab.ErrUnexpected, "redirect"},
		{"token echoed", fakegitlab.Answer(400, "application/json", `{"error":"bad\n`+secret+`"}`), gitlab.ErrBadRequest, `bad\n[token]`},
	}
	for _, tt := range tests {
		gl.Intercept(func(*http.Request) http.Handler { return tt.answer })
		for route, err := range eachRoute(t.Context(), c, dev) {
			t.Run(tt.name+"/"+route, func(t *testing.T) { wantError(t, err, tt.want, tt.phrase) })
		}
	}
	if n := len(gl.Bucket.Requests()); n != 0 {
		t.Errorf("%d redirects were followed", n)
	}

	gl.Intercept(func(*http.Request) http.Handler { return fakegitlab.RateLimited(17) })
	for route, err := range eachRoute(t.Context(), c, dev) {
		limit, ok := errors.AsType[*gitlab.RateLimitError](err)
		if !ok || limit.RetryAfter != 17*time.Second || !strings.Contains(err.Error(), "17 seconds") {
			t.Errorf("%s when rate limited: %v", route, err)
		}
	}
}

func TestDown(t *testing.T) {
	gl, c := start(t, fakegitlab.Options{})
	gl.Close()
	for _, err := range eachRoute(t.Context(), c, dev) {
		wantError(t, err, gitlab.ErrUnavailable, "check the GitLab URL")
	}
}

func TestSlow(t *testing.T) {
	gl, _ := start(t, fakegitlab.Options{})
	c := newClient(t, gitlab.Config{URL: gl.URL, Timeout: 20 * time.Millisecond})
	for _, inBody := range []bool{false, true} {
		gl.FailNext(1, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if inBody {
				_ = http.NewResponseController(w).Flush()
			}
			<-r.Context().Done()
		}))
		_, err := c.Job(t.Context(), dev, "42", 7)
		wantError(t, err, gitlab.ErrTimeout, "try again")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := c.Job(ctx, dev, "42", 7)
	wantError(t, err, context.Canceled, "")
}

func TestOversizedAnswer(t *testing.T) {
	gl, c := start(t, fakegitlab.Options{})
	gl.FailNext(1, fakegitlab.Answer(200, "application/json", strings.Repeat(" ", 17<<20)))
	_, err := c.Job(t.Context(), dev, "42", 7)
	wantError(t, err, gitlab.ErrUnexpected, "limit")
}

func TestPrivateCA(t *testing.T) {
	gl, c := start(t, fakegitlab.Options{TLS: true})
	_, err := c.Job(t.Context(), dev, "42", 7)
	wantError(t, err, gitlab.ErrUnavailable, "GITLAB_CA_CERT_PATH")
	c = newClient(t, gitlab.Config{URL: gl.URL, Transport: gl.Client().Transport})
	if _, err := c.Job(t.Context(), dev, "42", 7); err != nil {
		t.Error(err)
	}
}

func TestConnectionsAreKept(t *testing.T) {
	gl, c := start(t, fakegitlab.Options{})
	gl.AddJob(fakegitlab.Job{ID: 8, ProjectID: 42, Archive: bucket.Bytes("archive"), Storage: fakegitlab.Local})
	opened := 0
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) {
		if !info.Reused {
			opened++
		}
	}})
	for _, id := range []int64{7, 8, 9, 7} {
		if _, err := c.LocateArchive(ctx, dev, "old/app", id); (err != nil) != (id == 9) {
			t.Fatalf("job %d: %v", id, err)
		}
	}
	if opened != 1 {
		t.Errorf("%d connections were opened, want 1", opened)
	}
}

func TestProjectNames(t *testing.T) {
	gl, c := start(t, fakegitlab.Options{Root: "/gitlab", ExternalURL: "https://outside.invalid/gitlab"})
	for _, name := range []string{"42", " 042 ", "group/app", "Group/App", "/group/app/", "group%2Fapp", "group/app.git", "old/app"} {
		if p, err := c.Project(t.Context(), dev, name); p.ID != 42 || p.DefaultBranch != "main" || !strings.HasSuffix(p.WebURL, "/group/app") {
			t.Errorf("Project(%q) = %+v, %v", name, p, err)
		}
	}
	gl.Reset()
	for _, name := range []string{"", "..", "app", "-1", "a/../../user", "a/b?c", "a/b\n/c", "a/%"} {
		_, err := c.Project(t.Context(), dev, name)
		wantError(t, err, gitlab.ErrProjectNotFound, "full path")
	}
	if n := len(gl.Requests()); n != 0 {
		t.Errorf("%d requests for impossible names", n)
	}
}

func TestCredentialPrintsNoToken(t *testing.T) {
	if got := fmt.Sprintf("%v %+v %#v %s", dev, dev, dev, gitlab.JobToken(secret)); strings.Contains(got, secret) {
		t.Errorf("printed as %s", got)
	}
}

package e2e

import (
	"net/http"
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
	"gitlab.com/artifact-proxy/artifact-proxy/test/stack"
)

// Each fault strikes with the archive cached, and has its own message.
func TestGitLabFaults(t *testing.T) {
	t.Parallel()
	answer := func(route string, handler http.Handler) func(*world) {
		return func(w *world) {
			w.gitlab.Intercept(func(r *http.Request) http.Handler {
				if strings.HasSuffix(r.URL.Path, route) {
					return handler
				}
				return nil
			})
		}
	}
	token := func(change func(*fakegitlab.Token)) func(*world) {
		return func(w *world) { w.gitlab.UpdateToken(devToken, change) }
	}
	for name, tt := range map[string]struct {
		strike  func(*world)
		phrases []string
	}{
		"down":            {answer("", http.HandlerFunc(hangUp)), []string{"GitLab is unavailable", "connection failed"}},
		"429":             {answer("", fakegitlab.RateLimited(17)), []string{"429", "retry after 17 seconds"}},
		"429 on one":      {answer("/artifacts", fakegitlab.RateLimited(9)), []string{"429", "retry after 9 seconds"}},
		"HTML error page": {answer("", fakegitlab.BadGateway()), []string{"HTML error page", "502", "try again"}},
		"sign-in page":    {answer("", fakegitlab.Answer(200, "text/html", "<html>Sign in</html>")), []string{"HTML page", "sign-in"}},
		"no rules":        {answer("/graphql", fakegitlab.BadGateway()), []string{"exclusion rules"}},
		"rules withheld": {token(func(t *fakegitlab.Token) {
			t.Kind, t.Scopes = fakegitlab.FineGrained, []string{"download_job_artifact", "read_job", "read_project"}
		}), []string{"may not read the rules", "read_api"}},
		"token echoed": {answer("", fakegitlab.Answer(400, "application/json", `{"message":"bad `+devToken+`"}`)), []string{"invalid"}},
		"narrow token": {token(func(t *fakegitlab.Token) { t.Scopes = []string{"read_user"} }), []string{"scope", "read_api"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := deploy(t)
			args := file(w.upload(sample()), sampleName)
			w.wantFile(args, []byte(fixture.SampleText))
			tt.strike(w)
			if text := w.wantRefusal("get_artifact_file", args, tt.phrases...); strings.Contains(text, "inaccessible") || strings.Contains(text, "<html") {
				t.Errorf("the error is misleading or quotes a page: %s", text)
			}

			w.gitlab.Intercept(nil)
			w.gitlab.AddToken(fakegitlab.Token{Secret: devToken, User: "dev"})
			w.wantFile(args, []byte(fixture.SampleText))
		})
	}
}

func TestPassingGitLabFault(t *testing.T) {
	t.Parallel()
	w := deploy(t)
	job := w.upload(sample())
	w.gitlab.FailNext(2, fakegitlab.BadGateway())
	w.wantFile(file(job, sampleName), []byte(fixture.SampleText))
}

// The test stands for a reverse proxy on the server's machine, which names the caller.
func TestGroupsIPRestrictionJudgesTheCaller(t *testing.T) {
	t.Parallel()
	w := deploy(t)
	w.gitlab.UpdateProject(projectID, func(p *fakegitlab.Project) { p.AllowedIPs = []string{"192.0.2.0/24"} })
	for mode, storage := range storageModes {
		args := file(w.addJob(fakegitlab.Job{Archive: bucket.Bytes(sample()), Storage: storage}), sampleName)
		for _, tt := range [][2]string{{"192.0.2.7", strings.TrimSpace(fixture.SampleText)}, {"192.0.2.7, 203.0.113.9", "not found or inaccessible"}} {
			header := map[string]string{"Authorization": "Bearer " + devToken, "X-Forwarded-For": tt[0]}
			if _, body := post(t, http.DefaultTransport, w.Endpoint(), header, args); !strings.Contains(body, tt[1]) {
				t.Errorf("%s, from %s: %s", mode, tt[0], body)
			}
		}
	}
	for _, r := range w.bucket.Requests() {
		if r.Header.Get("X-Forwarded-For") != "" {
			t.Error("storage was told the caller's address")
		}
	}
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func TestSlowGitLab(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.start(stack.Config{MCPArgs: []string{"--call-timeout=300ms"}})
	w.gitlab.Intercept(func(r *http.Request) http.Handler {
		<-r.Context().Done()
		return nil
	})
	w.wantRefusal("get_artifact_file", file(w.upload(sample()), sampleName), "GitLab did not answer in time", "try again")
}

func TestRelayedStorageRefusalIsNoDenial(t *testing.T) {
	t.Parallel()
	w := deploy(t)
	job := w.addJob(fakegitlab.Job{Archive: bucket.Bytes(sample()), Storage: fakegitlab.Proxy})
	// The first request is the permission check's, and the later ones the service's.
	for _, from := range []int{1, 2} {
		w.resetCounts()
		w.bucket.SetFaults(func(n int, _ *http.Request) bucket.Fault {
			if n < from {
				return bucket.Fault{}
			}
			return bucket.Fault{Status: http.StatusForbidden}
		})
		if text := w.wantRefusal("get_artifact_file", file(job, sampleName), "storage"); strings.Contains(text, "inaccessible") {
			t.Errorf("from request %d: %s", from, text)
		}
	}
}

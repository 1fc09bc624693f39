package cli

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/flags/flagstest"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/grpcserver"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/service"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
)

// startProxy serves the service on TCP, sets its secret and returns its flag.
func startProxy(t *testing.T, prefix string) string {
	const secret = "proxy-secret"
	t.Setenv("ARTIFACT_PROXY_TOKEN", secret)
	allow, err := store.ParseAllowList([]string{prefix})
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	svc := service.New(service.Config{
		Store:  store.Config{Allow: allow, Backends: store.HTTPBackends(store.NewTransport(nil), allow)},
		Limits: service.DefaultLimits(),
	})
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = grpcserver.Serve(ctx, listener, grpcserver.Config{Service: svc, Token: secret, Logger: slog.New(slog.DiscardHandler)})
	}()
	t.Cleanup(func() { stop(); <-done })
	return "--proxy=" + listener.Addr().String()
}

var failedStep = regexp.MustCompile(`(?m)^FAIL  (\S+) +\d+ ms`)

// failsAt asserts the step at which a check stopped, and what it printed.
func (r result) failsAt(t *testing.T, step string, phrases ...string) {
	t.Helper()
	r.ends(t, exitFailure)
	if m := failedStep.FindStringSubmatch(r.stdout); m == nil || m[1] != step {
		t.Errorf("want a failure at %s:\n%s", step, r.stdout)
	}
	holds(t, r.stdout, phrases...)
}

func TestCheckGivesPrefixThatWorks(t *testing.T) {
	for name, storage := range map[string]fakegitlab.Storage{"signed URL": fakegitlab.Redirect, "disk": fakegitlab.Local, "proxy_download": fakegitlab.Proxy} {
		t.Run(name, func(t *testing.T) {
			gl := startGitLab(t, fakegitlab.Options{Root: "/gitlab"}, storage, file("a", "a\n"))
			signIn(t, gl)
			job, prefix := gl.JobURL(jobID), gl.URL+"/api/v4/projects/"
			if storage == fakegitlab.Redirect {
				prefix = gl.Bucket.URL + "/" + bucket.Name + "/"
			}
			narrow := startProxy(t, "file:///nothing/")
			run(t, "check", narrow, job).failsAt(t, "allow-list", "--allow "+prefix+"\n")
			run(t, "ls", narrow, job).ends(t, exitFailure, "--allow "+prefix+"\n")

			mended := startProxy(t, prefix)
			for _, args := range [][]string{{"check", job}, {"check", mended, job}} {
				got := run(t, args...)
				got.ends(t, 0)
				holds(t, got.stdout, "1 entry", "storage sent 1 byte")
				if strings.Count("\n"+got.stdout, "\nok ") != 7 || strings.Contains(got.stdout, "secret") || strings.Contains(got.stdout, "X-Amz") {
					t.Errorf("got\n%s", got.stdout)
				}
			}
			run(t, "cat", mended, job, "a").prints(t, "a\n")
		})
	}
}

func TestCheckStopsAtFault(t *testing.T) {
	gl := startGitLab(t, fakegitlab.Options{}, fakegitlab.Redirect, file("a", "a\n"))
	signIn(t, gl)
	job := gl.JobURL(jobID)

	gl.FailNext(3, fakegitlab.BadGateway())
	run(t, "check", job).failsAt(t, "GitLab", "502")

	// The first request has no token, and so a limit of its own.
	gl.FailNext(1, fakegitlab.RateLimited(1800))
	limited := run(t, "check", job)
	limited.ends(t, 0)
	holds(t, limited.stdout, "1800 seconds", "GITLAB_TOKEN may download")

	gl.AddJob(fakegitlab.Job{ID: 8, ProjectID: projectID})
	run(t, "check", gl.JobURL(8)).failsAt(t, "storage", "no artifacts archive")

	proxy := startProxy(t, gl.Bucket.URL+"/")
	t.Setenv("ARTIFACT_PROXY_TOKEN", "wrong")
	run(t, "check", proxy, job).failsAt(t, "service", "ARTIFACT_PROXY_TOKEN")

	gl.Bucket.FailAll(bucket.Fault{IgnoreRange: true})
	run(t, "check", job).failsAt(t, "ranges", "pass on the Range header")
	gl.Bucket.FailAll(bucket.Fault{Status: http.StatusForbidden})
	run(t, "check", job).failsAt(t, "ranges", "keys and clock")

	gl.UpdateToken(userToken, func(token *fakegitlab.Token) { token.Expired = true })
	run(t, "check", job).failsAt(t, "token", "expired")
}

func TestAllowPrefixOfSignedURLs(t *testing.T) {
	gl := startGitLab(t, fakegitlab.Options{}, fakegitlab.Redirect)
	signIn(t, gl)
	s, err := newSession(settings{Limits: flagstest.Parse(t).Limits}, Output{}, Output{})
	must(t, err)
	job, err := s.findPage(gl.JobURL(jobID))
	must(t, err)

	hashed := "6b/86/" + strings.Repeat("6b86", 16) + "/@final/0a/1b/2c3d"
	for _, tt := range []struct{ prefix, key string }{
		{"https://ci.s3.eu-west-1.amazonaws.com/", hashed},
		{"https://s3.eu-west-1.amazonaws.com/ci/", hashed},
		{"https://ci.minio.example:9000/", hashed},
		{"https://storage.googleapis.com/ci/gitlab/artifacts/", hashed},
		{"https://cdn.example/", hashed},
		{"https://minio.example/ci/", "2017_05/42/7/artifacts.zip"},
		{"https://ci.s3.amazonaws.com/", "other/layout.zip"},
		{"https://minio.example/ci/", "other/layout.zip"},
		{"https://storage.googleapis.com/ci/", strings.ReplaceAll(hashed, "/", "%2F")},
	} {
		// The URL is only looked at, never fetched.
		gl.Intercept(func(*http.Request) http.Handler {
			return fakegitlab.Answer(http.StatusFound, "text/plain", "", "Location", tt.prefix+tt.key+"?Signature=x")
		})
		grant, err := job.download(t.Context())
		must(t, err)
		if got := allowPrefix(grant); got != tt.prefix {
			t.Errorf("%s: got %s", tt.prefix+tt.key, got)
		}
	}
}

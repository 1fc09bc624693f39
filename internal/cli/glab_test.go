package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

func TestGlabsHostVariableNamesGitLab(t *testing.T) {
	gl := startGitLab(t, fakegitlab.Options{}, fakegitlab.Redirect, file("a", "a\n"))
	t.Setenv("GITLAB_HOST", gl.URL)
	t.Setenv("GITLAB_TOKEN", userToken)
	run(t, "cat", gl.JobURL(jobID), "a").prints(t, "a\n")
}

func TestGlabIsAskedOnlyAboutTheConfiguredGitLab(t *testing.T) {
	gl := startGitLab(t, fakegitlab.Options{}, fakegitlab.Redirect, file("a", "a\n"))
	// This glab, like one with a token at the top of its file, answers for any host.
	dir := t.TempDir()
	asked := filepath.Join(dir, "asked")
	must(t, os.WriteFile(filepath.Join(dir, "glab"), fmt.Appendf(nil, `#!/bin/sh
echo >%q
echo '{"type":"success","instance_url":"'"$GITLAB_HOST"'","token":{"type":"pat","token":"%s"}}'
`, asked, userToken), 0o700))
	t.Setenv("PATH", dir)

	run(t, "cat", gl.JobURL(jobID), "a").ends(t, exitFailure, "no token was sent")
	if _, err := os.Stat(asked); err == nil {
		t.Error("glab was asked about a host that only the URL names")
	}
	t.Setenv("GITLAB_URL", gl.URL)
	run(t, "cat", gl.JobURL(jobID), "a").prints(t, "a\n")
}

func TestGlabIsAskedAgainWhenItsTokenExpires(t *testing.T) {
	data := fixture.Random(1, 48<<20)
	gl := startGitLab(t, fakegitlab.Options{}, fakegitlab.Redirect, fixture.File{Name: "data", Data: data, Method: fixture.Store})
	gl.AddToken(fakegitlab.Token{Secret: "refreshed", User: "dev"})
	dir := t.TempDir()
	signInGlab := func(token string) {
		must(t, os.WriteFile(filepath.Join(dir, "glab"), fmt.Appendf(nil, `#!/bin/sh
echo '{"type":"success","instance_url":"%s","token":{"type":"oauth2","token":"%s","expiry_timestamp":"2020-01-01T00:00:00Z"}}'
`, gl.URL, token), 0o700))
	}
	signInGlab(userToken)
	t.Setenv("PATH", dir)
	t.Setenv("GITLAB_URL", gl.URL)

	var stdout, stderr strings.Builder
	expire := writerFunc(func(p []byte) (int, error) {
		if stdout.Len() == 0 {
			signInGlab("refreshed")
			gl.UpdateToken(userToken, func(token *fakegitlab.Token) { token.Expired = true })
			gl.Bucket.ExpireURLs()
		}
		return stdout.Write(p)
	})
	status := Run(t.Context(), []string{"cat", gl.JobURL(jobID), "data"}, Output{Writer: expire}, Output{Writer: &stderr})
	result{stdout.String(), stderr.String(), status}.prints(t, string(data))
}

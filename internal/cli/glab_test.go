package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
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

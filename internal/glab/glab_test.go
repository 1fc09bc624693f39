package glab

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
)

func TestURL(t *testing.T) {
	for _, name := range hostVariables {
		t.Setenv(name, "")
	}
	for _, step := range [][3]string{
		{"GL_HOST", " ", ""},
		{"GL_HOST", "c.example", "https://c.example"},
		{"GITLAB_URI", "http://b.example:8080/gitlab", "http://b.example:8080/gitlab"},
		{"GITLAB_HOST", "a.example", "https://a.example"},
	} {
		if t.Setenv(step[0], step[1]); URL() != step[2] {
			t.Errorf("with %s=%s: %q, want %q", step[0], step[1], URL(), step[2])
		}
	}
}

// install makes a shell script the only glab on the PATH. It counts its runs.
func install(t *testing.T, script string) (runs func() int) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("needs a shell")
	}
	dir := t.TempDir()
	log := filepath.Join(dir, "runs")
	write(t, filepath.Join(dir, "glab"), fmt.Sprintf("#!/bin/sh\necho >>%q\n%s\n", log, script))
	t.Setenv("PATH", dir)
	return func() int {
		lines, _ := os.ReadFile(log)
		return len(lines)
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
}

func helper(t *testing.T, url string) *Helper {
	t.Helper()
	client, err := gitlab.New(gitlab.Config{URL: url})
	if err != nil {
		t.Fatal(err)
	}
	return NewHelper(client)
}

func wantToken(t *testing.T, h *Helper, want string) {
	t.Helper()
	if got := h.Credential(); got != gitlab.Token(want) {
		_, header := got.Header()
		t.Errorf("%s: got %q, want the token %q", h.base, header, want)
	}
}

func TestAsksAgainWhenTheTokenExpires(t *testing.T) {
	for life, want := range map[time.Duration]int{time.Hour: 1, expiryMargin / 2: 2} {
		runs := install(t, fmt.Sprintf(`echo '{"type":"success","instance_url":"https://git.example","token":{"type":"oauth2","token":"t","expiry_timestamp":"%s"}}'`,
			time.Now().Add(life).Format(time.RFC3339)))
		h := helper(t, "https://git.example")
		wantToken(t, h, "t")
		if wantToken(t, h, "t"); runs() != want {
			t.Errorf("glab ran %d times for a token that lasts %v, want %d", runs(), life, want)
		}
	}
}

func TestTakesNoTokenOfAnotherGitLab(t *testing.T) {
	install(t, `echo '{"type":"success","instance_url":"https://other.example","token":{"type":"pat","token":"t"}}'`)
	wantToken(t, helper(t, "https://git.example"), "")
}

func TestReleaseWithoutTheHelper(t *testing.T) {
	install(t, `if [ "$2" = git-credential ]; then printf 'username=\npassword=t\noauth_refresh_token=r\n'; else echo USAGE; fi`)
	wantToken(t, helper(t, "https://git.example"), "t")
	wantToken(t, helper(t, "http://git.example"), "")
}

func TestNotInstalled(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	wantToken(t, helper(t, "https://git.example"), "")
}

// glab calls home, so it gets no network, and of this environment only what the
// Helper passes on or is meant to hold back.
func TestRealGlab(t *testing.T) {
	program := os.Getenv("ARTIFACT_PROXY_TEST_GLAB")
	if program == "" {
		t.Skip("ARTIFACT_PROXY_TEST_GLAB does not name glab")
	}
	unshare, err := exec.LookPath("unshare")
	if err != nil {
		t.Fatal(err)
	}
	home := t.TempDir()
	config := filepath.Join(home, "config.yml")
	if err := os.WriteFile(config, []byte(`host: git.example
hosts:
  git.example: {token: of-git}
  sub.example/gitlab: {token: of-sub}
  127.0.0.1:8080: {token: of-local, api_protocol: http}
  oauth.example: {token: of-oauth, is_oauth2: "true", oauth2_refresh_token: r, oauth2_expiry_date: "02 Jan 60 15:04 UTC", client_id: c}
  job.example: {job_token: of-job}
`), 0o600); err != nil {
		t.Fatal(err)
	}
	var passed strings.Builder
	for _, name := range append([]string{"GITLAB_HOST", "GIT_DIR", "GLAB_CHECK_UPDATE", "GLAB_SEND_TELEMETRY"}, tokenVariables...) {
		fmt.Fprintf(&passed, `${%s:+"%[1]s=$%[1]s"} `, name)
	}
	install(t, fmt.Sprintf(`exec %q --map-root-user --net /usr/bin/env -i HOME=%q GLAB_CONFIG_DIR=%[2]q %s %q "$@"`, unshare, home, &passed, program))
	t.Setenv("OAUTH_TOKEN", "for-any-host")
	t.Setenv("GITLAB_HOST", "oauth.example")
	for url, want := range map[string]string{
		"https://git.example": "of-git", "https://sub.example/gitlab": "of-sub", "http://127.0.0.1:8080": "of-local", "https://oauth.example": "of-oauth",
		"https://gitlab.com": "", "http://git.example": "", "https://job.example": "",
	} {
		wantToken(t, helper(t, url), want)
	}
}

package cli

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

const (
	userToken = "user-secret"
	projectID = 42
	jobID     = 7
)

// programs holds the paths of outside programs, by the ends of their variables' names.
var programs = map[string]string{}

func program(t *testing.T, name string) string {
	if programs[name] == "" {
		t.Skipf("ARTIFACT_PROXY_TEST_%s names no program", name)
	}
	return programs[name]
}

// TestMain keeps the tests from the tokens, GitLab and glab of whoever runs them.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if name, ok := strings.CutPrefix(name, "ARTIFACT_PROXY_TEST_"); ok {
			programs[name] = value
		}
		for _, prefix := range []string{"GITLAB_", "GL_HOST", "GIT_", "PATH", "CI_", "ARTIFACT_PROXY_", "NO_COLOR", "TERM"} {
			if strings.HasPrefix(name, prefix) {
				_ = os.Unsetenv(name)
			}
		}
	}
	os.Exit(m.Run())
}

type result struct {
	stdout, stderr string
	status         int
}

func runOn(ctx context.Context, terminal bool, args ...string) result {
	var stdout, stderr bytes.Buffer
	status := Run(ctx, args, Output{&stdout, terminal}, Output{&stderr, terminal})
	return result{stdout.String(), stderr.String(), status}
}

func run(t *testing.T, args ...string) result { return runOn(t.Context(), false, args...) }

func runOnTerminal(t *testing.T, args ...string) result { return runOn(t.Context(), true, args...) }

// prints asserts a quiet success with exactly this output.
func (r result) prints(t *testing.T, want string) {
	t.Helper()
	if r != (result{stdout: want}) {
		t.Errorf("status %d, stderr %q, %d bytes of output %.300q; want %d bytes %.300q", r.status, r.stderr, len(r.stdout), r.stdout, len(want), want)
	}
}

// ends asserts the status, and that standard error holds each phrase.
func (r result) ends(t *testing.T, status int, phrases ...string) {
	t.Helper()
	if r.status != status {
		t.Errorf("status %d, want %d; stdout %.600q, stderr %q", r.status, status, r.stdout, r.stderr)
	}
	holds(t, r.stderr, phrases...)
}

func holds(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is missing from %q", phrase, text)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func file(name, content string) fixture.File { return fixture.File{Name: name, Data: []byte(content)} }

func save(t *testing.T, archive []byte) string {
	path := filepath.Join(t.TempDir(), "artifacts.zip")
	must(t, os.WriteFile(path, archive, 0o600))
	return path
}

func localZip(t *testing.T, files ...fixture.File) string { return save(t, fixture.Zip(files...)) }

// corruptZip holds good.txt and bad.txt, whose CRC is wrong.
func corruptZip(t *testing.T) string {
	archive := fixture.Zip(file("good.txt", "needle\n"), fixture.File{Name: "bad.txt", Data: []byte("original\n"), Method: fixture.Store})
	return save(t, bytes.Replace(archive, []byte("original"), []byte("modified"), 1))
}

// startGitLab serves one job of a private project, and configures nothing.
func startGitLab(t *testing.T, opts fakegitlab.Options, storage fakegitlab.Storage, files ...fixture.File) *fakegitlab.Server {
	gl := fakegitlab.New(opts)
	t.Cleanup(gl.Close)
	gl.AddToken(fakegitlab.Token{Secret: userToken, User: "dev"})
	gl.AddProject(fakegitlab.Project{ID: projectID, Path: "group/app", Members: fakegitlab.Members{"dev": fakegitlab.Developer}})
	gl.AddJob(fakegitlab.Job{ID: jobID, ProjectID: projectID, Storage: storage, Archive: bucket.Bytes(fixture.Zip(files...))})
	return gl
}

func signIn(t *testing.T, gl *fakegitlab.Server) {
	t.Setenv("GITLAB_URL", gl.URL)
	t.Setenv("GITLAB_TOKEN", userToken)
}

func TestHelpAndVersion(t *testing.T) {
	for _, command := range []string{"", "failures", "jobs", "log", "ls", "cat", "grep", "get", "check", "completion"} {
		got := run(t, append(strings.Fields(command), "--help")...)
		got.ends(t, 0)
		holds(t, got.stdout, "Examples:", "artifact "+command)
		if strings.Contains(got.stdout, "--max-memory") {
			t.Errorf("the help of %q shows the limits", command)
		}
		holds(t, run(t, append(strings.Fields(command), "--help-all")...).stdout, "--max-memory", "--proxy=", "--gitlab-url")
		run(t, strings.Fields("help "+command)...).prints(t, got.stdout)
		if command != "ls" && command != "grep" {
			run(t, append(strings.Fields(command), "-h")...).prints(t, got.stdout)
		}
	}
	if help := run(t, "grep", "--help").stdout; strings.Index(help, "--ignore-case") > strings.Index(help, "--job=") {
		t.Errorf("grep's own flags do not come first:\n%s", help)
	}
	got := run(t, "--version")
	got.ends(t, 0)
	holds(t, got.stdout, "artifact ")
}

func TestWrongCommandLines(t *testing.T) {
	zip := localZip(t, file("a", "a\n"))
	for args, phrase := range map[string]string{
		"":                                 "--help",
		"cat ZIP":                          "PATH is needed",
		"cat ZIP a --tail 1 --offset 0":    "together",
		"cat ZIP a --lines 1:2 --length 1": "together",
		"cat ZIP a --lines 1:2 --tail 1":   "together",
		"cat ZIP a --offset=-1":            "negative",
		"cat ZIP a --lines 0:2":            "1 <= A <= B",
		"cat ZIP a --lines 3:2":            "1 <= A <= B",
		"grep -C 21 a ZIP":                 "0 to 20",
		"grep -A 21 a ZIP":                 "0 to 20",
		"grep a":                           "PATTERN and SOURCE",
		"grep -e a":                        "PATTERN and SOURCE",
		"grep --color=red a ZIP":           "always, never or auto",
		"grep -z a ZIP":                    "unknown flag -z\nartifact: see artifact grep --help",
		"ls --all ZIP":                     "unknown flag --all\n",
		"ls --jsno ZIP":                    "did you mean --json?",
		"cat ZIP a --plain --offset 1":     "together",
		"get ZIP":                          "--output",
		"ls ZIP --job test":                "--job needs",
		"failures ZIP":                     "URL of a GitLab pipeline",
		"completion csh":                   "bash",
		"check ZIP":                        "job's URL",
	} {
		t.Run(args, func(t *testing.T) {
			words := strings.Fields(args)
			for i := range words {
				words[i] = strings.Replace(words[i], "ZIP", zip, 1)
			}
			run(t, words...).ends(t, exitTrouble, phrase)
		})
	}
}

type failingWriter struct{ err error }

func (w failingWriter) Write([]byte) (int, error) {
	return 0, fmt.Errorf("write /dev/stdout: %w", w.err)
}

func TestOutputThatFails(t *testing.T) {
	zip := localZip(t, file("a", "a\n"))
	for _, args := range [][]string{{"ls", zip}, {"cat", zip, "a"}, {"cat", zip, "a", "--tail=1"}, {"grep", "a", zip}} {
		var stderr strings.Builder
		if status := Run(t.Context(), args, Output{Writer: failingWriter{syscall.EPIPE}}, Output{Writer: &stderr}); status != exitClosedPipe || stderr.Len() > 0 {
			t.Errorf("%s on a closed pipe: status %d, %q", args[0], status, &stderr)
		}
		if status := Run(t.Context(), args, Output{Writer: failingWriter{syscall.ENOSPC}}, Output{Writer: &stderr}); status == 0 {
			t.Errorf("%s succeeded on a full disk", args[0])
		}
		holds(t, stderr.String(), "no space")
	}
}

func TestTerminalGetsNoControlCharacters(t *testing.T) {
	const name = "a\x1b]0;x\a\u009b\u202e.txt"
	zip := localZip(t, file(name, "hit\a\r\u202e\tend\n"), file("b\x1b[2J.bin", "\x00"))
	t.Setenv("NO_COLOR", "1")
	for _, args := range [][]string{{"ls", zip}, {"ls", "--json", zip}, {"grep", "hit", zip}, {"grep", "-l", "hit", zip}, {"cat", zip, "a.txt"}} {
		got := runOnTerminal(t, args...)
		if strings.ContainsAny(got.stdout+got.stderr, "\x1b\a\r\u009b\u202e") {
			t.Errorf("%s: %q", args[0], got.stdout+got.stderr)
		}
		holds(t, got.stdout+got.stderr, `a\u001b]0;x\u0007\u009b\u202e.txt`)
	}
	holds(t, run(t, "ls", zip).stdout, name)
}

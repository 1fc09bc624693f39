package e2e

import (
	"encoding/base64"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
	"gitlab.com/artifact-proxy/artifact-proxy/test/stack"
)

// grpcExample returns the gRPC page's example in a language, and the environment
// that it expects, with a running service and logZip as the archive.
func grpcExample(t *testing.T, language string) (code string, env []string) {
	page, err := os.ReadFile("../../docs/grpc-api.md")
	check(t, err)
	_, code, _ = strings.Cut(string(page), "```"+language+"\n")
	code, _, _ = strings.Cut(code, "```")

	w := newWorld(t)
	w.bucket.Put("7/artifacts.zip", bucket.Bytes(logZip()))
	proxy := w.serve("artifact-proxy", []string{stack.SecretEnv}, "--allow="+w.bucket.URL)
	return code, []string{stack.SecretEnv, "ADDRESS=" + proxy.Address, "ARCHIVE=" + w.bucket.SignedURL("7/artifacts.zip")}
}

// output runs cmd, which must succeed.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

func TestGoExample(t *testing.T) {
	t.Parallel()
	code, env := grpcExample(t, "go")
	source, example := filepath.Join(t.TempDir(), "main.go"), filepath.Join(t.TempDir(), "example")
	check(t, os.WriteFile(source, []byte(code), 0o600))
	output(t, exec.Command("go", "build", "-o", example, source))
	run := func(path string) *exec.Cmd {
		cmd := exec.Command(example, path)
		cmd.Env = env
		return cmd
	}

	if got, want := output(t, run(logName)), string(fixture.LastLines(testLog(), 20)); got != want {
		t.Errorf("it prints %q, want %q", got, want)
	}
	complaint, _ := run("test.log").CombinedOutput() // It exits with 1.
	wantPhrases(t, string(complaint), `nearest: ["`+logName)
}

func TestGrpcurlExample(t *testing.T) {
	t.Parallel()
	grpcurl := program(t, "ARTIFACT_PROXY_TEST_GRPCURL")
	code, env := grpcExample(t, "sh")
	shell := exec.Command("sh", "-ec", code)
	shell.Env = append([]string{"PATH=" + filepath.Dir(grpcurl)}, env...)

	// Each reply fills in its own fields.
	var got struct {
		Entries       []struct{ Path string }
		Content, Data string
		Summary       struct{ Stop string }
	}
	out := output(t, shell)
	for replies := json.NewDecoder(strings.NewReader(out)); replies.More(); {
		check(t, replies.Decode(&got))
	}
	if len(got.Entries) != 1 || got.Entries[0].Path != logName ||
		got.Content != string(fixture.LastLines(testLog(), 20)) ||
		got.Summary.Stop != "STOP_COMPLETE" || strings.Count(out, `"spans"`) != len(testLog())/(8*mib) ||
		got.Data != base64.StdEncoding.EncodeToString(testLog()[1024:][:48]) {
		t.Errorf("it prints:\n%s", out)
	}
}

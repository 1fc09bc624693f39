package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
	"gitlab.com/artifact-proxy/artifact-proxy/test/stack"
)

// The cloud SDKs read the process's environment, so this needs the built command.
func TestCommandLineReadsCloudURLs(t *testing.T) {
	t.Parallel()
	bin, err := binaries()
	check(t, err)
	storage := bucket.New(bucket.Options{Public: true})
	defer storage.Close()
	storage.Put("7/a b.zip", bucket.Bytes(sample()))
	env := []string{"AWS_ACCESS_KEY_ID=id", "AWS_SECRET_ACCESS_KEY=key", "GCE_METADATA_HOST=" + strings.TrimPrefix(storage.URL, "http://")}

	for scheme, flags := range map[string][]string{
		"s3": {"--s3-endpoint", storage.URL, "--s3-path-style"},
		"gs": {"--gcs-endpoint", storage.URL, "--gcs-anonymous"},
	} {
		storage.Reset()
		args := append([]string{"cat", scheme + "://" + bucket.Name + "/7/a b.zip", sampleName}, flags...)
		if got := output(t, bin.Command("artifact", env, args...)); got != fixture.SampleText {
			t.Errorf("%s: got %q", scheme, got)
		}
		if requests, sent := len(storage.Requests()), storage.BytesSent(); requests != 2 || sent != int64(1+len(sample())) {
			t.Errorf("%s: %d requests for %d bytes, want one for the size and one for the archive", scheme, requests, sent)
		}
	}
}

// Only the built command can be sent a signal.
func TestCtrlCLeavesOnlyWholeFiles(t *testing.T) {
	t.Parallel()
	bin, err := binaries()
	check(t, err)
	w := newWorld(t)
	w.bucket.Put("huge.zip", fixture.NewHuge())
	proxy := w.serve("artifact-proxy", []string{stack.SecretEnv}, "--allow="+w.bucket.URL)
	dir := t.TempDir()
	get := bin.Command("artifact", []string{stack.SecretEnv}, "get", w.bucket.SignedURL("huge.zip"), "-o", dir, "--proxy", proxy.Address)
	check(t, get.Start())
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		if begun, _ := filepath.Glob(filepath.Join(dir, ".artifact-*")); begun != nil || time.Now().After(deadline) {
			break
		}
	}
	check(t, get.Process.Signal(os.Interrupt))
	_ = get.Wait() // The status is checked.
	left, err := os.ReadDir(dir)
	check(t, err)
	if status := get.ProcessState.ExitCode(); status != 130 || len(left) != 1 || left[0].Name() != fixture.HugeBefore {
		t.Errorf("status %d, and it left %v", status, left)
	}
}

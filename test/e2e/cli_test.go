package e2e

import (
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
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

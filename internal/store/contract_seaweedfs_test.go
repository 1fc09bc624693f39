package store_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store/internal/storetest"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store/s3store"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
)

const (
	adminKey = "test-admin-key"
	// seaweedStart is several times what SeaweedFS needs to accept an object.
	seaweedStart = 2 * time.Minute
)

// TestContractSeaweedFS runs the contract on a real S3 server, which checks
// signatures, rights and If-Match.
func TestContractSeaweedFS(t *testing.T) {
	weed, set := os.LookupEnv("ARTIFACT_PROXY_TEST_WEED")
	if !set {
		t.Skip("set ARTIFACT_PROXY_TEST_WEED to the path of SeaweedFS's weed")
	}
	endpoint := startSeaweedFS(t, weed)

	t.Run("keys", func(t *testing.T) { runContract(t, s3Target(t, endpoint)) })

	t.Run("presigned", func(t *testing.T) {
		signer := s3.NewPresignClient(s3Client(t, endpoint, storetest.AccessKey))
		on := s3Target(t, endpoint)
		on.scheme, on.backend = "http", store.HTTPBackends(on.wire, store.AllowList{})["http"]
		on.url = func(key string) string {
			signed, err := signer.PresignGetObject(t.Context(), &s3.GetObjectInput{Bucket: new(bucket.Name), Key: &key})
			if err != nil {
				t.Error(err)
				return ""
			}
			return signed.URL
		}
		on.forbidden = strings.Replace(on.url("another.zip"), "another.zip", "a.zip", 1)
		runContract(t, on)
	})

	t.Run("wrong key", func(t *testing.T) {
		t.Setenv("AWS_SECRET_ACCESS_KEY", "another-secret")
		backend := s3store.New(s3store.Config{Endpoint: endpoint, PathStyle: true, Transport: storetest.Transport(t)})
		_, err := storetest.Probe(t.Context(), storetest.Over("s3", backend), "s3://artifacts/a.zip")
		storetest.WantError(t, err, store.ErrDenied, "SignatureDoesNotMatch")
	})
}

// startSeaweedFS returns the endpoint of a server with two buckets, of which
// the tests' key may use one.
func startSeaweedFS(t *testing.T, weed string) string {
	dir := t.TempDir()
	identities := filepath.Join(dir, "s3.json")
	must(t, os.WriteFile(identities, fmt.Appendf(nil, `{"identities": [
		{"name": "admin", "credentials": [{"accessKey": %[1]q, "secretKey": %[3]q}], "actions": ["Admin", "Read", "Write", "List"]},
		{"name": "user", "credentials": [{"accessKey": %[2]q, "secretKey": %[3]q}], "actions": ["Read:%[4]s", "Write:%[4]s", "List:%[4]s"]}
	]}`, adminKey, storetest.AccessKey, storetest.SecretKey, bucket.Name), 0o600))

	args := []string{
		"-logtostderr", "server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.volumeSizeLimitMB=256", "-volume.max=32", "-s3", "-s3.config=" + identities, "-s3.port.iceberg=0",
		"-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock",
	}
	ports := freePorts(t, 8)
	for i, server := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, fmt.Sprintf("-%s.port=%d", server, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", server, ports[2*i+1]))
		// No flag moves this socket, and a killed server leaves it behind.
		t.Cleanup(func() { _ = os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", server, ports[2*i+1])) })
	}
	var output strings.Builder
	cmd := exec.CommandContext(t.Context(), weed, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &output, &output
	cmd.Env = []string{"HOME=" + dir} // It would make an administrator of AWS_ACCESS_KEY_ID.
	must(t, cmd.Start())
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // It is killed when the test ends.
		close(exited)
	}()
	t.Cleanup(func() {
		if <-exited; t.Failed() {
			t.Log(output.String())
		}
	})

	endpoint := fmt.Sprintf("http://127.0.0.1:%d", ports[0])
	admin, deadline := s3Client(t, endpoint, adminKey), time.After(seaweedStart)
	for _, name := range []string{bucket.Name, "forbidden"} {
		for {
			_, _ = admin.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &name}) // An earlier try may have made it.
			_, err := admin.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &name, Key: new("a.zip"), Body: strings.NewReader("ready")})
			if err == nil {
				break
			}
			select {
			case <-exited:
				t.Fatal("SeaweedFS exited")
			case <-deadline:
				t.Fatalf("SeaweedFS accepts no object: %v", err)
			case <-time.After(200 * time.Millisecond):
			}
		}
	}
	return endpoint
}

func freePorts(t *testing.T, n int) []int {
	var ports []int
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer listener.Close() // Only at the end, so that the ports differ.
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports
}

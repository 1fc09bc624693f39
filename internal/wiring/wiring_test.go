package wiring

import (
	"encoding/pem"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/flags/flagstest"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/service"
)

func TestSoftMemoryLimit(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	for variable, want := range map[string]int64{"": 1536 << 20, "off": math.MaxInt64} {
		t.Setenv("GOMEMLIMIT", variable)
		debug.SetMemoryLimit(math.MaxInt64)
		_, err := Pool(flagstest.Parse(t, "--max-memory=1GiB").Limits)
		if got := debug.SetMemoryLimit(-1); err != nil || got != want {
			t.Errorf("GOMEMLIMIT=%q: limit = %d, %v; want %d", variable, got, err, want)
		}
	}
}

func TestPrivateCA(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	server.StartTLS()
	defer server.Close()
	get := func(caPath string) error {
		t.Setenv("GITLAB_CA_CERT_PATH", caPath)
		transport, err := Transport(flagstest.Parse(t).Trust)
		if err != nil {
			return err
		}
		resp, err := (&http.Client{Transport: transport}).Get(server.URL)
		if err != nil {
			return err
		}
		return resp.Body.Close()
	}
	if err := get(flagstest.WriteFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))); err != nil {
		t.Error(err)
	}
	flagstest.WantError(t, get(""), "certificate")
	flagstest.WantError(t, get(flagstest.WriteFile(t, "text")), "no PEM certificate")
}

func TestProxyRefusals(t *testing.T) {
	for args, want := range map[string]string{
		"--proxy proxy":                                     "none of unix:PATH",
		"--proxy proxy.invalid:1":                           "--proxy-plaintext",
		"--proxy dns:///proxy.invalid:1":                    "--proxy-plaintext",
		"--proxy 127.0.0.1:1 --proxy-tls --proxy-plaintext": "not both",
		"--proxy 127.0.0.1:1 --proxy-tls-cert a":            "--proxy-tls-key",
		"--proxy 127.0.0.1:1 --proxy-tls-ca missing":        "--proxy-tls-ca",
		"--proxy-tls":                                       "need --proxy",
	} {
		_, err := Client(flagstest.Parse(t, strings.Fields(args)...).Proxy, Embedded{})
		flagstest.WantError(t, err, want)
	}
}

func TestLimits(t *testing.T) {
	if got := serviceLimits(flagstest.Parse(t).Limits); got != service.DefaultLimits() {
		t.Errorf("defaults = %+v, want %+v", got, service.DefaultLimits())
	}
	got := serviceLimits(flagstest.Parse(t, strings.Fields(`--max-memory 1.5GiB --max-checkpoint-bytes 2MB --max-entries 3 --max-directory-bytes 4096
		--max-inflate-bytes 5kib --max-call-time 6s --max-inner-depth 0 --max-searches 8 --max-wait 9ms`)...).Limits)
	want := service.Limits{
		Checkpoints: 2e6, Entries: 3, DirectoryBytes: 4096,
		Inflate: 5 << 10, CallTime: 6 * time.Second,
	}
	if got != want {
		t.Errorf("limits = %+v, want %+v", got, want)
	}
}

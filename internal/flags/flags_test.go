package flags

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"io"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/service"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
)

// all embeds every group, as a command may.
type all struct {
	Common
	Log
	Limits
	GitLab
	Proxy
	Listen
}

func tryParse(args ...string) (parsed all, err error) {
	_, err = kong.Must(&parsed, Options("test", "")...).Parse(args)
	return parsed, err
}

func parse(t *testing.T, args ...string) all {
	t.Helper()
	parsed, err := tryParse(args...)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("error = %v, want one with %q", err, text)
	}
}

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestLimits(t *testing.T) {
	if got, err := parse(t).checked(); err != nil || got != service.DefaultLimits() {
		t.Errorf("defaults = %+v, %v; want %+v", got, err, service.DefaultLimits())
	}
	got, err := parse(t, strings.Fields(`--max-memory 1.5GiB --max-checkpoint-bytes 2MB --max-entries 3 --max-directory-bytes 4096
		--max-inflate-bytes 5kib --max-call-time 6s --max-inner-depth 0 --max-searches 8 --max-wait 9ms`)...).checked()
	want := service.Limits{
		Memory: 3 << 29, Checkpoints: 2e6, Entries: 3, DirectoryBytes: 4096,
		Inflate: 5 << 10, CallTime: 6 * time.Second, Searches: 8, Wait: 9 * time.Millisecond,
	}
	if err != nil || got != want {
		t.Errorf("limits = %+v, %v; want %+v", got, err, want)
	}
}

func TestBadValuesNameTheirFlag(t *testing.T) {
	for arg := range strings.FieldsSeq(`--max-memory=512 --max-memory=lots --max-memory=-1GiB --max-memory=9EiB --max-checkpoint-bytes=1GiB
		--max-entries=0 --max-directory-bytes=0 --max-inflate-bytes=0 --max-call-time=0s --max-call-time=60 --max-inner-depth=-1
		--max-searches=0 --max-wait=-1s --stall-timeout=0s --socket-mode=888 --socket-mode=4600 --log-level=loud --log-format=xml`) {
		parsed, err := tryParse(arg)
		if err == nil {
			_, err = parsed.checked()
		}
		flag, _, _ := strings.Cut(arg, "=")
		wantError(t, err, flag)
	}
}

func TestSoftMemoryLimit(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	for variable, want := range map[string]int64{"": 1536 << 20, "off": math.MaxInt64} {
		t.Setenv("GOMEMLIMIT", variable)
		debug.SetMemoryLimit(math.MaxInt64)
		_, err := parse(t, "--max-memory=1GiB").Service(store.AllowAny(), nil, nil)
		if got := debug.SetMemoryLimit(-1); err != nil || got != want {
			t.Errorf("GOMEMLIMIT=%q: limit = %d, %v; want %d", variable, got, err, want)
		}
	}
}

func TestProxyToken(t *testing.T) {
	for _, tt := range []struct{ name, value, file, want, wantErr string }{
		{name: "unset"},
		{name: "variable", value: "s3cret\n", want: "s3cret"},
		{name: "file", file: writeFile(t, "s3cret\n"), want: "s3cret"},
		{name: "file from Windows", file: writeFile(t, "s3cret\r\n"), want: "s3cret"},
		{name: "both", value: "s3cret", file: writeFile(t, "s3cret"), wantErr: "not both"},
		{name: "empty file", file: writeFile(t, "\n"), wantErr: "empty"},
		{name: "secret in place of its path", file: "s3cret", wantErr: "no such file"},
		{name: "two lines", file: writeFile(t, "s3cret\nmore\n"), wantErr: "one line"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Setenv("ARTIFACT_PROXY_TOKEN", tt.value)
			t.Setenv("ARTIFACT_PROXY_TOKEN_FILE", tt.file)
			got, err := ProxyToken()
			if got != tt.want || (err != nil) != (tt.wantErr != "") {
				t.Fatalf("ProxyToken() = %q, %v; want %q, error %q", got, err, tt.want, tt.wantErr)
			}
			if err != nil && (!strings.Contains(err.Error(), tt.wantErr) || strings.Contains(err.Error(), "s3cret")) {
				t.Errorf("error = %v, want %q and no secret", err, tt.wantErr)
			}
		})
	}
}

func TestPrivateCA(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	server.StartTLS()
	defer server.Close()
	get := func(caPath string) error {
		t.Setenv("GITLAB_CA_CERT_PATH", caPath)
		transport, err := parse(t).Transport()
		if err != nil {
			return err
		}
		resp, err := (&http.Client{Transport: transport}).Get(server.URL)
		if err != nil {
			return err
		}
		return resp.Body.Close()
	}
	if err := get(writeFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))); err != nil {
		t.Error(err)
	}
	wantError(t, get(""), "certificate")
	wantError(t, get(writeFile(t, "text")), "no PEM certificate")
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
		_, err := parse(t, strings.Fields(args)...).Proxy.Client(Embedded{})
		wantError(t, err, want)
	}
}

func TestListenLogsItsPortAtAnyLevel(t *testing.T) {
	parsed := parse(t, "--listen=127.0.0.1:0", "--log-level=error", "--log-format=json")
	var log bytes.Buffer
	listener, _, err := parsed.Open(parsed.Logger(&log))
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	var line struct{ Msg, Address string }
	if err := json.Unmarshal(log.Bytes(), &line); err != nil || line.Msg != "listening" || line.Address != listener.Addr().String() {
		t.Errorf("log = %s, want listening on %v", &log, listener.Addr())
	}
}

func TestListenRefusals(t *testing.T) {
	for args, want := range map[string]string{
		"--listen :0":                              "--plaintext",
		"--listen 0.0.0.0:0":                       "--plaintext",
		"--listen [::]:0":                          "--plaintext",
		"--listen 8080":                            "neither HOST:PORT",
		"--listen unix:":                           "path",
		"--listen unix:@abstract":                  "no permissions",
		"--listen :0 --tls-cert a":                 "--tls-key",
		"--listen :0 --tls-client-ca a":            "--tls-cert",
		"--listen :0 --tls-cert a --tls-key b":     "no such file",
		"--listen :0 --tls-cert a --plaintext":     "not both",
		"--listen unix:" + writeFile(t, "content"): "not a socket",
	} {
		parsed := parse(t, strings.Fields(args)...)
		_, _, err := parsed.Open(parsed.Logger(io.Discard))
		wantError(t, err, want)
	}
}

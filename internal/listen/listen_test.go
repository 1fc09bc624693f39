package listen

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/flags/flagstest"
)

func TestListenLogsItsPortAtAnyLevel(t *testing.T) {
	parsed := flagstest.Parse(t, "--listen=127.0.0.1:0", "--log-level=error", "--log-format=json")
	var log bytes.Buffer
	listener, _, err := Open(parsed.Listen, parsed.Logger(&log))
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
		"--listen :0":                                        "--plaintext",
		"--listen 0.0.0.0:0":                                 "--plaintext",
		"--listen [::]:0":                                    "--plaintext",
		"--listen 8080":                                      "neither HOST:PORT",
		"--listen unix:":                                     "path",
		"--listen unix:@abstract":                            "no permissions",
		"--listen :0 --tls-cert a":                           "--tls-key",
		"--listen :0 --tls-client-ca a":                      "--tls-cert",
		"--listen :0 --tls-cert a --tls-key b":               "no such file",
		"--listen :0 --tls-cert a --plaintext":               "not both",
		"--listen unix:" + flagstest.WriteFile(t, "content"): "not a socket",
	} {
		parsed := flagstest.Parse(t, strings.Fields(args)...)
		_, _, err := Open(parsed.Listen, parsed.Logger(io.Discard))
		flagstest.WantError(t, err, want)
	}
}

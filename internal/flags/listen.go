package flags

import (
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"
)

// Listen holds the flags of a server.
type Listen struct {
	Listen        string        `placeholder:"ADDR" group:"Listening" help:"Address to serve on: HOST:PORT or unix:PATH."`
	SocketMode    FileMode      `default:"0600" group:"Listening" help:"Permissions of a Unix socket; 0660 lets in its group."`
	TLSCert       string        `name:"tls-cert" placeholder:"FILE" group:"Listening" help:"PEM certificate chain with which to serve TLS."`
	TLSKey        string        `name:"tls-key" placeholder:"FILE" group:"Listening" help:"PEM key of that certificate."`
	TLSClientCA   string        `name:"tls-client-ca" placeholder:"FILE" group:"Listening" help:"Require a client certificate signed by one of these PEM certificates."`
	Plaintext     bool          `group:"Listening" help:"Serve without TLS even on an address that is not loopback."`
	DrainTimeout  time.Duration `default:"25s" group:"Listening" help:"Time that calls in progress get to finish after SIGTERM."`
	MetricsListen string        `placeholder:"ADDR" group:"Listening" help:"Address on which to serve /metrics, /healthz and /readyz, without TLS or a secret."`
}

// Unix reports whether --listen names a Unix socket.
func (l Listen) Unix() bool { return strings.HasPrefix(l.Listen, "unix:") }

// A FileMode is permission bits, written in octal.
type FileMode fs.FileMode

// UnmarshalText implements [encoding.TextUnmarshaler].
func (m *FileMode) UnmarshalText(text []byte) error {
	const permissionBits = 9
	bits, err := strconv.ParseUint(string(text), 8, permissionBits)
	if err != nil {
		return fmt.Errorf("%q is not an octal mode such as 0660", text)
	}
	*m = FileMode(bits)
	return nil
}

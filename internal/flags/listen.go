package flags

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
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

// Open listens, and logs the address that it got. The server must speak TLS on
// the listener if the returned configuration is not nil.
func (l Listen) Open(logger *slog.Logger) (net.Listener, *tls.Config, error) {
	tlsConfig, err := l.tlsConfig()
	if err != nil {
		return nil, nil, err
	}
	listener, address, err := l.bind(l.Listen, tlsConfig != nil || l.Plaintext)
	if err != nil {
		return nil, nil, fmt.Errorf("--listen: %w", err)
	}
	announce(logger, "listening", "address", address, "tls", tlsConfig != nil, "version", Version())
	return listener, tlsConfig, nil
}

// OpenMetrics listens on --metrics-listen, or returns nil if that is not set.
func (l Listen) OpenMetrics(logger *slog.Logger) (net.Listener, error) {
	if l.MetricsListen == "" {
		return nil, nil
	}
	listener, address, err := l.bind(l.MetricsListen, true)
	if err != nil {
		return nil, fmt.Errorf("--metrics-listen: %w", err)
	}
	announce(logger, "serving metrics", "address", address)
	return listener, nil
}

// announce logs whatever the log's level: with port 0 there is no other way to
// find a server.
func announce(logger *slog.Logger, message string, attrs ...any) {
	record := slog.NewRecord(time.Now(), slog.LevelInfo, message, 0)
	record.Add(attrs...)
	_ = logger.Handler().Handle(context.Background(), record) // A log that cannot be written stops nothing.
}

// bind listens on address, which has the form of --listen, and returns the
// address that it got in the same form. Only a public one may be reachable from
// other machines.
func (l Listen) bind(address string, public bool) (listener net.Listener, bound string, err error) {
	if path, ok := strings.CutPrefix(address, "unix:"); ok {
		path = strings.TrimPrefix(path, "//") // gRPC also writes unix:///PATH.
		listener, err = listenUnix(path, l.SocketMode)
		return listener, "unix:" + path, err
	}
	if _, _, err := net.SplitHostPort(address); err != nil {
		return nil, "", fmt.Errorf("%q is neither HOST:PORT nor unix:PATH", address)
	}
	tcp, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, "", err
	}
	if !public && !tcp.IP.IsLoopback() {
		return nil, "", fmt.Errorf("%s is not a loopback address: add --tls-cert and --tls-key, or --plaintext to take secrets unencrypted", address)
	}
	if listener, err = net.Listen("tcp", tcp.String()); err != nil {
		return nil, "", err
	}
	return listener, listener.Addr().String(), nil
}

// tlsConfig returns nil if no TLS flag is set.
func (l Listen) tlsConfig() (*tls.Config, error) {
	if l.TLSCert == "" && l.TLSKey == "" && l.TLSClientCA == "" {
		return nil, nil
	}
	if l.Plaintext {
		return nil, errors.New("give --plaintext or the --tls flags, not both")
	}
	pair, err := loadKeyPair("--tls", l.TLSCert, l.TLSKey)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return pair.current(), nil }}
	if l.TLSClientCA != "" {
		config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
		if err := addCertificates(config.ClientCAs, l.TLSClientCA); err != nil {
			return nil, fmt.Errorf("--tls-client-ca: %w", err)
		}
	}
	return config, nil
}

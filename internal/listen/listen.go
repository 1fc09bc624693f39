// Package listen opens the sockets that a server's flags ask for.
package listen

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"strings"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/certs"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/flags"
)

// Open listens, and logs the address that it got. The server must speak TLS on
// the listener if the returned configuration is not nil.
func Open(l flags.Listen, logger *slog.Logger) (net.Listener, *tls.Config, error) {
	tlsConfig, err := serverTLS(l)
	if err != nil {
		return nil, nil, err
	}
	listener, address, err := bind(l, l.Listen, tlsConfig != nil || l.Plaintext)
	if err != nil {
		return nil, nil, fmt.Errorf("--listen: %w", err)
	}
	announce(logger, "listening", "address", address, "tls", tlsConfig != nil, "version", flags.Version())
	return listener, tlsConfig, nil
}

// OpenMetrics listens on --metrics-listen, or returns nil if that is not set.
func OpenMetrics(l flags.Listen, logger *slog.Logger) (net.Listener, error) {
	if l.MetricsListen == "" {
		return nil, nil
	}
	listener, address, err := bind(l, l.MetricsListen, true)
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
func bind(l flags.Listen, address string, public bool) (listener net.Listener, bound string, err error) {
	if path, ok := strings.CutPrefix(address, "unix:"); ok {
		path = strings.TrimPrefix(path, "//") // gRPC also writes unix:///PATH.
		listener, err = listenUnix(path, fs.FileMode(l.SocketMode))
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

// serverTLS returns nil if no TLS flag is set.
func serverTLS(l flags.Listen) (*tls.Config, error) {
	if l.TLSCert == "" && l.TLSKey == "" && l.TLSClientCA == "" {
		return nil, nil
	}
	if l.Plaintext {
		return nil, errors.New("give --plaintext or the --tls flags, not both")
	}
	pair, err := certs.LoadKeyPair("--tls", l.TLSCert, l.TLSKey)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return pair.Current(), nil }}
	if l.TLSClientCA != "" {
		config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
		if err := certs.AddTo(config.ClientCAs, l.TLSClientCA); err != nil {
			return nil, fmt.Errorf("--tls-client-ca: %w", err)
		}
	}
	return config, nil
}

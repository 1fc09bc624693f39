package wiring

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"

	"google.golang.org/grpc"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/certs"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/flags"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/service"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
)

// Embedded describes the service that runs in this process if --proxy is not set.
type Embedded struct {
	Limits flags.Limits
	// Pool comes from [Pool]. A front-end draws on it too.
	Pool *budget.Pool
	// Backends holds a back end for each URL scheme that the command reads.
	Backends map[string]store.Backend
	// Logger may be nil.
	Logger        *slog.Logger
	ServerOptions []grpc.ServerOption
	// Started, if set, is given the service.
	Started func(*service.Service)
}

// Client connects with opts to --proxy, or to embedded, which may read any URL. It
// does not wait for a connection.
func Client(p flags.Proxy, embedded Embedded, opts ...grpc.DialOption) (*client.Client, error) {
	if p.Proxy != "" {
		return dial(p, opts)
	}
	if p != (flags.Proxy{}) {
		return nil, errors.New("--proxy-plaintext and the --proxy-tls flags need --proxy")
	}
	svc := Service(embedded.Limits, embedded.Pool, store.AllowAny(), embedded.Backends, embedded.Logger)
	if embedded.Started != nil {
		embedded.Started(svc)
	}
	return client.Embed(svc, embedded.ServerOptions, opts...)
}

func dial(p flags.Proxy, opts []grpc.DialOption) (*client.Client, error) {
	target, err := client.ParseTarget(p.Proxy)
	if err != nil {
		return nil, fmt.Errorf("--proxy: %w", err)
	}
	tlsConfig, err := proxyTLS(p)
	switch {
	case err != nil:
		return nil, err
	case tlsConfig != nil && p.ProxyPlaintext:
		return nil, errors.New("give --proxy-plaintext or the --proxy-tls flags, not both")
	case tlsConfig == nil && !p.ProxyPlaintext && !target.Local():
		return nil, fmt.Errorf("--proxy %s is not a loopback address: add --proxy-tls, or --proxy-plaintext to send secrets unencrypted", p.Proxy)
	}
	token, err := flags.ProxyToken()
	if err != nil {
		return nil, err
	}
	return client.Dial(target, client.DialConfig{Token: token, TLS: tlsConfig, Options: opts})
}

// proxyTLS returns nil if no TLS flag is set.
func proxyTLS(p flags.Proxy) (*tls.Config, error) {
	mutual := p.ProxyTLSCert != "" || p.ProxyTLSKey != ""
	if !p.ProxyTLS && !mutual && p.ProxyTLSCA == "" && p.ProxyTLSServerName == "" {
		return nil, nil
	}
	config := &tls.Config{ServerName: p.ProxyTLSServerName}
	if p.ProxyTLSCA != "" {
		config.RootCAs = x509.NewCertPool()
		if err := certs.AddTo(config.RootCAs, p.ProxyTLSCA); err != nil {
			return nil, fmt.Errorf("--proxy-tls-ca: %w", err)
		}
	}
	if mutual {
		pair, err := certs.LoadKeyPair("--proxy-tls", p.ProxyTLSCert, p.ProxyTLSKey)
		if err != nil {
			return nil, err
		}
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return pair.Current(), nil }
	}
	return config, nil
}

package flags

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"

	"google.golang.org/grpc"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/service"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
)

// Proxy holds the flags with which a front-end reaches the service.
type Proxy struct {
	Proxy              string `placeholder:"ADDR" group:"Service" help:"The artifact-proxy to use: unix:PATH, HOST:PORT or dns:///NAME:PORT for several replicas. Its secret is read from ARTIFACT_PROXY_TOKEN. Without this flag the service runs in this process."`
	ProxyTLS           bool   `name:"proxy-tls" group:"Service" help:"Reach it over TLS. Any other --proxy-tls flag implies this."`
	ProxyTLSCA         string `name:"proxy-tls-ca" placeholder:"FILE" group:"Service" help:"PEM certificates to trust for it, in place of the system's."`
	ProxyTLSCert       string `name:"proxy-tls-cert" placeholder:"FILE" group:"Service" help:"PEM certificate to present to it, for mutual TLS."`
	ProxyTLSKey        string `name:"proxy-tls-key" placeholder:"FILE" group:"Service" help:"PEM key of that certificate."`
	ProxyTLSServerName string `name:"proxy-tls-server-name" placeholder:"NAME" group:"Service" help:"Name to expect in its certificate (default: the host of --proxy)."`
	ProxyPlaintext     bool   `group:"Service" help:"Reach it without TLS even if it is not on this machine."`
}

// Embedded describes the service that runs in this process if --proxy is not set.
type Embedded struct {
	Limits Limits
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
func (p Proxy) Client(embedded Embedded, opts ...grpc.DialOption) (*client.Client, error) {
	if p.Proxy != "" {
		return p.dial(opts)
	}
	if p != (Proxy{}) {
		return nil, errors.New("--proxy-plaintext and the --proxy-tls flags need --proxy")
	}
	svc, err := embedded.Limits.Service(store.AllowAny(), embedded.Backends, embedded.Logger)
	if err != nil {
		return nil, err
	}
	if embedded.Started != nil {
		embedded.Started(svc)
	}
	return client.Embed(svc, embedded.ServerOptions, opts...)
}

func (p Proxy) dial(opts []grpc.DialOption) (*client.Client, error) {
	target, err := client.ParseTarget(p.Proxy)
	if err != nil {
		return nil, fmt.Errorf("--proxy: %w", err)
	}
	tlsConfig, err := p.tlsConfig()
	switch {
	case err != nil:
		return nil, err
	case tlsConfig != nil && p.ProxyPlaintext:
		return nil, errors.New("give --proxy-plaintext or the --proxy-tls flags, not both")
	case tlsConfig == nil && !p.ProxyPlaintext && !target.Local():
		return nil, fmt.Errorf("--proxy %s is not a loopback address: add --proxy-tls, or --proxy-plaintext to send secrets unencrypted", p.Proxy)
	}
	token, err := ProxyToken()
	if err != nil {
		return nil, err
	}
	return client.Dial(target, client.DialConfig{Token: token, TLS: tlsConfig, Options: opts})
}

// tlsConfig returns nil if no TLS flag is set.
func (p Proxy) tlsConfig() (*tls.Config, error) {
	mutual := p.ProxyTLSCert != "" || p.ProxyTLSKey != ""
	if !p.ProxyTLS && !mutual && p.ProxyTLSCA == "" && p.ProxyTLSServerName == "" {
		return nil, nil
	}
	config := &tls.Config{ServerName: p.ProxyTLSServerName}
	if p.ProxyTLSCA != "" {
		config.RootCAs = x509.NewCertPool()
		if err := addCertificates(config.RootCAs, p.ProxyTLSCA); err != nil {
			return nil, fmt.Errorf("--proxy-tls-ca: %w", err)
		}
	}
	if mutual {
		pair, err := loadKeyPair("--proxy-tls", p.ProxyTLSCert, p.ProxyTLSKey)
		if err != nil {
			return nil, err
		}
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return pair.current(), nil }
	}
	return config, nil
}

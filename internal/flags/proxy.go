package flags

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

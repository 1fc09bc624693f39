package flags

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
)

// Trust holds the flag of a command that makes HTTPS requests.
type Trust struct {
	CACert string `name:"ca-cert" env:"GITLAB_CA_CERT_PATH" placeholder:"FILE" help:"PEM certificates to trust for GitLab and storage, besides the system's."`
}

// Transport returns the transport for GitLab and storage. Sharing it lets a read
// of bytes that GitLab serves reuse the permission check's connection.
func (t Trust) Transport() (*http.Transport, error) {
	if t.CACert == "" {
		return store.NewTransport(nil), nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, fmt.Errorf("reading the system's certificates: %w", err)
	}
	if err := addCertificates(roots, t.CACert); err != nil {
		return nil, fmt.Errorf("--ca-cert or GITLAB_CA_CERT_PATH: %w", err)
	}
	return store.NewTransport(&tls.Config{RootCAs: roots}), nil
}

// GitLab holds the flags of a command that calls GitLab.
type GitLab struct {
	GitLabURL string `name:"gitlab-url" env:"GITLAB_URL" placeholder:"URL" help:"GitLab's address, the only one that is sent a token (default: https://gitlab.com)."`
	Trust
}

// Client returns a client for the configured GitLab. Its transport should come
// from [Trust.Transport].
func (g GitLab) Client(transport http.RoundTripper) (*gitlab.Client, error) {
	return gitlab.New(gitlab.Config{URL: g.GitLabURL, Transport: transport})
}

// Credential returns GITLAB_TOKEN, which is anonymous if it is not set.
func (GitLab) Credential() (gitlab.Credential, error) {
	token, err := readSecret("GITLAB_TOKEN")
	return gitlab.Token(token), err
}

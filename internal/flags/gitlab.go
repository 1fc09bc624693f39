package flags

import (
	"cmp"
	"net/http"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/glab"
)

// Trust holds the flag of a command that makes HTTPS requests.
type Trust struct {
	CACert string `name:"ca-cert" env:"GITLAB_CA_CERT_PATH" placeholder:"FILE" help:"PEM certificates to trust for GitLab and storage, besides the system's."`
}

// GitLab holds the flags of a command that calls GitLab.
type GitLab struct {
	GitLabURL string `name:"gitlab-url" env:"GITLAB_URL" placeholder:"URL" help:"GitLab's address, the only one that is sent a token (default: GITLAB_HOST, as for glab, or else https://gitlab.com)."`
	Trust
}

// URL returns the GitLab that the user named, or "". glab's variables count,
// because glab shares GITLAB_TOKEN: a company's token must not go to gitlab.com.
func (g GitLab) URL() string { return cmp.Or(g.GitLabURL, glab.URL()) }

// Client returns a client for the configured GitLab. Its transport should keep
// to [Trust].
func (g GitLab) Client(transport http.RoundTripper) (*gitlab.Client, error) {
	return gitlab.New(gitlab.Config{URL: g.URL(), Transport: transport})
}

// Credential returns GITLAB_TOKEN, which is anonymous if it is not set.
func (GitLab) Credential() (gitlab.Credential, error) {
	token, err := readSecret("GITLAB_TOKEN")
	return gitlab.Token(token), err
}

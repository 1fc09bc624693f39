package cli

import (
	"net/http"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/authz"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/flags"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/flags/cloud"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/wiring"
)

// settings holds the flags that every command takes.
type settings struct {
	Job    string       `placeholder:"NAME" group:"common" help:"Take the job of this name, from the URL of a pipeline, merge request or branch."`
	GitLab flags.GitLab `embed:"" group:"GitLab"`
	Proxy  flags.Proxy  `embed:""`
	Cloud  cloud.Flags  `embed:""`
	Limits flags.Limits `embed:""`
}

// A session is what one command runs with.
type session struct {
	settings       settings
	stdout, stderr Output
	transport      *http.Transport
	pool           *budget.Pool
	// token is GITLAB_TOKEN.
	token gitlab.Credential
}

func newSession(settings settings, stdout, stderr Output) (*session, error) {
	transport, err := wiring.Transport(settings.GitLab.Trust)
	if err != nil {
		return nil, err
	}
	pool, err := wiring.Pool(settings.Limits)
	if err != nil {
		return nil, err
	}
	token, err := settings.GitLab.Credential()
	if err != nil {
		return nil, err
	}
	return &session{settings: settings, stdout: stdout, stderr: stderr, transport: transport, pool: pool, token: token}, nil
}

// isProxied is never true of a path, which on a proxy's machine may name another file.
func (s *session) isProxied(src source) bool { return s.settings.Proxy.Proxy != "" && src.path == "" }

// service dials or embeds the service that reads src. It makes no call.
func (s *session) service(src source) (*client.Client, error) {
	proxy := s.settings.Proxy
	backends := s.settings.Cloud.Backends(s.transport, store.AllowAny())
	if src.path != "" {
		proxy, backends["file"] = flags.Proxy{}, localFile(src.path)
	}
	return wiring.Client(proxy, wiring.Embedded{Limits: s.settings.Limits, Pool: s.pool, Backends: backends})
}

// connect returns src with its service. It makes no call.
func (s *session) connect(src source, grant *authz.Grant) (*archive, error) {
	service, err := s.service(src)
	if err != nil {
		return nil, err
	}
	return &archive{
		session: s, source: src, client: service, grant: grant,
		proxied: s.isProxied(src), redirectable: src.job == nil && isWeb(src.url),
	}, nil
}

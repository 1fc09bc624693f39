package mcpserver

import (
	"cmp"
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/authz"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
)

const (
	// These keep a slow or silent client from holding a connection, or a result.
	readTimeout  = 30 * time.Second
	writeTimeout = time.Minute
	idleTimeout  = 2 * time.Minute
)

// HTTPConfig describes how to serve HTTP.
type HTTPConfig struct {
	// Hosts are the names by which clients may reach the server, besides
	// localhost and IP addresses. A port in one is ignored.
	Hosts []string
	// TLS is nil for plain HTTP.
	TLS *tls.Config
	// DrainTimeout is how long calls get to finish once the context ends.
	DrainTimeout time.Duration
	// Users names the owners of tokens.
	Users *authz.Users
}

// Serve serves streamable HTTP at /mcp until ctx ends, and drains.
func (s *Server) Serve(ctx context.Context, listener net.Listener, config HTTPConfig) error {
	server := &http.Server{
		Handler:     s.httpHandler(config),
		TLSConfig:   config.TLS,
		ReadTimeout: readTimeout, WriteTimeout: s.config.CallTimeout + writeTimeout, IdleTimeout: idleTimeout,
		ErrorLog: slog.NewLogLogger(s.config.Logger.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() {
		if config.TLS != nil {
			failed <- server.ServeTLS(listener, "", "")
		} else {
			failed <- server.Serve(listener)
		}
	}()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), config.DrainTimeout)
	defer cancel()
	if server.Shutdown(drain) != nil {
		s.config.Logger.Warn("calls were still running after --drain-timeout, and were cut off")
	}
	return server.Close()
}

func (s *Server) httpHandler(config HTTPConfig) http.Handler {
	streamable := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.mcp }, &mcp.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, MaxRequestBodyBytes: maxRequestBytes,
		// It would refuse the public name that nginx on this host passes on.
		DisableLocalhostProtection: true,
	})
	allowed := newHostList(config.Hosts)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch cred := credential(r.Header); {
		case !allowed.admitsHost(r.Host):
			http.Error(w, "This Host is not allowed. The operator can add it with --allowed-host.", http.StatusForbidden)
		case !allowed.admitsOrigin(r.Header.Get("Origin"), r.Host):
			http.Error(w, "This Origin is not allowed. The operator can add its host with --allowed-host.", http.StatusForbidden)
		case strings.TrimSuffix(r.URL.Path, "/") != "/mcp":
			http.Error(w, "MCP is served at /mcp.", http.StatusNotFound)
		case cred.Anonymous():
			w.Header().Set("WWW-Authenticate", `Bearer realm="GitLab"`)
			http.Error(w, "Send a GitLab token with the read_api scope, as Authorization: Bearer or PRIVATE-TOKEN.", http.StatusUnauthorized)
		default:
			answered, done := context.WithCancel(context.WithoutCancel(r.Context()))
			defer done()
			user := config.Users.Name(r.Context(), cred)
			from := caller{credential: cred, name: cmp.Or(user, cred.String()), user: user, ctx: r.Context(), answered: answered}
			streamable.ServeHTTP(w, r.WithContext(from.context()))
		}
	})
}

// credential prefers PRIVATE-TOKEN, as Authorization may be a gateway's.
func credential(header http.Header) gitlab.Credential {
	scheme, bearer, _ := strings.Cut(header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		bearer = ""
	}
	return gitlab.Token(cmp.Or(header.Get("Private-Token"), bearer))
}

// A hostList holds host names as [hostname] spells them.
type hostList []string

func newHostList(hosts []string) (list hostList) {
	for _, host := range hosts {
		list = append(list, hostname(host))
	}
	return list
}

// admitsHost refuses a name that a web page could have pointed at this server
// through its own DNS. That cannot be done with an address.
func (l hostList) admitsHost(host string) bool {
	name := hostname(host)
	_, err := netip.ParseAddr(name)
	return err == nil || name == "localhost" || slices.Contains(l, name)
}

// admitsOrigin refuses a browser's request from another site. A listed name
// passes whatever the Host, which a proxy may have rewritten.
func (l hostList) admitsOrigin(origin, host string) bool {
	if origin == "" {
		return true
	}
	u, err := url.Parse(origin)
	return err == nil && u.Host != "" && (strings.EqualFold(u.Host, host) || slices.Contains(l, hostname(u.Host)))
}

func hostname(host string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: host}).Hostname()), ".")
}

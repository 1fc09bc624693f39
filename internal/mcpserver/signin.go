package mcpserver

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/authz"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
)

const (
	// scope is the least with which GitLab lets a token read artifacts.
	scope = "read_api"

	endpointPath = "/mcp"
	// metadataPath is where RFC 9728 puts a server's metadata. A 401 names a copy
	// below the endpoint, since on GitLab's own host the root is GitLab's.
	metadataPath = "/.well-known/oauth-protected-resource"

	// scopeAdvice follows an error that GitLab gave for too little scope.
	scopeAdvice = " If you signed in through your MCP client, it may have registered itself, and GitLab gives such a client only the mcp scope. " +
		"Ask this server's operator for the OAuth client id, set it in the client, and sign in again with the " + scope + " scope."
)

var errNoToken = fmt.Errorf("%w: sign in, or send one with the %s scope as Authorization: Bearer or PRIVATE-TOKEN", gitlab.ErrTokenMissing, scope)

// credential prefers PRIVATE-TOKEN, as Authorization may be a gateway's.
func credential(r *http.Request) gitlab.Credential {
	scheme, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		bearer = ""
	}
	return gitlab.Token(cmp.Or(r.Header.Get("Private-Token"), bearer)).From(r)
}

func isMetadataPath(path string) bool {
	return path == endpointPath+metadataPath || path == metadataPath+endpointPath || path == metadataPath
}

// publicURL returns the endpoint's address as the sender of r knows it. Headers
// that a proxy sets are believed from anyone: they shape only the sender's answer.
func (e *endpoint) publicURL(r *http.Request) string {
	if e.config.PublicURL != nil {
		return e.config.PublicURL.String()
	}
	public := url.URL{Scheme: "http", Host: r.Host, Path: endpointPath}
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		public.Scheme = "https"
	}
	if original, err := url.ParseRequestURI(r.Header.Get("X-Original-Uri")); err == nil {
		public.Path = strings.TrimSuffix(strings.Replace(original.Path, metadataPath, "", 1), "/")
	}
	return public.String()
}

// serveMetadata tells a client to sign in at GitLab.
func (e *endpoint) serveMetadata(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	auth.ProtectedResourceMetadataHandler(&oauthex.ProtectedResourceMetadata{
		Resource: e.publicURL(r), AuthorizationServers: []string{e.config.GitLab.BaseURL()},
		ScopesSupported: []string{scope}, BearerMethodsSupported: []string{"header"},
	}).ServeHTTP(w, r)
}

// turnAway answers a request whose token did not pass. On a 401, clients renew
// the token or sign in.
func (e *endpoint) turnAway(w http.ResponseWriter, r *http.Request, cause error) {
	status := http.StatusServiceUnavailable
	if gitlab.TokenRefused(cause) || errors.Is(cause, authz.ErrOtherApplication) {
		status = http.StatusUnauthorized
		e.users.Forget(credential(r))
		challenge := fmt.Sprintf("Bearer resource_metadata=%q, scope=%q", e.publicURL(r)+metadataPath, scope)
		if !errors.Is(cause, errNoToken) {
			challenge += fmt.Sprintf(`, error="invalid_token", error_description="%s"`, strings.Map(plainASCII, cause.Error()))
		}
		w.Header().Set("WWW-Authenticate", challenge)
	}
	if !errors.Is(cause, errNoToken) {
		e.server.config.Logger.Info("turned away", "caller", credential(r).String(), "status", status, "error", cause)
	}
	http.Error(w, notSignedIn(cause), status)
}

func notSignedIn(cause error) string { return "Not signed in: " + cause.Error() + "." }

// plainASCII drops the characters that RFC 6750 keeps out of a challenge.
func plainASCII(r rune) rune {
	if r < ' ' || r > '~' || r == '"' || r == '\\' {
		return -1
	}
	return r
}

// A revocableWriter turns the response into a 401 if GitLab refuses the token
// during a call, unless some of the response has been sent by then.
type revocableWriter struct {
	http.ResponseWriter
	turnAway func(cause error)
	refusal  atomic.Pointer[error]

	// The SDK writes from one goroutine at a time.
	started, revoked bool
}

// start reports whether the SDK's response is the one being sent.
func (w *revocableWriter) start() bool {
	if cause := w.refusal.Load(); !w.started && cause != nil {
		w.revoked = true
		w.turnAway(*cause)
	}
	w.started = true
	return !w.revoked
}

func (w *revocableWriter) WriteHeader(status int) {
	if w.start() {
		w.ResponseWriter.WriteHeader(status)
	}
}

func (w *revocableWriter) Write(p []byte) (int, error) {
	if !w.start() {
		return len(p), nil
	}
	return w.ResponseWriter.Write(p)
}

// FlushError is called through an [http.ResponseController].
func (w *revocableWriter) FlushError() error {
	w.start()
	return http.NewResponseController(w.ResponseWriter).Flush()
}

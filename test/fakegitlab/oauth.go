package fakegitlab

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// SessionCookie is the cookie of a browser that is signed in. Its value is the
// user's name, and that user consents to all that is asked.
const SessionCookie = "_gitlab_session"

const oauthLifetime = 2 * 60 * 60 // seconds

// An Application is an OAuth client that is not confidential.
type Application struct {
	ClientID     string
	RedirectURIs []string
	Scopes       []string

	dynamic bool // It registered itself.
}

// oauthState is guarded by Server.mu.
type oauthState struct {
	applications []Application
	codes        []*authorization
	refreshable  []*authorization
}

// An authorization is a user's consent, first as a code and then as a token.
type authorization struct {
	secret                 string // the code, or the refresh token
	token                  Token
	redirectURI, challenge string
}

// AddApplication registers an application, as an administrator does.
func (s *Server) AddApplication(a Application) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.oauth.applications = append(s.oauth.applications, a)
}

// ExpireOAuthTokens ends the life of every OAuth token issued so far. Their
// refresh tokens still work.
func (s *Server) ExpireOAuthTokens() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.tokens {
		t.Expired = t.Expired || t.Kind == OAuthToken
	}
}

// oauthRoute returns nil for a path that is not one of the authorization server's.
func (c *call) oauthRoute() http.Handler {
	switch c.Method + " " + c.path {
	case "GET /.well-known/oauth-authorization-server", "GET /.well-known/openid-configuration":
		return c.discovery()
	case "GET /.well-known/oauth-protected-resource": // This is about GitLab's own MCP server.
		base := c.opts.ExternalURL
		return jsonAnswer(http.StatusOK, object{"resource": base + "/api/v4/mcp", "authorization_servers": []string{base}, "scopes_supported": []string{"mcp"}})
	case "POST /oauth/register":
		return c.register()
	case "GET /oauth/authorize":
		return c.authorize()
	case "POST /oauth/token":
		return c.issueToken()
	case "GET /oauth/token/info":
		return c.tokenInfo()
	}
	return nil
}

func oauthError(status int, code, description string) http.Handler {
	return jsonAnswer(status, object{"error": code, "error_description": description})
}

func (c *call) discovery() http.Handler {
	base := c.opts.ExternalURL
	document := object{
		"issuer": base, "authorization_endpoint": base + "/oauth/authorize", "token_endpoint": base + "/oauth/token",
		"jwks_uri":                              base + "/oauth/discovery/keys",
		"scopes_supported":                      []string{"api", "read_api", "read_user", "read_repository", "mcp", "openid"},
		"response_types_supported":              []string{"code"},
		"grant_types_supported":                 []string{"authorization_code", "refresh_token"},
		"token_endpoint_auth_methods_supported": []string{"client_secret_basic", "client_secret_post"},
		"code_challenge_methods_supported":      []string{"plain", "S256"},
		"subject_types_supported":               []string{"public"},
		"id_token_signing_alg_values_supported": []string{"RS256"},
	}
	if strings.HasSuffix(c.path, "server") {
		document["registration_endpoint"] = base + "/oauth/register"
	}
	return jsonAnswer(http.StatusOK, document)
}

// register gives a client the mcp scope, whatever it asks for.
func (c *call) register() http.Handler {
	var asked struct {
		RedirectURIs []string `json:"redirect_uris"`
	}
	if json.Unmarshal([]byte(c.Body), &asked) != nil || len(asked.RedirectURIs) == 0 {
		return oauthError(http.StatusBadRequest, "invalid_client_metadata", "Redirect URI can't be blank")
	}
	app := Application{ClientID: newSecret(), RedirectURIs: asked.RedirectURIs, Scopes: []string{"mcp"}, dynamic: true}
	c.oauth.applications = append(c.oauth.applications, app)
	return jsonAnswer(http.StatusCreated, object{
		"client_id": app.ClientID, "redirect_uris": app.RedirectURIs, "scope": "mcp",
		"token_endpoint_auth_method": "none", "grant_types": []string{"authorization_code"}, "require_pkce": true,
	})
}

func (c *call) authorize() http.Handler {
	page := func(text string) http.Handler {
		return Answer(http.StatusOK, "text/html; charset=utf-8", "<h1>An error has occurred</h1><pre>"+text+"</pre>")
	}
	session, err := (&http.Request{Header: c.Header}).Cookie(SessionCookie)
	if err != nil {
		return Answer(http.StatusFound, "text/html", "", "Location", c.opts.ExternalURL+"/users/sign_in")
	}
	at := slices.IndexFunc(c.oauth.applications, func(a Application) bool { return a.ClientID == c.Query.Get("client_id") })
	if at < 0 {
		return page("Client authentication failed due to unknown client.")
	}
	app, redirectURI, scopes := c.oauth.applications[at], c.Query.Get("redirect_uri"), strings.Fields(c.Query.Get("scope"))
	if app.dynamic || len(scopes) == 0 {
		scopes = app.Scopes
	}
	challenge := c.Query.Get("code_challenge")
	switch {
	case !slices.ContainsFunc(app.RedirectURIs, func(known string) bool { return anyPort(known) == anyPort(redirectURI) }):
		return page("The redirect URI included is not valid.")
	case slices.ContainsFunc(scopes, func(scope string) bool { return !slices.Contains(app.Scopes, scope) }):
		return page("The requested scope is invalid, unknown, or malformed.")
	case c.Query.Get("response_type") != "code" || app.dynamic && c.Query.Get("code_challenge_method") != "S256":
		return page("The request is missing a required parameter, or is otherwise malformed.")
	case challenge != "" && c.Query.Get("code_challenge_method") != "S256":
		challenge = s256(challenge)
	}
	code := &authorization{
		secret: newSecret(), redirectURI: redirectURI, challenge: challenge,
		token: Token{User: session.Value, Kind: OAuthToken, Scopes: scopes, Application: app.ClientID},
	}
	c.oauth.codes = append(c.oauth.codes, code)
	return Answer(http.StatusFound, "text/html", "", "Location", redirectURI+"?"+url.Values{"code": {code.secret}, "state": {c.Query.Get("state")}}.Encode())
}

// anyPort drops the port of a loopback address, but not that of localhost.
func anyPort(uri string) string {
	u, err := url.Parse(uri)
	if err != nil {
		return uri
	}
	if addr, _ := netip.ParseAddr(u.Hostname()); addr.IsLoopback() {
		u.Host = addr.String()
	}
	return u.String()
}

// issueToken takes a code or a refresh token, each once. A refresh revokes the old token.
func (c *call) issueToken() http.Handler {
	form, _ := url.ParseQuery(c.Body)
	basicUser, _, _ := (&http.Request{Header: c.Header}).BasicAuth()
	refreshing, pool, secret := form.Get("grant_type") == "refresh_token", &c.oauth.codes, form.Get("code")
	if refreshing {
		pool, secret = &c.oauth.refreshable, form.Get("refresh_token")
	}
	at := slices.IndexFunc(*pool, func(a *authorization) bool {
		return a.secret == secret && a.token.Application == cmp.Or(basicUser, form.Get("client_id")) &&
			(refreshing || a.redirectURI == form.Get("redirect_uri") && (a.challenge == "" || a.challenge == s256(form.Get("code_verifier"))))
	})
	if at < 0 {
		return oauthError(http.StatusBadRequest, "invalid_grant", "The provided authorization grant is invalid, expired, revoked, "+
			"does not match the redirection URI used in the authorization request, or was issued to another client.")
	}
	token := (*pool)[at].token
	*pool = slices.Delete(*pool, at, at+1)
	if refreshing {
		c.tokens[token.Secret].Revoked = true
	}
	token.Secret = newSecret()
	next := &authorization{secret: newSecret(), token: token}
	c.tokens[token.Secret], c.oauth.refreshable = &token, append(c.oauth.refreshable, next)
	return jsonAnswer(http.StatusOK, object{
		"access_token": token.Secret, "token_type": "Bearer", "expires_in": oauthLifetime, "refresh_token": next.secret,
		"scope": strings.Join(token.Scopes, " "), "created_at": created().Unix(),
	})
}

// tokenInfo knows only OAuth tokens.
func (c *call) tokenInfo() http.Handler {
	switch known := c.identify(false); {
	case !known || !c.hasToken(OAuthToken):
		return oauthError(http.StatusUnauthorized, "invalid_token", "The access token is invalid")
	case c.token.Revoked:
		return oauthError(http.StatusUnauthorized, "invalid_token", "The access token was revoked")
	case c.token.Expired:
		return oauthError(http.StatusUnauthorized, "invalid_token", "The access token expired")
	}
	return jsonAnswer(http.StatusOK, object{
		"resource_owner_id": userID(c.token.User), "scope": c.token.Scopes, "expires_in": oauthLifetime,
		"application": object{"uid": c.token.Application}, "created_at": created().Unix(),
	})
}

func newSecret() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(rand.Text()))) }

func s256(verifier string) string {
	sum := sha256.Sum256([]byte(verifier))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

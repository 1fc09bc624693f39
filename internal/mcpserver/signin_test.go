package mcpserver_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/mcpserver"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
)

func TestRefusedTokenGets401(t *testing.T) {
	for name, body := range map[string]string{
		"connecting": initialize, "listing": listTools, "a call": readFile, "a call with progress": readWithProgress, "a batch": "[" + readFile + "]",
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, time.Minute)
			if status, answer := r.post(t.Context(), body); status != http.StatusOK {
				t.Fatalf("before it expires: %d %s", status, answer)
			}
			r.gitlab.UpdateToken(token, func(t *fakegitlab.Token) { t.Expired = true })
			// The server knows the token the first time, and not the second.
			for range 2 {
				resp, answer := r.send(t.Context(), body)
				if resp.StatusCode != http.StatusUnauthorized || strings.Contains(answer, "jsonrpc") {
					t.Errorf("got %s: %s", resp.Status, answer)
				}
				holds(t, answer, "expired")
				holds(t, resp.Header.Get("WWW-Authenticate"),
					`Bearer resource_metadata="`+r.url+`/.well-known/oauth-protected-resource"`, `scope="read_api"`, `error="invalid_token", error_description="the GitLab token has expired`)
			}
		})
	}
}

func TestTooLittleScope(t *testing.T) {
	r := newRig(t, time.Minute)
	r.gitlab.AddToken(fakegitlab.Token{Secret: token, User: "dev", Kind: fakegitlab.OAuthToken, Scopes: []string{"mcp"}})
	if status, answer := r.post(t.Context(), initialize); status != http.StatusOK {
		t.Errorf("connecting: %d %s", status, answer)
	}
	_, answer := r.post(t.Context(), readFile)
	holds(t, answer, `"isError":true`, "read_api", "registered itself", "OAuth client id")
}

func TestConnectingWhileGitLabIsDown(t *testing.T) {
	r := newRig(t, time.Minute)
	r.gitlab.Intercept(func(*http.Request) http.Handler { return fakegitlab.BadGateway() })
	if status, answer := r.post(t.Context(), initialize); status != http.StatusOK {
		t.Errorf("connecting: %d %s", status, answer)
	}
	_, answer := r.post(t.Context(), readFile)
	holds(t, answer, `"isError":true`, "HTTP 502")
}

func TestMetadataAtTheUsualAddresses(t *testing.T) {
	r := newRig(t, time.Minute)
	endpoint := r.url
	for _, path := range []string{"/.well-known/oauth-protected-resource", "/.well-known/oauth-protected-resource/mcp"} {
		r.url, r.method = strings.TrimSuffix(endpoint, "/mcp")+path, http.MethodGet
		_, answer := r.post(t.Context(), "", "Authorization", "")
		holds(t, answer, `"resource":"`+endpoint+`"`, `"authorization_servers":["`+r.gitlab.URL+`"]`)
	}
}

func TestCallersAddressIsPassedOn(t *testing.T) {
	r := newRig(t, time.Minute)
	r.post(t.Context(), readFile, "X-Forwarded-For", "192.0.2.7")
	requests := r.gitlab.Requests()
	if len(requests) < 3 {
		t.Fatalf("GitLab got %v", requests)
	}
	for _, request := range requests {
		if got := request.Header.Get("X-Forwarded-For"); got != "192.0.2.7, 127.0.0.1" {
			t.Errorf("%s had X-Forwarded-For %q", request.Path, got)
		}
	}
}

func TestDryRunAsksNothing(t *testing.T) {
	r := newRig(t, time.Minute, func(c *mcpserver.HTTPConfig) { c.DryRun = true })
	if status, answer := r.post(t.Context(), initialize, "Authorization", "Bearer made-up"); status != http.StatusOK || len(r.gitlab.Requests()) > 0 {
		t.Errorf("got %d %s, after %v", status, answer, r.gitlab.Requests())
	}
}

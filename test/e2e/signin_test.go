package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/stack"
)

// wantSignIn follows a 401 from endpoint to the metadata, as a client does.
func (w *world) wantSignIn(transport http.RoundTripper, endpoint, resource string) {
	w.t.Helper()
	client := &http.Client{Transport: transport}
	resp, err := client.Post(endpoint, "application/json", strings.NewReader("{}"))
	check(w.t, err)
	resp.Body.Close()
	challenges, err := oauthex.ParseWWWAuthenticate(resp.Header.Values("WWW-Authenticate"))
	check(w.t, err)
	if resp.StatusCode != http.StatusUnauthorized || len(challenges) != 1 || challenges[0].Params["scope"] != "read_api" {
		w.t.Fatalf("with no token: %s, %v", resp.Status, challenges)
	}
	below, found := strings.CutPrefix(challenges[0].Params["resource_metadata"], resource)
	if !found {
		w.t.Fatalf("the metadata is not below %s: %v", resource, challenges)
	}
	resp, err = client.Get(endpoint + below)
	check(w.t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	check(w.t, err)
	var got oauthex.ProtectedResourceMetadata
	check(w.t, json.Unmarshal(body, &got))
	want := oauthex.ProtectedResourceMetadata{
		Resource: resource, AuthorizationServers: []string{w.gitlab.URL}, ScopesSupported: []string{"read_api"}, BearerMethodsSupported: []string{"header"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		w.t.Errorf("the metadata (-want +got):\n%s", diff)
	}
}

func TestSignInAddress(t *testing.T) {
	t.Parallel()
	w := deploy(t)
	w.wantSignIn(http.DefaultTransport, w.Endpoint(), w.Endpoint())

	for flag, want := range map[string]string{"https://mcp.test": "https://mcp.test/mcp", "https://mcp.test:8443/a/b/": "https://mcp.test:8443/a/b"} {
		server := w.serve("artifact-mcp", nil, "--gitlab-url="+w.gitlab.URL, "--public-url="+flag)
		endpoint := "http://" + server.Address + "/mcp"
		w.wantSignIn(http.DefaultTransport, endpoint, want)
		if status, body := post(t, http.DefaultTransport, endpoint, map[string]string{"Host": "mcp.test", "Private-Token": devToken}, nil); status != http.StatusOK {
			t.Errorf("by its public name: %d %s", status, body)
		}
	}
}

func TestOneOAuthApplication(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.start(stack.Config{HTTP: true, MCPArgs: []string{"--oauth-client-id=ours"}})
	args := file(w.upload(sample()), sampleName)
	want := func(token string, status int, phrases ...string) {
		t.Helper()
		got, body := post(t, http.DefaultTransport, w.Endpoint(), map[string]string{"Authorization": "Bearer " + tokenPrefix + token}, args)
		if got != status {
			t.Errorf("%s: got %d, want %d: %s", token, got, status, body)
		}
		w.wantNoSecret("an answer", body)
		wantPhrases(t, body, phrases...)
	}
	for _, application := range []string{"ours", "theirs", ""} {
		w.gitlab.AddToken(fakegitlab.Token{Secret: tokenPrefix + application, User: "dev", Kind: fakegitlab.OAuthToken, Application: application})
	}

	// While the application cannot be checked, nothing is let in or remembered.
	w.gitlab.Intercept(func(r *http.Request) http.Handler {
		if r.URL.Path == "/oauth/token/info" {
			return fakegitlab.BadGateway()
		}
		return nil
	})
	want("theirs", http.StatusServiceUnavailable, "which application")
	w.gitlab.Intercept(nil)

	for range 2 {
		want("ours", http.StatusOK, "total_bytes")
		want("dev", http.StatusOK, "total_bytes")
		want("theirs", http.StatusUnauthorized, "another application", "client id ours")
		want("", http.StatusUnauthorized, "another application")
	}
	w.gitlab.AddToken(fakegitlab.Token{Secret: tokenPrefix + "self", User: "dev", Kind: fakegitlab.OAuthToken, Application: "self", Scopes: []string{"mcp"}})
	w.resetCounts()
	want("self", http.StatusOK, `"isError":true`, "client id ours", "read_api")
	if asked := w.gitlab.Requests(); len(asked) != 2 {
		t.Errorf("a client that registered itself caused %d requests, want only the two about its token", len(asked))
	}

	w.gitlab.ExpireOAuthTokens()
	want("ours", http.StatusUnauthorized, "expired")
	w.gitlab.UpdateToken(devToken, func(t *fakegitlab.Token) { t.Revoked = true })
	want("dev", http.StatusUnauthorized, "revoked", "create a new one")
}

func TestGlabsTokenIsForStdioAlone(t *testing.T) {
	t.Parallel()
	w, dir := newWorld(t), t.TempDir()
	args := file(w.upload(sample()), sampleName)
	check(t, os.WriteFile(filepath.Join(dir, "glab"), fmt.Appendf(nil, `#!/bin/sh
echo '{"type":"success","instance_url":"%s","token":{"type":"pat","token":"%s"}}'
`, w.gitlab.URL, devToken), 0o700))
	env := []string{"PATH=" + dir, "GITLAB_URL=" + w.gitlab.URL}

	local, err := w.bin.Start(t.Context(), stack.Config{Env: env})
	check(t, err)
	defer local.Close()
	_, err = local.Call(t.Context(), "get_artifact_file", args)
	check(t, err)

	shared := w.serve("artifact-mcp", env)
	if status, body := post(t, http.DefaultTransport, "http://"+shared.Address+"/mcp", nil, args); status != http.StatusUnauthorized {
		t.Errorf("over HTTP with no token: %d %s", status, body)
	}
}

package clients

import (
	"bufio"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
)

var authorizeURL = regexp.MustCompile(`http://[^\s\x00-\x1f]+/oauth/authorize\?[^\s\x00-\x1f]+`)

// signIn runs the client's login in a terminal, as Claude Code demands, and plays
// the user's browser.
func (in *installation) signIn() {
	t, cmd := in.t, in.command("script", "--quiet", "--return", "--command", `stty cols 1000 && "$CLIENT" mcp login artifacts`, os.DevNull)
	cmd.Env = append(cmd.Env, "CLIENT="+in.program)
	out, err := cmd.StdoutPipe()
	check(t, err)
	cmd.Stderr = cmd.Stdout
	keyboard, err := cmd.StdinPipe()
	check(t, err)
	defer keyboard.Close()
	check(t, cmd.Start())
	var printed strings.Builder
	visited := false
	for lines := bufio.NewScanner(io.TeeReader(out, &printed)); lines.Scan(); {
		if address := authorizeURL.FindString(lines.Text()); address != "" && !visited {
			visited = true
			visit(t, address)
		}
	}
	if err := cmd.Wait(); err != nil || !visited {
		t.Fatalf("%s did not sign in (%v):\n%s", in.name, err, &printed)
	}
}

func visit(t *testing.T, address string) {
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	check(t, err)
	if query := req.URL.Query(); query.Get("code_challenge_method") != "S256" || query.Get("scope") != "read_api" {
		t.Errorf("want PKCE and read_api in %s", address)
	}
	req.AddCookie(&http.Cookie{Name: fakegitlab.SessionCookie, Value: "dev"})
	resp, err := http.DefaultClient.Do(req)
	check(t, err)
	defer resp.Body.Close()
	if page, _ := io.ReadAll(resp.Body); resp.Request.URL.Host == req.URL.Host {
		t.Fatalf("GitLab did not send the browser back from %s: %s", address, page)
	}
}

func (w *world) renewals() (n int) {
	for _, request := range w.gitlab.Requests() {
		if form, _ := url.ParseQuery(request.Body); form.Get("grant_type") == "refresh_token" {
			n++
		}
	}
	return n
}

// redirectURI returns what the docs tell the operator to register for p.
func (w *world) redirectURI(p product) string {
	given, _, _ := strings.Cut(after(w.t, "\n## Signing in\n", "| "+p.name+" |", "`"), "`")
	args, isCommand := strings.CutPrefix(strings.Replace(given, "https://mcp.example.com/mcp", w.endpoint, 1), "codex ")
	if !isCommand {
		return given
	}
	// The operator has a home of their own, and does not go on to sign in.
	operator := w.install(p, "Signing in")
	operator.write(p.file, p.configure(w.t, "", operator.modelURL))
	cmd := operator.command(operator.program, strings.Fields(args)...)
	out, err := cmd.StdoutPipe()
	check(w.t, err)
	check(w.t, cmd.Start())
	defer cmd.Wait()                       //nolint:errcheck // It is interrupted.
	defer cmd.Process.Signal(os.Interrupt) //nolint:errcheck // It may have ended.
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if _, uri, found := strings.Cut(lines.Text(), "callback URL: "); found {
			return uri
		}
	}
	w.t.Fatalf("%s printed no callback URL", given)
	return ""
}

func TestSignInAndRenewal(t *testing.T) {
	t.Run("direct", func(t *testing.T) { testSignIn(t, "") })
	t.Run("behind nginx", func(t *testing.T) {
		nginx, set := os.LookupEnv("ARTIFACT_PROXY_TEST_NGINX")
		if !set {
			t.Skip("ARTIFACT_PROXY_TEST_NGINX is not set")
		}
		testSignIn(t, nginx)
	})
}

func testSignIn(t *testing.T, nginx string) {
	for _, p := range []product{claudeCode, codex} {
		t.Run(p.name, func(t *testing.T) {
			w := newWorld(t, nginx)
			w.gitlab.AddApplication(fakegitlab.Application{ClientID: clientID, RedirectURIs: []string{w.redirectURI(p)}, Scopes: []string{"read_api"}})
			in := w.install(p, "Signing in")
			in.write(".claude/settings.json", `{"enabledMcpjsonServers": ["artifacts"]}`) // The user's approval.
			in.signIn()
			in.converse(func(call func(string, object) seen) {
				wantPhrase(t, "once signed in", call("list_artifact_files", inJob(nil)), "page.png")
				w.gitlab.ExpireOAuthTokens()
				wantPhrase(t, "after expiring in a conversation", call("list_artifact_files", inJob(nil)), "page.png")
			})
			w.gitlab.ExpireOAuthTokens()
			in.converse(func(call func(string, object) seen) {
				wantPhrase(t, "after expiring between two", call("list_artifact_files", inJob(nil)), "page.png")
			})
			if got := w.renewals(); got != 2 {
				t.Errorf("the token was renewed %d times, want 2", got)
			}
		})
	}
}

func TestClientThatRegistersItselfIsToldWhatToDo(t *testing.T) {
	w := newWorld(t, "")
	in := w.install(codex, "Signing in")
	in.write(codex.file, codex.configure(t, "[mcp_servers.artifacts]\nurl = "+marshal(w.endpoint), in.modelURL))
	in.signIn()
	in.converse(func(call func(string, object) seen) {
		wantPhrase(t, "with the mcp scope", call("list_artifact_files", inJob(nil)), "OAuth client id "+clientID)
	})
}

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
	"gitlab.com/artifact-proxy/artifact-proxy/test/stack"
)

func TestInspector(t *testing.T) {
	t.Parallel()
	inspector := program(t, "ARTIFACT_PROXY_TEST_INSPECTOR")
	w := deploy(t)
	arguments, err := json.Marshal(file(w.upload(sample()), sampleName))
	check(t, err)
	for _, era := range []string{"legacy", "modern"} {
		inspect := func(args ...string) string {
			cmd := exec.Command(inspector, append([]string{
				"--cli", "--transport", "http", "--server-url", w.Endpoint(), "--stored-auth-only", "--protocol-era", era,
				"--header", "Authorization: Bearer " + devToken,
			}, args...)...)
			cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
			return output(t, cmd)
		}
		wantPhrases(t, inspect("--method", "tools/list", "--strict"),
			"get_artifact_file", "get_artifact_image", "gitlab_file_get", "list_artifact_files", "list_artifact_jobs", "search_artifact_files",
			"get_job_log", "get_pipeline_failures")
		wantPhrases(t, inspect("--method", "tools/call", "--tool-name", "get_artifact_file", "--tool-args-json", string(arguments)),
			strings.TrimSpace(fixture.SampleText))
	}
}

// The suite's other scenarios need its own sample tools, prompts and resources.
func TestConformance(t *testing.T) {
	t.Parallel()
	conformance := program(t, "ARTIFACT_PROXY_TEST_CONFORMANCE")
	w := deploy(t)
	// The suite cannot send a token.
	front := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: w.MCP.Address})
		r.Out.Host = r.In.Host
		// A body still being read when a quick answer starts would cut that answer off.
		body, _ := io.ReadAll(r.In.Body)
		r.Out.Body = io.NopCloser(bytes.NewReader(body))
		r.Out.Header.Set("Private-Token", devToken)
	}})
	defer front.Close()

	for revision, scenarios := range map[string][]string{
		"2025-11-25": {"server-initialize", "ping", "tools-list", "dns-rebinding-protection"},
		"2026-07-28": {"server-stateless", "tools-list", "caching", "dns-rebinding-protection", "http-header-validation"},
	} {
		for _, scenario := range scenarios {
			t.Run(revision+" "+scenario, func(t *testing.T) {
				cmd := exec.Command(conformance, "server", "--url", front.URL+"/mcp", "--spec-version", revision, "--scenario", scenario,
					"--expected-failures", "testdata/conformance.yml")
				wantPhrases(t, output(t, cmd), "SUCCESS")
			})
		}
	}
}

// startNginx runs the packaged snippet in front of the world's artifact-mcp, and
// returns a transport that leads there whatever the URL's host.
func (w *world) startNginx(program string) http.RoundTripper {
	nginx, err := stack.NewNginx()
	check(w.t, err)
	check(w.t, nginx.Start(program, w.t.TempDir(), w.gitlab.URL, w.MCP, w.t.Output()))
	w.t.Cleanup(func() { check(w.t, nginx.Stop()) })
	dial := func(context.Context, string, string) (net.Conn, error) { return net.Dial("tcp", nginx.Address) }
	return &http.Transport{DialContext: dial, DisableKeepAlives: true}
}

func TestBehindNginx(t *testing.T) {
	t.Parallel()
	nginx := program(t, "ARTIFACT_PROXY_TEST_NGINX")
	w := newWorld(t)
	w.start(stack.Config{HTTP: true, MCPArgs: []string{"--allowed-host=" + gitlabName, neverStalls}})
	const endpoint = "http://" + gitlabName + "/-/artifact-mcp"
	transport, args := w.startNginx(nginx), file(w.upload(sample()), sampleName)
	for _, tt := range []struct {
		host, origin, token string
		want                int
	}{
		{gitlabName, "", devToken, http.StatusOK},
		{gitlabName + ":8443", "https://" + gitlabName + ":8443", devToken, http.StatusOK},
		{gitlabName, "", "", http.StatusUnauthorized},
		{gitlabName, "https://other.test", devToken, http.StatusForbidden},
		{"other.test", "http://other.test", devToken, http.StatusForbidden},
	} {
		header := map[string]string{"Host": tt.host, "Origin": tt.origin, "Private-Token": tt.token}
		status, body := post(t, transport, endpoint, header, args)
		if read := strings.Contains(body, strings.TrimSpace(fixture.SampleText)); status != tt.want || read != (tt.want == http.StatusOK) {
			t.Errorf("Host %q, Origin %q: got %d, want %d: %s", tt.host, tt.origin, status, tt.want, body)
		}
	}
	w.wantSignIn(transport, endpoint, endpoint)
	if status, body := post(t, transport, endpoint, nil, stack.Args{"url": strings.Repeat("x", 128<<10)}); status != http.StatusRequestEntityTooLarge {
		t.Errorf("nginx passed on a long body: %d %s", status, body)
	}

	// Storage answers only once progress has come through.
	_, release := w.holdStorage()
	defer release()
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { release() },
	})
	session, err := client.Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: endpoint, HTTPClient: &http.Client{Transport: asDeveloper{transport}}}, nil)
	check(t, err)
	defer session.Close()
	w.resetCounts()
	got, err := session.CallTool(t.Context(), &mcp.CallToolParams{
		Meta: mcp.Meta{"progressToken": 1}, Name: "get_artifact_file", Arguments: file(w.upload(sample()), sampleName),
	})
	if err != nil || got.IsError {
		t.Fatalf("a call with progress: %+v, %v", got, err)
	}
	for _, request := range w.gitlab.Requests() {
		if got := request.Header.Get("X-Forwarded-For"); got != "127.0.0.1, 127.0.0.1" {
			t.Errorf("%s had X-Forwarded-For %q, want the caller and nginx", request.Path, got)
		}
	}
}

type asDeveloper struct{ next http.RoundTripper }

func (d asDeveloper) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Private-Token", devToken)
	return d.next.RoundTrip(r)
}

package mcpserver_test

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/mcpserver"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/telemetry"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/tools"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
)

const (
	token    = "glpat-developer"
	readFile = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"gitlab_file_get","arguments":{"project":42,"path":"a.txt"}}}`
	// readArtifact panics, as the rig has no archive service.
	readArtifact     = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"get_artifact_file","arguments":{"project_id":42,"job_id":7,"artifact_path":"b"}}}`
	ping             = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	initialize       = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}`
	listTools        = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
	readWithProgress = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"_meta":{"progressToken":"p"},"name":"gitlab_file_get","arguments":{"project":42,"path":"a.txt"}}}`
)

func developer() gitlab.Credential { return gitlab.Token(token) }

// A rig is a server on loopback, with its GitLab and its log.
type rig struct {
	t      *testing.T
	gitlab *fakegitlab.Server
	server *mcpserver.Server
	pool   *budget.Pool
	url    string
	method string
	stop   func() error

	mu  sync.Mutex
	log bytes.Buffer
}

func (r *rig) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(p)
}

func (r *rig) logged() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.String()
}

func newRig(t *testing.T, callTimeout time.Duration, changes ...func(*mcpserver.HTTPConfig)) *rig {
	r := &rig{
		t: t, gitlab: fakegitlab.New(fakegitlab.Options{}), method: http.MethodPost,
		pool: budget.NewPool(budget.Limits{Memory: 64 << 20, Wait: time.Second}),
	}
	t.Cleanup(r.gitlab.Close)
	r.gitlab.AddToken(fakegitlab.Token{Secret: token, User: "dev"})
	r.gitlab.AddToken(fakegitlab.Token{Secret: "glpat-stranger", User: "stranger"})
	r.gitlab.AddProject(fakegitlab.Project{
		ID: 42, Path: "group/app", Members: fakegitlab.Members{"dev": fakegitlab.Developer}, Files: fakegitlab.Files{"a.txt": bucket.Bytes("<hello>")},
	})
	r.gitlab.AddJob(fakegitlab.Job{ID: 7, ProjectID: 42, Archive: bucket.Bytes("zip")})
	client, err := gitlab.New(gitlab.Config{URL: r.gitlab.URL})
	must(t, err)
	logger := slog.New(slog.NewTextHandler(r, nil))
	observer, err := telemetry.Start(t.Context(), telemetry.Config{Logger: logger})
	must(t, err)
	t.Cleanup(observer.Close)
	r.server = mcpserver.New(mcpserver.Config{
		Name: "test", Version: "1", Tools: tools.All(tools.Config{GitLab: client}), Pool: r.pool, CallTimeout: callTimeout, Logger: logger, Telemetry: observer,
	})

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	r.url = "http://" + listener.Addr().String() + "/mcp"
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	config := mcpserver.HTTPConfig{Hosts: []string{"MCP.example.com:8443"}, DrainTimeout: time.Minute, GitLab: client}
	for _, change := range changes {
		change(&config)
	}
	go func() { done <- r.server.Serve(ctx, listener, config) }()
	r.stop = sync.OnceValue(func() error { cancel(); return <-done })
	t.Cleanup(func() { must(t, r.stop()) })
	return r
}

// post sends body with the developer's token, unless header says otherwise.
func (r *rig) post(ctx context.Context, body string, header ...string) (status int, answer string) {
	resp, answer := r.send(ctx, body, header...)
	return resp.StatusCode, answer
}

func (r *rig) send(ctx context.Context, body string, header ...string) (_ http.Response, answer string) {
	req, err := http.NewRequestWithContext(ctx, r.method, r.url, strings.NewReader(body))
	must(r.t, err)
	header = append([]string{"Content-Type", "application/json", "Accept", "application/json, text/event-stream", "Authorization", "Bearer " + token}, header...)
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return http.Response{}, err.Error()
	}
	defer resp.Body.Close()
	got, _ := io.ReadAll(resp.Body)
	return *resp, string(got)
}

// stall holds GitLab's answers for the project until release is closed, and
// reports each request's arrival and abandonment.
func (r *rig) stall(release chan struct{}) (arrived, abandoned chan struct{}) {
	arrived, abandoned = make(chan struct{}, 1), make(chan struct{}, 1)
	r.gitlab.Intercept(func(req *http.Request) http.Handler {
		if strings.HasSuffix(req.URL.Path, "/projects/42") {
			arrived <- struct{}{}
			select {
			case <-req.Context().Done():
				abandoned <- struct{}{}
			case <-release:
			}
		}
		return nil
	})
	return arrived, abandoned
}

func await(t *testing.T, event chan struct{}, what string) {
	t.Helper()
	select {
	case <-event:
	case <-time.After(10 * time.Second):
		t.Fatalf("still waiting for %s", what)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func holds(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("want %q in: %s", phrase, text)
		}
	}
}

type withToken struct{}

func (withToken) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("PRIVATE-TOKEN", token)
	return http.DefaultTransport.RoundTrip(req)
}

func TestSDKClientOverHTTP(t *testing.T) {
	r := newRig(t, time.Minute)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(),
		&mcp.StreamableClientTransport{Endpoint: r.url, HTTPClient: &http.Client{Transport: withToken{}}}, nil)
	must(t, err)
	defer session.Close()
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "gitlab_file_get", Arguments: json.RawMessage(`{"project":42,"path":"a.txt"}`)})
	must(t, err)
	wire, err := json.Marshal(result)
	must(t, err)
	holds(t, string(wire), `"resultType":"complete"`, mcp.MetaKeyServerInfo, "hello")

	_, old := r.post(t.Context(), readFile)
	holds(t, old, `"result":{"content":[{"type":"text","text":"{\"path\":`, `"content":"<hello>"}}}`)
}

func TestHeaders(t *testing.T) {
	r := newRig(t, time.Minute)
	for _, tt := range []struct {
		header []string
		status int
		want   string
	}{
		{[]string{"Authorization", ""}, 401, "GitLab token"},
		{[]string{"Authorization", "Basic " + token}, 401, "GitLab token"},
		{[]string{"Authorization", "bearer " + token}, 200, "hello"},
		{[]string{"Authorization", "Bearer gateway", "PRIVATE-TOKEN", token}, 200, "hello"},
		{[]string{"Authorization", "Bearer glpat-stranger"}, 200, "not found or inaccessible"},
		{[]string{"Host", "localhost:1", "Origin", "http://localhost:1"}, 200, "hello"},
		{[]string{"Host", "[::1]:1"}, 200, "hello"},
		{[]string{"Host", "mcp.example.com", "Origin", "https://mcp.example.com:8443"}, 200, "hello"},
		{[]string{"Origin", "https://mcp.example.com"}, 200, "hello"},
		{[]string{"Host", "other.example.com", "Origin", "http://other.example.com"}, 403, "--allowed-host"},
		{[]string{"Host", "localhost.example.com"}, 403, "Host"},
		{[]string{"Origin", "http://other.example.com"}, 403, "Origin"},
		{[]string{"Origin", "http://192.0.2.1"}, 403, "Origin"},
		{[]string{"Origin", "null"}, 403, "Origin"},
	} {
		if status, answer := r.post(t.Context(), readFile, tt.header...); status != tt.status || !strings.Contains(answer, tt.want) {
			t.Errorf("%q: got %d %s", tt.header, status, answer)
		}
	}
}

func TestRequestLimits(t *testing.T) {
	r := newRig(t, time.Minute)
	if status, _ := r.post(t.Context(), ping+strings.Repeat(" ", 128<<10)); status != http.StatusRequestEntityTooLarge {
		t.Errorf("a long request got %d", status)
	}
	if status, _ := r.post(t.Context(), ping, "X-Long", strings.Repeat("x", 16<<10)); status != http.StatusRequestHeaderFieldsTooLarge {
		t.Errorf("a long header got %d", status)
	}
	var batch []string
	for id := range 17 {
		batch = append(batch, strings.Replace(listTools, `"id":1`, fmt.Sprintf(`"id":%d`, id), 1))
	}
	if status, answer := r.post(t.Context(), "["+strings.Join(batch, ",")+"]"); status != http.StatusRequestEntityTooLarge || !strings.Contains(answer, "at most 16") {
		t.Errorf("a batch of 17 got %d %.100s", status, answer)
	}
	if _, answer := r.post(t.Context(), "["+strings.Join(batch[:16], ",")+"]"); strings.Count(answer, `"tools":[`) != 16 {
		t.Errorf("a batch of 16 got %.100s", answer)
	}
	for _, malformed := range []string{"", "[]", "[null]", "null", "{", `{"method":7}`} {
		if status, answer := r.post(t.Context(), malformed); status != http.StatusBadRequest {
			t.Errorf("%q got %d %s", malformed, status, answer)
		}
	}
}

func TestCallsGiveTheirMemoryBack(t *testing.T) {
	r := newRig(t, time.Minute)
	for _, body := range []string{readFile, readWithProgress, readArtifact, "[" + ping + "," + initialize + "]"} {
		r.post(t.Context(), body, "Connection", "close")
	}
	answers, requests := r.stdio()
	fmt.Fprintln(requests, readFile)
	readUntil(t, answers, "hello")
	for deadline := time.Now().Add(10 * time.Second); r.pool.Stats().Used != 0; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d bytes are still held", r.pool.Stats().Used)
		}
	}
}

// stdio connects a client for as long as the test runs.
func (r *rig) stdio() (*bufio.Scanner, io.Writer) {
	in, requests := io.Pipe()
	answers, out := io.Pipe()
	var serving sync.WaitGroup
	serving.Go(func() { _ = r.server.ServeStdio(r.t.Context(), in, out, developer) })
	r.t.Cleanup(serving.Wait)
	fmt.Fprintln(requests, initialize)
	lines := bufio.NewScanner(answers)
	readUntil(r.t, lines, "serverInfo")
	return lines, requests
}

func readUntil(t *testing.T, lines *bufio.Scanner, phrase string) string {
	t.Helper()
	for lines.Scan() {
		if strings.Contains(lines.Text(), phrase) {
			return lines.Text()
		}
	}
	t.Fatalf("no line holds %q", phrase)
	return ""
}

func TestProgress(t *testing.T) {
	t.Parallel()
	for name, call := range map[string]func(*rig) *bufio.Scanner{
		"stdio": func(r *rig) *bufio.Scanner {
			answers, requests := r.stdio()
			fmt.Fprintln(requests, readWithProgress)
			return answers
		},
		"HTTP": func(r *rig) *bufio.Scanner {
			req, err := http.NewRequestWithContext(r.t.Context(), http.MethodPost, r.url, strings.NewReader(readWithProgress))
			must(r.t, err)
			req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
			resp, err := withToken{}.RoundTrip(req)
			must(r.t, err)
			r.t.Cleanup(func() { resp.Body.Close() })
			return bufio.NewScanner(resp.Body)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, release := newRig(t, time.Minute), make(chan struct{})
			r.stall(release)
			answers := call(r)
			holds(t, readUntil(t, answers, "notifications/progress"), `"progressToken":"p"`, `"progress":`)
			close(release)
			readUntil(t, answers, "hello")
		})
	}
}

func TestAuditLines(t *testing.T) {
	r := newRig(t, time.Minute)
	r.post(t.Context(), readFile)
	r.post(t.Context(), ping)
	r.post(t.Context(), readArtifact, "Authorization", "Bearer glpat-stranger")
	r.post(t.Context(), strings.Replace(readFile, "a.txt", `a\nb`, 1))
	r.gitlab.Intercept(func(*http.Request) http.Handler { return fakegitlab.BadGateway() })
	r.post(t.Context(), readFile)
	lines := strings.Split(strings.TrimSpace(r.logged()), "\n")
	if len(lines) != 4 || strings.Contains(r.logged(), "glpat") {
		t.Fatalf("the log is:\n%s", r.logged())
	}
	holds(t, lines[0], `level=INFO msg="tool call" tool=gitlab_file_get caller=`+gitlab.Token(token).String()+" user=dev project=42 path=a.txt outcome=ok duration=")
	holds(t, lines[1], "caller="+gitlab.Token("glpat-stranger").String()+" user=stranger project=42 job=7 path=b outcome=denied")
	holds(t, lines[2], `path="a\nb" outcome=invalid`)
	holds(t, lines[3], "level=WARN", "user=dev", "outcome=gitlab_error", "HTTP 502")
	asked := 0
	for _, request := range r.gitlab.Requests() {
		if strings.HasSuffix(request.Path, "/user") {
			asked++
		}
	}
	if asked != 2 {
		t.Errorf("two tokens' names took %d requests", asked)
	}
}

func TestPanicFailsOneCall(t *testing.T) {
	r := newRig(t, time.Minute)
	_, answer := r.post(t.Context(), readArtifact)
	holds(t, answer, `"isError":true`, "internal error")
	holds(t, r.logged(), "nil pointer", "job=7 path=b outcome=panic")
	_, answer = r.post(t.Context(), readFile)
	holds(t, answer, "hello")
}

func TestLeavingStopsTheCall(t *testing.T) {
	r := newRig(t, time.Minute)
	arrived, abandoned := r.stall(nil)
	ctx, cancel := context.WithCancel(t.Context())
	go r.post(ctx, readFile)
	await(t, arrived, "the request to GitLab")
	cancel()
	await(t, abandoned, "that request to end")
}

func TestCallTimeout(t *testing.T) {
	r := newRig(t, 50*time.Millisecond)
	r.stall(nil)
	_, answer := r.post(t.Context(), readFile)
	holds(t, answer, `"isError":true`, "did not answer in time")
}

func TestStoppingDrains(t *testing.T) {
	r := newRig(t, time.Minute)
	release := make(chan struct{})
	arrived, _ := r.stall(release)
	go func() {
		<-arrived
		go r.stop() //nolint:errcheck // The rig's cleanup checks it.
		for status := http.StatusOK; status == http.StatusOK; {
			status, _ = r.post(t.Context(), ping)
		}
		close(release)
	}()
	_, answer := r.post(t.Context(), readFile)
	holds(t, answer, "hello")
}

func TestStdioStopsItsCalls(t *testing.T) {
	for _, how := range []string{"cancel notice", "end of input", "signal"} {
		t.Run(how, func(t *testing.T) {
			r := newRig(t, time.Minute)
			arrived, abandoned := r.stall(nil)
			in, requests := io.Pipe()
			answers, out := io.Pipe()
			go io.Copy(io.Discard, answers) //nolint:errcheck // It ends with the pipe.
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			done := make(chan error)
			go func() { done <- r.server.ServeStdio(ctx, in, out, developer) }()
			fmt.Fprintln(requests, initialize)
			fmt.Fprintln(requests, readFile)
			await(t, arrived, "the request to GitLab")
			switch how {
			case "cancel notice":
				fmt.Fprintln(requests, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
			case "end of input":
				requests.Close()
			case "signal":
				cancel()
			}
			await(t, abandoned, "that request to end")
			requests.Close()
			must(t, <-done)
			holds(t, r.logged(), "outcome=cancelled")
		})
	}
}

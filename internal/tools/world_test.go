package tools_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/mcpserver"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/service"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/telemetry"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/tools"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

const (
	getFile  = "get_artifact_file"
	getImage = "get_artifact_image"
	list     = "list_artifact_files"
	search   = "search_artifact_files"
	listJobs = "list_artifact_jobs"
	repoFile = "gitlab_file_get"

	projectID = 42
	jobID     = 7
	token     = "glpat-developer"
	pageBytes = 32 << 10
)

type args map[string]any

// job returns a with the test's job added.
func job(a args) args { return args{"project_id": "42", "job_id": jobID}.with(a) }

func (a args) with(more args) args {
	all := maps.Clone(a)
	maps.Copy(all, more)
	return all
}

// A setup is what a test may change about its world.
type setup struct {
	gitlab fakegitlab.Options
	limits service.Limits
	tools  tools.Config
	token  string

	callTimeout time.Duration
}

// A world is a GitLab with one job, the embedded service and an MCP client.
type world struct {
	*fakegitlab.Server
	t       *testing.T
	session *mcp.ClientSession
}

func newWorld(t *testing.T, files []fixture.File, changes ...func(*setup)) *world {
	t.Helper()
	s := setup{limits: service.DefaultLimits(), token: token, callTimeout: time.Minute}
	for _, change := range changes {
		change(&s)
	}
	gl := fakegitlab.New(s.gitlab)
	t.Cleanup(gl.Close)
	gl.AddToken(fakegitlab.Token{Secret: token, User: "dev"})
	gl.AddProject(fakegitlab.Project{ID: projectID, Path: "group/app", Members: fakegitlab.Members{"dev": fakegitlab.Developer}})
	gl.AddJob(fakegitlab.Job{ID: jobID, ProjectID: projectID, PipelineID: 100, Archive: bucket.Bytes(fixture.Zip(files...))})

	transport := store.NewTransport(nil)
	var err error
	s.tools.GitLab, err = gitlab.New(gitlab.Config{URL: gl.URL, Transport: transport})
	must(t, err)
	s.tools.Archives, err = client.Embed(service.New(service.Config{
		Store: store.Config{Allow: store.AllowAny(), Backends: store.HTTPBackends(transport, store.AllowAny())}, Limits: s.limits,
	}), nil)
	must(t, err)
	t.Cleanup(func() { s.tools.Archives.Close() })

	server := newServer(t, tools.All(s.tools), s.callTimeout)
	answers, requests := servePipes(t, func(in io.ReadCloser, out io.WriteCloser) error {
		return server.ServeStdio(t.Context(), in, out, func() gitlab.Credential { return gitlab.Token(s.token) })
	})
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.IOTransport{Reader: answers, Writer: requests}, nil)
	must(t, err)
	return &world{Server: gl, t: t, session: session}
}

func newServer(tb testing.TB, all []tools.Tool, callTimeout time.Duration) *mcpserver.Server {
	logger := slog.New(slog.DiscardHandler)
	observer, err := telemetry.Start(tb.Context(), telemetry.Config{Logger: logger})
	must(tb, err)
	tb.Cleanup(observer.Close)
	pool := budget.NewPool(budget.Limits{Memory: 512 << 20, Wait: time.Minute})
	return mcpserver.New(mcpserver.Config{Name: "test", Tools: all, Pool: pool, CallTimeout: callTimeout, Logger: logger, Telemetry: observer})
}

// servePipes runs serve until the test ends, and returns the client's ends.
func servePipes(tb testing.TB, serve func(io.ReadCloser, io.WriteCloser) error) (io.ReadCloser, io.WriteCloser) {
	in, requests := io.Pipe()
	answers, out := io.Pipe()
	done := make(chan error)
	go func() { done <- serve(in, out) }()
	tb.Cleanup(func() {
		requests.Close()
		if err := <-done; err != nil && !errors.Is(err, context.Canceled) {
			tb.Error(err)
		}
	})
	return answers, requests
}

func (w *world) setRules(rules ...string) {
	w.UpdateProject(projectID, func(p *fakegitlab.Project) { p.Rules = rules })
}

func (w *world) call(tool string, a args) (*mcp.CallToolResult, string) {
	w.t.Helper()
	result, err := w.session.CallTool(w.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: a})
	must(w.t, err)
	text := result.Content[len(result.Content)-1].(*mcp.TextContent).Text
	lacks(w.t, text, token, "X-Amz-Signature")
	return result, text
}

// text returns the JSON of a call that succeeds, once it is seen to be whole in both places.
func (w *world) text(tool string, a args) string {
	w.t.Helper()
	result, text := w.call(tool, a)
	if result.IsError {
		w.t.Fatalf("%s(%v) failed: %s", tool, a, text)
	}
	var parsed any
	must(w.t, json.Unmarshal([]byte(text), &parsed))
	equal(w.t, result.StructuredContent, parsed)
	return text
}

func get[T any](w *world, tool string, a args) (value T) {
	w.t.Helper()
	must(w.t, json.Unmarshal([]byte(w.text(tool, a)), &value))
	return value
}

// getPage is get for a page that must keep to the default size.
func getPage[T any](w *world, tool string, a args) (value T) {
	w.t.Helper()
	text := w.text(tool, a)
	if len(text) >= pageBytes {
		w.t.Errorf("a page of %s has %d bytes", tool, len(text))
	}
	must(w.t, json.Unmarshal([]byte(text), &value))
	return value
}

// fails returns the error of a call, which must hold each phrase.
func (w *world) fails(tool string, a args, phrases ...string) string {
	w.t.Helper()
	result, text := w.call(tool, a)
	if !result.IsError {
		w.t.Fatalf("%s(%v) succeeded: %.300s", tool, a, text)
	}
	holds(w.t, text, phrases...)
	return text
}

func textFile(name, content string) fixture.File {
	return fixture.File{Name: name, Data: []byte(content)}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%.2000s", diff)
	}
}

func holds(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("want %q in: %.1500s", phrase, text)
		}
	}
}

func lacks(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			t.Errorf("do not want %q in: %.1500s", phrase, text)
		}
	}
}

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/stack"
)

const (
	projectID   = 42
	projectPath = "group/app"

	// Every GitLab token starts with tokenPrefix, so that a leak of any is seen.
	tokenPrefix   = "glpat-e2e-"
	devToken      = tokenPrefix + "dev"
	reporterToken = tokenPrefix + "reporter"
)

var (
	binaries = sync.OnceValues(func() (stack.Binaries, error) { return stack.Build(context.Background()) })

	// signature matches the bucket's signatures. Nothing else that the commands
	// say holds 64 hexadecimal digits.
	signature = regexp.MustCompile(`[0-9a-f]{64}`)

	storageModes = map[string]fakegitlab.Storage{"signed URL": fakegitlab.Redirect, "local disk": fakegitlab.Local, "proxy_download": fakegitlab.Proxy}
)

// A world is a GitLab with one project, its bucket, and the commands under test.
//
// Every test that has one also checks that no secret reaches a result, an error,
// a log, a metric or the bucket, and that each process ends cleanly.
type world struct {
	t *testing.T
	*stack.Stack
	bin     stack.Binaries
	gitlab  *fakegitlab.Server
	bucket  *bucket.Server
	lastJob atomic.Int64
}

// newWorld starts no command.
func newWorld(t *testing.T) *world {
	t.Helper()
	bin, err := binaries()
	check(t, err)
	gl := fakegitlab.New(fakegitlab.Options{})
	gl.AddToken(fakegitlab.Token{Secret: devToken, User: "dev"})
	gl.AddToken(fakegitlab.Token{Secret: reporterToken, User: "reporter"})
	gl.AddProject(fakegitlab.Project{
		ID: projectID, Path: projectPath,
		Members: fakegitlab.Members{"dev": fakegitlab.Developer, "reporter": fakegitlab.Reporter},
	})
	w := &world{t: t, bin: bin, gitlab: gl, bucket: gl.Bucket}
	t.Cleanup(func() {
		w.resetCounts()
		gl.Close()
	})
	return w
}

// deploy starts a world as an operator would: over HTTP, with a separate service.
func deploy(t *testing.T, serviceArgs ...string) *world {
	t.Helper()
	w := newWorld(t)
	w.start(stack.Config{HTTP: true, Allow: w.prefixes(), ServiceArgs: serviceArgs})
	return w
}

func (w *world) prefixes() []string { return []string{w.bucket.URL, w.gitlab.URL} }

// start gives config the world's GitLab, unless it has one, and the developer's token.
func (w *world) start(config stack.Config) {
	w.t.Helper()
	if config.GitLabURL == "" {
		config.GitLabURL = w.gitlab.URL
	}
	config.Token = devToken
	config.MCPArgs = append(config.MCPArgs, "--log-level=debug")
	config.ServiceArgs = append(config.ServiceArgs, "--log-level=debug")
	s, err := w.bin.Start(w.t.Context(), config)
	check(w.t, err)
	w.Stack = s
	w.t.Cleanup(func() {
		processes := []*stack.Process{s.MCP, s.Service()}
		for _, p := range processes {
			_, metrics, _ := p.Probe("/metrics") // The test may have stopped it.
			w.wantNoSecret("the metrics", metrics)
		}
		if err := s.Close(); err != nil {
			w.t.Error(err)
		}
		for _, p := range processes {
			w.wantNoSecret("the log", p.Log())
			if strings.Contains(p.Log(), `"level":"ERROR"`) {
				w.t.Errorf("a fault of the program itself was logged:\n%s", p.Log())
			}
		}
	})
}

// connect opens another session with a world that serves HTTP.
func (w *world) connect(token string) stack.Session {
	w.t.Helper()
	session, err := stack.Connect(w.t.Context(), w.Endpoint(), token)
	check(w.t, err)
	w.t.Cleanup(func() { session.Close() })
	return session
}

// addJob adds a job with its archive, and returns the job's id.
func (w *world) addJob(job fakegitlab.Job) int64 {
	job.ID, job.ProjectID = w.lastJob.Add(1), projectID
	w.gitlab.AddJob(job)
	return job.ID
}

func (w *world) upload(archive []byte) int64 {
	return w.addJob(fakegitlab.Job{Archive: bucket.Bytes(archive)})
}

// resetCounts empties both request logs.
func (w *world) resetCounts() {
	for _, r := range w.bucket.Requests() {
		if sent := fmt.Sprint(r.Header, r.Query); strings.Contains(sent, tokenPrefix) || strings.Contains(sent, stack.Secret) {
			w.t.Errorf("the bucket was sent a token: %s", sent)
		}
	}
	w.bucket.Reset()
	w.gitlab.Reset()
}

func (w *world) wantNoSecret(where, text string) {
	w.t.Helper()
	w.wantNoToken(where, text)
	if signature.MatchString(text) {
		w.t.Errorf("%s holds a URL's signature: %.2000s", where, text)
	}
}

// wantNoToken is quick enough for the largest result.
func (w *world) wantNoToken(where, text string) {
	w.t.Helper()
	for _, secret := range []string{tokenPrefix, stack.Secret, "X-Amz-"} {
		if at := strings.Index(text, secret); at >= 0 {
			w.t.Errorf("%s holds a secret: %.400s", where, text[max(0, at-200):])
		}
	}
}

// A result holds the fields of any tool's result that the tests look at.
type result struct {
	Content  string
	Metadata struct {
		TotalBytes int64 `json:"total_bytes"`
		Returned   struct{ Start, End int64 }
		Truncated  bool
	}
	TotalFiles int `json:"total_files"`
	Files      []struct{ Path string }
	Matches    []struct {
		Path, Text string
		Line       int
	}
	Skipped []struct {
		Reason string
		Files  int
	}
	Stopped    string
	NextCursor string `json:"next_cursor"`
}

// file returns the arguments that name a file, with any further names and values.
func file(job int64, path string, more ...any) stack.Args {
	return inJob(job, append(more, "artifact_path", path)...)
}

func inJob(job int64, more ...any) stack.Args {
	args := stack.Args{"project_id": projectID, "job_id": job}
	for i := 0; i < len(more); i += 2 {
		args[more[i].(string)] = more[i+1]
	}
	return args
}

// try may run on any goroutine.
func (w *world) try(ctx context.Context, session stack.Session, tool string, args stack.Args) (r result, err error) {
	text, err := session.Call(ctx, tool, args)
	if err != nil {
		w.wantNoSecret("an error", err.Error())
		return r, err
	}
	w.wantNoToken("a result", text)
	return r, json.Unmarshal([]byte(text), &r)
}

func (w *world) call(tool string, args stack.Args) result {
	w.t.Helper()
	r, err := w.try(w.t.Context(), w.Session, tool, args)
	if err != nil {
		w.t.Fatalf("%s %v: %v", tool, args, err)
	}
	return r
}

// read returns an error unless get_artifact_file gives want. It asks for the largest
// window if want may not fit in a default one. It may run on any goroutine.
func (w *world) read(args stack.Args, want []byte) error {
	if _, limited := args["byte_limit"]; !limited && len(want) > 16<<10 {
		args = maps.Clone(args)
		args["byte_limit"] = mib
	}
	r, err := w.try(w.t.Context(), w.Session, "get_artifact_file", args)
	if err == nil && r.Content != string(want) {
		return fmt.Errorf("%v gave the wrong content: %d bytes, %.60q; want %d bytes, %.60q", args, len(r.Content), r.Content, len(want), want)
	}
	return err
}

func (w *world) wantFile(args stack.Args, want []byte) {
	w.t.Helper()
	check(w.t, w.read(args, want))
}

// wantRefusal returns the text of an isError result that holds all of phrases.
func (w *world) wantRefusal(tool string, args stack.Args, phrases ...string) string {
	w.t.Helper()
	_, err := w.try(w.t.Context(), w.Session, tool, args)
	refusal, ok := errors.AsType[stack.ToolError](err)
	if !ok {
		w.t.Fatalf("%s %v: got %v, want a refusal with %q", tool, args, err, phrases)
	}
	wantPhrases(w.t, string(refusal), phrases...)
	return string(refusal)
}

func (w *world) downloadURL(job int64) string { return w.gitlab.JobURL(job) + "/artifacts/download" }

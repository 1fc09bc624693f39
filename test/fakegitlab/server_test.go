package fakegitlab_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

// A world has the private project 42, its job 7 on local disk, and a token
// named after each user.
type world struct {
	*fakegitlab.Server
	t       *testing.T
	archive bucket.Bytes
}

func start(t *testing.T, opts fakegitlab.Options) world {
	w := world{fakegitlab.New(opts), t, fixture.Zip(fixture.Sample()...)}
	t.Cleanup(w.Close)
	for _, user := range []string{"dev", "guest", "outsider"} {
		w.AddToken(fakegitlab.Token{Secret: user, User: user})
	}
	w.AddProject(fakegitlab.Project{
		ID: 42, Path: "group/app", OldPaths: []string{"group/old"},
		Members: fakegitlab.Members{"dev": fakegitlab.Developer, "guest": fakegitlab.Guest},
	})
	w.AddJob(fakegitlab.Job{ID: 7, ProjectID: 42, PipelineID: 1, Archive: w.archive, Storage: fakegitlab.Local})
	return w
}

// ask returns the status, headers and body of an answer as one text. A request
// is a method and a path below /api/v4, or a GraphQL body.
func (w world) ask(token, request string, header ...string) string {
	method, path, _ := strings.Cut(request, " ")
	url, body := w.URL+"/api/v4/"+path, ""
	if strings.HasPrefix(request, "{") {
		method, url, body = http.MethodPost, w.URL+"/api/graphql", request
	}
	r, err := http.NewRequestWithContext(w.t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		return err.Error()
	}
	r.Header.Set("Content-Type", "application/json")
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	for pair := range slices.Chunk(header, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	resp, err := w.Client().Transport.RoundTrip(r)
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	var text strings.Builder
	fmt.Fprintf(&text, "%d\n", resp.StatusCode)
	_ = resp.Header.Write(&text)
	if _, err := io.Copy(&text, resp.Body); err != nil {
		return err.Error()
	}
	return text.String()
}

// want checks an answer's status, and that it holds each phrase, or lacks one that starts with "!".
func (w world) want(got string, status int, phrases ...string) {
	w.t.Helper()
	ok := strings.HasPrefix(got, fmt.Sprintln(status))
	for _, phrase := range phrases {
		phrase, absent := strings.CutPrefix(phrase, "!")
		ok = ok && strings.Contains(got, phrase) != absent
	}
	if !ok {
		w.t.Errorf("want %d and %q, got %.1500q", status, phrases, got)
	}
}

func TestTokens(t *testing.T) {
	w := start(t, fakegitlab.Options{})
	w.AddProject(fakegitlab.Project{ID: 43, Path: "group/other"})
	w.AddJob(fakegitlab.Job{ID: 8, ProjectID: 42, Status: "running"})
	w.AddJob(fakegitlab.Job{ID: 9, ProjectID: 43, Status: "running"})
	for _, tt := range []struct {
		token                   fakegitlab.Token
		artifacts, job, graphQL int
		phrase                  string
	}{
		{fakegitlab.Token{Kind: fakegitlab.OAuthToken}, 200, 200, 200, "PK"},
		{fakegitlab.Token{Expired: true}, 401, 401, 401, "Token is expired"},
		{fakegitlab.Token{Revoked: true}, 401, 401, 401, "Token was revoked"},
		{fakegitlab.Token{Blocked: true}, 403, 403, 403, "blocked"},
		{fakegitlab.Token{Scopes: []string{"mcp"}}, 403, 403, 401, `"scope":"api read_api"`},
		{fakegitlab.Token{Kind: fakegitlab.FineGrained, Scopes: []string{"read_job"}}, 403, 200, 200, "insufficient_granular_scope"},
		{fakegitlab.Token{Kind: fakegitlab.JobToken, JobID: 8}, 200, 401, 401, "PK"},
		{fakegitlab.Token{Kind: fakegitlab.JobToken, JobID: 7}, 401, 401, 401, "401 Unauthorized"},
		{fakegitlab.Token{Kind: fakegitlab.JobToken, JobID: 9}, 403, 401, 401, "not allowed from group/other"},
	} {
		tt.token.Secret, tt.token.User = "t", "dev"
		w.AddToken(tt.token)
		w.want(w.ask("t", download), tt.artifacts, tt.phrase)
		w.want(w.ask("t", "GET projects/42/jobs/7"), tt.job)
		w.want(w.ask("t", rulesByPath), tt.graphQL)
	}
	w.AddToken(fakegitlab.Token{Secret: "oauth", User: "dev", Kind: fakegitlab.OAuthToken})
	w.AddToken(fakegitlab.Token{Secret: "ci", User: "dev", Kind: fakegitlab.JobToken, JobID: 8})
	w.want(w.ask("", "GET user", "Private-Token", "oauth"), 401)
	w.want(w.ask("", "GET user", "Private-Token", "dev"), 200, `"username":"dev"`)
	w.want(w.ask("", "GET job", "Job-Token", "ci"), 200, `"id":8`)
	w.want(w.ask("", "GET projects/42", "Job-Token", "ci"), 404)
	w.want(w.ask("dev", "GET personal_access_tokens/self"), 200, `"scopes":["read_api"]`)
}

const (
	rulesByPath = `{"query":"query($p: ID!) { project(fullPath: $p) { duoContextExclusionSettings { exclusionRules } } }","variables":{"p":"Group/App"}}`
	rulesByID   = `{"query":"query($i: [ID!]) { projects(ids: $i) { nodes { ...f } } } fragment f on Project { p: fullPath }","variables":{"i":["gid://gitlab/Project/42"]}}`
)

func TestGraphQL(t *testing.T) {
	w := start(t, fakegitlab.Options{})
	w.want(w.ask("dev", rulesByPath), 200, `{"data":{"project":{"duoContextExclusionSettings":{"exclusionRules":null}}}}`)
	w.UpdateProject(42, func(p *fakegitlab.Project) { p.Rules = []string{"*.env"} })
	w.want(w.ask("guest", rulesByPath), 200, `"exclusionRules":["*.env"]`)
	w.want(w.ask("outsider", rulesByPath), 200, `{"data":{"project":null}}`)
	w.want(w.ask("dev", rulesByID), 200, `{"data":{"projects":{"nodes":[{"p":"group/app"}]}}}`)
	w.want(w.ask("outsider", rulesByID), 200, `"nodes":[]`)
	w.want(w.ask("unknown", rulesByID), 401, "Invalid token")
	w.want(w.ask("dev", `{"query":"{ project(fullPath: \"group/app\") { nope } }"}`), 200, `"fieldName":"nope"`, `!"data"`)
	w.want(w.ask("dev", `{"query":"{ project(id: 42) { id } }"}`), 200, `"errors"`, `!"data"`)

	for _, opts := range []fakegitlab.Options{{Community: true}, {Version: "18.1.3"}} {
		w := start(t, opts)
		w.want(w.ask("dev", rulesByPath), 200, `!"data"`,
			`{"code":"undefinedField","fieldName":"duoContextExclusionSettings","typeName":"Project"}`)
		w.want(w.ask("dev", "GET metadata"), 200, fmt.Sprint(`"enterprise":`, !opts.Community), opts.Version)
	}
}

func TestRelativeRootOverTLS(t *testing.T) {
	w := start(t, fakegitlab.Options{Root: "/gitlab", TLS: true})
	w.want(w.ask("dev", "GET projects/group%2Fapp/jobs/7"), 200, `"web_url":"`+w.URL+`/group/app/-/jobs/7"`, "https://")
	w.want(w.ask("dev", "GET projects/group%2Fold/jobs/7?a=b"), 301, "Location: "+w.URL+"/api/v4/projects/42/jobs/7?a=b")
	w.want(w.ask("dev", "HEAD projects/group%2Fold/jobs/7"), 405)
	if got := w.Requests()[0].Path; got != "/gitlab/api/v4/projects/group%2Fapp/jobs/7" {
		t.Errorf("logged %s", got)
	}
}

func TestFaults(t *testing.T) {
	w := start(t, fakegitlab.Options{})
	w.FailNext(1, fakegitlab.RateLimited(3))
	w.Intercept(func(r *http.Request) http.Handler {
		if r.Method == http.MethodPost {
			return fakegitlab.BadGateway()
		}
		return nil
	})
	w.want(w.ask("dev", download), 429, "Retry-After: 3")
	w.want(w.ask("dev", download), 200)
	w.want(w.ask("dev", rulesByPath), 502, "<html>")
}

func TestBarrier(t *testing.T) {
	w := start(t, fakegitlab.Options{})
	met := w.Barrier(3)
	if met() {
		t.Error("the barrier was met before any request")
	}
	var group sync.WaitGroup
	for range 3 {
		group.Go(func() {
			w.want(w.ask("dev", download), 200)
			if !met() {
				t.Error("an answer came before all requests had")
			}
			w.UpdateProject(42, func(p *fakegitlab.Project) { p.Members["new"] = fakegitlab.Guest })
		})
	}
	group.Wait()
}

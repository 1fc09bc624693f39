package authz

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/exclude"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	fake "gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
)

const undefinedField = `{"errors":[{"message":"no such field","extensions":
	{"code":"undefinedField","typeName":"Project","fieldName":"duoContextExclusionSettings"}}]}`

func answerRoute(gl *fake.Server, suffix string, answer http.Handler) {
	gl.Intercept(func(r *http.Request) http.Handler {
		if strings.HasSuffix(r.URL.Path, suffix) {
			return answer
		}
		return nil
	})
}

func jsonAnswer(body string) http.Handler { return fake.Answer(200, "application/json", body) }

func TestRulesFailClosed(t *testing.T) {
	gl, c := start(t, fake.Options{}, fake.Redirect)
	for name, answer := range map[string]http.Handler{
		"renamed field": jsonAnswer(undefinedField),
		"other error":   jsonAnswer(`{"data":{"project":{"id":"gid://gitlab/Project/42","duoContextExclusionSettings":null}},"errors":[{"message":"Timeout"}]}`),
		"field absent":  jsonAnswer(`{"data":{"project":{"id":"gid://gitlab/Project/42"}}}`),
		"null project":  jsonAnswer(`{"data":{"project":null}}`),
		"empty":         jsonAnswer(`{}`),
		"rate limit":    fake.RateLimited(1),
		"restart":       fake.BadGateway(),
	} {
		t.Run(name, func(t *testing.T) {
			answerRoute(gl, "/graphql", answer)
			_, err := c.Check(t.Context(), dev, "group/app", 7)
			wantError(t, err, ErrRules)
			_, err = c.Rules(t.Context(), dev, "group/app")
			wantError(t, err, ErrRules)
		})
	}
	gl.Intercept(nil)
	gl.UpdateProject(42, func(p *fake.Project) { p.Rules = make([]string, exclude.MaxRules+1) })
	_, err := c.Check(t.Context(), dev, "42", 7)
	wantError(t, err, ErrRules)
}

func TestNoRules(t *testing.T) {
	gl, c := start(t, fake.Options{}, fake.Redirect)
	gl.UpdateProject(42, func(p *fake.Project) { p.Rules = nil })
	if check(t, c, "42").Excludes("a.pem") {
		t.Error("a null list excludes")
	}
}

func TestGitLabWithoutRules(t *testing.T) {
	for name, options := range map[string]fake.Options{"community": {Community: true}, "18.1": {Version: "18.1.9"}, "17.11": {Version: "17.11.0"}} {
		t.Run(name, func(t *testing.T) {
			gl, c := start(t, options, fake.Redirect)
			for _, answer := range []http.Handler{fake.BadGateway(), jsonAnswer(`{}`), jsonAnswer(`{"version":"18.2.0-ee"}`)} {
				answerRoute(gl, "/metadata", answer)
				_, err := c.Check(t.Context(), dev, "42", 7)
				wantError(t, err, ErrRules)
			}
			gl.Intercept(nil)
			wantRequests := func(want int) {
				t.Helper()
				gl.Reset()
				grant := check(t, c, "42")
				if n := len(gl.Requests()); n != want || len(grant.Rules()) != 0 {
					t.Errorf("%d requests, want %d; rules %q", n, want, grant.Rules())
				}
			}
			wantRequests(3)
			wantRequests(2)
			c.lacksRules.put(struct{}{}, struct{}{}, time.Now())
			wantRequests(3)

			answerRoute(gl, "/graphql", jsonAnswer(`{"data":{"project":{"id":"gid://gitlab/Project/42","duoContextExclusionSettings":{"exclusionRules":["a"]}}}}`))
			if !check(t, c, "group/app").Excludes("a") {
				t.Error("rules are ignored just after an upgrade")
			}
		})
	}
}

func TestRulesAlone(t *testing.T) {
	gl, c := start(t, fake.Options{}, fake.Redirect)
	for project, requests := range map[string]int{"42": 1, "group/app": 1, "old/app": 4} {
		gl.Reset()
		rules, err := c.Rules(t.Context(), dev, project)
		if err != nil || !rules.Excludes("a.pem") || len(gl.Requests()) != requests {
			t.Errorf("%s: %v after %d requests", project, err, len(gl.Requests()))
		}
	}
	_, err := c.Rules(t.Context(), gitlab.Token(secret+"outsider"), "group/app")
	wantError(t, err, gitlab.ErrProjectNotFound)
	gl.UpdateToken(secret+"dev", func(token *fake.Token) { token.Expired = true })
	_, err = c.Rules(t.Context(), dev, "42")
	wantError(t, err, gitlab.ErrTokenExpired)
}

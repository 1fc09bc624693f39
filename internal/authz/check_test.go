package authz

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	fake "gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
)

const (
	archive = "the archive's bytes"
	// Every token is this and a user's name.
	secret = "s3cret-"
)

var (
	dev       = gitlab.Token(secret + "dev")
	storages  = map[string]fake.Storage{"redirect": fake.Redirect, "local": fake.Local, "proxy": fake.Proxy}
	yesterday = time.Now().Add(-24 * time.Hour)
)

// start returns a GitLab with project 42 and its job 7.
func start(t *testing.T, options fake.Options, storage fake.Storage) (*fake.Server, *Checker) {
	t.Helper()
	gl := fake.New(options)
	t.Cleanup(gl.Close)
	for _, user := range []string{"outsider", "guest", "reporter", "dev", "maintainer"} {
		gl.AddToken(fake.Token{Secret: secret + user, User: user})
	}
	gl.AddProject(fake.Project{
		ID: 42, Path: "group/app", OldPaths: []string{"old/app"}, Rules: []string{"*.pem"},
		Members: fake.Members{"guest": fake.Guest, "reporter": fake.Reporter, "dev": fake.Developer, "maintainer": fake.Maintainer},
	})
	gl.AddJob(fake.Job{ID: 7, ProjectID: 42, Archive: bucket.Bytes(archive), Storage: storage})
	client, err := gitlab.New(gitlab.Config{URL: gl.URL + "/api/v4"})
	if err != nil {
		t.Fatal(err)
	}
	return gl, NewChecker(client)
}

func check(t *testing.T, c *Checker, project string) *Grant {
	t.Helper()
	grant, err := c.Check(t.Context(), dev, project, 7)
	if err != nil {
		t.Fatal(err)
	}
	return grant
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) || strings.Contains(fmt.Sprint(err), secret) {
		t.Errorf("error = %v; want %v, with no token", err, want)
	}
}

// wantReadable downloads the grant's source, and checks what the bucket saw.
func wantReadable(t *testing.T, gl *fake.Server, grant *Grant) {
	t.Helper()
	source := grant.Location()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, source.URL, nil)
	if err != nil {
		t.Fatal(err)
	}
	if source.HeaderName != "" {
		req.Header.Set(source.HeaderName, source.HeaderValue)
	}
	resp, err := gl.Client().Transport.RoundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if got, err := io.ReadAll(resp.Body); string(got) != archive {
		t.Errorf("the source gives %q, %v", got, err)
	}
	if strings.Contains(fmt.Sprint(gl.Bucket.Requests()), secret) {
		t.Error("a token reached the bucket")
	}
}

func TestOneRoundTrip(t *testing.T) {
	for name, storage := range storages {
		t.Run(name, func(t *testing.T) {
			gl, c := start(t, fake.Options{Root: "/gitlab"}, storage)
			served := storage != fake.Redirect
			// The first call asks for the job, and the later ones remember it.
			for i, project := range []string{"group/app", "42", "group/app", "GROUP/app"} {
				requests := 3 - min(i, 1)
				gl.Reset()
				gl.Bucket.Reset()
				met := gl.Barrier(requests)
				grant := check(t, c, project)
				if !met() || len(gl.Requests()) != requests || gl.Bucket.BytesSent() > 1 {
					t.Errorf("%s: together %t, %d requests, %d bytes", project, met(), len(gl.Requests()), gl.Bucket.BytesSent())
				}
				s := grant.Location()
				if s.Size != int64(len(archive)) || s.Version != gl.URL+"/api/v4/projects/42/jobs/7/artifacts" ||
					s.Metered != served || (s.HeaderName != "") != served || (grant.Storage() == ServedByGitLab) != served {
					t.Errorf("%s: source %+v, %s", project, s, grant.Storage())
				}
				if grant.Job() != (Job{ID: 7, Project: "42", WebURL: gl.JobURL(7)}) {
					t.Errorf("%s: job %+v", project, grant.Job())
				}
				if len(grant.Rules()) != 1 || !grant.Excludes("a.pem") || grant.Excludes("a.txt") {
					t.Errorf("%s: rules %q", project, grant.Rules())
				}
				wantReadable(t, gl, grant)
			}
		})
	}
}

func TestWhoMayRead(t *testing.T) {
	tests := []struct {
		name                  string
		public, privateBuilds bool
		access                fake.Access
		allowed               string
	}{
		{name: "private", allowed: "guest reporter dev maintainer"},
		{name: "private builds", privateBuilds: true, allowed: "reporter dev maintainer"},
		{name: "public", public: true, allowed: "outsider guest reporter dev maintainer"},
		{name: "public with private builds", public: true, privateBuilds: true, allowed: "reporter dev maintainer"},
		{name: "for developers", public: true, access: fake.AccessDeveloper, allowed: "dev maintainer"},
		{name: "for maintainers", access: fake.AccessMaintainer, allowed: "maintainer"},
		{name: "for nobody", access: fake.AccessNone},
	}
	for name, storage := range storages {
		gl, c := start(t, fake.Options{}, storage)
		for _, tt := range tests {
			gl.UpdateProject(42, func(p *fake.Project) { p.Public, p.PrivateBuilds = tt.public, tt.privateBuilds })
			for _, expiry := range []time.Time{{}, yesterday} {
				gl.UpdateJob(7, func(j *fake.Job) { j.Access, j.ExpireAt = tt.access, expiry })
				c = NewChecker(c.client)
				for user := range strings.FieldsSeq("outsider guest reporter dev maintainer") {
					for _, project := range []string{"42", "group/app", "old/app"} {
						_, err := c.Check(t.Context(), gitlab.Token(secret+user), project, 7)
						_, ok := errors.AsType[*NoArchiveError](err)
						if !strings.Contains(tt.allowed, user) {
							ok = errors.Is(err, ErrNotFound) && err.Error() == "Job not found or inaccessible"
						} else if expiry.IsZero() {
							ok = err == nil
						}
						if !ok {
							t.Errorf("%s, %s, expiry %v, %s in %s: %v", name, tt.name, expiry, user, project, err)
						}
					}
				}
			}
		}
	}
}

func TestMissingLooksLikeForbidden(t *testing.T) {
	gl, c := start(t, fake.Options{}, fake.Redirect)
	gl.AddProject(fake.Project{ID: 43, Path: "group/other", Public: true})
	for project, job := range map[string]int64{"42": 8, "43": 7, "44": 7, "group/nope": 7, "..": 7} {
		if _, err := c.Check(t.Context(), dev, project, job); !errors.Is(err, ErrNotFound) || err.Error() != ErrNotFound.Error() {
			t.Errorf("project %s, job %d: %v", project, job, err)
		}
	}
}

func TestTokens(t *testing.T) {
	gl, c := start(t, fake.Options{}, fake.Redirect)
	gl.UpdateJob(7, func(j *fake.Job) { j.Status = "running" })
	for name, tt := range map[string]struct {
		token fake.Token
		want  error
	}{
		"oauth":   {fake.Token{Kind: fake.OAuthToken}, nil},
		"expired": {fake.Token{Expired: true}, gitlab.ErrTokenExpired},
		"revoked": {fake.Token{Revoked: true}, gitlab.ErrTokenRevoked},
		"mcp":     {fake.Token{Scopes: []string{"mcp"}}, gitlab.ErrTokenScope},
		"narrow":  {fake.Token{Kind: fake.FineGrained, Scopes: []string{"read_project"}}, gitlab.ErrTokenScope},
		"blocked": {fake.Token{Blocked: true}, gitlab.ErrRefused},
		"job":     {fake.Token{Kind: fake.JobToken, JobID: 7}, gitlab.ErrTokenInvalid},
	} {
		t.Run(name, func(t *testing.T) {
			tt.token.Secret, tt.token.User = secret+name, "dev"
			gl.AddToken(tt.token)
			_, err := c.Check(t.Context(), gitlab.Token(tt.token.Secret), "42", 7)
			wantError(t, err, tt.want)
		})
	}
	for token, want := range map[string]error{
		"": gitlab.ErrTokenMissing, secret + "unknown": gitlab.ErrTokenInvalid, secret + "a\nb": gitlab.ErrTokenInvalid,
	} {
		_, err := c.Check(t.Context(), gitlab.Token(token), "42", 7)
		wantError(t, err, want)
	}
}

func TestExpiry(t *testing.T) {
	// Before 18.8, GitLab opens the archive to say whether it is kept.
	var zipped bytes.Buffer
	if err := zip.NewWriter(&zipped).Close(); err != nil {
		t.Fatal(err)
	}
	content := bucket.Bytes(zipped.Bytes())
	tests := []struct {
		name     string
		job      fake.Job
		want     string
		requests int
	}{
		{"live", fake.Job{Archive: content, ExpireAt: time.Now().Add(time.Hour)}, "<nil>", 3},
		{"kept", fake.Job{Archive: content, ExpireAt: yesterday, Kept: true}, "<nil>", 4},
		{"awaiting deletion", fake.Job{Archive: content, ExpireAt: yesterday}, "expired", 4},
		{"deleted", fake.Job{ExpireAt: yesterday}, "expired", 3},
		{"never uploaded", fake.Job{}, "no artifacts archive", 3},
	}
	for _, version := range []string{"18.7.0", "19.4.0"} {
		gl, c := start(t, fake.Options{Version: version}, fake.Redirect)
		for name, storage := range storages {
			for _, tt := range tests {
				tt.job.ID, tt.job.ProjectID, tt.job.Storage = 7, 42, storage
				gl.AddJob(tt.job)
				gl.Reset()
				_, err := NewChecker(c.client).Check(t.Context(), dev, "group/app", 7)
				got := fmt.Sprint(err)
				if !strings.Contains(got, tt.want) || strings.Contains(got, "expired") != (tt.want == "expired") || len(gl.Requests()) != tt.requests {
					t.Errorf("%s, %s, %s: %s after %d requests", version, name, tt.name, got, len(gl.Requests()))
				}
			}
		}
	}
}

func TestStorageFaultIsNoDenial(t *testing.T) {
	gl, c := start(t, fake.Options{}, fake.Proxy)
	for status, attempts := range map[int]int{403: 1, 404: 1, 503: 3} {
		gl.Bucket.FailNext(attempts, bucket.Fault{Status: status})
		_, err := c.Check(t.Context(), dev, "42", 7)
		wantError(t, err, gitlab.ErrStorage)
	}
	gl.Bucket.FailNext(1, bucket.Fault{IgnoreRange: true})
	if size := check(t, c, "42").Location().Size; size != int64(len(archive)) {
		t.Errorf("size = %d from a store that ignores ranges", size)
	}
	gl.UpdateJob(7, func(j *fake.Job) { j.Storage, j.Lost = fake.Local, true })
	_, err := c.Check(t.Context(), dev, "42", 7)
	wantError(t, err, gitlab.ErrStorage)
}

func TestRenamedProject(t *testing.T) {
	for _, storage := range storages {
		gl, c := start(t, fake.Options{ExternalURL: "https://outside.invalid"}, storage)
		grant := check(t, c, "old/app")
		if !grant.Excludes("a.pem") || grant.Location().Version != check(t, c, "42").Location().Version {
			t.Errorf("rules %q, version %q", grant.Rules(), grant.Location().Version)
		}
		wantReadable(t, gl, grant)
	}
}

func TestSignedURLIsUntouched(t *testing.T) {
	gl, c := start(t, fake.Options{}, fake.Redirect)
	signed := gl.Bucket.URL + "/a%2fb/./@c|d?z=%7e+1&a=b%3D;"
	answerRoute(gl, "/artifacts", fake.Answer(302, "text/plain", "", "Location", signed))
	if got := check(t, c, "42").Location().URL; got != signed {
		t.Errorf("URL = %q, want %q", got, signed)
	}
}

func TestRenewChecksAgain(t *testing.T) {
	gl, c := start(t, fake.Options{}, fake.Redirect)
	grant := check(t, c, "group/app")
	gl.Bucket.ExpireURLs()
	fresh, err := grant.Renew(t.Context())
	if err != nil || fresh.Location().Version != grant.Location().Version {
		t.Fatalf("renewed as %+v, %v", fresh, err)
	}
	wantReadable(t, gl, fresh)
	gl.UpdateProject(42, func(p *fake.Project) { delete(p.Members, "dev") })
	_, err = fresh.Renew(t.Context())
	wantError(t, err, ErrNotFound)
}

func TestDownload(t *testing.T) {
	for name, storage := range storages {
		t.Run(name, func(t *testing.T) {
			gl, c := start(t, fake.Options{}, storage)
			gl.AddJob(fake.Job{ID: 8, ProjectID: 42, Status: "running"})
			gl.AddToken(fake.Token{Secret: secret + "job", User: "dev", Kind: fake.JobToken, JobID: 8})
			_, err := Download(t.Context(), c.client, gitlab.Credential{}, "group/app", 7)
			wantError(t, err, ErrNotFound)
			_, err = Download(t.Context(), c.client, dev, "group/app", 8)
			if _, ok := errors.AsType[*NoArchiveError](err); !ok {
				t.Errorf("without an archive: %v", err)
			}
			for _, cred := range []gitlab.Credential{dev, gitlab.JobToken(secret + "job"), {}} {
				gl.UpdateProject(42, func(p *fake.Project) { p.Public = cred.Anonymous() })
				for project, requests := range map[string]int{"group/app": 1, "old/app": 2} {
					if gl.Reset(); cred.OfUser() {
						requests *= 2
					}
					grant, err := Download(t.Context(), c.client, cred, project, 7)
					if err != nil || len(gl.Requests()) != requests {
						t.Fatalf("%v in %s: %v after %d requests", cred, project, err, len(gl.Requests()))
					}
					s, sized := grant.Location(), storage != fake.Redirect || cred.OfUser()
					if (s.Size == int64(len(archive))) != sized || s.Version == "" || grant.Excludes("a.pem") {
						t.Errorf("source %+v, rules %q", s, grant.Rules())
					}
					gl.Bucket.ExpireURLs()
					if grant, err = grant.Renew(t.Context()); err != nil {
						t.Fatal(err)
					}
					wantReadable(t, gl, grant)
				}
			}
		})
	}
}

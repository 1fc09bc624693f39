package gitlab_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
)

func newClient(tb testing.TB, config gitlab.Config) *gitlab.Client {
	tb.Helper()
	c, err := gitlab.New(config)
	if err != nil {
		tb.Fatal(err)
	}
	return c
}

func TestBaseURL(t *testing.T) {
	for raw, want := range map[string]string{
		"":                                 "https://gitlab.com",
		"https://Git.Example:443/":         "https://git.example",
		"http://git.example:443/api/v4":    "http://git.example:443",
		"http://[::1]:8080/gitlab/api/v4/": "http://[::1]:8080/gitlab",
	} {
		if got := newClient(t, gitlab.Config{URL: raw}).BaseURL(); got != want {
			t.Errorf("base of %q = %q, want %q", raw, got, want)
		}
	}
	for _, raw := range []string{"git.example", "ftp://git.example", "https://", "https://u:secret@git.example", "https://git.example?t=secret"} {
		if _, err := gitlab.New(gitlab.Config{URL: raw}); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("New(%q): %v", raw, err)
		}
	}
}

func TestParseURL(t *testing.T) {
	job := func(file, directory string) gitlab.Link {
		return gitlab.Link{Kind: gitlab.JobLink, Project: "g/sub/app", ID: 7, File: file, Directory: directory}
	}
	pipeline := gitlab.Link{Kind: gitlab.PipelineLink, Project: "g/sub/app", ID: 8}
	mr := gitlab.Link{Kind: gitlab.MergeRequestLink, Project: "g/sub/app", ID: 9}
	ref := func(name string) gitlab.Link {
		return gitlab.Link{Kind: gitlab.RefLink, Project: "g/sub/app", Ref: name}
	}
	named := func(file, directory string) gitlab.Link {
		return gitlab.Link{Kind: gitlab.RefLink, Project: "g/sub/app", Ref: "fix/a", JobName: "rspec 1/2", Passed: true, File: file, Directory: directory}
	}
	routes := map[string]gitlab.Link{
		"jobs/7/trace":                                 job("", ""),
		"jobs/7/artifacts":                             job("", ""),
		"jobs/7/artifacts/raw/a%20b.txt":               job("raw/a b.txt", ""),
		"jobs/7/artifacts/tree?path=a/":                job("", "a"),
		"pipelines/8/jobs":                             pipeline,
		"pipelines/latest?ref=v1":                      ref("v1"),
		"merge_requests/9":                             mr,
		"jobs/artifacts/fix%2Fa/raw/a/b?job=rspec+1/2": named("a/b", ""),
	}
	pages := map[string]gitlab.Link{
		"jobs/7":                                               job("", ""),
		"jobs/7/ ":                                             job("", ""),
		"jobs/7?a=%#L1%":                                       job("", ""),
		"jobs/7/raw":                                           job("", ""),
		"jobs/7/artifacts/download?file_type=x":                job("", ""),
		"jobs/7/artifacts/browse":                              job("", ""),
		"jobs/7/artifacts/browse/a/b/":                         job("", "a/b"),
		"jobs/7/artifacts/file/a/b.txt#L3":                     job("a/b.txt", ""),
		"jobs/7/artifacts/raw/a+b%2Bc%20d?x=1":                 job("a+b+c d", ""),
		"jobs/7/artifacts/raw/%2561%3F":                        job("%61?", ""),
		"jobs/7/artifacts/external_file/é x/":                  job("é x", ""),
		"jobs/7/artifacts/file/a/-/jobs/9":                     job("a/-/jobs/9", ""),
		"pipelines/8":                                          pipeline,
		"pipelines/8/failures":                                 pipeline,
		"pipelines/8/artifacts/file/a":                         pipeline,
		"merge_requests/9/diffs?view=inline#x":                 mr,
		"tree/fix/a%23b?ref_type=heads":                        ref("fix/a#b"),
		"commits/main/":                                        ref("main"),
		"tags/v1.0":                                            ref("v1.0"),
		"pipelines?page=1&ref=fix%2Fa":                         ref("fix/a"),
		"pipelines/fix/a/latest":                               ref("fix/a"),
		"pipelines/latest":                                     ref(""),
		"pipelines/123/latest":                                 ref("123"),
		"jobs/artifacts/fix/a/download?job=rspec%201%2F2":      named("", ""),
		"jobs/artifacts/fix/a/browse/d?job=rspec+1/2#x":        named("", "d"),
		"jobs/artifacts/fix/a/file/raw/download?job=rspec+1/2": named("raw/download", ""),
		"merge_requests/9.diff":                                mr,
	}
	for _, root := range []string{"", "/gitlab"} {
		c := newClient(t, gitlab.Config{URL: "https://git.example" + root})
		for _, origin := range []string{"https://git.example", " HTTPS://u:p@Git.Example:443", "http://git.example"} {
			for prefix, links := range map[string]map[string]gitlab.Link{"/g/sub/app/-/": pages, "/api/v4/projects/g%2Fsub%2Fapp/": routes} {
				for page, want := range links {
					raw := origin + root + prefix + page
					if got, err := c.ParseURL(raw); got != want || err != nil {
						t.Errorf("ParseURL(%q) = %+v, %v; want %+v", raw, got, err, want)
					}
				}
			}
		}
	}
}

func TestParseURLRefuses(t *testing.T) {
	c := newClient(t, gitlab.Config{URL: "https://git.example/gitlab"})
	for want, urls := range map[error][]string{
		gitlab.ErrOtherGitLab: {
			"https://u:secret@other.example/gitlab/g/a/-/jobs/7?t=secret",
			"https://git.example@other.example/gitlab/g/a/-/jobs/7",
			"https://git.example:8443/gitlab/g/a/-/jobs/7",
			"https://git.example/gitlab2/g/a/-/jobs/7",
		},
		gitlab.ErrInvalidURL: {
			"", "mailto:secret@git.example", "https://u:secret/@git.example",
			"https://git.example/gitlab/g/a/-/jobs/7/artifacts/raw/100%secret",
		},
		gitlab.ErrUnknownPage: {
			"https://git.example/gitlab/g/a?t=secret",
			"https://git.example/gitlab/g/a/-/jobs/artifacts/main/download",
			"https://git.example/gitlab/api/v4/projects/1/packages/generic/a/1/a.zip",
			"https://git.example/gitlab/a/-/jobs/7",
			"https://git.example/gitlab/g/%2E%2E/a/-/jobs/7",
			"https://git.example/gitlab/g/a/-/jobs/7x",
			"https://git.example/gitlab/g/a/-/jobs/0",
			"https://git.example/gitlab/g/a/-/jobs/99999999999999999999",
			"https://git.example/gitlab/g/a/-/blob/main/x/-/jobs/7",
		},
	} {
		for _, raw := range urls {
			if _, err := c.ParseURL(raw); !errors.Is(err, want) || strings.Contains(err.Error(), "secret") {
				t.Errorf("ParseURL(%q): %v, want %v", raw, err, want)
			}
		}
	}
}

func TestFilePath(t *testing.T) {
	link := gitlab.Link{File: "d/trace.zip"}
	for given, want := range map[string]string{"": "d/trace.zip", "./d//trace.zip": "./d//trace.zip", "d/trace.zip!/a": "d/trace.zip!/a", "d/trace.zip2": "", "d": ""} {
		if got, err := link.FilePath(given); got != want || errors.Is(err, gitlab.ErrMismatch) != (want == "") {
			t.Errorf("FilePath(%q) = %q, %v", given, got, err)
		}
	}
}

func TestWebURLs(t *testing.T) {
	for got, want := range map[string]string{
		gitlab.DownloadURL("J"):                  "J/artifacts/download",
		gitlab.RawArtifactURL("J", "a b/c#%2F"):  "J/artifacts/raw/a%20b/c%23%252F",
		gitlab.BlobURL("P", "fix/a#1", "d/é+.c"): "P/-/blob/fix/a%231/d/%C3%A9%2B.c",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzParseURL(f *testing.F) {
	f.Add("https://git.example/g/a/-/jobs/7/artifacts/raw/a+%2561?x#y")
	f.Add("http://u:p@git.example/g/a/-/merge_requests/7/diffs")
	c := newClient(f, gitlab.Config{URL: "https://git.example"})
	f.Fuzz(func(t *testing.T, raw string) {
		link, err := c.ParseURL(raw + "?t=\x00secret")
		if err != nil {
			if strings.Contains(err.Error(), "secret") && !strings.Contains(strings.ToLower(raw), "secret") {
				t.Fatalf("the error repeats the query: %v", err)
			}
			return
		}
		if link.Kind == gitlab.RefLink || !strings.Contains(link.Project, "/") {
			return
		}
		rebuilt := fmt.Sprintf("%s/%s/-/%s/%d", c.BaseURL(), link.Project, link.Kind, link.ID)
		if link.Directory = ""; link.File != "" {
			rebuilt = gitlab.RawArtifactURL(rebuilt, link.File)
		}
		if again, err := c.ParseURL(rebuilt); again != link || err != nil {
			t.Fatalf("%q gives %+v, but %q gives %+v, %v", raw, link, rebuilt, again, err)
		}
	})
}

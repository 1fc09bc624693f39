package gitlab

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/glob"
)

// The reasons for which [Client.ParseURL] refuses a URL. Their messages repeat
// at most its host, since the rest may hold a secret.
var (
	ErrInvalidURL  = errors.New("invalid URL")
	ErrOtherGitLab = errors.New("the URL is not on the configured GitLab")
	ErrUnknownPage = fmt.Errorf("%w: it is on GitLab, but names no job, pipeline, merge request or branch", ErrInvalidURL)
)

// ErrMismatch reports a path beside a URL that names another file.
var ErrMismatch = errors.New("mismatch")

// The patterns match paths that are still escaped, where %2F separates nothing.
var (
	webPage = regexp.MustCompile(`^/(.+?)/-/(.*)$`)
	apiPage = regexp.MustCompile(`^` + apiPath + `/projects/([^/]+)/(.*)$`)

	numberedPage = regexp.MustCompile(`^(jobs|pipelines|merge_requests)/([0-9]+)(?:\.[a-z]+)?(?:/(.*))?$`)
	byNamePage   = regexp.MustCompile(`^jobs/artifacts/(.+?)/(download$|browse(?:/.*)?|(?:raw|file)/.+)$`)
	refPage      = regexp.MustCompile(`^(?:(?:tree|commits|tags|repository/branches|repository/tags)/(.+)|pipelines/(.+)/latest|pipelines/latest|pipelines)$`)
)

// A LinkKind is what a [Link] points to.
type LinkKind string

// The kinds of [Link], as they are spelled in a URL.
const (
	JobLink          LinkKind = "jobs"
	PipelineLink     LinkKind = "pipelines"
	MergeRequestLink LinkKind = "merge_requests"
	RefLink          LinkKind = "tree"
)

// A Link names a job, a pipeline, a merge request or a branch, or a page below one.
type Link struct {
	Kind LinkKind
	// Project is the project's full path or numeric id.
	Project string
	// ID is the number in the URL: for a merge request, its iid.
	ID int64
	// Ref is the branch or tag of a [RefLink]. Empty means the default branch.
	Ref string
	// JobName makes a link of any other kind name a job: see [Client.FindJob].
	JobName string
	// Passed is set for GitLab's links to a ref's artifacts, which mean those of
	// its newest pipeline that passed.
	Passed bool
	// File is the artifact file that the URL names, if any: decoded once, and
	// not validated.
	File string
	// Directory is likewise the artifact directory, without a final slash.
	Directory string
}

// NamesJob reports whether l means one job, by its id or by its name.
func (l Link) NamesJob() bool { return l.Kind == JobLink || l.JobName != "" }

// Glob returns the glob that selects l's file or directory, or "" if it has neither.
func (l Link) Glob() string {
	if l.Directory != "" {
		return glob.Quote(l.Directory) + "/**"
	}
	return glob.Quote(l.File)
}

// FilePath returns the file that is meant by l and a path given beside it, or ""
// if neither names one. The path may spell l's file another way, or name a file
// inside it. Any other gives [ErrMismatch].
func (l Link) FilePath(given string) (string, error) {
	tidy := func(name string) string { return entrypath.Tidy(strings.TrimSpace(name)) + entrypath.InnerSeparator }
	if given != "" && l.File != "" && !strings.HasPrefix(tidy(given), tidy(l.File)) {
		return "", fmt.Errorf("%w: the URL names the file %.*q, but the path is %.*q; give only one of them", ErrMismatch, maxQuoted, l.File, maxQuoted, given)
	}
	return cmp.Or(given, l.File), nil
}

// ParseURL reads a URL of GitLab's pages or API as people paste it, without a
// request. The scheme plays no part: calls go to the configured GitLab in any case.
func (c *Client) ParseURL(raw string) (Link, error) {
	u, err := parseWebURL(raw)
	if err != nil {
		return Link{}, err
	}
	if host := canonicalHost(u); host != c.base.Host {
		return Link{}, fmt.Errorf("%w: its host is %.*q, but only %s is served", ErrOtherGitLab, maxQuoted, host, c.BaseURL())
	}
	path, below := strings.CutPrefix(cmp.Or(u.RawPath, u.EscapedPath()), c.base.EscapedPath())
	if !below || path != "" && path[0] != '/' {
		return Link{}, fmt.Errorf("%w: it is not below %s", ErrOtherGitLab, c.BaseURL())
	}
	raw, _, _ = strings.Cut(strings.TrimSpace(raw), "#")
	_, rawQuery, _ := strings.Cut(raw, "?")
	// A parameter that cannot be read is as good as none.
	query, _ := url.ParseQuery(rawQuery)
	link, ok := parseLink(strings.TrimRight(path, "/"), query)
	if !ok {
		return Link{}, fmt.Errorf("%w; expected %s/<project path>/-/ and then jobs/<id>, pipelines/<id>, merge_requests/<id>, tree/<branch> "+
			"or jobs/artifacts/<branch>/download?job=<name>", ErrUnknownPage, c.BaseURL())
	}
	return link, nil
}

func parseLink(path string, query url.Values) (link Link, ok bool) {
	m := apiPage.FindStringSubmatch(path)
	ofAPI := m != nil
	if !ofAPI {
		if m = webPage.FindStringSubmatch(path); m == nil || !strings.Contains(m[1], "/") {
			return link, false
		}
	}
	if link.Project, ok = cleanProject(m[1]); !ok {
		return link, false
	}
	page := m[2]
	if m := byNamePage.FindStringSubmatch(page); m != nil {
		link.Kind, link.Ref, link.JobName, link.Passed = RefLink, unescape(m[1]), query.Get("job"), true
		link.File, link.Directory = artifactPage(unescape(m[2]))
		return link, link.JobName != ""
	}
	if m := refPage.FindStringSubmatch(page); m != nil {
		link.Kind, link.Ref = RefLink, cmp.Or(unescape(m[1]+m[2]), query.Get("ref"))
		return link, link.Ref != "" || page != "pipelines"
	}
	if m = numberedPage.FindStringSubmatch(page); m == nil {
		return link, false
	}
	id, err := strconv.ParseInt(m[2], 10, 64)
	link.Kind, link.ID = LinkKind(m[1]), id
	switch below, ofArtifacts := strings.CutPrefix(unescape(m[3]), "artifacts/"); {
	case !ofArtifacts || link.Kind != JobLink:
	case !ofAPI:
		link.File, link.Directory = artifactPage(below)
	case below == "tree":
		link.Directory = strings.Trim(query.Get("path"), "/")
	default:
		link.File = strings.TrimRight(below, "/")
	}
	return link, err == nil && id != 0
}

// artifactPage reads the part of a web page's path that follows "artifacts/".
func artifactPage(page string) (file, directory string) {
	switch view, name, _ := strings.Cut(strings.TrimRight(page, "/"), "/"); view {
	case "file", "raw", "external_file":
		return name, ""
	case "browse":
		return "", name
	}
	return "", ""
}

// unescape decodes part of a path whose escapes url.Parse has checked.
func unescape(part string) string {
	decoded, _ := url.PathUnescape(part)
	return decoded
}

package gitlab

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The reasons for which [Client.ParseURL] refuses a URL. Their messages repeat
// at most its host, since the rest may hold a secret.
var (
	ErrInvalidURL  = errors.New("invalid URL")
	ErrOtherGitLab = errors.New("the URL is not on the configured GitLab")
)

// maxProjectLength is GitLab's 20 levels of groups and a project, at 255 bytes each.
const maxProjectLength = 22 * 256

var (
	projectPath = regexp.MustCompile(`^[\w.+-]+(?:/[\w.+-]+)+$`)
	globSyntax  = regexp.MustCompile(`[*?\[\]{}\\]`)
	linkPath    = regexp.MustCompile(`(?s)^/(.+?)/-/(jobs|pipelines|merge_requests)/([0-9]+)(?:\.[a-z]+)?(?:/(.*))?$`)
)

// A LinkKind is what a [Link] points to.
type LinkKind string

// The kinds of [Link], as they are spelled in a URL.
const (
	JobLink          LinkKind = "jobs"
	PipelineLink     LinkKind = "pipelines"
	MergeRequestLink LinkKind = "merge_requests"
)

// A Link is the address of a job, pipeline or merge request, or of a page below one.
type Link struct {
	Kind LinkKind
	// Project is the project's full path.
	Project string
	// ID is the number in the URL: for a merge request, its iid.
	ID int64
	// File is the artifact file that a job's URL names, if any: decoded once,
	// and not validated.
	File string
	// Directory is likewise the artifact directory, without a final slash.
	Directory string
}

// Glob returns the glob that selects l's file or directory, or "" if it has neither.
func (l Link) Glob() string {
	if l.Directory != "" {
		return globSyntax.ReplaceAllString(l.Directory, `\$0`) + "/**"
	}
	return globSyntax.ReplaceAllString(l.File, `\$0`)
}

// ParseURL reads a URL as people paste it, without a request. The scheme, query
// and fragment play no part: calls go to the configured GitLab in any case.
func (c *Client) ParseURL(raw string) (Link, error) {
	u, err := parseWebURL(raw)
	if err != nil {
		return Link{}, err
	}
	if host := canonicalHost(u); host != c.base.Host {
		return Link{}, fmt.Errorf("%w: its host is %.*q, but only %s is served", ErrOtherGitLab, maxQuoted, host, c.BaseURL())
	}
	if !strings.HasPrefix(u.Path, c.base.Path+"/") && c.base.Path != "" {
		return Link{}, fmt.Errorf("%w: it is not below %s", ErrOtherGitLab, c.BaseURL())
	}
	link, ok := parseLink(u.Path[len(c.base.Path):])
	if !ok {
		return Link{}, fmt.Errorf("%w: expected %s/<project path>/-/jobs/<id>, /-/pipelines/<id> or /-/merge_requests/<id>", ErrInvalidURL, c.BaseURL())
	}
	return link, nil
}

func parseLink(path string) (Link, bool) {
	m := linkPath.FindStringSubmatch(path)
	if m == nil || !isProjectPath(m[1]) {
		return Link{}, false
	}
	id, err := strconv.ParseInt(m[3], 10, 64)
	if err != nil || id == 0 {
		return Link{}, false
	}
	link := Link{Kind: LinkKind(m[2]), Project: m[1], ID: id}
	if page, ok := strings.CutPrefix(m[4], "artifacts/"); ok && link.Kind == JobLink {
		switch view, name, _ := strings.Cut(strings.TrimRight(page, "/"), "/"); view {
		case "file", "raw", "external_file":
			link.File = name
		case "browse":
			link.Directory = name
		}
	}
	return link, true
}

// parseWebURL parses an absolute http(s) URL, less its query and fragment.
func parseWebURL(raw string) (*url.URL, error) {
	if end := strings.IndexAny(raw, "?#"); end >= 0 {
		raw = raw[:end]
	}
	u, err := url.Parse(strings.TrimSpace(raw))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, fmt.Errorf("%w: it must start with https:// or http:// and a host, and write a literal %% as %%25", ErrInvalidURL)
	}
	return u, nil
}

func canonicalHost(u *url.URL) string {
	defaultPort := ":443"
	if u.Scheme == "http" {
		defaultPort = ":80"
	}
	return strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
}

// cleanProject returns a project's id or path as GitLab expects it, or false if
// no project can have that name. The path may come already URL-encoded.
func cleanProject(project string) (string, bool) {
	project, err := url.PathUnescape(strings.TrimSpace(project))
	if err != nil {
		return "", false
	}
	if id, err := strconv.ParseUint(project, 10, 63); err == nil {
		return strconv.FormatUint(id, 10), true
	}
	project = strings.TrimSuffix(strings.Trim(project, "/"), ".git")
	return project, isProjectPath(project)
}

func isProjectPath(path string) bool {
	return len(path) <= maxProjectLength && projectPath.MatchString(path) &&
		!hasDotSegment(path) && !strings.Contains(path, "/-/")
}

// hasDotSegment reports whether a proxy might resolve path to another route.
func hasDotSegment(path string) bool {
	segments := strings.Split(path, "/")
	return slices.Contains(segments, ".") || slices.Contains(segments, "..")
}

// DownloadURL returns where a browser downloads the archive of the job at jobURL.
func DownloadURL(jobURL string) string { return jobURL + "/artifacts/download" }

// RawArtifactURL returns where a browser gets one file of the job at jobURL.
func RawArtifactURL(jobURL, path string) string {
	return jobURL + "/artifacts/raw/" + escapePath(path)
}

// BlobURL returns the web page of a file in the project at projectURL.
func BlobURL(projectURL, ref, path string) string {
	return projectURL + "/-/blob/" + escapePath(ref) + "/" + escapePath(path)
}

// escapeSegment escapes "+" too, which url.PathEscape leaves for servers to misread.
func escapeSegment(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }

func escapePath(path string) string { return strings.ReplaceAll(escapeSegment(path), "%2F", "/") }

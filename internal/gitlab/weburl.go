package gitlab

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxProjectLength is GitLab's 20 levels of groups and a project, at 255 bytes each.
const maxProjectLength = 22 * 256

var projectPath = regexp.MustCompile(`^[\w.+-]+(?:/[\w.+-]+)+$`)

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

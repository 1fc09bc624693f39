package cli

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

var urlStart = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+://`)

// A source is a SOURCE argument, understood but not yet opened.
type source struct {
	// job is nil unless the argument is a job's URL.
	job *job
	url string
	// path is set for a file on this machine.
	path string
}

func (s *session) parseSource(arg string) (source, error) {
	if !urlStart.MatchString(arg) {
		return localSource(arg)
	}
	if u, err := url.Parse(arg); err == nil && u.Scheme == "file" && u.Host == "" && s.settings.Proxy.Proxy == "" {
		return localSource(u.Path)
	}
	arg = strings.TrimSpace(arg)
	if !isWeb(arg) {
		return source{url: arg}, nil
	}
	job, err := s.findJob(arg)
	return source{job: job, url: arg}, err
}

func isWeb(rawURL string) bool {
	scheme, _, _ := strings.Cut(rawURL, "://")
	return strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https")
}

// file returns the file to read: the one that a job's URL names, or path.
func (src source) file(path string) (string, error) {
	var named string
	if src.job != nil {
		named = src.job.link.File
	}
	switch {
	case path == "" && named == "":
		return "", usageError("PATH is needed, unless SOURCE is the URL of a job's file; artifact ls lists them")
	case path != "" && named != "" && path != named:
		return "", usageError(fmt.Sprintf("mismatch: the URL names the file %q, but PATH is %q", named, path))
	}
	return cmp.Or(path, named), nil
}

// glob returns the given glob or, for want of one, what a job's URL names.
func (src source) glob(given string) string {
	if src.job == nil {
		return given
	}
	return cmp.Or(given, src.job.link.Glob())
}

// noMatch reports a glob that selects nothing, with the likely mend.
func noMatch(glob string) error {
	var tries []string
	if !strings.HasPrefix(glob, "**/") {
		tries = append(tries, fmt.Sprintf("'**/%s' to look in every directory", glob))
	}
	if !strings.Contains(glob, "*") && !strings.HasSuffix(glob, "/") {
		tries = append(tries, fmt.Sprintf("'%s/**' for what a directory holds", glob))
	}
	if tries == nil {
		return fmt.Errorf("no file matches '%s'", glob)
	}
	return fmt.Errorf("no file matches '%s'; a glob matches whole paths, so try %s", glob, strings.Join(tries, ", or "))
}

package cli

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/glob"
)

var urlStart = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+://`)

// A source is a SOURCE argument, understood but not yet opened.
type source struct {
	// job is nil unless the argument names a job.
	job *page
	url string
	// path is set for a file on this machine.
	path string
	// name stands for the source in the commands that are suggested.
	name string
}

func (s *session) parseSource(ctx context.Context, arg string) (source, error) {
	src, err := s.locate(arg)
	src.name = arg
	switch {
	case err != nil:
	case src.job != nil:
		if err = s.chooseJob(ctx, src.job); src.job.chosen != nil {
			src.name = src.job.chosen.WebURL
		} else if jobURL, _, below := strings.Cut(arg, "/artifacts/"); below && src.job.link.Glob() != "" {
			src.name = jobURL
		}
	case s.settings.Job != "":
		err = usageError(jobFlagNeeds)
	}
	return src, err
}

func (s *session) locate(arg string) (source, error) {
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
	job, err := s.findPage(arg)
	return source{job: job, url: arg}, err
}

// openSource parses arg and opens it. The caller closes the archive.
func (s *session) openSource(ctx context.Context, arg string) (*archive, error) {
	src, err := s.parseSource(ctx, arg)
	if err != nil {
		return nil, err
	}
	return s.open(ctx, src)
}

func isWeb(rawURL string) bool {
	scheme, _, _ := strings.Cut(rawURL, "://")
	return strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https")
}

// file returns the file to read: the one that a job's URL names, or path.
func (src source) file(path string) (_ string, err error) {
	if src.job != nil {
		if path, err = src.job.link.FilePath(path); err != nil {
			return "", usageError(err.Error())
		}
	}
	if path == "" {
		return "", usageError("PATH is needed, unless SOURCE is the URL of a job's file; artifact ls lists them")
	}
	return path, nil
}

// globs returns the given globs or, for want of any, what a job's URL names. None selects all.
func (src source) globs(given []string) []string {
	switch {
	case slices.ContainsFunc(given, func(glob string) bool { return glob != "" }):
		return given
	case src.job != nil && src.job.link.Glob() != "":
		return []string{src.job.link.Glob()}
	}
	return nil
}

// word returns the source as a word of a command. One that may hold a secret is not repeated.
func (src source) word() string {
	if message(src.name) != src.name {
		return "SOURCE"
	}
	return shellWord(src.name)
}

// command returns the command line that runs verb on the source.
func (src source) command(verb string, args ...string) string {
	line := "artifact " + verb + " " + src.word()
	for _, arg := range args {
		line += " " + shellWord(arg)
	}
	return line
}

// listInside returns the command line that lists an inner archive.
func (src source) listInside(path string) string {
	return src.command("ls", glob.Quote(path)+entrypath.InnerSeparator+"**")
}

var bareWord = regexp.MustCompile(`^[\pL\pN_./:@%+=,-]+$`)

// shellWord quotes text for a POSIX shell, if it needs it.
func shellWord(text string) string {
	if bareWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// noMatch reports a glob that selects nothing, with the likely mend.
func noMatch(glob string) error {
	if strings.HasPrefix(glob, "**/") {
		return fmt.Errorf("no file matches '%s'", glob)
	}
	return fmt.Errorf("no file matches '%s'; a glob matches whole paths, so try '**/%[1]s' to look in every directory", glob)
}

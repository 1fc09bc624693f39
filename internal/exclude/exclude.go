// Package exclude matches paths against a project's AI context exclusion rules.
//
// GitLab reads the same rules in two ways: its Rails application with Ruby's
// File.fnmatch, and its agent platform as a gitignore file. A path is excluded
// here if either would exclude it, under any of its spellings.
package exclude

import (
	"fmt"
	"path"
	"regexp"
	"strings"
)

// Matching costs at most the rules' total length times the path's length for
// each spelling, so all three are bounded.
const (
	// MaxRules is far more than anyone enters in a settings form.
	MaxRules = 1000
	// MaxRuleLength is the longest rule, in bytes.
	MaxRuleLength = 1024

	// maxPathLength is twice Linux's PATH_MAX: an inner zip and a file in it.
	maxPathLength = 8192
	// maxSeparators allows for directories whose names end in "!".
	maxSeparators = 8
)

// innerSeparator joins the path of an inner zip to the path of a file in it.
const innerSeparator = "!/"

// escapedByte is how a listing shows a byte that is not UTF-8.
var escapedByte = regexp.MustCompile(`\\x[89A-F][0-9A-F]`)

// Rules is a compiled list of rules. It is safe for concurrent use.
type Rules struct {
	fnmatch   fnmatchRules
	gitignore gitignoreRules
}

// Compile prepares rules, in order. It fails only past [MaxRules] or
// [MaxRuleLength]: as in GitLab, a malformed rule matches nothing.
func Compile(rules []string) (*Rules, error) {
	if len(rules) > MaxRules {
		return nil, fmt.Errorf("%d exclusion rules exceed the limit of %d", len(rules), MaxRules)
	}
	r := &Rules{}
	for i, rule := range rules {
		if len(rule) > MaxRuleLength {
			return nil, fmt.Errorf("exclusion rule %d is longer than the limit of %d bytes", i+1, MaxRuleLength)
		}
		if compiled, ok := parseFnmatch(rule); ok {
			r.fnmatch = append(r.fnmatch, compiled)
		}
		if compiled, ok := parseGitignore(rule); ok {
			r.gitignore = append(r.gitignore, compiled)
		}
	}
	return r, nil
}

// Excludes reports whether the rules exclude any spelling of path: the whole
// and each part before, after or between any "!/", with and without a final ".gz"
// and surrounding blanks, and with backslashes as they are and as slashes.
//
// If there are any rules, a path that cannot be judged is excluded: one with a
// ".." segment, or with more bytes or "!/" than any readable path has.
func (r *Rules) Excludes(path string) bool {
	if len(r.fnmatch) == 0 && len(r.gitignore) == 0 {
		return false
	}
	if len(path) > maxPathLength || r.excludesAnySide(path) {
		return true
	}
	if !strings.Contains(path, `\`) {
		return false
	}
	return r.excludesAnySide(strings.ReplaceAll(path, `\`, "/")) ||
		r.excludesAnySide(escapedByte.ReplaceAllLiteralString(path, "\uFFFD"))
}

func (r *Rules) excludesAnySide(name string) bool {
	if strings.Count(name, innerSeparator) > maxSeparators {
		return true
	}
	for more := true; more; _, name, more = strings.Cut(name, innerSeparator) {
		for end := len(name); end >= 0; end = strings.LastIndex(name[:end], innerSeparator) {
			if r.excludesPadded(name[:end]) {
				return true
			}
		}
	}
	return false
}

func (r *Rules) excludesPadded(name string) bool {
	trimmed := strings.TrimSpace(name)
	return r.excludesUnclean(name) || trimmed != name && r.excludesUnclean(trimmed)
}

func (r *Rules) excludesUnclean(name string) bool {
	if climbs(name) {
		return true
	}
	clean := strings.TrimPrefix(path.Clean(name), "/")
	if clean == "" || clean == "." {
		return false
	}
	if r.matches(clean) || strings.HasSuffix(name, "/") && r.matches(clean+"/") {
		return true
	}
	content, gzipped := strings.CutSuffix(clean, ".gz")
	return gzipped && content != "" && r.matches(content)
}

func (r *Rules) matches(name string) bool {
	return r.fnmatch.excludes(name) || r.gitignore.excludes(name)
}

func climbs(name string) bool {
	return strings.Contains(name, "..") && strings.Contains("/"+name+"/", "/../")
}

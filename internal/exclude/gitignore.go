package exclude

import (
	"slices"
	"strings"
)

// usualDepth is the number of path segments matched without allocating.
const usualDepth = 32

// gitignoreRules follow gitignore(5): the last match decides for a file and
// for each directory above it, and nothing in an excluded directory comes back.
type gitignoreRules []gitignoreRule

type gitignoreRule struct {
	// segments has a glob for each path segment, or nil for any number of them.
	segments []glob
	required string
	negated  bool
	dirOnly  bool
}

func parseGitignore(line string) (gitignoreRule, bool) {
	pattern := strings.TrimRight(line, "\r\n")
	for strings.HasSuffix(pattern, " ") && !endsInEscape(pattern[:len(pattern)-1]) {
		pattern = pattern[:len(pattern)-1]
	}
	var rule gitignoreRule
	pattern, rule.negated = strings.CutPrefix(pattern, "!")
	pattern, rule.dirOnly = strings.CutSuffix(pattern, "/")
	g, ok := parseGlob(strings.TrimPrefix(pattern, "/"), parseGitSet)
	if !ok || len(g) == 0 || line[0] == '#' || endsInEscape(pattern) {
		return rule, false
	}
	rule.required = g.required()
	if !strings.Contains(pattern, "/") {
		rule.segments = []glob{nil, g}
		return rule, true
	}
	for {
		end := slices.IndexFunc(g, func(t token) bool { return t.literal == "/" })
		if end < 0 {
			break
		}
		if isDoubleStar(g[:end]) {
			rule.segments = append(rule.segments, nil)
		} else {
			rule.segments = append(rule.segments, g[:end])
		}
		g = g[end+1:]
	}
	// A final "**" stands for at least one segment.
	if rule.segments = append(rule.segments, g); isDoubleStar(g) {
		rule.segments = append(rule.segments, nil)
	}
	return rule, true
}

func endsInEscape(text string) bool {
	return (len(text)-len(strings.TrimRight(text, `\`)))%2 == 1
}

func isDoubleStar(g glob) bool {
	return len(g) > 1 && !slices.ContainsFunc(g, func(t token) bool { return !t.star })
}

// parseGitSet takes a "]" in first place literally, and knows named classes.
func parseGitSet(set *charSet, text string) (string, bool) {
	for first := true; text != "" && (first || text[0] != ']'); first = false {
		if name, rest, ok := cutClass(text); ok {
			bounds := classBounds(name)
			if bounds == "" {
				return "", false
			}
			for i := 0; i < len(bounds); i += 2 {
				set.add(rune(bounds[i]), rune(bounds[i+1]))
			}
			text = rest
			continue
		}
		var low, high rune
		low, text = nextChar(text)
		if high = low; startsRange(text) {
			high, text = nextChar(text[1:])
		}
		set.add(low, max(low, high))
	}
	return strings.CutPrefix(text, "]")
}

// cutClass takes "[:name:]" off the front of text.
func cutClass(text string) (name, rest string, ok bool) {
	text, opened := strings.CutPrefix(text, "[:")
	name, rest, closed := strings.Cut(text, "]")
	name, ok = strings.CutSuffix(name, ":")
	return name, rest, opened && closed && ok
}

// classBounds returns the first and last character of each range in a POSIX
// class, or "" for an unknown one.
func classBounds(name string) string {
	return map[string]string{
		"alnum": "09AZaz", "alpha": "AZaz", "blank": "  \t\t", "cntrl": "\x00\x1f\x7f\x7f",
		"digit": "09", "graph": "!~", "lower": "az", "print": " ~",
		"punct": "!/:@[`{~", "space": "  \t\r", "upper": "AZ", "xdigit": "09AFaf",
	}[name]
}

// excludes takes a clean name, which ends in a slash if it is a directory.
func (rules gitignoreRules) excludes(name string) bool {
	name, isDir := strings.CutSuffix(name, "/")
	segments := make([]string, 0, usualDepth)
	// Both are indexed by a number of leading segments.
	excluded, matched := make([]bool, 0, usualDepth+1), make([]bool, 0, usualDepth+1)
	for i := range rules {
		rule := &rules[i]
		if !strings.Contains(name, rule.required) {
			continue
		}
		if len(segments) == 0 {
			excluded, matched = append(excluded, false), append(matched, false)
			for segment := range strings.SplitSeq(name, "/") {
				segments, excluded, matched = append(segments, segment), append(excluded, false), append(matched, false)
			}
		}
		rule.match(segments, matched)
		for depth := 1; depth <= len(segments); depth++ {
			if matched[depth] && (depth < len(segments) || isDir || !rule.dirOnly) {
				excluded[depth] = !rule.negated
			}
		}
	}
	return slices.Contains(excluded, true)
}

// match sets matched[n] to whether the rule matches the first n segments. It
// tries each glob on each segment at most once, however many "**" there are.
func (r *gitignoreRule) match(segments []string, matched []bool) {
	clear(matched)
	matched[0] = true
	for _, g := range r.segments {
		if g == nil {
			for n := 1; n < len(matched); n++ {
				matched[n] = matched[n] || matched[n-1]
			}
			continue
		}
		for n := len(segments); n > 0; n-- {
			matched[n] = matched[n-1] && g.matches(segments[n-1])
		}
		matched[0] = false
	}
}

package exclude

import (
	"regexp"
	"slices"
	"strings"
)

// usualDepth is the number of path segments matched without allocating.
const usualDepth = 32

// gitignoreRules follow gitignore(5): the last match decides for a file and
// for each directory above it, and nothing in an excluded directory comes back.
type gitignoreRules []gitignoreRule

type gitignoreRule struct {
	ruleHead
	// segments has a glob for each path segment, or nil for any number of them.
	segments []glob
	dirOnly  bool
}

// starsAfterText finds a "**" that ends a segment and has only plain text before
// it. The manual makes it a "*", but git compares the text first, and then takes
// what is left for a pattern that starts with "**".
var starsAfterText = regexp.MustCompile(`(?s)^([^*?[\\]*[^*?[\\/])\*\*+(?:/\*\*+)*(?:$|(\\?/)(.*))`)

// parseGitignore returns a rule for each reading of line. One that excludes gets
// the widest reading, and one that is negated the narrowest.
func (p *parser) parseGitignore(line string) gitignoreRules {
	pattern := strings.TrimRight(line, "\r\n")
	for strings.HasSuffix(pattern, " ") && !endsInEscape(pattern[:len(pattern)-1]) {
		pattern = pattern[:len(pattern)-1]
	}
	pattern, negated := strings.CutPrefix(pattern, "!")
	pattern, dirOnly := strings.CutSuffix(pattern, "/")
	if strings.HasPrefix(line, "#") || endsInEscape(pattern) {
		return nil
	}
	anchored := strings.Contains(pattern, "/")
	readings := []string{strings.TrimPrefix(pattern, "/")}
	if anchored && !negated && strings.Contains(pattern, "**") {
		if m := starsAfterText.FindStringSubmatch(readings[0]); m != nil {
			text, slash, rest := m[1], m[2], m[3]
			readings = append(readings, text+"*/**"+slash+rest, text+"*"+slash+rest)
			if slash == "/" {
				readings = append(readings, text+rest)
			}
		}
	}
	var rules gitignoreRules
	for _, reading := range readings {
		g := p.parseGlob(reading, parseGitSet)
		if len(g) == 0 {
			continue
		}
		segments := splitSegments(g)
		if !anchored {
			segments = slices.Insert(segments, 0, nil)
		}
		rules = append(rules, gitignoreRule{ruleHead{p.number, negated, g.required()}, segments, dirOnly})
	}
	return rules
}

func splitSegments(g glob) (segments []glob) {
	for {
		end := slices.IndexFunc(g, func(t token) bool { return t.literal == "/" })
		isLast := end < 0
		if isLast {
			end = len(g)
		}
		isDoubleStar := end == 1 && g[0].stars > 1
		// "**" can stand for no segment only before a plain slash.
		if !isDoubleStar || isLast || g[end].escaped {
			segments = append(segments, g[:end])
		}
		if isDoubleStar {
			segments = append(segments, nil)
		}
		if isLast {
			return segments
		}
		g = g[end+1:]
	}
}

func endsInEscape(text string) bool {
	return (len(text)-len(strings.TrimRight(text, `\`)))%2 == 1
}

// parseGitSet takes a "]" in first place literally, and knows named classes.
func parseGitSet(set *charSet, text string) (string, bool) {
	for first := true; text != "" && (first || text[0] != ']'); first = false {
		if name, rest, ok := cutClass(text); ok {
			bounds := classBounds[name]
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

// classBounds has the first and last character of each range in a POSIX class,
// as git defines them.
var classBounds = map[string]string{
	"alnum": "09AZaz", "alpha": "AZaz", "blank": "  \t\t", "cntrl": "\x00\x1f\x7f\x7f",
	"digit": "09", "graph": "!~", "lower": "az", "print": " ~",
	"punct": "!/:@[`{~", "space": "  \t\n\r\r", "upper": "AZ", "xdigit": "09AFaf",
}

// excludes takes a clean name, which ends in a slash if it is a directory.
func (rules gitignoreRules) excludes(t *trial, name string) bool {
	if !t.spendOnQuickTests(len(rules), name) {
		return true
	}
	name, isDir := strings.CutSuffix(name, "/")
	segments := make([]string, 0, usualDepth)
	// Both are indexed by a number of leading segments.
	excluded, matched := make([]bool, 0, usualDepth+1), make([]bool, 0, usualDepth+1)
	for i := range rules {
		rule := &rules[i]
		if !rule.mayMatch(name) {
			continue
		}
		if len(segments) == 0 {
			excluded, matched = append(excluded, false), append(matched, false)
			for segment := range strings.SplitSeq(name, "/") {
				segments, excluded, matched = append(segments, segment), append(excluded, false), append(matched, false)
			}
		}
		if !t.spend(len(rule.segments) * len(segments)) {
			return true
		}
		rule.match(t, segments, matched)
		for depth := 1; depth <= len(segments); depth++ {
			if matched[depth] && (depth < len(segments) || isDir || !rule.dirOnly) && t.counts(&rule.ruleHead) {
				excluded[depth] = !rule.negated
			}
		}
	}
	return slices.Contains(excluded, true)
}

// match sets matched[n] to whether the rule matches the first n segments. It
// tries each glob on each segment at most once, however many "**" there are.
func (r *gitignoreRule) match(t *trial, segments []string, matched []bool) {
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
			matched[n] = matched[n-1] && g.matches(t, segments[n-1])
		}
		matched[0] = false
	}
}

package exclude

import (
	"slices"
	"strings"
)

// fnmatchRules follow Ruby's File.fnmatch without flags: each rule is tried on
// the whole path, wildcards match slashes, and the last match decides.
type fnmatchRules []fnmatchRule

type fnmatchRule struct {
	glob     glob
	required string
	negated  bool
}

func parseFnmatch(rule string) (fnmatchRule, bool) {
	pattern, negated := strings.CutPrefix(rule, "!")
	g, ok := parseGlob(pattern, parseRubySet)
	if !ok || len(g) == 0 || strings.TrimSpace(rule) == "" {
		return fnmatchRule{}, false
	}
	return fnmatchRule{glob: g, required: g.required(), negated: negated}, true
}

// parseRubySet knows no named classes, ends at the first "]", and lets a
// backward range match its two ends.
func parseRubySet(set *charSet, text string) (string, bool) {
	for text != "" && text[0] != ']' {
		var low, high rune
		low, text = nextChar(text)
		set.add(low, low)
		if startsRange(text) {
			high, text = nextChar(text[1:])
			set.add(min(low, high), high)
		}
	}
	return strings.CutPrefix(text, "]")
}

func (rules fnmatchRules) excludes(name string) bool {
	for _, rule := range slices.Backward(rules) {
		// Only a literal dot matches a dot at the very start.
		if name[0] == '.' && rule.glob[0].literal == "" {
			continue
		}
		if strings.Contains(name, rule.required) && rule.glob.matches(name) {
			return !rule.negated
		}
	}
	return false
}

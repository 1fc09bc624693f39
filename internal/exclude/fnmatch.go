package exclude

import (
	"slices"
	"strings"
)

// fnmatchRules follow Ruby's File.fnmatch without flags: each rule is tried on
// the whole path, wildcards match slashes, and the last match decides.
type fnmatchRules []fnmatchRule

type fnmatchRule struct {
	ruleHead
	glob glob
}

// parseFnmatch returns one rule, or none if it can match nothing.
func (p *parser) parseFnmatch(rule string) fnmatchRules {
	pattern, negated := strings.CutPrefix(rule, "!")
	g := p.parseGlob(pattern, parseRubySet)
	if len(g) == 0 || strings.TrimSpace(rule) == "" {
		return nil
	}
	return fnmatchRules{{ruleHead{p.number, negated, g.required()}, g}}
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

func (rules fnmatchRules) excludes(t *trial, name string) bool {
	if !t.spendOnQuickTests(len(rules), name) {
		return true
	}
	for i := range slices.Backward(rules) {
		rule := &rules[i]
		// Only a literal dot matches a dot at the very start.
		if name[0] == '.' && rule.glob[0].literal == "" {
			continue
		}
		if rule.mayMatch(name) && rule.glob.matches(t, name) && t.counts(&rule.ruleHead) {
			return !rule.negated
		}
	}
	return false
}

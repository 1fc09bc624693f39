package glob

import (
	"regexp"
	"slices"
	"strings"
)

// A matcher holds a pattern as a head, a middle with all the wildcards, and a
// choice of tails. Most names fail on the ends, and most middles need no
// regular expression.
type matcher struct {
	head   string
	middle func(string) bool
	tails  []string

	// spelled also lets each segment match its own text. That adds only names
	// with one of marks, the brackets, braces and backslashes of the pattern.
	spelled *regexp.Regexp
	marks   []byte
}

func newMatcher(pattern string, fold func(string) string) *matcher {
	p := parser{fold: fold}
	pieces := p.parse(pattern, true, true)
	m := &matcher{}
	if len(pieces) > 0 && len(pieces[0].texts) == 1 {
		m.head, pieces = pieces[0].texts[0], pieces[1:]
	}
	end := len(pieces)
	for end > 0 && !hasWildcard(pieces[end-1]) {
		end--
	}
	m.middle, m.tails = newMiddle(pieces[:end]), slices.Compact(slices.Sorted(slices.Values(joinTexts(pieces[end:]))))

	m.marks = slices.DeleteFunc([]byte(`[{\`), func(c byte) bool { return strings.IndexByte(pattern, c) < 0 })
	if len(m.marks) > 0 {
		m.spelled = compileWhole(p.spelled(pattern))
	}
	return m
}

func newMiddle(pieces []piece) func(string) bool {
	expr := joinExprs(pieces)
	switch expr {
	case "":
		return func(s string) bool { return s == "" }
	case anything:
		return func(string) bool { return true }
	case anyName:
		return func(s string) bool { return !strings.Contains(s, "/") }
	case anyDirectories:
		return func(s string) bool { return s == "" || s[len(s)-1] == '/' }
	case anythingBelow:
		return func(s string) bool { return s == "" || s[0] == '/' }
	}
	var required string
	for _, p := range pieces {
		if len(p.texts) == 1 && len(p.texts[0]) > len(required) {
			required = p.texts[0]
		}
	}
	whole := compileWhole(expr)
	return func(s string) bool { return strings.Contains(s, required) && whole.MatchString(s) }
}

// compileWhole cannot fail: the parser quotes all text, and a pattern's length
// keeps it far below the limits of regexp.
func compileWhole(expr string) *regexp.Regexp { return regexp.MustCompile(`(?s)^` + expr + `$`) }

func (m *matcher) matches(name string) bool {
	if rest, ok := strings.CutPrefix(name, m.head); ok {
		for _, tail := range m.tails {
			if middle, ok := strings.CutSuffix(rest, tail); ok && m.middle(middle) {
				return true
			}
		}
	}
	for _, mark := range m.marks {
		if strings.IndexByte(name, mark) >= 0 {
			return m.spelled.MatchString(name)
		}
	}
	return false
}

package text

import (
	"regexp/syntax"
	"slices"
	"strings"
)

// hints are reasons to think that a pattern does not say what its writer meant.
type hints struct {
	certain string // some choice in it can never match
	likely  string // worth saying only if nothing is found
}

// Hint returns a sentence on why the pattern may have missed what was meant, or
// "". found says whether the search has found anything.
func (p *Pattern) Hint(found bool) string {
	if found || p.hints.certain != "" {
		return p.hints.certain
	}
	return p.hints.likely
}

// hiddenChars are never in the text that a pattern sees.
var hiddenChars = map[rune]string{
	'\n':       `A pattern is matched against one line at a time, so a line feed (\n) in it never matches. Search for one of the lines, and ask for context.`,
	escapeByte: `Escape sequences are ignored when matching, so an ESC (\x1b) in a pattern never matches. Search for the text without them.`,
	0:          `NULs are ignored when matching, so a NUL in a pattern never matches. Search for the text without them.`,
}

func (h *hints) noteTree(tree *syntax.Regexp) {
	switch tree.Op {
	case syntax.OpLiteral:
		for _, r := range tree.Rune {
			if hint, hidden := hiddenChars[r]; hidden {
				h.certain = hint
			}
		}
		if slices.Contains(tree.Rune, '\r') {
			h.likely = `The carriage returns at a line's end are ignored when matching, so \r matches only one inside a line.`
		}
	case syntax.OpStar, syntax.OpQuest:
	case syntax.OpRepeat:
		if tree.Min > 0 {
			h.noteTree(tree.Sub[0])
		}
	default:
		for _, sub := range tree.Sub {
			h.noteTree(sub)
		}
	}
}

// noteToken looks at the token with which rest starts, outside a class.
func (h *hints) noteToken(before, rest string) {
	starts := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(rest, prefix) })
	}
	switch {
	case starts(`\|`, `\+`, `\?`), starts(`\(`) && strings.Contains(rest, `\)`), starts(`\{`) && strings.Contains(rest, `\}`):
		h.likely = `The pattern looks like basic grep's, but the syntax is that of grep -E, where \| \( \) \+ \? \{ \} match those characters. ` +
			`For the operators, drop the backslashes: a|b, (ab)+, a{2}.`
	case starts(`\</`, `\<!`, `\<\?`), starts(`\>`) && strings.TrimRight(before, `"/`) != before:
		h.likely = `\< and \> match the start and the end of a word. For the characters < and >, drop the backslashes.`
	}
}

func (h *hints) noteLiteral(pattern string) {
	if strings.Contains(pattern, `\n`) {
		h.likely = hiddenChars['\n']
	}
}

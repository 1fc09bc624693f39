package exclude

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// A glob is a pattern of either dialect, once parsed.
type glob []token

// A token is a star, one character out of a set, or else literal text.
type token struct {
	star    bool
	set     *charSet
	literal string
}

type charSet struct {
	negated bool
	ranges  []charRange
}

type charRange struct{ low, high rune }

func (s *charSet) add(low, high rune) { s.ranges = append(s.ranges, charRange{low, high}) }

func (s *charSet) has(c rune) bool {
	return s.negated != slices.ContainsFunc(s.ranges, func(r charRange) bool { return r.low <= c && c <= r.high })
}

// A setParser fills set from the text after "[" or "[!", and returns what
// follows the closing bracket. It is where the dialects differ.
type setParser func(set *charSet, text string) (rest string, ok bool)

// parseGlob fails on an unclosed bracket and ignores a final backslash. Each
// slash outside brackets is a token of its own.
func parseGlob(pattern string, parseSet setParser) (g glob, ok bool) {
	for pattern != "" && pattern != `\` {
		switch pattern[0] {
		case '*':
			g, pattern = append(g, token{star: true}), pattern[1:]
		case '?':
			g, pattern = append(g, token{set: &charSet{negated: true}}), pattern[1:]
		case '[':
			set := &charSet{}
			if pattern = pattern[1:]; strings.HasPrefix(pattern, "!") || strings.HasPrefix(pattern, "^") {
				set.negated, pattern = true, pattern[1:]
			}
			if pattern, ok = parseSet(set, pattern); !ok {
				return nil, false
			}
			g = append(g, token{set: set})
		default:
			var c rune
			c, pattern = nextChar(pattern)
			if last := len(g) - 1; c != '/' && last >= 0 && g[last].literal != "" && g[last].literal != "/" {
				g[last].literal += string(c)
			} else {
				g = append(g, token{literal: string(c)})
			}
		}
	}
	return g, true
}

// nextChar takes one character, which may be escaped, off the front of text.
func nextChar(text string) (c rune, rest string) {
	text = strings.TrimPrefix(text, `\`)
	c, size := utf8.DecodeRuneInString(text)
	return c, text[size:]
}

// startsRange reports whether text, inside brackets, is the "-z" of "a-z".
func startsRange(text string) bool {
	return len(text) > 1 && text[0] == '-' && text[1] != ']'
}

// required returns text that every match contains. Looking for it first
// dismisses most rules for most paths.
func (g glob) required() string {
	var longest string
	for _, t := range g {
		if len(t.literal) > len(longest) && t.literal != "/" {
			longest = t.literal
		}
	}
	return longest
}

// matches reports whether g matches all of name. Only the latest star is ever
// retried, so the time is at most the product of the two lengths.
func (g glob) matches(name string) bool {
	next, afterStar, retry := 0, -1, ""
	for next < len(g) || name != "" {
		if next < len(g) {
			if g[next].star {
				if next++; next == len(g) {
					return true
				}
				afterStar, retry = next, name
				continue
			}
			if rest, ok := g[next].cut(name); ok {
				next, name = next+1, rest
				continue
			}
		}
		if afterStar < 0 || retry == "" {
			return false
		}
		_, size := utf8.DecodeRuneInString(retry)
		skip := strings.Index(retry[size:], g[afterStar].literal)
		if skip < 0 {
			return false
		}
		retry = retry[size+skip:]
		next, name = afterStar, retry
	}
	return true
}

// cut takes what t, which is not a star, matches off the front of name.
func (t token) cut(name string) (rest string, ok bool) {
	if t.set == nil {
		return strings.CutPrefix(name, t.literal)
	}
	c, size := utf8.DecodeRuneInString(name)
	return name[size:], size > 0 && t.set.has(c)
}

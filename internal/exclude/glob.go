package exclude

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// A glob is a pattern of either dialect, once parsed.
type glob []token

// A token is a run of stars, a run of question marks, one character out of a
// set, or else literal text. Each slash outside brackets is a token of its own.
type token struct {
	literal      string
	set          *charSet
	stars, marks uint16
	// escaped is set for a slash that has a backslash before it.
	escaped bool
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

// A parser reads the rules of one project.
type parser struct {
	// number is the place of the rule in hand.
	number int
	// normalise, if set, is applied to literal text and to the members of sets.
	normalise func(string) string
	// tokens counts all that were made, and long ones as several.
	tokens int
}

// A setParser fills set from the text after "[" or "[!", and returns what
// follows the closing bracket. It is where the dialects differ.
type setParser func(set *charSet, text string) (rest string, ok bool)

// parseGlob returns nil for an unclosed bracket, and ignores a final backslash.
func (p *parser) parseGlob(pattern string, parseSet setParser) (g glob) {
	for pattern != "" && pattern != `\` {
		p.tokens++
		switch pattern[0] {
		case '*', '?':
			// Any mix of the two means its question marks and then its stars.
			rest := strings.TrimLeft(pattern, "*?")
			run := pattern[:len(pattern)-len(rest)]
			if marks := strings.Count(run, "?"); marks > 0 {
				g = append(g, token{marks: uint16(marks)})
			}
			if stars := strings.Count(run, "*"); stars > 0 {
				g = append(g, token{stars: uint16(stars)})
			}
			pattern = rest
		case '[':
			set, ok := &charSet{}, false
			if pattern = pattern[1:]; strings.HasPrefix(pattern, "!") || strings.HasPrefix(pattern, "^") {
				set.negated, pattern = true, pattern[1:]
			}
			pattern, ok = parseSet(set, pattern)
			if p.tokens += len(set.ranges); !ok {
				return nil
			}
			p.addNormalMembers(set)
			g = append(g, token{set: set})
		default:
			g, pattern = p.appendText(g, pattern)
		}
	}
	return g
}

// appendText takes one slash, or else the text before the next slash or
// wildcard, off the front of pattern.
func (p *parser) appendText(g glob, pattern string) (_ glob, rest string) {
	if c, rest := nextChar(pattern); c == '/' {
		return append(g, token{literal: "/", escaped: pattern[0] == '\\'}), rest
	}
	var b strings.Builder
	for pattern != "" && pattern != `\` && pattern[0] != '*' && pattern[0] != '?' && pattern[0] != '[' {
		c, rest := nextChar(pattern)
		if c == '/' {
			break
		}
		b.WriteRune(c)
		pattern = rest
	}
	text := b.String()
	if p.normalise != nil {
		text = p.normalise(text)
	}
	p.tokens += len(text) / (2 * bytesPerStep)
	// Normalising makes slashes of some characters.
	for piece := range strings.SplitAfterSeq(text, "/") {
		name, hasSlash := strings.CutSuffix(piece, "/")
		if name != "" {
			g = append(g, token{literal: name})
		}
		if hasSlash {
			g, p.tokens = append(g, token{literal: "/"}), p.tokens+2
		}
	}
	return g, pattern
}

// addNormalMembers adds each range whose ends normalise to one character each.
func (p *parser) addNormalMembers(set *charSet) {
	if p.normalise == nil {
		return
	}
	for _, r := range set.ranges {
		if ends := []rune(p.normalise(string(r.low)) + p.normalise(string(r.high))); len(ends) == 2 && r != (charRange{ends[0], ends[1]}) {
			set.add(ends[0], ends[1])
		}
	}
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

// required returns text that every match contains, short enough to be found
// quickly in any name.
func (g glob) required() string {
	var longest string
	for _, t := range g {
		if len(t.literal) > len(longest) && t.literal != "/" {
			longest = t.literal
		}
	}
	return longest[max(len(longest)-bytesPerStep, 0):]
}

// matches reports whether g matches all of name, and false once t is spent. The
// tokens after the last star are tried only at the end of name, and those
// between two stars only until they first fit.
func (g glob) matches(t *trial, name string) bool {
	next, afterStar, retry := 0, -1, ""
	end := len(g)
	for ; end > 0 && g[end-1].stars == 0; end-- {
		var ok bool
		if name, ok = g[end-1].cut(t, name, back); !ok {
			return false
		}
	}
	for next < end {
		if g[next].stars > 0 {
			next++
			afterStar, retry = next, name
			continue
		}
		if rest, ok := g[next].cut(t, name, front); ok {
			next, name = next+1, rest
			continue
		}
		if afterStar < 0 || retry == "" {
			return false
		}
		_, size := utf8.DecodeRuneInString(retry)
		skip := strings.Index(retry[size:], g[afterStar].literal)
		if skip < 0 {
			t.spend(len(retry) / bytesPerSearchStep)
			return false
		}
		if !t.spend(1 + skip/bytesPerSearchStep) {
			return false
		}
		retry = retry[size+skip:]
		next, name = afterStar, retry
	}
	return end > 0 || name == ""
}

// bytesPerSearchStep allows for text that nearly matches at every place.
const bytesPerSearchStep = 2

// A side is an end of a name.
type side bool

const (
	front side = false
	back  side = true
)

// cut takes what k, which is not a star, matches off one side of name.
func (k *token) cut(t *trial, name string, from side) (rest string, ok bool) {
	switch {
	case !t.spend(k.steps()):
		return "", false
	case k.literal != "" && from == front:
		return strings.CutPrefix(name, k.literal)
	case k.literal != "":
		return strings.CutSuffix(name, k.literal)
	}
	for range max(k.marks, 1) {
		var c rune
		var size int
		if from == front {
			c, size = utf8.DecodeRuneInString(name)
			name = name[size:]
		} else {
			c, size = utf8.DecodeLastRuneInString(name)
			name = name[:len(name)-size]
		}
		if size == 0 || k.set != nil && !k.set.has(c) {
			return "", false
		}
	}
	return name, true
}

func (k *token) steps() int {
	if k.set != nil {
		return 1 + len(k.set.ranges)
	}
	return 1 + int(k.marks) + len(k.literal)/bytesPerStep
}

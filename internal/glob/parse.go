package glob

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// terms yields the offset and text of each part of pattern: a run of stars, an
// escape, a pair of brackets or braces with all that they hold, or a character.
func terms(pattern string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for at := 0; at < len(pattern); {
			n := termLength(pattern[at:])
			if !yield(at, pattern[at:at+n]) {
				return
			}
			at += n
		}
	}
}

// termLength takes an opener that is never closed for a term of its own.
func termLength(pattern string) int {
	switch pattern[0] {
	case '*':
		return len(pattern) - len(strings.TrimLeft(pattern, "*"))
	case '[':
		first := len(pattern) - len(cutNegation(pattern[1:]))
		for at := first; at < len(pattern); at += charLength(pattern[at:]) {
			if pattern[at] == ']' {
				if at == first {
					break
				}
				return at + 1
			}
		}
	case '{':
		for at, depth := 0, 0; at < len(pattern); {
			switch pattern[at] {
			case '{':
				at, depth = at+1, depth+1
			case '}':
				if at, depth = at+1, depth-1; depth == 0 {
					return at
				}
			default:
				at += termLength(pattern[at:])
			}
		}
	}
	return charLength(pattern)
}

// charLength measures one character, which may be escaped.
func charLength(text string) int {
	_, rest := cutChar(text)
	return len(text) - len(rest)
}

func cutChar(text string) (c rune, rest string) {
	text = strings.TrimPrefix(text, `\`)
	c, size := utf8.DecodeRuneInString(text)
	return c, text[size:]
}

func cutNegation(class string) string {
	if strings.HasPrefix(class, "!") || strings.HasPrefix(class, "^") {
		return class[1:]
	}
	return class
}

func inside(term string) string { return term[1 : len(term)-1] }

func isWellFormed(pattern string) bool {
	for _, term := range terms(pattern) {
		if len(term) == 1 && strings.ContainsAny(term, `[{}\`) || term[0] == '{' && !isWellFormed(inside(term)) {
			return false
		}
	}
	return true
}

// splitAfter cuts pattern after each term that is one of ends.
func splitAfter(pattern string, ends ...string) []string {
	var parts []string
	start := 0
	for at, term := range terms(pattern) {
		if slices.Contains(ends, term) {
			parts, start = append(parts, pattern[start:at+len(term)]), at+len(term)
		}
	}
	return append(parts, pattern[start:])
}

// The regular expressions for wildcards.
const (
	anyChar        = `[^/]`
	anyName        = `[^/]*`
	anything       = `.*`
	anyDirectories = `(?:.*/)?`
	anythingBelow  = `(?:/.*)?`
)

// A piece is a part of a pattern as a regular expression.
type piece struct {
	expr string
	// texts has all that the piece matches, if it has no wildcard.
	texts []string
}

func joinExprs(pieces []piece) string {
	var b strings.Builder
	for _, p := range pieces {
		b.WriteString(p.expr)
	}
	return b.String()
}

// joinTexts returns all that pieces without wildcards match in a row.
func joinTexts(pieces []piece) []string {
	texts := []string{""}
	for _, p := range pieces {
		var longer []string
		for _, text := range texts {
			for _, next := range p.texts {
				longer = append(longer, text+next)
			}
		}
		texts = longer
	}
	return texts
}

func hasWildcard(p piece) bool { return p.texts == nil }

// A parser turns a well-formed pattern into pieces.
type parser struct {
	// fold is applied to all plain text.
	fold func(string) string
	// keepsBackslashes lets one that escapes nothing also stand for itself.
	keepsBackslashes bool
}

// parse is told whether pattern starts a segment, and whether it ends the glob.
func (p parser) parse(pattern string, startsSegment, isLast bool) []piece {
	var pieces []piece
	var text strings.Builder
	flush := func() {
		if folded := p.fold(text.String()); folded != "" {
			pieces = append(pieces, piece{regexp.QuoteMeta(folded), []string{folded}})
		}
		text.Reset()
	}
	add := func(next piece) {
		flush()
		// "**/**/" is "**/", and "**/*" is "**".
		if last := len(pieces) - 1; last >= 0 && pieces[last].expr == anyDirectories {
			switch next.expr {
			case anyDirectories:
				return
			case anyName, anything:
				pieces[last].expr = anything
				return
			}
		}
		pieces = append(pieces, next)
	}
	for pattern != "" {
		term := pattern[:termLength(pattern)]
		rest := pattern[len(term):]
		afterSlash, beforeSlash := strings.CutPrefix(rest, "/")
		switch {
		case term == "/" && isLast && isAllBelow(rest):
			add(piece{expr: anythingBelow})
			rest = ""
		case term == "?":
			add(piece{expr: anyChar})
		case term == "*":
			add(piece{expr: anyName})
		case term[0] == '*' && startsSegment && beforeSlash:
			add(piece{expr: anyDirectories})
			term, rest = "/", afterSlash
		case term[0] == '*':
			add(piece{expr: anything})
		case term[0] == '[':
			add(p.class(inside(term)))
		case term[0] == '{' && beforeSlash && strings.Contains(term, "**") && !isAllBelow(afterSlash):
			// The slash goes inside, where "**/" can match no directory at all.
			add(p.group(inside(term), "/", startsSegment, false))
			term, rest = "/", afterSlash
		case term[0] == '{':
			add(p.group(inside(term), "", startsSegment, isLast && rest == ""))
		default:
			c, _ := cutChar(term)
			if term[0] == '\\' && p.keepsBackslashes && !strings.ContainsRune(syntax, c) {
				add(piece{expr: `\\?`})
			}
			text.WriteRune(c)
		}
		pattern, startsSegment = rest, strings.HasSuffix(term, "/")
	}
	flush()
	return pieces
}

// isAllBelow reports whether pattern has only segments of "**".
func isAllBelow(pattern string) bool {
	for segment := range strings.SplitSeq(pattern, "/") {
		if len(segment) < len("**") || strings.Trim(segment, "*") != "" {
			return false
		}
	}
	return true
}

// group parses what is inside braces, with end after each alternative.
func (p parser) group(list, end string, startsSegment, isLast bool) piece {
	alternatives := splitAfter(list+",", ",")
	var exprs, texts []string
	plain := true
	for _, alternative := range alternatives[:len(alternatives)-1] {
		pieces := p.parse(strings.TrimSuffix(alternative, ",")+end, startsSegment, isLast)
		exprs = append(exprs, joinExprs(pieces))
		plain = plain && !slices.ContainsFunc(pieces, hasWildcard)
		texts = append(texts, joinTexts(pieces)...)
	}
	if !plain {
		texts = nil
	}
	return piece{"(?:" + strings.Join(exprs, "|") + ")", texts}
}

// class parses what is inside brackets. A backward range matches its start.
func (p parser) class(text string) piece {
	members := cutNegation(text)
	expr := []byte("[")
	if members != text {
		expr = append(expr, "^/"...)
	}
	for members != "" {
		var low, high rune
		low, members = cutChar(members)
		if high = low; len(members) > 1 && members[0] == '-' {
			high, members = cutChar(members[1:])
		}
		expr = fmt.Appendf(expr, `\x{%x}-\x{%x}`, low, max(low, high))
		if ends := []rune(p.fold(string(low)) + p.fold(string(high))); len(ends) == 2 && ends[0] <= ends[1] {
			expr = fmt.Appendf(expr, `\x{%x}-\x{%x}`, ends[0], ends[1])
		}
	}
	return piece{expr: string(expr) + "]"}
}

// spelled returns an expression in which each segment of pattern also matches
// its own text.
func (p parser) spelled(pattern string) string {
	p.keepsBackslashes = true
	var b strings.Builder
	for segments := splitAfter(pattern, "/", `\/`); len(segments) > 0; segments = segments[1:] {
		segment, below := segments[0], ""
		if body, ok := strings.CutSuffix(segment, "/"); ok && !strings.HasSuffix(body, `\`) && isAllBelow(strings.Join(segments[1:], "")) {
			segment, below, segments = body, anythingBelow, segments[:1]
		}
		expr := joinExprs(p.parse(segment, true, len(segments) == 1))
		b.WriteString("(?:" + expr + "|" + regexp.QuoteMeta(p.fold(segment)) + ")" + below)
	}
	return b.String()
}

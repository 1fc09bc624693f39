package text

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// maxClassLiterals is the largest class worth spelling out: the digits.
	maxClassLiterals = 10

	// maxProduct stops classes and case variants from multiplying without end.
	maxProduct = 64

	// maxLiterals is the most alternatives that keep a prefilter's table sparse.
	maxLiterals = 512

	// ampleLiteralLen is the length past which a literal filters no faster.
	ampleLiteralLen = maxStride + maxGramLen - 1

	// maxLiteralLen is as much of a literal as is compared, which bounds the cost
	// of text that nearly matches it.
	maxLiteralLen = 2 * ampleLiteralLen

	// anyWidth stands for a width with no bound. It exceeds any text matched.
	anyWidth = 1 << 28

	// caseBit tells an ASCII letter's lower case from its upper.
	caseBit = 0x20
)

// A literal stands for the bytes b with b[i]|fold[i] == text[i]. It holds no
// line ending, so it lies within a line, and no U+FFFD, so it is found in UTF-8
// that has yet to be decoded.
type literal struct{ text, fold string }

// A literalSet is a choice of literals. With the empty literal in it, it
// promises nothing.
type literalSet []literal

func (s literalSet) shortest() int {
	n := anyWidth
	for _, l := range s {
		n = min(n, len(l.text))
	}
	return n
}

// followedBy returns each of s joined to each of next, unless they are too many
// or s is long enough as it is.
func (s literalSet) followedBy(next literalSet) (literalSet, bool) {
	if len(s)*len(next) > max(maxProduct, len(s), len(next)) || s.shortest() >= maxLiteralLen {
		return nil, false
	}
	joined := make(literalSet, 0, len(s)*len(next))
	for _, a := range s {
		for _, b := range next {
			joined = append(joined, literal{a.text + b.text, a.fold + b.fold})
		}
	}
	return joined, true
}

func (s literalSet) or(other literalSet) literalSet {
	if len(s)+len(other) > maxLiterals {
		return literalSet{{}}
	}
	return slices.Concat(s, other)
}

// A requirement says that every match holds one of the literals, at most lead
// bytes from its start.
type requirement struct {
	literals literalSet
	lead     int
}

// improve takes other if it makes the better filter.
func (r *requirement) improve(other requirement) {
	have, offered := min(r.literals.shortest(), ampleLiteralLen), min(other.literals.shortest(), ampleLiteralLen)
	if offered > have || offered == have && len(other.literals) < len(r.literals) {
		*r = other
	}
}

// A shape is what all matches of an expression have in common.
type shape struct {
	prefixes literalSet // each match starts with one of these
	exact    bool       // and ends there
	required requirement
	width    int // the most bytes in a match
}

func opaqueShape(width int) shape {
	return shape{prefixes: literalSet{{}}, required: requirement{literals: literalSet{{}}}, width: width}
}

func exactShape(literals literalSet, width int) shape {
	return shape{prefixes: literals, exact: true, required: requirement{literals: literals}, width: width}
}

// shapeOf analyses re, which has been simplified.
func shapeOf(re *syntax.Regexp) shape {
	parts := make([]shape, 0, len(re.Sub))
	for _, sub := range re.Sub {
		parts = append(parts, shapeOf(sub))
	}
	switch re.Op {
	case syntax.OpEmptyMatch, syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText,
		syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return exactShape(literalSet{{}}, 0)
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			parts = append(parts, charShape(caseVariants(r, re.Flags)))
		}
		return sequenceShape(parts)
	case syntax.OpCharClass:
		return classShape(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return opaqueShape(maxCharLen)
	case syntax.OpCapture, syntax.OpConcat:
		return sequenceShape(parts)
	case syntax.OpAlternate:
		return choiceShape(parts)
	case syntax.OpQuest:
		return choiceShape(append(parts, exactShape(literalSet{{}}, 0)))
	case syntax.OpPlus:
		return sequenceShape(append(parts, opaqueShape(anyWidth)))
	default:
		return opaqueShape(anyWidth)
	}
}

// caseVariants returns the characters that a literal r matches under flags.
func caseVariants(r rune, flags syntax.Flags) []rune {
	variants := []rune{r}
	for v := unicode.SimpleFold(r); v != r && flags&syntax.FoldCase != 0; v = unicode.SimpleFold(v) {
		variants = append(variants, v)
	}
	return variants
}

func classShape(ranges []rune) shape {
	var chars []rune
	for pair := range slices.Chunk(ranges, 2) {
		for r := pair[0]; r <= pair[1]; r++ {
			if chars = append(chars, r); len(chars) > maxClassLiterals {
				return opaqueShape(maxCharLen)
			}
		}
	}
	return charShape(chars)
}

// charShape is the shape of any one of chars.
func charShape(chars []rune) shape {
	var literals literalSet
	for _, r := range chars {
		switch lower := r | caseBit; {
		case r == '\n' || r == '\r' || r == utf8.RuneError || !utf8.ValidRune(r):
			return opaqueShape(maxCharLen)
		case lower < 'a' || lower > 'z' || !slices.Contains(chars, r^caseBit):
			literals = append(literals, literal{string(r), strings.Repeat("\x00", utf8.RuneLen(r))})
		case r == lower:
			literals = append(literals, literal{string(r), string(rune(caseBit))})
		}
	}
	if literals == nil {
		return opaqueShape(maxCharLen)
	}
	return exactShape(literals, maxCharLen)
}

// sequenceShape joins neighbouring parts into runs of literals, and requires
// the best run or the best that a part requires.
func sequenceShape(parts []shape) shape {
	whole := exactShape(literalSet{{}}, 0)
	run := whole.required
	for _, part := range parts {
		if joined, ok := run.literals.followedBy(part.prefixes); ok {
			run.literals = joined
		} else {
			run, whole.exact = requirement{part.prefixes, whole.width}, false
		}
		if whole.exact {
			whole.prefixes = run.literals
		}
		whole.required.improve(run)
		whole.required.improve(requirement{part.required.literals, min(whole.width+part.required.lead, anyWidth)})
		whole.width = min(whole.width+part.width, anyWidth)
		if !part.exact {
			run, whole.exact = requirement{literalSet{{}}, whole.width}, false
		}
	}
	return whole
}

func choiceShape(parts []shape) shape {
	whole := shape{exact: true}
	for _, part := range parts {
		whole.exact = whole.exact && part.exact && len(whole.prefixes)+len(part.prefixes) <= maxLiterals
		whole.prefixes = whole.prefixes.or(part.prefixes)
		whole.required.literals = whole.required.literals.or(part.required.literals)
		whole.required.lead = max(whole.required.lead, part.required.lead)
		whole.width = max(whole.width, part.width)
	}
	return whole
}

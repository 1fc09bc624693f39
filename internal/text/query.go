package text

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

const (
	// MaxContext is the most lines that a match may bring from each side. It
	// bounds a match's size, and what a resumed search reads again.
	MaxContext = 20

	// maxPatternLen leaves room for a long list of test names.
	maxPatternLen = 4096

	// maxWideRanges bounds the time that compiling takes: to ignore case in a range
	// such as [B-\x{1E942}], the parser visits each of its characters.
	maxWideRanges = 16
)

// A Mode says what a search reports of the lines that it selects.
type Mode uint8

const (
	// Excerpts shows a few rows' worth of a line. Each hit that lies beyond that
	// starts another Match.
	Excerpts Mode = iota

	// WholeLines shows a line of up to 1 MiB as one Match, and a longer one as
	// Excerpts does. Every hit has a span. As in grep, a hit is the longest at its
	// start, unless the pattern has a non-greedy operator.
	WholeLines

	// CountOnly builds no Match, and reports [Progress.Count].
	CountOnly
)

// A Query says what to search for.
type Query struct {
	// Patterns are matched against one line at a time, and any may match. Their
	// syntax is RE2's, with GNU's \< and \>.
	Patterns   []string
	Literal    bool // Patterns are plain text, as with grep -F
	IgnoreCase bool
	WholeWord  bool // A hit has no letter, digit or underscore next to it.
	Invert     bool // The lines with no hit are selected.

	Before, After int // lines wanted around each match
	Mode          Mode
}

func (q *Query) check() error {
	for _, lines := range [...]int{q.Before, q.After} {
		if lines < 0 || lines > MaxContext {
			return fmt.Errorf("context of %d lines is outside the range 0 to %d", lines, MaxContext)
		}
	}
	if len(q.Patterns) == 0 {
		return errors.New("pattern is required")
	}
	if size := len(strings.Join(q.Patterns, "|")); size > maxPatternLen {
		return fmt.Errorf("pattern of %d bytes exceeds the limit of %d", size, maxPatternLen)
	}
	return nil
}

// RE2 has no syntax for the edges of words, so an empty group with one of these
// names stands for each. A [machine] reads them as assertions.
const (
	wordStartGroup    = "_word_start_"
	wordEndGroup      = "_word_end_"
	noWordBeforeGroup = "_no_word_before_"
	noWordAfterGroup  = "_no_word_after_"
)

func emptyGroup(name string) string { return "(?P<" + name + ">)" }

// A translation is a query's patterns as one expression in RE2's syntax.
type translation struct {
	expr       string
	wideRanges int
	hints      hints
}

func translate(q *Query) (t translation, err error) {
	choices := make([]string, len(q.Patterns))
	for i, pattern := range q.Patterns {
		if q.Literal {
			t.hints.noteLiteral(pattern)
			pattern = regexp.QuoteMeta(pattern)
		}
		choices[i] = "(?:" + t.rewrite(pattern, q.Literal) + ")"
		if t.wideRanges > maxWideRanges {
			return t, fmt.Errorf("pattern is too complex: it has over %d ranges that span much of Unicode; use a class such as \\pL", maxWideRanges)
		}
		// Parsing each as it was written keeps errors in the user's own words.
		tree, err := syntax.Parse(pattern, syntax.Perl)
		if err != nil {
			return t, patternError(err)
		}
		t.hints.noteTree(tree)
	}
	t.expr = strings.Join(choices, "|")
	if q.WholeWord {
		t.expr = emptyGroup(noWordBeforeGroup) + "(?:" + t.expr + ")" + emptyGroup(noWordAfterGroup)
	}
	if q.IgnoreCase {
		t.expr = "(?i)" + t.expr
	}
	return t, nil
}

// rewrite replaces \< and \> in pattern, and closes an open \Q. It notes what
// else it passes.
func (t *translation) rewrite(pattern string, literal bool) string {
	var out strings.Builder
	classBody := -1 // where the members of the open class start
	for i := 0; i < len(pattern); {
		rest, inClass := pattern[i:], classBody >= 0
		token := rest[:1]
		switch {
		case strings.HasPrefix(rest, `\Q`):
			quoted, _, _ := strings.Cut(rest, `\E`)
			token = quoted + `\E`
		case rest[0] == '\\':
			token = rest[:min(2, len(rest))]
		case !inClass && rest[0] == '[':
			if strings.HasPrefix(rest, "[^") {
				token = "[^"
			}
			classBody = i + len(token)
		case inClass && strings.HasPrefix(rest, "[:") && strings.Contains(rest[2:], ":]"):
			token = rest[:2+strings.Index(rest[2:], ":]")+2]
		case inClass && rest[0] == ']' && i > classBody:
			classBody = -1
		case inClass && rest[0] == '-' && isWideRange(pattern[:i], rest[1:]):
			t.wideRanges++
		}
		if !inClass && !literal {
			t.hints.noteToken(pattern[:i], rest)
		}
		i += len(token)
		switch {
		case !inClass && token == `\<`:
			token = emptyGroup(wordStartGroup)
		case !inClass && token == `\>`:
			token = emptyGroup(wordEndGroup)
		}
		out.WriteString(token)
	}
	return out.String()
}

// isWideRange reports whether a range between the end of before and the start of
// after may span thousands of characters.
func isWideRange(before, after string) bool {
	lo, _ := utf8.DecodeLastRuneInString(before)
	hi, _ := utf8.DecodeRuneInString(after)
	return hi-lo > 0x1000 || strings.HasPrefix(after, `\x{`) && strings.IndexByte(after, '}') > len(`\x{FFF`)
}

// patternError quotes the faulty part of a pattern, which is the user's text.
func patternError(err error) error {
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		return fmt.Errorf("invalid pattern: %s: %#q", fault.Code, fault.Expr)
	}
	return fmt.Errorf("invalid pattern: %w", err)
}

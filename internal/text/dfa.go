package text

import (
	"bytes"
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	re2 "github.com/wasilibs/go-re2/experimental"
)

const (
	// dfaAfter is how many bytes of lines regexp rejects before a DFA is built.
	// They take it a few times as long as the building does.
	dfaAfter = 64 << 10

	// never is an untilDue that has passed, so that no DFA is built.
	never = -1

	// dfaMemory bounds a DFA's states. RE2 drops them all when it is full.
	dfaMemory = 2 << 20

	// maxDFASteps bounds one question to a DFA to some tens of milliseconds, and
	// dfaStateSteps is what a new state costs besides its instructions.
	maxDFASteps   = 1 << 22
	dfaStateSteps = 64

	// maxDFAReach is about the most that a DFA is asked about at once. It says only
	// whether any of the lines may match, so they are then asked about again.
	maxDFAReach = 2 << 10
)

// A dfa rules out lines of a [filterView] ten times as fast as regexp can.
type dfa struct {
	set *re2.Set // Of RE2's matchers only a set takes a limit on its memory.

	// RE2's memory lies outside Go's heap, and only a finalizer frees it. This is
	// never touched, but makes the collector run as if that memory were in the heap.
	weight []byte
}

// A lazyDFA is built once a pattern has shown that it needs one.
type lazyDFA struct {
	tree     *syntax.Regexp
	untilDue atomic.Int64
	built    atomic.Pointer[dfa]
}

// noteRejected records that regexp found no hit in a line of n bytes.
func (l *lazyDFA) noteRejected(n int) {
	if l.untilDue.Load() >= 0 {
		if left := l.untilDue.Add(-int64(n)); left < 0 && left+int64(n) >= 0 {
			l.built.Store(newDFA(l.tree))
		}
	}
}

// newDFA returns nil if RE2 refuses the pattern for its size, or cannot start.
func newDFA(tree *syntax.Regexp) *dfa {
	defer func() { _ = recover() }() // It panics where address space is limited.
	// A line with a carriage return inside is always left to the matcher.
	expr := `\r[^\r\n]|` + overBytes(tree, true)
	set, err := re2.CompileSetWithOptions([]string{expr}, re2.CompileOptions{Latin1: true, MaxMem: dfaMemory})
	if err != nil {
		return nil
	}
	return &dfa{set: set, weight: make([]byte, dfaMemory)}
}

// mayMatch reports whether any of lines may have a hit. RE2 cannot be interrupted,
// and at worst builds a state at each byte, so it is not asked about much.
func (d *dfa) mayMatch(m *matcher, lines []byte) (bool, error) {
	steps := len(lines) * (len(m.program.insts) + dfaStateSteps)
	if steps > maxDFASteps {
		return true, nil
	}
	if err := m.work.spend(steps); err != nil {
		return false, err
	}
	matched, err := d.set.FindAllWithError(bytes.TrimSuffix(lines, []byte("\n")), 1)
	return err != nil || len(matched) > 0, nil //nolint:nilerr // A DFA that gives up rules nothing out.
}

// overBytes spells an expression that matches the bytes of all that re matches in
// a line, and perhaps more. It takes invalid UTF-8 as it comes. last says that
// nothing follows re in the pattern.
func overBytes(re *syntax.Regexp, last bool) string {
	var parts []string
	for i, sub := range re.Sub {
		subLast := re.Op == syntax.OpAlternate || re.Op == syntax.OpCapture || re.Op == syntax.OpConcat && i == len(re.Sub)-1
		parts = append(parts, "(?:"+overBytes(sub, last && subLast)+")")
	}
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			var ranges []rune
			for _, variant := range caseVariants(r, re.Flags) {
				ranges = append(ranges, variant, variant)
			}
			parts = append(parts, classOverBytes(ranges))
		}
	case syntax.OpCharClass:
		return classOverBytes(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return classOverBytes([]rune{0, unicode.MaxRune})
	case syntax.OpBeginLine, syntax.OpBeginText:
		return `(?m:^)`
	case syntax.OpEndLine, syntax.OpEndText:
		if last {
			return `\r*(?m:$)`
		}
	case syntax.OpWordBoundary:
		return `\b`
	case syntax.OpNoWordBoundary:
		return `\B`
	case syntax.OpAlternate:
		return strings.Join(parts, "|")
	case syntax.OpStar:
		return parts[0] + "*"
	case syntax.OpPlus:
		return parts[0] + "+"
	case syntax.OpQuest:
		return parts[0] + "?"
	case syntax.OpRepeat:
		if re.Max < 0 {
			return fmt.Sprintf("%s{%d,}", parts[0], re.Min)
		}
		return fmt.Sprintf("%s{%d,%d}", parts[0], re.Min, re.Max)
	}
	return strings.Join(parts, "")
}

// classOverBytes is [overBytes] for one character out of ranges. Beyond ASCII, all
// but a few characters are widened to any.
func classOverBytes(ranges []rune) string {
	// A NUL is never in a filterView, and keeps the class from being empty.
	ascii, others, wide := `[\x00`, "", false
	for pair := range slices.Chunk(ranges, 2) {
		lo, hi := pair[0], pair[1]
		for _, part := range [...][2]rune{{lo, min(hi, '\n'-1)}, {max(lo, '\n'+1), min(hi, unicode.MaxASCII)}} {
			if part[0] <= part[1] {
				ascii += fmt.Sprintf(`\x%02x-\x%02x`, part[0], part[1])
			}
		}
		if hi <= unicode.MaxASCII {
			continue
		}
		if wide = lo < hi || hi == utf8.RuneError || len(ranges) > 2*maxClassLiterals || wide; !wide {
			others += "|"
			for _, b := range []byte(string(hi)) {
				others += fmt.Sprintf(`\x%02x`, b)
			}
		}
	}
	if wide {
		others = `|[\x80-\xff][\x80-\xbf]*`
	}
	return "(?:" + ascii + "]" + others + ")"
}

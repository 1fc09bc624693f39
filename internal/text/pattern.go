package text

import (
	"bytes"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"sync"
)

const (
	// maxProgramSize bounds the steps that matching takes for each character.
	// Any literal of maxPatternLen fits.
	maxProgramSize = 5000

	// maxRegexpSteps bounds what is given to regexp, which cannot be interrupted.
	// On more, it would only do what a [machine] does.
	maxRegexpSteps = 1 << 18

	// maxLineSteps bounds the work on one line, or piece of one, to some seconds. A
	// search cannot resume inside that work, so with more it might never get on.
	maxLineSteps = 1<<31 - 1
)

// A Pattern is a compiled [Query]. It is safe for concurrent use.
type Pattern struct {
	mode          Mode
	invert        bool
	before, after int
	hints         hints

	re      *regexp.Regexp
	program *program
	filter  *prefilter // nil if a match need hold no literal
	lead    int        // the most bytes of a match that precede its literal

	// spelledOut is set if every hit is one of a few literals. Only assertions are
	// then left to check, which a machine does on the spot and a DFA no faster.
	spelledOut bool
	dfa        lazyDFA

	sizes  blockSizes
	blocks sync.Pool // of *block
}

// A span is the bytes [lo, hi) of a line's text.
type span struct{ lo, hi int }

func (s span) len() int { return s.hi - s.lo }

// Compile checks q and prepares it for searching. Any error is a fault in q.
func Compile(q Query) (*Pattern, error) {
	if err := q.check(); err != nil {
		return nil, err
	}
	t, err := translate(&q)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(t.expr, syntax.Perl&^syntax.OneLine)
	if err != nil {
		return nil, patternError(err)
	}
	if size := programSize(tree); size > maxProgramSize {
		return nil, fmt.Errorf("pattern is too complex: its repetitions expand to %d steps, over the limit of %d", size, maxProgramSize)
	}
	p := &Pattern{
		mode: q.Mode, invert: q.Invert, hints: t.hints,
		sizes: blockSizes{block: searchBlockSize, line: maxExactLine, overlap: pieceOverlap},
	}
	if q.Mode != CountOnly {
		p.before, p.after = q.Before, q.After
	}
	if p.re, err = regexp.Compile(t.expr); err != nil {
		return nil, patternError(err)
	}
	longest := q.Mode == WholeLines && !hasNonGreedy(tree)
	if longest {
		p.re.Longest()
	}
	p.dfa.tree = tree
	groups, tree := tree.CapNames(), tree.Simplify()
	if p.program, err = newProgram(tree, groups, longest); err != nil {
		return nil, patternError(err)
	}
	shape := shapeOf(tree)
	p.filter, p.lead = newPrefilter(shape.required.literals), shape.required.lead
	p.dfa.untilDue.Store(dfaAfter)
	if p.spelledOut = shape.exact && p.filter != nil; p.spelledOut {
		p.dfa.untilDue.Store(never)
	} else {
		p.sizes.line = min(max(maxLineSteps/len(p.program.insts), 2*searchBlockSize), maxExactLine) &^ 1
	}
	p.blocks.New = func() any { return &block{matcher: matcher{Pattern: p}} }
	return p, nil
}

// programSize estimates the instructions that re compiles to, without
// allocating them.
func programSize(re *syntax.Regexp) int {
	if re.Op == syntax.OpLiteral {
		return len(re.Rune)
	}
	size := 1
	for _, sub := range re.Sub {
		size += programSize(sub)
	}
	if re.Op == syntax.OpRepeat {
		size *= max(re.Min, re.Max, 1)
	}
	return size
}

func hasNonGreedy(re *syntax.Regexp) bool {
	return re.Flags&syntax.NonGreedy != 0 || slices.ContainsFunc(re.Sub, hasNonGreedy)
}

// A matcher finds a pattern's hits, for one goroutine at a time.
type matcher struct {
	*Pattern
	work    pace
	machine machine
}

// find returns the first hit that starts at text[from] or later. text is the
// visible text of a line, or of a piece of one. A hit leaves a character free at
// each cut, so that assertions see the line as it is.
func (m *matcher) find(text []byte, from int, cut cutEnds) (hit span, found bool, err error) {
	asserts := m.program.asserts
	steps := (len(text) - from + 1) * len(m.program.insts)
	if steps > maxRegexpSteps || cut.start || cut.end || asserts&wordEdges != 0 || asserts != 0 && (from > 0 || m.spelledOut) ||
		asserts&lineEdges != 0 && bytes.IndexByte(text, '\r') >= 0 {
		return m.simulate(text, from, cut)
	}
	if asserts == 0 {
		if from, _, err = m.skipToLiteral(text, from); from < 0 {
			return span{}, false, err
		}
	}
	if err := m.work.spend(steps); err != nil {
		return span{}, false, err
	}
	loc := m.re.FindIndex(text[from:])
	if loc == nil {
		return span{}, false, nil
	}
	return span{from + loc[0], from + loc[1]}, true, nil
}

// skipToLiteral returns the first place from text[from] on where a hit may
// start, and where the literal is that it would hold; or -1 if there is none.
func (m *matcher) skipToLiteral(text []byte, from int) (start, literal int, err error) {
	if m.filter == nil {
		return from, len(text), nil
	}
	at, err := m.filter.index(&m.work, text[from:])
	if at < 0 {
		return -1, -1, err
	}
	return UTF8.charStart(text, from+max(0, at-m.filter.stride-m.lead)), from + at, nil
}

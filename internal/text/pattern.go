package text

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"regexp/syntax"
	"sync"
	"unicode/utf8"
)

const (
	// MaxContext is the most lines that a match may bring from each side. It
	// bounds a match's size, and what a resumed search reads again.
	MaxContext = 20

	// maxPatternLen leaves room for a long list of test names.
	maxPatternLen = 4096

	// maxProgramSize bounds the steps that matching takes for each character.
	// Any literal of maxPatternLen fits.
	maxProgramSize = 5000

	// maxBlindSteps bounds the matching done without a look at the context, to
	// some tens of milliseconds.
	maxBlindSteps = 1 << 22
)

// A Query says what to search for.
type Query struct {
	Pattern    string // RE2 syntax, matched against one line at a time
	Literal    bool   // Pattern is plain text, as with grep -F
	IgnoreCase bool
	Context    int // lines wanted before and after each match
}

// A Pattern is a compiled [Query]. It is safe for concurrent use.
type Pattern struct {
	re           *regexp.Regexp
	cutRegexps   map[cutEnds]func() (*regexp.Regexp, error)
	programSize  int
	filter       *prefilter // nil if a match need hold no literal
	lead         int        // the most bytes of a match that precede its literal
	contextLines int
	sizes        blockSizes
	blocks       sync.Pool // of *block
}

// cutEnds says on which sides a text stops short of its line's own ends.
type cutEnds struct{ start, end bool }

// A span is the bytes [lo, hi) of a line's plain text.
type span struct{ lo, hi int }

// Compile checks q and prepares it for searching. Any error is a fault in q.
func Compile(q Query) (*Pattern, error) {
	if q.Context < 0 || q.Context > MaxContext {
		return nil, fmt.Errorf("context of %d lines is outside the range 0 to %d", q.Context, MaxContext)
	}
	if len(q.Pattern) > maxPatternLen {
		return nil, fmt.Errorf("pattern of %d bytes exceeds the limit of %d", len(q.Pattern), maxPatternLen)
	}
	expr, flags, flagPrefix := q.Pattern, syntax.Perl, ""
	if q.Literal {
		expr = regexp.QuoteMeta(expr)
	}
	if q.IgnoreCase {
		flags, flagPrefix = flags|syntax.FoldCase, "(?i)"
	}
	tree, err := syntax.Parse(expr, flags)
	if err != nil {
		return nil, patternError(err)
	}
	size := programSize(tree)
	if size > maxProgramSize {
		return nil, fmt.Errorf("pattern is too complex: its repetitions expand to %d steps, over the limit of %d", size, maxProgramSize)
	}
	expr = flagPrefix + expr
	re, err := regexp.Compile(expr)
	if err != nil {
		return nil, patternError(err)
	}
	required := shapeOf(tree.Simplify()).required
	return &Pattern{
		re: re,
		cutRegexps: map[cutEnds]func() (*regexp.Regexp, error){
			{start: true}:            surrounded(`(?s:.)`, expr, ``),
			{end: true}:              surrounded(``, expr, `(?s:.)`),
			{start: true, end: true}: surrounded(`(?s:.)`, expr, `(?s:.)`),
		},
		programSize:  size,
		filter:       newPrefilter(required.literals),
		lead:         required.lead,
		contextLines: q.Context,
		sizes:        blockSizes{block: searchBlockSize, line: maxExactLine, overlap: pieceOverlap},
		blocks:       sync.Pool{New: func() any { return new(block) }},
	}, nil
}

// patternError quotes the faulty part of a pattern, which is the user's text.
func patternError(err error) error {
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		return fmt.Errorf("invalid pattern: %s: %#q", fault.Code, fault.Expr)
	}
	return fmt.Errorf("invalid pattern: %w", err)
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

// surrounded compiles expr between two others, on first use: only long lines
// need it.
func surrounded(before, expr, after string) func() (*regexp.Regexp, error) {
	return sync.OnceValues(func() (*regexp.Regexp, error) {
		re, err := regexp.Compile(before + `(?:` + expr + `)` + after)
		if err != nil { // An open \Q quotes the closing bracket.
			re, err = regexp.Compile(before + `(?:` + expr + `\E)` + after)
		}
		if err != nil {
			return nil, errors.New("pattern nests too deeply to be matched on a long line")
		}
		return re, nil
	})
}

// find returns the first hit in text, the plain text of a line or a piece of
// one. A hit leaves a character free at each cut, so that ^, $ and \b see the
// line as it is.
func (p *Pattern) find(ctx context.Context, text []byte, cut cutEnds) (hit span, found bool, err error) {
	skipped := 0
	if p.filter != nil && len(text) > maxMatchText {
		at, candidate, err := p.filter.clearUpTo(ctx, text)
		if !candidate {
			return span{}, false, err
		}
		if skipped = UTF8.charStart(text, max(0, at-p.lead-maxCharLen)); skipped > 0 {
			text, cut.start = text[skipped:], true
		}
	}
	re := p.re
	if cut.start || cut.end {
		if re, err = p.cutRegexps[cut](); err != nil {
			return span{}, false, err
		}
	}
	var loc []int
	if len(text) <= maxBlindSteps/(p.programSize+1) {
		loc = re.FindIndex(text)
	} else {
		loc = re.FindReaderIndex(&cancellableRunes{ctx: ctx, rest: text})
	}
	if err := ctx.Err(); err != nil || loc == nil {
		return span{}, false, err
	}
	if cut.start {
		_, size := utf8.DecodeRune(text[loc[0]:])
		loc[0] += size
	}
	if cut.end {
		_, size := utf8.DecodeLastRune(text[:loc[1]])
		loc[1] -= size
	}
	return span{skipped + loc[0], skipped + loc[1]}, true, nil
}

// cancellableRunes feeds a regexp until its context ends. The regexp takes that
// for the end of the text, so its answer is then void.
type cancellableRunes struct {
	ctx  context.Context
	rest []byte
	read uint8 // wraps round, which spaces the looks at ctx
}

func (c *cancellableRunes) ReadRune() (r rune, size int, err error) {
	if c.read++; len(c.rest) == 0 || c.read == 0 && c.ctx.Err() != nil {
		c.rest = nil
		return 0, 0, io.EOF
	}
	r, size = utf8.DecodeRune(c.rest)
	c.rest = c.rest[size:]
	return r, size, nil
}

package archive

import (
	"errors"
	"slices"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/fault"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/glob"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/seekable"
)

const maxExamples = 5

// A GapKind is a reason for which an answer may lack something.
type GapKind uint8

// The kinds of gap.
const (
	GapBinary GapKind = iota
	GapExcluded
	GapUnsupported
	GapCorrupt
	GapLongLine
	GapLimit

	GapInnerArchive
	GapNUL
	GapInvalidBytes
	GapUTF16
	GapCutShort
	GapTrailingBytes
)

// A Gap counts the files that one kind concerns.
type Gap struct {
	Kind  GapKind
	Files int64
	// Examples are the first paths. One that is too long to ask for is cut.
	Examples []string
	// Glob leads into the files of a GapInnerArchive.
	Glob string

	sharedGlob string
}

// Gaps says what an answer may lack, so that none looks complete when it is not.
type Gaps []Gap

// Add counts a file, and returns its Gap.
func (g *Gaps) Add(path string, kind GapKind) *Gap {
	i := slices.IndexFunc(*g, func(gap Gap) bool { return gap.Kind == kind })
	if i < 0 {
		i, *g = len(*g), append(*g, Gap{Kind: kind})
	}
	gap := &(*g)[i]
	if gap.Files++; len(gap.Examples) < maxExamples {
		gap.Examples = append(gap.Examples, strings.Clone(strings.ToValidUTF8(path[:min(len(path), entrypath.MaxLength)], "")))
	}
	return gap
}

// AddFailure counts a file whose reading failed by its own fault; see [IsOwnFault].
func (g *Gaps) AddFailure(path string, err error) {
	_, overLimit := errors.AsType[*fault.LimitError](err)
	switch {
	case errors.Is(err, ErrExcluded):
		g.Add(path, GapExcluded)
	case errors.Is(err, fault.ErrCorrupt):
		g.Add(path, GapCorrupt)
	case overLimit, errors.Is(err, budget.ErrTooLarge):
		g.Add(path, GapLimit)
	default:
		g.Add(path, GapUnsupported)
	}
}

// AddDamage counts a file whose end has damage, if it has.
func (g *Gaps) AddDamage(path string, damage seekable.Damage) {
	switch damage {
	case seekable.CutShort:
		g.Add(path, GapCutShort)
	case seekable.TrailingBytes:
		g.Add(path, GapTrailingBytes)
	}
}

// AddArchive counts an inner archive that a walk did not enter.
func (g *Gaps) AddArchive(step Step) {
	gap := g.Add(step.Path, GapInnerArchive)
	switch shared := step.InnerGlob(); {
	case gap.Files == 1:
		gap.Glob, gap.sharedGlob = glob.Quote(step.Path)+entrypath.InnerSeparator+"**", shared
	case gap.sharedGlob == shared:
		gap.Glob = shared
	default:
		gap.Glob, gap.sharedGlob = strings.Repeat("**/*"+entrypath.InnerSeparator, step.Depth()+1)+"**", ""
	}
}

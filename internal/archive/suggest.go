package archive

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/catalog"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
)

const maxSuggestions = 20

type suggestion struct {
	distance int
	shared   int // The length of the prefix shared with the wanted path.
	name     string
}

func compareSuggestions(a, b suggestion) int {
	if order := cmp.Or(a.distance-b.distance, b.shared-a.shared); order != 0 {
		return order
	}
	return strings.Compare(a.name, b.name)
}

// suggest returns the readable files of c whose names are nearest to wanted.
func (c *container) suggest(ctx context.Context, wanted string) ([]string, error) {
	wanted, _, _ = strings.Cut(entrypath.Tidy(strings.TrimSpace(wanted)), entrypath.InnerSeparator)
	wantedBase, wantedExt := path.Base(wanted), path.Ext(wanted)
	best := make([]suggestion, 0, maxSuggestions+1)
	pacer := budget.Pacer{Budget: c.reader.funds.Lease}
	defer pacer.Pause()
	for i := range c.Len() {
		if err := pacer.Step(ctx); err != nil {
			return nil, err
		}
		name := c.Name(i)
		s := suggestion{distance: distance(wanted, wantedBase, wantedExt, name), shared: sharedPrefix(wanted, name), name: name}
		if len(best) == maxSuggestions && compareSuggestions(s, best[maxSuggestions-1]) > 0 {
			continue
		}
		if m := c.member(i); m.Type() == catalog.TypeFile && m.Unreadable() == "" {
			at, _ := slices.BinarySearchFunc(best, s, compareSuggestions)
			best = slices.Insert(best, at, s)[:min(len(best)+1, maxSuggestions)]
		}
	}
	paths := make([]string, len(best))
	for i, s := range best {
		paths[i] = c.prefix + s.name
	}
	return paths, nil
}

// distance ranks the likely mistakes by which name became wanted. It takes
// time in proportion to name alone, however long wanted is.
func distance(wanted, wantedBase, wantedExt, name string) int {
	const typo = 2 // The most bytes in which a mistyped base name differs.
	base := path.Base(name)
	switch {
	case len(name) == len(wanted) && strings.EqualFold(name, wanted):
		return 0
	case base == wantedBase && (strings.HasSuffix(name, wanted) || strings.HasSuffix(wanted, name)):
		return 1 // A directory left out, or one too many.
	case base == wantedBase:
		return 2
	case len(base) == len(wantedBase) && strings.EqualFold(base, wantedBase):
		return 3
	case strings.HasPrefix(base, wantedBase),
		sharedPrefix(base, wantedBase)+sharedSuffix(base, wantedBase)+typo >= max(len(base), len(wantedBase)):
		return 4
	case path.Ext(base) == wantedExt:
		return 5
	}
	return 6
}

func sharedPrefix(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

func sharedSuffix(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}

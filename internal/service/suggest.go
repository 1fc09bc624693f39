package service

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/rangezip"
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

// suggest returns the readable files of a whose names are nearest to wanted.
func suggest(a *archive, wanted string) []string {
	wanted, _, _ = strings.Cut(entrypath.Tidy(strings.TrimSpace(wanted)), entrypath.InnerSeparator)
	best := make([]suggestion, 0, maxSuggestions+1)
	for i := range a.Len() {
		name := a.Name(i)
		s := suggestion{distance: distance(wanted, name), shared: sharedPrefix(wanted, name), name: name}
		if len(best) == maxSuggestions && compareSuggestions(s, best[maxSuggestions-1]) > 0 {
			continue
		}
		if entry := a.Entry(i); entry.Type == rangezip.TypeFile && entry.Unreadable() == "" {
			at, _ := slices.BinarySearchFunc(best, s, compareSuggestions)
			best = slices.Insert(best, at, s)[:min(len(best)+1, maxSuggestions)]
		}
	}
	paths := make([]string, len(best))
	for i, s := range best {
		paths[i] = a.prefix + s.name
	}
	return paths
}

// distance ranks the likely mistakes by which name became wanted.
func distance(wanted, name string) int {
	const typo = 2 // The most bytes in which a mistyped base name differs.
	wantedBase, base := path.Base(wanted), path.Base(name)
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
	case path.Ext(base) == path.Ext(wantedBase):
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

package archive

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/catalog"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/glob"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/seekable"
)

const (
	// maxDirectories is enough to choose from and few enough to read.
	maxDirectories = 50
	// longestDirectory leaves out totals that would fill a page with one name.
	longestDirectory = 1024
	// These are generous weights, without any strings.
	totalBytes, memberBytes = 64, 320
)

// A Listing is the entries of a [Selection], sorted bytewise by path. It is cached,
// so a page costs no more than its own entries.
type Listing struct {
	*cachedListing
	// Gaps are the inner archives that are not listed, or not whole.
	Gaps Gaps
	root *container
}

type cachedListing struct {
	// Entries of one archive are kept by number, and those of several whole.
	numbers []uint32
	members []Member
	gaps    Gaps

	// Directories are the totals of the fullest directories, one level below the
	// deepest that all entries share, since that is where a caller can narrow down.
	Directories []DirectoryTotal
}

// A DirectoryTotal counts the entries below a directory, at any depth.
type DirectoryTotal struct {
	Path          string
	Entries, Size int64
}

// Len returns the number of entries.
func (l Listing) Len() int { return len(l.numbers) + len(l.members) }

// At returns entry i, which cannot be read from.
func (l Listing) At(i int) Member {
	if l.members != nil {
		return l.members[i]
	}
	return l.root.member(int(l.numbers[i])).shown()
}

// List returns the entries that s selects. s has one glob, and nothing else.
func (s *Selection) List(ctx context.Context) (l Listing, err error) {
	r, route := s.root.reader, s.routes[0]
	l.root = s.root
	key := s.root.key + "?" + route.here.String()
	if route.inner != nil {
		key += Digest(r.config.RuleTexts...) // The rules decide which archives are opened.
	}
	l.cachedListing, err = load(ctx, r, r.funds.Lease, key, func(weight budget.Weight) (_ *cachedListing, err error) {
		built := Listing{cachedListing: &cachedListing{}, root: s.root}
		if err := weight.Grow(ctx, maxDirectories*(longestDirectory+totalBytes)); err != nil {
			return nil, err
		}
		if route.inner == nil {
			built.numbers, err = s.root.matching(ctx, route.here.in(s.root), weight)
		} else {
			err = s.Walk(ctx, nil, &collector{listing: built.cachedListing, weight: weight})
			slices.SortStableFunc(built.members, func(a, b Member) int { return strings.Compare(a.Path, b.Path) })
		}
		built.Directories = built.totalByDirectory()
		return built.cachedListing, err
	})
	if err != nil {
		return l, err
	}
	if l.Gaps = l.gaps; route.inner == nil && s.root.damage != seekable.Undamaged {
		l.Gaps.AddDamage(s.root.path(), s.root.damage)
	}
	return l, nil
}

// matching returns the numbers of the listed entries that m matches, sorted by name.
func (c *container) matching(ctx context.Context, m matcher, weight budget.Weight) ([]uint32, error) {
	const numberBytes = 4
	sorted := c.Sorted()
	var (
		ranges [][2]int
		most   int
	)
	for _, g := range []glob.Glob{m.Glob, m.below} {
		for start, end := range g.Candidates(len(sorted), func(i int) string { return c.Name(int(sorted[i])) }) {
			ranges, most = append(ranges, [2]int{start, end}), min(most+end-start, len(sorted))
		}
	}
	slices.SortFunc(ranges, func(a, b [2]int) int { return cmp.Compare(a[0], b[0]) })
	if err := weight.Grow(ctx, int64(most)*numberBytes); err != nil {
		return nil, err
	}
	numbers, next := make([]uint32, 0, most), 0
	pacer := budget.Pacer{Budget: c.reader.funds.Lease}
	defer pacer.Pause()
	for _, r := range ranges {
		for next = max(next, r[0]); next < r[1]; next++ {
			if err := pacer.Step(ctx); err != nil {
				return nil, err
			}
			if m.matches(c.Name(int(sorted[next]))) {
				numbers = append(numbers, sorted[next])
			}
		}
	}
	return numbers, nil
}

// A collector lists the steps of a walk.
type collector struct {
	listing *cachedListing
	weight  budget.Weight
}

func (c *collector) Leave(_ context.Context, release func(), _ bool) { release() }

func (c *collector) Visit(ctx context.Context, step Step) error {
	switch {
	case step.Kind == Unopened:
		c.listing.gaps.AddFailure(step.Path, step.Err)
	case step.Kind == Damaged:
		c.listing.gaps.AddDamage(step.Path, step.Damage)
	case step.Kind == Selected && step.Name != "" && !step.Has(catalog.Hidden):
		// The strings are copied, so that the names of an evicted table can be freed.
		m := Member{Entry: step.shown().Entry, Path: strings.Clone(step.Path)}
		m.Name = m.Path[len(m.Path)-len(m.Name):]
		c.listing.members = append(c.listing.members, m)
		return c.weight.Grow(ctx, memberBytes+int64(len(m.Path)+len(m.Link)))
	}
	return nil
}

// nameAndSize returns those of entry i, and makes no string.
func (l Listing) nameAndSize(i int) (name string, size int64) {
	if l.members != nil {
		return l.members[i].Path, l.members[i].Size
	}
	entry := l.root.Entry(int(l.numbers[i]))
	return entry.Name, entry.Size
}

func (l Listing) totalByDirectory() (fullest []DirectoryTotal) {
	if l.Len() == 0 {
		return nil
	}
	shared, _ := l.nameAndSize(0)
	last, _ := l.nameAndSize(l.Len() - 1)
	shared = shared[:sharedPrefix(shared, last)]
	shared = shared[:strings.LastIndexByte(shared, '/')+1]

	keep := func(t DirectoryTotal) {
		at := sort.Search(len(fullest), func(i int) bool { return fullest[i].Entries < t.Entries })
		if t.Entries > 0 && at < maxDirectories && len(t.Path) <= longestDirectory {
			fullest = slices.Insert(fullest, at, t)[:min(len(fullest)+1, maxDirectories)]
		}
	}
	direct, current := DirectoryTotal{Path: shared}, DirectoryTotal{}
	for i := range l.Len() {
		name, size := l.nameAndSize(i)
		t := &direct
		if slash := strings.IndexByte(name[len(shared):], '/'); slash >= 0 {
			if directory := name[:len(shared)+slash+1]; directory != current.Path {
				keep(current)
				current = DirectoryTotal{Path: directory}
			}
			t = &current
		}
		t.Entries++
		t.Size += size
	}
	keep(current)
	keep(direct)

	prefix := l.root.prefix
	if l.members != nil {
		prefix = ""
	}
	for i, t := range fullest {
		fullest[i].Path = cmp.Or(strings.Clone(prefix+t.Path), "./")
	}
	return fullest
}

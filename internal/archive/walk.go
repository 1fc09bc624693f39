package archive

import (
	"context"
	"errors"
	"slices"
	"sort"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/byterange"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/catalog"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/fault"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/seekable"
)

const (
	// BatchBytes is the longest range in which neighbouring files are fetched together.
	BatchBytes = 1 << 20
	// BatchGap is the longest gap between them: it takes less time to download than to ask around.
	BatchGap = 128 << 10
	// serialGap is downloaded or decoded to save one costly request.
	serialGap = 16 << 20
)

// A Trail says where a walk goes on: the number of an entry and, if it goes on inside
// that entry, of one in there, and so on. The empty Trail is the start.
type Trail []int

// A StepKind says what a walk has come to.
type StepKind uint8

// The kinds of step.
const (
	// Selected is an entry that the query selects.
	Selected StepKind = iota
	// Unopened is an inner archive that the query leads into and that could not be
	// opened. [Step.Err] says why.
	Unopened
	// Damaged is an inner archive whose members have all been visited, and that
	// may lack some. [Step.Damage] says why.
	Damaged
	// Passed is a file that the query does not select, although it looks like an
	// archive whose members it would.
	Passed
	// Probed is a file that the query would lead into, if it were an archive.
	Probed
)

// A Step is one thing that a walk has come to.
type Step struct {
	Member
	Kind   StepKind
	Err    error
	Damage seekable.Damage
	// Entered is set for a selected entry that the query also leads into.
	Entered bool

	route *route
	level *level
}

// MayRead reports whether s is a selected entry that is neither unreadable nor excluded.
func (s Step) MayRead() bool { return s.Kind == Selected && s.Unreadable() == "" && !s.Excluded() }

// Trail returns where a walk goes on that starts with s.
func (s Step) Trail() Trail { return append(slices.Clone(s.level.trail), s.number) }

// Next returns where a walk goes on after s.
func (s Step) Next() Trail {
	trail := s.Trail()
	if s.Kind == Selected {
		return append(trail, 0) // The query may lead into it as well.
	}
	trail[len(trail)-1]++
	return trail
}

// InnerGlob returns a glob that leads into s, and into others that the query has
// treated alike.
func (s Step) InnerGlob() string {
	if s.Kind == Passed && !s.route.here.matches(s.Name) {
		return s.route.intoPassed
	}
	return s.route.intoSelected()
}

// Depth returns how many inner archives s lies in.
func (s Step) Depth() int { return s.in.depth }

// Serial reports whether s is best read after the steps before it have been, and
// before those after it are: each request for its archive's bytes is costly.
func (s Step) Serial() bool { return s.in.serial }

// Beside reports whether s lies in the same archive as other.
func (s Step) Beside(other Step) bool { return s.level == other.level }

// A Batch is bytes of an archive that have been fetched for several steps.
type Batch struct{ overlay *byterange.Overlay }

// Prefetch fetches the bytes [start, end) of s's archive.
func (s Step) Prefetch(ctx context.Context, start, end int64) (Batch, error) {
	overlay, err := byterange.Prefetch(ctx, s.bytes, start, end-start)
	return Batch{overlay}, err
}

// From returns s, to be read from a Batch of its archive. The zero Batch holds nothing.
func (s Step) From(b Batch) Step {
	if b.overlay != nil {
		s.bytes = b.overlay
	}
	return s
}

// A Visitor takes the steps of a walk.
type Visitor interface {
	Visit(ctx context.Context, step Step) error
	// Leave follows the last step in an archive, also when the walk fails. The
	// Visitor calls release once it has finished reading those steps. If urgent is
	// set, it does so before it returns: the walk has no memory to spare for an archive
	// that it has left.
	Leave(ctx context.Context, release func(), urgent bool)
}

// Walk visits what s selects from a trail on, in the order in which it is stored.
// It fetches only what it takes to open inner archives. A Trail from elsewhere
// leads to some part of s.
func (s *Selection) Walk(ctx context.Context, from Trail, v Visitor) error {
	l := s.newLevel(s.root, s.routes, nil, s.Funds().Lease.Part())
	// The step for the archive's own damage is numbered as if it were its last entry.
	root := Member{Path: s.root.path(), in: s.root, number: s.root.Len()}
	if err := l.walk(ctx, from, v); err != nil || s.root.damage == seekable.Undamaged || len(from) > 0 && from[0] > root.number {
		return err
	}
	return v.Visit(ctx, Step{Member: root, Kind: Damaged, Damage: s.root.damage, level: l})
}

// A level is a walk through one archive.
type level struct {
	selection *Selection
	in        *container
	routes    []route
	trail     Trail
	lease     *budget.Lease
	pacer     budget.Pacer

	forward *byterange.Forward // Set if in is serial.
	// probed holds the entries that were last looked at to see if they are archives.
	probed *byterange.Overlay
}

func (s *Selection) newLevel(c *container, routes []*route, trail Trail, lease *budget.Lease) *level {
	l := &level{selection: s, in: c, trail: trail, lease: lease, pacer: budget.Pacer{Budget: lease}}
	for _, r := range routes {
		local := *r
		local.here, local.into = r.here.in(c), r.into.in(c)
		l.routes = append(l.routes, local)
	}
	if c.serial {
		l.forward = &byterange.Forward{Base: c.bytes, MaxGap: serialGap, RunEnd: func(off int64) int64 {
			first := sort.Search(c.Len(), func(i int) bool { return c.Entry(i).Start > off })
			return l.runEnd(first, off, serialGap, seekable.Rest, l.reads)
		}}
	}
	return l
}

func (l *level) close() {
	if l.forward != nil {
		l.forward.Close()
	}
	l.lease.Release()
}

func (l *level) member(number int) Member {
	m := l.in.member(number)
	if l.forward != nil {
		m.bytes = l.forward
	}
	return m
}

// selecting returns the route that selects name, or nil.
func (l *level) selecting(name string) *route {
	for i := range l.routes {
		if r := &l.routes[i]; r.here.matches(name) {
			if s := l.selection; len(s.include) > 0 && !anyMatches(s.include, l.in, name) || anyMatches(s.exclude, l.in, name) {
				return nil
			}
			return r
		}
	}
	return nil
}

// passing returns a route that would select files in an archive called name, or nil.
func (l *level) passing(name string) *route {
	if !entrypath.LooksLikeArchive(name) || anyMatches(l.selection.exclude, l.in, name) {
		return nil
	}
	for i := range l.routes {
		// A name that the route matches has been left out only by [Query.Include].
		if r := &l.routes[i]; r.here.matches(name) || r.passing != nil && r.passing.Matches(name) {
			return r
		}
	}
	return nil
}

// leadingInto returns the routes that go on inside name.
func (l *level) leadingInto(name string) (inner []*route) {
	for i := range l.routes {
		if r := &l.routes[i]; r.inner != nil && r.into.matches(name) && !anyMatches(l.selection.exclude, l.in, name) {
			inner = append(inner, r.inner)
		}
	}
	return inner
}

func (l *level) probes(name string) bool { return len(l.leadingInto(name)) > 0 }
func (l *level) reads(name string) bool  { return l.selecting(name) != nil || l.probes(name) }

// runEnd returns the end of a run that starts at off and goes on with the wanted
// entries from number on, within a gap and a length.
func (l *level) runEnd(number int, off, maxGap, maxLen int64, wanted func(name string) bool) int64 {
	end := off
	for number = max(number-1, 0); number < l.in.Len(); number++ {
		entry := l.in.Entry(number)
		entryEnd := l.in.format.end(entry)
		if entry.Start-end > maxGap || entryEnd-off > maxLen {
			break
		}
		if wanted(entry.Name) {
			end = max(end, entryEnd)
		}
	}
	return end
}

func (l *level) walk(ctx context.Context, from Trail, v Visitor) error {
	// A serial archive also holds the decoders of its stream.
	defer func() { v.Leave(ctx, l.close, l.in.serial || !l.lease.CountAsBorrowed()) }()
	defer l.pacer.Pause()
	first := 0
	if len(from) > 0 {
		first, from = max(from[0], 0), from[1:]
	}
	for number := first; number < l.in.Len(); number, from = number+1, nil {
		if err := l.pacer.Step(ctx); err != nil {
			return err
		}
		name := l.in.Name(number)
		step, inner := Step{Kind: Selected, route: l.selecting(name), level: l}, l.leadingInto(name)
		if step.route == nil && len(inner) == 0 {
			step.Kind, step.route = Passed, l.passing(name)
		}
		if step.route != nil && len(from) == 0 {
			l.pacer.Pause()
			step.Member, step.Entered = l.member(number), len(inner) > 0
			if err := v.Visit(ctx, step); err != nil {
				return err
			}
		}
		if len(inner) > 0 {
			l.pacer.Pause()
			if err := l.enter(ctx, l.member(number), inner, from, v); err != nil {
				return err
			}
		}
	}
	return nil
}

// enter walks m if it is an archive.
func (l *level) enter(ctx context.Context, m Member, routes []*route, from Trail, v Visitor) error {
	if m.Type() != catalog.TypeFile || m.Size == 0 {
		return nil
	}
	step, lease := Step{Member: m, level: l}, l.lease.Part()
	inner, err := l.probe(ctx, m, lease)
	if inner == nil || err != nil {
		lease.Release()
		if step.Kind, step.Err = Unopened, err; err == nil {
			step.Kind = Probed
		} else if !IsOwnFault(err) {
			return err
		}
		return v.Visit(ctx, step)
	}
	if err := l.selection.newLevel(inner, routes, step.Trail(), lease).walk(ctx, from, v); err != nil || inner.damage == seekable.Undamaged {
		return err
	}
	step.Kind, step.Damage = Damaged, inner.damage
	return v.Visit(ctx, step)
}

// IsOwnFault reports whether err concerns one file alone, so that others can
// still be read.
func IsOwnFault(err error) bool {
	_, overLimit := errors.AsType[*fault.LimitError](err)
	return overLimit || errors.Is(err, ErrExcluded) || errors.Is(err, fault.ErrCorrupt) || errors.Is(err, fault.ErrUnsupported) ||
		errors.Is(err, budget.ErrTooLarge)
}

// probe opens m if it is an archive, with what lease then holds.
func (l *level) probe(ctx context.Context, m Member, lease *budget.Lease) (*container, error) {
	funds := Funds{Lease: lease, Allowance: l.selection.Funds().Allowance, Passing: true}
	if err := m.refuse(ctx, funds); err != nil {
		return nil, m.Blame(err)
	}
	if _, err := lease.Reserve(ctx, BatchBytes+m.Memory()); err != nil {
		return nil, err
	}
	start, end := m.Span()
	if end-start <= BatchBytes && (l.probed == nil || !l.probed.Holds(start, end)) {
		probed, err := byterange.Prefetch(ctx, m.bytes, start, max(end, l.runEnd(m.number+1, start, BatchGap, BatchBytes, l.probes))-start)
		if err != nil {
			return nil, err
		}
		probed.Base, l.probed = l.in.bytes, probed
	}
	// An inner archive is read in an order of its own.
	if m.bytes = l.in.bytes; end-start <= BatchBytes {
		m.bytes = l.probed
	}
	if !entrypath.LooksLikeArchive(m.Name) {
		if file, err := m.decode(ctx, funds, 0); err != nil || !isArchive(file.Start) {
			return nil, m.Blame(err)
		}
	}
	funds.Passing = false
	return m.openInner(ctx, funds)
}

package archive

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/glob"
)

// maxGlobs bounds each list of a [Query], as every name is tried against them all.
const maxGlobs = 256

// A Query selects entries by their paths.
type Query struct {
	// Globs select what any of them matches, or all if there is none. The
	// separator in one opens the inner archives that match the part before it.
	Globs []string
	// Include and Exclude narrow that down. Each is matched against a file's whole
	// path, and against its name in its own archive.
	Include, Exclude []string
}

// A Selection is the entries that a [Query] selects.
type Selection struct {
	root             *container
	routes           []*route
	include, exclude []matcher
	id               string
}

// A route is a glob from one level of archives on.
type route struct {
	// whole is the glob as it was given.
	whole string
	// here selects entries at this level.
	here matcher
	// If inner is set, it applies inside the archives that into matches.
	into  matcher
	inner *route
	// If passing is set, it matches the archives whose files here would select if
	// they were unpacked where they are, and intoPassed selects those files.
	passing    *glob.Glob
	intoPassed string
}

// A matcher is a glob that also selects all below a directory that it spells.
type matcher struct {
	glob.Glob
	below glob.Glob
	// exact is the one name that a glob without wildcards spells, if it is listed.
	// Names that differ from that by normalisation are then other files.
	exact string
}

func newMatcher(pattern string) (m matcher, err error) {
	if m.Glob, err = glob.Compile(pattern); err != nil {
		return m, err
	}
	if m.below, err = glob.Compile(glob.Quote(m.String()) + "/"); err != nil {
		m.below = m.Glob // No directory's name is as long.
	}
	return m, nil
}

// in returns m for the names of one archive.
func (m matcher) in(c *container) matcher {
	if _, listed := c.Named(m.String()); listed && !m.HasWildcard() {
		m.exact = m.String()
	}
	return m
}

func (m *matcher) matches(name string) bool {
	if m.exact != "" {
		return name == m.exact || m.below.Matches(name)
	}
	return m.Matches(name) || m.below.Matches(name)
}

// Select opens the archive, and any inner ones that the query names outright.
func (r *Reader) Select(ctx context.Context, q Query) (s *Selection, err error) {
	if max(len(q.Globs), len(q.Include), len(q.Exclude)) > maxGlobs {
		return nil, &InvalidError{fmt.Errorf("there must not be more than %d globs", maxGlobs)}
	}
	if len(q.Globs) == 0 {
		q.Globs = []string{""}
	}
	s = &Selection{}
	var includeErr, excludeErr error
	s.include, includeErr = compileAll(q.Include)
	s.exclude, excludeErr = compileAll(q.Exclude)
	err = errors.Join(includeErr, excludeErr)
	for _, pattern := range q.Globs {
		if err == nil {
			_, err = glob.Split(pattern)
		}
	}
	if err != nil {
		return nil, &InvalidError{err}
	}
	if s.root, err = r.open(ctx); err != nil {
		return nil, err
	}
	for _, whole := range q.Globs {
		rest := whole
		if len(q.Globs) == 1 {
			if s.root, rest, err = s.root.descend(ctx, whole); err != nil {
				return nil, err
			}
		}
		route, err := newRoute(whole, rest)
		if _, isName := s.root.Lookup(rest); err != nil && isName {
			route, err = newRoute(whole, glob.Quote(rest))
		}
		if err != nil {
			return nil, &InvalidError{err}
		}
		s.routes = append(s.routes, route)
	}
	s.id = Digest(r.id, fmt.Sprintf("%q", q))
	return s, nil
}

func compileAll(patterns []string) (globs []matcher, _ error) {
	for _, pattern := range patterns {
		g, err := newMatcher(pattern)
		if err != nil {
			return nil, err
		}
		globs = append(globs, g)
	}
	return globs, nil
}

// newRoute compiles rest, with which whole ends.
func newRoute(whole, rest string) (r *route, err error) {
	r = &route{whole: whole}
	if r.here, err = newMatcher(rest); err != nil {
		return nil, err
	}
	levels, err := glob.Split(rest)
	if err != nil {
		return nil, err
	}
	if len(levels) > 1 {
		if r.into, err = newMatcher(levels[0]); err != nil {
			return nil, err
		}
		r.inner, err = newRoute(whole, rest[len(levels[0])+len(entrypath.InnerSeparator):])
		return r, err
	}
	if before, after, crosses := strings.Cut(rest, "**"); crosses {
		if passing, err := glob.Compile(before + "**"); err == nil {
			r.passing, r.intoPassed = &passing, strings.TrimSuffix(whole, rest)+before+"**/*"+entrypath.InnerSeparator+"**"+after
		}
	}
	return r, nil
}

// intoSelected returns a glob for all in the archives that r selects.
func (r *route) intoSelected() string {
	switch {
	case r.whole == "", strings.HasSuffix(r.whole, "/"):
		return r.whole + "**/*" + entrypath.InnerSeparator + "**"
	case strings.HasSuffix(r.whole, "**"):
		return r.whole + "/*" + entrypath.InnerSeparator + "**"
	}
	return r.whole + entrypath.InnerSeparator + "**"
}

// ID differs between any two selections, on any replica, unless they select the
// same entries of the same bytes.
func (s *Selection) ID() string { return s.id }

// Funds returns those of the call itself.
func (s *Selection) Funds() Funds { return s.root.reader.funds }

func anyMatches(globs []matcher, c *container, name string) bool {
	return slices.ContainsFunc(globs, func(m matcher) bool { return m.matches(name) || c.prefix != "" && m.matches(c.prefix+name) })
}

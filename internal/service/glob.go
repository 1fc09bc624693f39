package service

import (
	"context"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Matching can take a glob's length times its alternatives for each byte of a name.
const (
	maxGlobLength       = 512
	maxGlobAlternatives = 64
)

const globSyntax = `*?[]{}\`

// A glob selects entries by name. The zero value selects all.
type glob struct {
	pattern string
	// Every matching name starts and ends with these, which most fail quickly.
	prefix, suffix string
}

// openGlob opens the archive that pattern points into, and returns the glob for
// the names in it.
func (c *call) openGlob(ctx context.Context, pattern string) (*archive, glob, error) {
	if len(pattern) > maxGlobLength {
		return nil, glob{}, invalid("glob must not be longer than %d bytes", maxGlobLength)
	}
	if alternatives(pattern) > maxGlobAlternatives {
		return nil, glob{}, invalid("glob must not expand to more than %d alternatives", maxGlobAlternatives)
	}
	a, err := c.openArchive(ctx)
	if err != nil {
		return nil, glob{}, err
	}
	if a, pattern, err = c.descend(ctx, a, pattern, c.newBudget()); err != nil {
		return nil, glob{}, err
	}
	pattern = strings.TrimLeft(strings.TrimPrefix(pattern, "./"), "/")
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	if _, isName := a.Lookup(pattern); !isName && !doublestar.ValidatePattern(pattern) {
		return nil, glob{}, invalid("glob %q has an unclosed bracket or brace, or ends in a backslash", pattern)
	}
	return a, newGlob(pattern), nil
}

// alternatives returns a bound on what pattern's braces expand to.
func alternatives(pattern string) int {
	n := 1
	for _, group := range strings.Split(pattern, "{")[1:] {
		n = min(n*(strings.Count(group, ",")+1), maxGlobAlternatives+1)
	}
	return n
}

func newGlob(pattern string) glob {
	if pattern == "**" {
		return glob{}
	}
	g := glob{pattern: pattern, prefix: pattern}
	if first := strings.IndexAny(pattern, globSyntax); first >= 0 {
		// "**" can match nothing, and then takes a slash with it.
		g.prefix = strings.TrimSuffix(pattern[:first], "/")
		g.suffix = strings.Trim(pattern[strings.LastIndexAny(pattern, globSyntax)+1:], "/")
	}
	return g
}

// matches also accepts the pattern itself, so that a listed name such as
// "[id].js" selects its file.
func (g glob) matches(name string) bool {
	name = strings.TrimSuffix(name, "/")
	return g.pattern == "" || strings.HasPrefix(name, g.prefix) && strings.HasSuffix(name, g.suffix) &&
		(name == g.pattern || doublestar.MatchUnvalidated(g.pattern, name))
}

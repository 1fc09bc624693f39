package archive

import (
	"context"
	"fmt"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/catalog"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/seekable"
)

// maxSeparatorsTried bounds the look-ups for one level of a path. Only a name that
// itself holds the separator needs more than one.
const maxSeparatorsTried = 8

// Member returns the entry that a caller's path means. The rules see the path
// before the archive is opened, and the entry's own when it is read, so that no
// other spelling gets round them.
func (r *Reader) Member(ctx context.Context, path string) (Member, error) {
	if err := entrypath.Validate(path); err != nil {
		return Member{}, &InvalidError{fmt.Errorf("path %w: %.200q", err, path)}
	}
	if r.config.Rules.Excludes(path) {
		return Member{}, &PathError{Path: path, Err: ErrExcluded}
	}
	c, err := r.open(ctx)
	if err != nil {
		return Member{}, err
	}
	c, name, err := c.descend(ctx, path)
	if err != nil {
		return Member{}, err
	}
	number, ok := c.Lookup(name)
	if !ok {
		suggestions, err := c.suggest(ctx, name)
		if err != nil {
			return Member{}, err
		}
		return Member{}, &PathError{Path: path, Err: &NotFoundError{Suggestions: suggestions, Incomplete: c.damage != seekable.Undamaged}}
	}
	return c.member(number), nil
}

// descend follows a path or glob into the inner archives whose paths it starts
// with, and returns the innermost with the rest. An entry's own name may hold the
// separator, and then wins.
func (c *container) descend(ctx context.Context, path string) (*container, string, error) {
	if !strings.Contains(path, entrypath.InnerSeparator) {
		return c, path, nil
	}
	if _, ok := c.Lookup(path); ok {
		return c, path, nil
	}
	for rest, tried := path, 0; tried < maxSeparatorsTried; tried++ {
		var found bool
		if _, rest, found = strings.Cut(rest, entrypath.InnerSeparator); !found {
			break
		}
		number, ok := c.Lookup(path[:len(path)-len(rest)-len(entrypath.InnerSeparator)])
		if !ok || c.Entry(number).Mode.Type() == catalog.TypeDirectory {
			continue
		}
		m := c.member(number)
		if _, err := c.reader.funds.Lease.Reserve(ctx, m.Memory()); err != nil {
			return nil, "", err
		}
		inner, err := m.openInner(ctx, c.reader.funds)
		if err != nil {
			return nil, "", err
		}
		return inner.descend(ctx, rest)
	}
	return c, path, nil
}

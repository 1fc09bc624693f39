package archive

import (
	"context"
	"strconv"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/byterange"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/catalog"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/fault"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/rangetar"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/rangezip"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/seekable"
)

// A format is what differs between kinds of archive once their entries are known.
type format interface {
	// end returns an offset by which all of e has ended.
	end(e catalog.Entry) int64
	// data returns the stored bytes of e, and what the archive declares of them.
	data(archive byterange.Reader, e catalog.Entry, memo *fileMemo) (seekable.Input, seekable.Declaration, error)
}

// A container is an archive as one call sees it: the shared table, and the
// caller's own way to the bytes.
type container struct {
	*catalog.Table
	reader *Reader
	format format
	bytes  byterange.Reader
	// key starts the cache key of all that is derived from the archive.
	key string
	// serial is set if each request for its bytes is costly: they are metered, or
	// have to be decoded first.
	serial bool

	// These are set for an inner archive.
	prefix     string // Its path and the separator.
	dataPrefix string // The same, with hard links followed.
	depth      int
	damage     seekable.Damage
}

func (c *container) member(number int) Member {
	entry := c.Entry(number)
	return Member{Entry: entry, Path: c.prefix + entry.Name, in: c, number: number, bytes: c.bytes}
}

func (m Member) key() string { return m.in.key + "/" + strconv.Itoa(m.number) }

// isArchive reports whether content that starts with head is opened by the separator.
func isArchive(head []byte) bool { return rangezip.StartsWithZip(head) || rangetar.StartsWithTar(head) }

// openInner opens m as an archive, with what funds.Lease then holds. Its bytes come
// through the same content as any other read of m.
func (m Member) openInner(ctx context.Context, funds Funds) (_ *container, err error) {
	defer func() { err = m.Blame(err) }()
	r := m.in.reader
	if err := m.refuse(ctx, funds); err != nil {
		return nil, err
	}
	if limit := r.config.Limits.InnerDepth; m.in.depth >= limit {
		return nil, fault.OverLimit("--max-inner-depth", "it is an archive nested deeper than the limit of %d", limit)
	}
	file, err := m.decode(ctx, funds, 0)
	if err != nil {
		return nil, err
	}
	c := &container{
		reader: r, bytes: file.Content, key: m.key() + entrypath.InnerSeparator,
		serial: !file.IsSmall() && (m.in.serial || file.Codec() != seekable.Stored),
		prefix: m.Path + entrypath.InnerSeparator, dataPrefix: m.dataPath() + entrypath.InnerSeparator,
		depth: m.in.depth + 1,
	}
	switch {
	case rangetar.StartsWithTar(file.Start), rangetar.IsEmpty(file.Start) && entrypath.Extension(m.Name) == ".tar":
		err = c.openTar(ctx, funds.Lease, file.Content)
	case rangezip.StartsWithZip(file.Start) || !file.Decompressed: // A zip may have other bytes in front.
		err = c.openInnerZip(ctx, funds.Lease, file.Content)
	default:
		err = fault.CorruptArchive("it holds neither a zip nor a tar; read it by its own path")
	}
	if damage, _ := file.Damage(); damage != seekable.Undamaged {
		c.damage = damage
	}
	return c, err
}

// path returns the path of an inner archive.
func (c *container) path() string { return strings.TrimSuffix(c.prefix, entrypath.InnerSeparator) }

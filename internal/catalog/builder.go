package catalog

import (
	"context"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/fault"
)

const (
	// Names are kept in blocks, so that they are neither copied as they grow nor
	// much overallocated. The blocks double from the least size to the most.
	leastNameBlock = 4 << 10
	mostNameBlock  = 256 << 10
	// leastRecords is room for a small archive that does not declare its count.
	leastRecords = 16
	// linkBytes is a generous weight for a link's place in a map.
	linkBytes = 64
)

// Limits bound the entries of an archive, and the bytes that list them.
type Limits struct{ Entries, DirectoryBytes int64 }

// Check refuses an archive with at least this many entries and bytes of directory.
func (l Limits) Check(entries, directoryBytes int64) error {
	switch {
	case directoryBytes > l.DirectoryBytes:
		return fault.OverLimit("--max-directory-bytes", "directory too large: it has at least %d bytes, and the limit is %d", directoryBytes, l.DirectoryBytes)
	case entries > l.Entries:
		return fault.OverLimit("--max-entries", "too many entries: the archive has at least %d, and the limit is %d", entries, l.Entries)
	}
	return nil
}

// A Builder makes a [Table]. It adds to a Weight before it allocates, and in the
// end leaves there exactly [Table.Bytes].
type Builder struct {
	table  *Table
	limits Limits
	weight budget.Weight

	weighed, spare int64 // Added to weight, and of that not yet allocated.
	nameBytes      int64
	names          strings.Builder // The block being filled.
	nextBlock      int64
}

// NewBuilder returns a Builder of an empty Table.
func NewBuilder(limits Limits, weight budget.Weight) *Builder {
	return &Builder{table: &Table{}, limits: limits, weight: weight, nextBlock: leastNameBlock}
}

// Len returns the number of entries added.
func (b *Builder) Len() int { return len(b.table.records) }

// Expect makes room for entries whose names take at most nameBytes, all at once:
// calls that each held a part of what they need would starve each other.
func (b *Builder) Expect(ctx context.Context, entries, nameBytes int64) error {
	b.nextBlock = min(nameBytes, mostNameBlock)
	all := entries*entryBytes + nameBytes + b.nextBlock
	if err := b.allocate(ctx, all); err != nil {
		return err
	}
	b.spare += all
	return b.growRecords(ctx, entries)
}

// allocate is called before n bytes are allocated.
func (b *Builder) allocate(ctx context.Context, n int64) error {
	if short := n - b.spare; short > 0 {
		if err := b.weight.Grow(ctx, short); err != nil {
			return err
		}
		b.weighed, b.spare = b.weighed+short, n
	}
	b.spare -= n
	return nil
}

func (b *Builder) growRecords(ctx context.Context, n int64) error {
	if err := b.allocate(ctx, n*entryBytes); err != nil {
		return err
	}
	t := b.table
	t.records = append(make([]record, 0, len(t.records)+int(n)), t.records...)
	return nil
}

// Add appends an entry whose name is tidy already. If it fails, the entry can be
// added again.
func (b *Builder) Add(ctx context.Context, h Header, name []byte, link string) error {
	t := b.table
	if err := b.limits.Check(int64(len(t.records))+1, b.nameBytes+int64(len(name)+len(link))); err != nil {
		return err
	}
	if len(t.records) == cap(t.records) {
		if err := b.growRecords(ctx, max(int64(len(t.records))/2, leastRecords)); err != nil {
			return err
		}
	}
	if len(name) > b.names.Cap()-b.names.Len() {
		if err := b.startBlock(ctx, max(b.nextBlock, int64(len(name)))); err != nil {
			return err
		}
	}
	at := nameAt{block: uint32(len(t.names)), start: uint32(b.names.Len())}
	if link != "" {
		if err := b.allocate(ctx, linkBytes+int64(len(link))); err != nil {
			return err
		}
		if t.links == nil {
			t.links = map[nameAt]string{}
		}
		t.links[at] = link
	}
	if len(name) == 0 || name[len(name)-1] == '/' {
		h.Mode = NewMode(TypeDirectory, uint32(h.Mode))
	}
	b.names.Write(name)
	b.nameBytes += int64(len(name) + len(link))
	t.records = append(t.records, record{
		start: h.Start, size: h.Size, compressed: h.CompressedSize, crc: h.CRC32, stamp: h.Stamp,
		name: at, nameLen: uint32(len(name)), mode: h.Mode, method: h.Method, flags: h.Flags,
	})
	return nil
}

func (b *Builder) startBlock(ctx context.Context, size int64) error {
	if err := b.allocate(ctx, size); err != nil {
		return err
	}
	b.table.names = append(b.table.names, b.names.String())
	b.names, b.nextBlock = strings.Builder{}, min(2*size, mostNameBlock)
	b.names.Grow(int(size))
	return nil
}

// Finish returns the Table of an archive whose data ends at dataEnd. The Builder
// is of no further use.
func (b *Builder) Finish(dataEnd int64) *Table {
	t := b.table
	t.dataEnd, t.names = dataEnd, append(t.names, strings.Clone(b.names.String()))
	t.arrange()
	if t.resolveHardLinks() {
		t.arrange()
	}
	b.weight.Adjust(t.Bytes() - b.weighed)
	return t
}

// resolveHardLinks gives each hard link the data of the file that it names, and
// reports whether there was any. A link to another link gets none: the exclusion
// rules see only the name that a link gives, so that must be the data's own.
func (t *Table) resolveHardLinks() (resolved bool) {
	if len(t.links) == 0 {
		return false
	}
	for i := range t.records {
		link := &t.records[i]
		if link.method != HardLink {
			continue
		}
		at, ok := t.Named(t.links[link.name])
		if !ok {
			continue
		}
		if file := &t.records[at]; file.mode.Type() == TypeFile && t.links[file.name] == "" {
			link.start, link.size, link.compressed, link.method = file.start, file.size, file.compressed, file.method
			link.flags |= file.flags & CutShort
			resolved = true
		}
	}
	return resolved
}

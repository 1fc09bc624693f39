// Package catalog holds the entries of an archive of any format, and finds the
// one that a path means.
package catalog

import (
	"cmp"
	"hash/maphash"
	"math/bits"
	"slices"
	"strings"
	"sync"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
)

// A Table lists an archive's entries. It is flat, with no object for each entry,
// so that millions cost the garbage collector nothing. Entries are numbered in
// the order of their data. It is safe for concurrent use.
type Table struct {
	records []record
	names   []string
	links   map[nameAt]string
	dataEnd int64

	// slots is an open-addressed table by name. Each holds an entry's number plus
	// one and, in the bits above numberMask, part of its name's hash, so that a
	// collision seldom costs a look at the name: with millions of entries, those
	// would add a third to the time that parsing takes.
	slots      []uint32
	numberMask uint32
	seed       maphash.Seed

	// These are made on first use: most archives are only read, by exact names.
	sorted   func() []uint32
	unfolded func() []foldedName
}

// A record is a [Header] and a name, in an order that needs no padding.
type record struct {
	start, size, compressed int64
	crc, stamp              uint32
	name                    nameAt
	nameLen                 uint32
	mode                    Mode
	method                  Method
	flags                   Flags
}

// A nameAt is where a name starts. Names are kept in the order in which the
// archive declares them.
type nameAt struct{ block, start uint32 }

// entryBytes is a record, its two slots and its place in the sorted order.
const entryBytes = 48 + 2*4 + 4

// A foldedName finds an entry whose name [entrypath.Fold] changes.
type foldedName struct{ hash, number uint32 }

// declaredOrder compares records by the order in which the archive declares them.
func declaredOrder(a, b *record) int {
	return cmp.Or(cmp.Compare(a.name.block, b.name.block), cmp.Compare(a.name.start, b.name.start))
}

// arrange orders the records by their data, and decides which entry each name means.
func (t *Table) arrange() {
	// Of entries that share an offset, the first declared comes last, and so is
	// the one that has room for its data in a zip.
	byStart := func(a, b record) int {
		if a.start != b.start {
			return cmp.Compare(a.start, b.start)
		}
		return declaredOrder(&b, &a)
	}
	if !slices.IsSortedFunc(t.records, byStart) {
		slices.SortFunc(t.records, byStart)
	}
	t.sorted, t.unfolded = sync.OnceValue(t.sort), sync.OnceValue(t.fold)
	t.seed = maphash.MakeSeed()
	t.slots = make([]uint32, 2*len(t.records)+1)
	t.numberMask = 1<<bits.Len(uint(len(t.records))) - 1
	for i := range t.records {
		slot, tag := t.slot(t.Name(i))
		if *slot == 0 {
			*slot = tag | uint32(i+1)
			continue
		}
		// An exact name beats a tidied one, and then the first wins.
		winner, loser := &t.records[t.number(*slot)], &t.records[i]
		if cmp.Or(cmp.Compare(loser.flags&Respelt, winner.flags&Respelt), declaredOrder(loser, winner)) < 0 {
			winner, loser, *slot = loser, winner, tag|uint32(i+1)
		}
		loser.flags |= Hidden
		if loser.mode.Type() != TypeDirectory {
			winner.flags |= HidesOthers
		}
	}
}

// slot returns the slot that holds name, or the free one that would, and the
// name's part of its value.
func (t *Table) slot(name string) (slot *uint32, tag uint32) {
	hash := maphash.String(t.seed, name)
	tag = uint32(hash) &^ t.numberMask
	for at := (hash >> 32) * uint64(len(t.slots)) >> 32; ; at = (at + 1) % uint64(len(t.slots)) {
		if slot = &t.slots[at]; *slot == 0 || *slot&^t.numberMask == tag && t.Name(t.number(*slot)) == name {
			return slot, tag
		}
	}
}

func (t *Table) number(slot uint32) int { return int(slot&t.numberMask) - 1 }

// Len returns the number of entries, hidden ones included.
func (t *Table) Len() int { return len(t.records) }

// Bytes returns the memory that t holds, once sorted.
func (t *Table) Bytes() int64 {
	n := int64(cap(t.records)) * entryBytes
	for _, block := range t.names {
		n += int64(len(block))
	}
	for _, target := range t.links {
		n += linkBytes + int64(len(target))
	}
	return n
}

// Name returns the name of entry i.
func (t *Table) Name(i int) string {
	rec := &t.records[i]
	return t.names[rec.name.block][rec.name.start:][:rec.nameLen]
}

// Entry returns entry i.
func (t *Table) Entry(i int) Entry {
	rec := &t.records[i]
	e := Entry{
		Header: Header{
			Start: rec.start, Size: rec.size, CompressedSize: rec.compressed, CRC32: rec.crc,
			Stamp: rec.stamp, Mode: rec.mode, Method: rec.method, Flags: rec.flags,
		},
		Name: t.Name(i), Link: t.links[rec.name], NextStart: t.dataEnd,
	}
	if i+1 < len(t.records) {
		e.NextStart = t.records[i+1].start
	}
	return e
}

// Named returns the entry that is listed under exactly this name.
func (t *Table) Named(name string) (i int, ok bool) {
	slot, _ := t.slot(name)
	return t.number(*slot), *slot != 0
}

// Lookup returns the entry that path means: the first of [entrypath.Meanings]
// that is listed, or else that differs from a listed name only by normalisation.
func (t *Table) Lookup(path string) (i int, ok bool) {
	for name := range entrypath.Meanings(path) {
		if i, ok := t.Named(name); ok {
			return i, true
		}
	}
	for name := range entrypath.Meanings(path) {
		if i, ok := t.namedOnceFolded(entrypath.Fold(name)); ok {
			return i, true
		}
	}
	return 0, false
}

func (t *Table) namedOnceFolded(folded string) (i int, ok bool) {
	if i, ok := t.Named(folded); ok {
		return i, true
	}
	names, hash := t.unfolded(), uint32(maphash.String(t.seed, folded))
	at, _ := slices.BinarySearchFunc(names, hash, func(name foldedName, hash uint32) int { return cmp.Compare(name.hash, hash) })
	for ; at < len(names) && names[at].hash == hash; at++ {
		if i := int(names[at].number); entrypath.Fold(t.Name(i)) == folded {
			return i, true
		}
	}
	return 0, false
}

func (t *Table) fold() (names []foldedName) {
	for i := range t.records {
		name := t.Name(i)
		if folded := entrypath.Fold(name); folded != name && t.records[i].flags&Hidden == 0 {
			names = append(names, foldedName{hash: uint32(maphash.String(t.seed, folded)), number: uint32(i)})
		}
	}
	slices.SortStableFunc(names, func(a, b foldedName) int { return cmp.Compare(a.hash, b.hash) })
	return names
}

// Sorted returns the entries that a listing shows, ordered bytewise by name.
// The caller must not change it.
func (t *Table) Sorted() []uint32 { return t.sorted() }

func (t *Table) sort() []uint32 {
	sorted := make([]uint32, 0, len(t.records))
	for i := range t.records {
		if rec := &t.records[i]; rec.flags&Hidden == 0 && rec.nameLen > 0 {
			sorted = append(sorted, uint32(i))
		}
	}
	slices.SortFunc(sorted, func(a, b uint32) int { return strings.Compare(t.Name(int(a)), t.Name(int(b))) })
	return sorted
}

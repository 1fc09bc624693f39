package rangezip

import (
	"cmp"
	"hash/maphash"
	"math/bits"
	"slices"
	"strings"
	"sync"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
)

// A Directory is the index of an archive: a flat table with no object for each
// entry, so that millions cost the garbage collector nothing. Entries are
// numbered in the order of their data. It is safe for concurrent use.
type Directory struct {
	records []record
	names   []string
	dataEnd int64 // Where the last entry's data must end.

	// slots is an open-addressed table by name. Each holds an entry's number plus
	// one and, in the bits above numberMask, part of its name's hash, so that a
	// collision seldom costs a look at the name.
	slots      []uint32
	numberMask uint32
	seed       maphash.Seed

	sortOnce sync.Once
	sorted   []uint32
}

type record struct {
	offset, compressed, size      int64
	crc                           uint32
	nameBlock, nameStart, nameLen uint32
	method                        uint16
	flags                         flags
}

// entryBytes is a record, its two slots and its place in the sorted order.
const entryBytes = 48 + 2*4 + 4

type flags uint8

const (
	flagEncrypted flags = 1 << iota
	flagSymlink
	flagDirectory
	flagTidied   // The stored name is spelt otherwise.
	flagShadowed // The name means another entry.
)

// directoryOrder compares records by their place in the central directory.
func directoryOrder(a, b *record) int {
	return cmp.Or(cmp.Compare(a.nameBlock, b.nameBlock), cmp.Compare(a.nameStart, b.nameStart))
}

// index orders the records by offset, and decides which entry each name means.
func (d *Directory) index() {
	// Of entries that share an offset, the first in the directory comes last, and
	// so is the one that has room for its data.
	byOffset := func(a, b record) int {
		if a.offset != b.offset {
			return cmp.Compare(a.offset, b.offset)
		}
		return directoryOrder(&b, &a)
	}
	if !slices.IsSortedFunc(d.records, byOffset) {
		slices.SortFunc(d.records, byOffset)
	}
	d.seed = maphash.MakeSeed()
	d.slots = make([]uint32, 2*len(d.records)+1)
	d.numberMask = 1<<bits.Len(uint(len(d.records))) - 1
	for i := range d.records {
		slot, tag := d.slot(d.Name(i))
		if *slot == 0 {
			*slot = tag | uint32(i+1)
			continue
		}
		// An exact name beats a tidied one, and then the first wins.
		rec, rival := &d.records[i], &d.records[d.number(*slot)]
		if cmp.Or(cmp.Compare(rec.flags&flagTidied, rival.flags&flagTidied), directoryOrder(rec, rival)) < 0 {
			rival.flags |= flagShadowed
			*slot = tag | uint32(i+1)
		} else {
			rec.flags |= flagShadowed
		}
	}
}

// slot returns the slot that holds name, or the free one that would, and the
// name's part of its value.
func (d *Directory) slot(name string) (slot *uint32, tag uint32) {
	hash := maphash.String(d.seed, name)
	tag = uint32(hash) &^ d.numberMask
	for at := (hash >> 32) * uint64(len(d.slots)) >> 32; ; at = (at + 1) % uint64(len(d.slots)) {
		if slot = &d.slots[at]; *slot == 0 || *slot&^d.numberMask == tag && d.Name(d.number(*slot)) == name {
			return slot, tag
		}
	}
}

func (d *Directory) number(slot uint32) int { return int(slot&d.numberMask) - 1 }

// Len returns the number of entries, shadowed ones included.
func (d *Directory) Len() int { return len(d.records) }

// Bytes returns the memory that d holds, once sorted.
func (d *Directory) Bytes() int64 {
	n := int64(cap(d.records)) * entryBytes
	for _, block := range d.names {
		n += int64(len(block))
	}
	return n
}

// Name returns the name of entry i, as [entrypath.Tidy] spells it. It is empty
// for an entry that stands for the archive's root.
func (d *Directory) Name(i int) string {
	rec := &d.records[i]
	return d.names[rec.nameBlock][rec.nameStart:][:rec.nameLen]
}

// Lookup returns the entry that path means: the one listed under exactly that
// name, or else under its tidy spelling, without blanks around it, or as a
// directory.
func (d *Directory) Lookup(path string) (i int, ok bool) {
	if slot, _ := d.slot(path); *slot != 0 {
		return d.number(*slot), true
	}
	tidy := entrypath.Tidy(path)
	for _, name := range [...]string{tidy, entrypath.Tidy(strings.TrimSpace(path)), tidy + "/"} {
		if slot, _ := d.slot(name); *slot != 0 {
			return d.number(*slot), true
		}
	}
	return 0, false
}

// Sorted returns the entries that a listing shows, ordered bytewise by name.
// The caller must not change it.
func (d *Directory) Sorted() []uint32 {
	// Most archives are read and never listed.
	d.sortOnce.Do(func() {
		d.sorted = make([]uint32, 0, len(d.records))
		for i := range d.records {
			if rec := &d.records[i]; rec.flags&flagShadowed == 0 && rec.nameLen > 0 {
				d.sorted = append(d.sorted, uint32(i))
			}
		}
		slices.SortFunc(d.sorted, func(a, b uint32) int { return strings.Compare(d.Name(int(a)), d.Name(int(b))) })
	})
	return d.sorted
}

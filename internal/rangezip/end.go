package rangezip

import (
	"bytes"
	"context"
	"fmt"
	"math"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/byterange"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/fault"
)

// ShortEnd is how much of an archive's end is read first. It holds the directory of
// some hundred files, and fits in what a new TCP connection sends at once.
const ShortEnd = 12 << 10

// A Directory is what the records at an archive's end say of its directory.
type Directory struct {
	// entries can be too low: a writer without zip64 lets it wrap at 65,536.
	entries     int64
	start, size int64
	// prepended counts the bytes before the archive proper, such as a
	// self-extractor's, which its offsets leave out.
	prepended int64
}

// An endRecord is the fields that the end record shares with its zip64 form.
type endRecord struct{ disk, entries, size, offset uint64 }

func parseEnd(f fields) (r endRecord) {
	f.skip(len(endSignature))
	r.disk = uint64(f.uint16())
	f.skip(2 + 2) // The directory's disk, and the entries on this one.
	r.entries, r.size, r.offset = uint64(f.uint16()), uint64(f.uint32()), uint64(f.uint32())
	return r
}

func parseEnd64(f fields) (r endRecord) {
	f.skip(len(end64Signature) + 8 + 2 + 2) // The record's size, and two versions.
	r.disk = uint64(f.uint32())
	f.skip(4 + 8) // The directory's disk, and the entries on this one.
	r.entries, r.size, r.offset = f.uint64(), f.uint64(), f.uint64()
	return r
}

// FindDirectory reads the records at the end of the size bytes in src.
func FindDirectory(ctx context.Context, src byterange.Reader, size int64) (Directory, error) {
	if size < endLen {
		return Directory{}, fault.CorruptArchive("%d bytes are too few for a zip file", size)
	}
	r, at, err := readEnd(ctx, src, size)
	if err != nil {
		return Directory{}, err
	}
	directoryEndsAt := uint64(at)
	switch {
	case r.disk != 0:
		return Directory{}, fmt.Errorf("%w archive: it is one part of a split zip", fault.ErrUnsupported)
	case r.size > directoryEndsAt || r.offset > directoryEndsAt-r.size:
		return Directory{}, fault.CorruptArchive("a central directory of %d bytes at offset %d does not fit in it", r.size, r.offset)
	case r.entries > r.size/centralLen:
		return Directory{}, fault.CorruptArchive("%d entries do not fit in a central directory of %d bytes", r.entries, r.size)
	}
	start := directoryEndsAt - r.size
	return Directory{entries: int64(r.entries), start: int64(start), size: int64(r.size), prepended: int64(start - r.offset)}, nil
}

// Start returns the offset of the directory, from which the rest of the archive is read.
func (d Directory) Start() int64 { return d.start }

// readEnd returns the first of the records at the end, and its offset.
func readEnd(ctx context.Context, src byterange.Reader, size int64) (r endRecord, offset int64, _ error) {
	const longestEnd = end64Len + locatorLen + endLen + math.MaxUint16
	for _, n := range [...]int64{ShortEnd, longestEnd} {
		base := max(0, size-n)
		tail := make([]byte, size-base)
		if err := byterange.Fill(ctx, src, tail, base); err != nil {
			return r, 0, err
		}
		var at int
		var sure bool
		r, at, sure = parseEnds(tail)
		if at >= 0 && (sure || base == 0 || n == longestEnd) {
			return r, base + int64(at), nil
		}
	}
	return r, 0, fault.CorruptArchive("it has no end-of-directory record, so it is not a zip file or is cut short")
}

// parseEnds returns the first of the records at the end and its index, or -1. It is
// sure if a longer tail would give the same.
func parseEnds(tail []byte) (r endRecord, at int, sure bool) {
	at, exact := findEnd(tail)
	if at < 0 {
		return r, at, false
	}
	if at < locatorLen || !bytes.HasPrefix(tail[at-locatorLen:], []byte(locatorSignature)) {
		return parseEnd(tail[at:]), at, exact && at >= locatorLen
	}
	// The record is found by its place, as the locator's offset ignores prepended bytes.
	if at64 := bytes.LastIndex(tail[:max(0, at-locatorLen-end64Len+len(end64Signature))], []byte(end64Signature)); at64 >= 0 {
		return parseEnd64(tail[at64:]), at64, exact
	}
	return parseEnd(tail[at:]), at, false
}

// findEnd returns the index of the end record in tail, or -1. A comment can hold
// the signature too, so an exact record, whose own comment ends the file, is
// preferred to one that is followed by padding.
func findEnd(tail []byte) (at int, exact bool) {
	padded := -1
	for at := len(tail) - endLen; at >= 0; at-- {
		if tail[at] != endSignature[0] || string(tail[at:at+len(endSignature)]) != endSignature {
			continue
		}
		commentLen := fields(tail[at+endLen-2:])
		switch end := at + endLen + int(commentLen.uint16()); {
		case end == len(tail):
			return at, true
		case end < len(tail) && padded < 0:
			padded = at
		}
	}
	return padded, false
}

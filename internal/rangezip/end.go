package rangezip

import (
	"bytes"
	"context"
	"fmt"
	"math"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/byterange"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/fault"
)

// A directoryEnd is what the records at an archive's end say of its directory.
type directoryEnd struct {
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

func readEnd(ctx context.Context, src byterange.Reader, size int64) (directoryEnd, error) {
	const longestEnd = end64Len + locatorLen + endLen + math.MaxUint16
	if size < endLen {
		return directoryEnd{}, fault.CorruptArchive("%d bytes are too few for a zip file", size)
	}
	base := max(0, size-longestEnd)
	tail := make([]byte, size-base)
	if err := byterange.Fill(ctx, src, tail, base); err != nil {
		return directoryEnd{}, err
	}
	at := findEnd(tail)
	if at < 0 {
		return directoryEnd{}, fault.CorruptArchive("it has no end-of-directory record, so it is not a zip file or is cut short")
	}
	r := parseEnd(tail[at:])
	if at >= locatorLen && bytes.HasPrefix(tail[at-locatorLen:], []byte(locatorSignature)) {
		// The record is found by its place, as the locator's offset ignores prepended bytes.
		if at64 := bytes.LastIndex(tail[:max(0, at-locatorLen-end64Len+len(end64Signature))], []byte(end64Signature)); at64 >= 0 {
			at, r = at64, parseEnd64(tail[at64:])
		}
	}
	directoryEndsAt := uint64(base) + uint64(at)
	switch {
	case r.disk != 0:
		return directoryEnd{}, fmt.Errorf("%w archive: it is one part of a split zip", fault.ErrUnsupported)
	case r.size > directoryEndsAt || r.offset > directoryEndsAt-r.size:
		return directoryEnd{}, fault.CorruptArchive("a central directory of %d bytes at offset %d does not fit in it", r.size, r.offset)
	case r.entries > r.size/centralLen:
		return directoryEnd{}, fault.CorruptArchive("%d entries do not fit in a central directory of %d bytes", r.entries, r.size)
	}
	start := directoryEndsAt - r.size
	return directoryEnd{entries: int64(r.entries), start: int64(start), size: int64(r.size), prepended: int64(start - r.offset)}, nil
}

// findEnd returns the index of the end record in tail, or -1. A comment can hold
// the signature too, so a record whose own comment ends the file is preferred to
// one that is followed by padding.
func findEnd(tail []byte) int {
	padded := -1
	for at := len(tail) - endLen; at >= 0; at-- {
		if tail[at] != endSignature[0] || string(tail[at:at+len(endSignature)]) != endSignature {
			continue
		}
		commentLen := fields(tail[at+endLen-2:])
		switch end := at + endLen + int(commentLen.uint16()); {
		case end == len(tail):
			return at
		case end < len(tail) && padded < 0:
			padded = at
		}
	}
	return padded
}

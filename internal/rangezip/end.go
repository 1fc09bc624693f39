package rangezip

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math"
)

// The signatures and fixed lengths of the format's records.
const (
	localSignature   = "PK\x03\x04"
	centralSignature = "PK\x01\x02"
	endSignature     = "PK\x05\x06"
	end64Signature   = "PK\x06\x06"
	locatorSignature = "PK\x06\x07"

	localLen   = 30
	centralLen = 46
	endLen     = 22
	end64Len   = 56
	locatorLen = 20
)

var le = binary.LittleEndian

// A directoryEnd is what the records at an archive's end say of its directory.
type directoryEnd struct {
	// entries can be too low: a writer without zip64 lets it wrap at 65,536.
	entries     int64
	start, size int64
	// prepended counts the bytes before the archive proper, such as a
	// self-extractor's, which its offsets leave out.
	prepended int64
}

func readEnd(ctx context.Context, src Source, size int64) (directoryEnd, error) {
	const longestEnd = end64Len + locatorLen + endLen + math.MaxUint16
	if size < endLen {
		return directoryEnd{}, corruptArchive("%d bytes are too few for a zip file", size)
	}
	base := max(0, size-longestEnd)
	tail := make([]byte, size-base)
	if err := Fill(ctx, src, tail, base); err != nil {
		return directoryEnd{}, err
	}
	at := findEnd(tail)
	if at < 0 {
		return directoryEnd{}, corruptArchive("it has no end-of-directory record, so it is not a zip file or is cut short")
	}
	record := tail[at:]
	disk := uint32(le.Uint16(record[4:]))
	entries, length, offset := uint64(le.Uint16(record[10:])), uint64(le.Uint32(record[12:])), uint64(le.Uint32(record[16:]))
	if at >= locatorLen && bytes.HasPrefix(tail[at-locatorLen:], []byte(locatorSignature)) {
		// The record is found by its place, as the locator's offset ignores prepended bytes.
		if at64 := bytes.LastIndex(tail[:max(0, at-locatorLen-end64Len+len(end64Signature))], []byte(end64Signature)); at64 >= 0 {
			at, record = at64, tail[at64:]
			disk = le.Uint32(record[16:])
			entries, length, offset = le.Uint64(record[32:]), le.Uint64(record[40:]), le.Uint64(record[48:])
		}
	}
	directoryEndsAt := uint64(base) + uint64(at)
	switch {
	case disk != 0:
		return directoryEnd{}, fmt.Errorf("%w archive: it is one part of a split zip", ErrUnsupported)
	case length > directoryEndsAt || offset > directoryEndsAt-length:
		return directoryEnd{}, corruptArchive("a central directory of %d bytes at offset %d does not fit in it", length, offset)
	case entries > length/centralLen:
		return directoryEnd{}, corruptArchive("%d entries do not fit in a central directory of %d bytes", entries, length)
	}
	start := directoryEndsAt - length
	return directoryEnd{entries: int64(entries), start: int64(start), size: int64(length), prepended: int64(start - offset)}, nil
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
		switch end := at + endLen + int(le.Uint16(tail[at+20:])); {
		case end == len(tail):
			return at
		case end < len(tail) && padded < 0:
			padded = at
		}
	}
	return padded
}

package rangezip

import (
	"bufio"
	"context"
	"io"
	"math"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/byterange"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/catalog"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/fault"
)

// longestRecord is a central record with the longest name, extra and comment.
const longestRecord = centralLen + 3*math.MaxUint16

// ReadDirectory reads the central directory of the size bytes in src. It parses
// while it fetches, and never holds the raw directory. The table's memory is added
// to weight before it is allocated.
func ReadDirectory(ctx context.Context, src byterange.Reader, size int64, limits catalog.Limits, weight budget.Weight) (*catalog.Table, error) {
	end, err := readEnd(ctx, src, size)
	if err != nil {
		return nil, err
	}
	if err := limits.Check(end.entries, end.size); err != nil {
		return nil, err
	}
	table := catalog.NewBuilder(limits, weight)
	if end.size > 0 {
		if err := table.Expect(ctx, end.entries, end.size-end.entries*centralLen); err != nil {
			return nil, err
		}
		stream, err := src.OpenRange(ctx, end.start, end.size)
		if err != nil {
			return nil, err
		}
		defer stream.Close()
		if err := parseDirectory(ctx, bufio.NewReaderSize(stream, int(min(end.size, longestRecord))), end, table); err != nil {
			return nil, err
		}
	}
	return table.Finish(end.start), nil
}

func parseDirectory(ctx context.Context, r *bufio.Reader, end directoryEnd, table *catalog.Builder) error {
	left := end.size
	for left >= centralLen {
		raw, err := r.Peek(centralLen)
		if err != nil {
			return err
		}
		if string(raw[:len(centralSignature)]) != centralSignature {
			break // A digital signature may follow the last record.
		}
		var record centralRecord
		n := record.parseFixed(raw)
		if int64(n) > left {
			return fault.CorruptArchive("entry %d runs past the end of the central directory", table.Len()+1)
		}
		if raw, err = r.Peek(n); err != nil {
			return err
		}
		name, possible := record.parseRest(raw[centralLen:])
		if !possible {
			return fault.CorruptArchive("entry %d has an impossible size or offset", table.Len()+1)
		}
		// An offset out of bounds damages only its own entry, which will not fit.
		record.Start = min(record.Start, end.start-end.prepended) + end.prepended
		if err := table.Add(ctx, record.Header, name, ""); err != nil {
			return err
		}
		_, _ = r.Discard(n)
		left -= int64(n)
	}
	if seen := int64(table.Len()); seen < end.entries || uint16(seen) != uint16(end.entries) || seen == 0 {
		return fault.CorruptArchive("its central directory has %d entries and declares %d", seen, end.entries)
	}
	// Reading to the end keeps the connection.
	_, err := io.CopyN(io.Discard, r, min(left, longestRecord))
	return err
}

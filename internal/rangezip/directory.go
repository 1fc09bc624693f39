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

// ReadDirectory is [FindDirectory] and then [Directory.Read].
func ReadDirectory(ctx context.Context, src byterange.Reader, size int64, limits catalog.Limits, weight budget.Weight) (*catalog.Table, error) {
	d, err := FindDirectory(ctx, src, size)
	if err != nil {
		return nil, err
	}
	return d.Read(ctx, src, limits, weight)
}

// Read parses the directory while it fetches it, and never holds all of it. The
// table's memory is added to weight before it is allocated.
func (d Directory) Read(ctx context.Context, src byterange.Reader, limits catalog.Limits, weight budget.Weight) (*catalog.Table, error) {
	if err := limits.Check(d.entries, d.size); err != nil {
		return nil, err
	}
	table := catalog.NewBuilder(limits, weight)
	if d.size > 0 {
		if err := table.Expect(ctx, d.entries, d.size-d.entries*centralLen); err != nil {
			return nil, err
		}
		stream, err := src.OpenRange(ctx, d.start, d.size)
		if err != nil {
			return nil, err
		}
		defer stream.Close()
		if err := parseDirectory(ctx, bufio.NewReaderSize(stream, int(min(d.size, longestRecord))), d, table); err != nil {
			return nil, err
		}
	}
	return table.Finish(d.start), nil
}

func parseDirectory(ctx context.Context, r *bufio.Reader, d Directory, table *catalog.Builder) error {
	left := d.size
	for left >= centralLen {
		raw, err := r.Peek(centralLen)
		if err != nil {
			return err
		}
		if string(raw[:len(centralSignature)]) != centralSignature {
			break // A digital signature may follow the last record.
		}
		var record centralRecord
		n := record.parseFixed((*[centralLen]byte)(raw))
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
		record.Start = min(record.Start, d.start-d.prepended) + d.prepended
		if err := table.Add(ctx, record.Header, name, ""); err != nil {
			return err
		}
		_, _ = r.Discard(n)
		left -= int64(n)
	}
	if seen := int64(table.Len()); seen < d.entries || uint16(seen) != uint16(d.entries) || seen == 0 {
		return fault.CorruptArchive("its central directory has %d entries and declares %d", seen, d.entries)
	}
	// Reading to the end keeps the connection.
	_, err := io.CopyN(io.Discard, r, min(left, longestRecord))
	return err
}

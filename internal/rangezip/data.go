package rangezip

import (
	"context"
	"io"
	"math"
	"sync/atomic"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/byterange"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/catalog"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/fault"
)

const longestLocalHeader = localLen + 2*math.MaxUint16

// End returns an offset by which e's local header and data have ended, and
// before which no other entry starts.
func End(e catalog.Entry) int64 {
	return min(e.NextStart, e.Start+longestLocalHeader+e.CompressedSize)
}

// A LocalHeader remembers the length of one entry's local header, which only the
// header itself can tell: its extra field need not be the directory's. It is safe
// for concurrent use, and the zero value knows nothing yet.
type LocalHeader struct{ length atomic.Int64 }

// Data is the bytes of one entry as they are stored.
type Data struct {
	archive          byterange.Reader
	header           *LocalHeader
	start, end, size int64
}

// NewData returns the data of e, an entry of archive. header serves e alone.
func NewData(archive byterange.Reader, e catalog.Entry, header *LocalHeader) (Data, error) {
	d := Data{archive: archive, header: header, start: e.Start, end: End(e), size: e.CompressedSize}
	if e.Method == catalog.Store && e.Size != e.CompressedSize {
		return Data{}, fault.CorruptEntry("it is stored in %d bytes but declares %d", e.CompressedSize, e.Size)
	}
	return d, d.checkFit(localLen)
}

func (d Data) checkFit(headerLen int64) error {
	if d.start+headerLen+d.size > d.end {
		return fault.CorruptEntry("its %d bytes of data overlap what follows it", d.size)
	}
	return nil
}

// Open streams the data from off to its end. The first request is for want bytes,
// and brings the local header too if that is still unknown and off is 0.
func (d Data) Open(ctx context.Context, off, want int64) (io.ReadCloser, error) {
	if d.header.length.Load() == 0 {
		plan := d.end - d.start - d.size // Whatever is not data is room for the header.
		if off == 0 {
			plan += want
		}
		r, err := byterange.Section{Base: d.archive, Start: d.start, End: d.end}.Open(ctx, 0, plan)
		if err != nil {
			return nil, err
		}
		if err = d.skipHeader(r); err == nil && off == 0 {
			return byterange.Limit(r, d.size), nil
		}
		if r.Close(); err != nil {
			return nil, err
		}
	}
	start := d.start + d.header.length.Load()
	return byterange.Section{Base: d.archive, Start: start, End: start + d.size}.Open(ctx, off, want)
}

func (d Data) skipHeader(r io.Reader) error {
	f := make(fields, localLen)
	if _, err := io.ReadFull(r, f); err != nil {
		return err
	}
	if string(f.bytes(len(localSignature))) != localSignature {
		return fault.CorruptEntry("there is no header at offset %d, where the directory puts it", d.start)
	}
	f.skip(len(f) - 4) // The directory has all but the lengths of the name and the extra field.
	rest := int64(f.uint16()) + int64(f.uint16())
	if err := d.checkFit(localLen + rest); err != nil {
		return err
	}
	if _, err := io.CopyN(io.Discard, r, rest); err != nil {
		return err
	}
	d.header.length.Store(localLen + rest)
	return nil
}

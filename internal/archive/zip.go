package archive

import (
	"context"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/byterange"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/catalog"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/rangezip"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/seekable"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
)

type zipFormat struct{}

func (zipFormat) end(e catalog.Entry) int64 { return rangezip.End(e) }

func (zipFormat) data(archive byterange.Reader, e catalog.Entry, memo *fileMemo) (seekable.Input, seekable.Declaration, error) {
	data, err := rangezip.NewData(archive, e, &memo.header)
	return data, seekable.Declaration{Size: e.Size, InputSize: e.CompressedSize, CRC32: e.CRC32, HasCRC: true}, err
}

// A cachedZip is what callers share of a stored archive.
type cachedZip struct {
	table   *catalog.Table
	version store.Version
	whole   []byte // The archive itself, if it arrived with the first read.
}

// open opens the stored archive, which is always a zip: GitLab keeps secret reports
// in the same bucket as plain gzip files.
func (r *Reader) open(ctx context.Context) (*container, error) {
	lease := r.funds.Lease
	object, err := r.config.Store.Open(r.config.Address, lease)
	if err != nil {
		return nil, err
	}
	if err := r.identify(ctx, object); err != nil {
		return nil, err
	}
	c := &container{reader: r, format: zipFormat{}, bytes: object, serial: r.config.Address.Metered}
	cached, err := load(ctx, r, lease, r.key, func(weight budget.Weight) (*cachedZip, error) {
		return c.loadStored(ctx, object, weight)
	})
	if err != nil {
		return nil, err
	}
	// The tag keeps old entries and cursors from a source whose version lied.
	r.id += cached.version.Tag
	c.Table, c.key = cached.table, r.key+Digest(cached.version.Tag)
	if cached.whole != nil {
		c.bytes, c.serial = &byterange.Overlay{Base: object, Data: cached.whole}, false
	}
	return c, object.Pin(cached.version)
}

func (c *container) loadStored(ctx context.Context, object *store.Object, weight budget.Weight) (*cachedZip, error) {
	r := c.reader
	if r.config.Address.Size == 0 && r.config.Version != "" {
		if _, err := object.Probe(ctx); err != nil {
			return nil, err
		}
	}
	size := object.Version().Size
	tail, table, err := c.loadZip(ctx, r.funds.Lease, weight, size, object.Fill)
	if err != nil {
		return nil, err
	}
	cached := &cachedZip{table: table, version: object.Version()}
	if int64(len(tail)) == size && weight.Adjust(size) {
		cached.whole = tail
	}
	return cached, nil
}

func (c *container) openInnerZip(ctx context.Context, lease *budget.Lease, content *seekable.Content) (err error) {
	c.format = zipFormat{}
	c.Table, err = load(ctx, c.reader, lease, c.key, func(weight budget.Weight) (*catalog.Table, error) {
		size, err := content.Size(ctx)
		if err != nil {
			return nil, err
		}
		if content.IsSmall() {
			return rangezip.ReadDirectory(ctx, content, size, c.reader.config.Limits.Limits, weight)
		}
		_, table, err := c.loadZip(ctx, lease, weight, size, func(ctx context.Context, buf []byte, off int64) error {
			return byterange.Fill(ctx, content, buf, off)
		})
		return table, err
	})
	return err
}

// loadZip reads c's directory. Round trips decide how long that takes, so it starts
// with enough of the end to hold most directories. The rest of this call can read
// whatever else came with that.
func (c *container) loadZip(
	ctx context.Context, lease *budget.Lease, weight budget.Weight, size int64, fill func(context.Context, []byte, int64) error,
) (tail []byte, _ *catalog.Table, _ error) {
	n := min(size, store.FirstRead)
	if _, err := lease.Reserve(ctx, n); err != nil {
		return nil, nil, err
	}
	tail = make([]byte, n)
	if err := fill(ctx, tail, size-n); err != nil {
		return nil, nil, err
	}
	c.bytes = &byterange.Overlay{Base: c.bytes, Offset: size - n, Data: tail}
	table, err := rangezip.ReadDirectory(ctx, c.bytes, size, c.reader.config.Limits.Limits, weight)
	return tail, table, err
}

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

// loadStored reads the directory. The rest of this call can read whatever else comes
// with the first read.
func (c *container) loadStored(ctx context.Context, object *store.Object, weight budget.Weight) (*cachedZip, error) {
	r := c.reader
	if r.config.Address.Size == 0 && r.config.Version != "" {
		if _, err := object.Probe(ctx); err != nil {
			return nil, err
		}
	}
	tail, err := object.OpenTail(ctx, rangezip.ShortEnd)
	if err != nil {
		return nil, err
	}
	r.tails, c.bytes = append(r.tails, tail), tail
	cached := &cachedZip{}
	directory, err := rangezip.FindDirectory(ctx, tail, object.Version().Size)
	if err == nil {
		tail.Need(directory.Start())
		cached.table, err = directory.Read(ctx, tail, r.config.Limits.Limits, weight)
	}
	if err != nil {
		tail.Abort()
		return nil, err
	}
	cached.version = object.Version()
	if whole := tail.Whole(ctx); whole != nil && weight.Adjust(int64(len(whole))) {
		cached.whole = whole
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
		if !content.IsSmall() {
			// Each seek is costly, so this starts with enough of the end to hold most directories.
			n := min(size, store.FirstRead)
			if _, err := lease.Reserve(ctx, n); err != nil {
				return nil, err
			}
			if c.bytes, err = byterange.Prefetch(ctx, content, size-n, n); err != nil {
				return nil, err
			}
		}
		return rangezip.ReadDirectory(ctx, c.bytes, size, c.reader.config.Limits.Limits, weight)
	})
	return err
}

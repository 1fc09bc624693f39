package archive

import (
	"context"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/byterange"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/catalog"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/rangetar"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/seekable"
)

type tarFormat struct{}

func (tarFormat) end(e catalog.Entry) int64 { return e.Start + e.CompressedSize }

func (f tarFormat) data(archive byterange.Reader, e catalog.Entry, _ *fileMemo) (seekable.Input, seekable.Declaration, error) {
	return byterange.Section{Base: archive, Start: e.Start, End: f.end(e)}, seekable.Declaration{Size: e.Size, InputSize: e.CompressedSize}, nil
}

// A cachedTar is what callers share of a tar. Listing its members takes a pass over
// all of it, which may be more than one call is allowed, so it is cached unfinished.
type cachedTar struct {
	idle    chan struct{} // Holds a token while no call is using the rest.
	scanner *rangetar.Scanner
	table   *catalog.Table
	ending  rangetar.Ending
}

func (c *container) openTar(ctx context.Context, lease *budget.Lease, content *seekable.Content) error {
	cached, err := load(ctx, c.reader, lease, c.key, func(weight budget.Weight) (*cachedTar, error) {
		cached := &cachedTar{idle: make(chan struct{}, 1), scanner: rangetar.NewScanner(c.reader.config.Limits.Limits, weight)}
		cached.idle <- struct{}{}
		return cached, nil
	})
	if err != nil {
		return err
	}
	select {
	case <-cached.idle:
		defer func() { cached.idle <- struct{}{} }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if cached.table == nil {
		if err := cached.scan(ctx, lease, content); err != nil {
			return err
		}
	}
	damages := [...]seekable.Damage{rangetar.CutShort: seekable.CutShort, rangetar.Trailing: seekable.TrailingBytes}
	c.format, c.Table, c.damage = tarFormat{}, cached.table, damages[cached.ending]
	return nil
}

func (t *cachedTar) scan(ctx context.Context, lease *budget.Lease, content *seekable.Content) error {
	// The most that archive/tar holds of a long name, a link and a PAX header.
	const headerMemory = 3 << 20
	release, err := lease.Reserve(ctx, seekable.PassMemory+headerMemory)
	if err != nil {
		return err
	}
	defer release()
	if t.table, t.ending, err = t.scanner.Scan(ctx, content); err == nil {
		t.scanner = nil
	}
	return err
}

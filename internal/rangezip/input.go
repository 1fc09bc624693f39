package rangezip

import (
	"context"
	"errors"
	"io"
	"math"
)

const (
	longestLocalHeader = localLen + 2*math.MaxUint16
	// minRequest is fetched when a read outruns its plan; each further request
	// doubles, so a bad plan costs few requests and at most twice the bytes.
	minRequest = 256 << 10
	// inflateLookAhead is more than inflate reads beyond the end of a block.
	inflateLookAhead = 16
	// estimateMargin is the input that a decoder may take before it yields anything.
	estimateMargin = 64 << 10
)

// An input is the compressed bytes of a pass. It keeps its source's error, so
// that a failed fetch is not taken for a corrupt stream.
type input struct {
	io.ReadCloser
	ctx context.Context
	pos int64
	err error
}

func (in *input) Read(p []byte) (n int, err error) {
	if err = in.ctx.Err(); err == nil {
		n, err = in.ReadCloser.Read(p)
	}
	in.pos += int64(n)
	if !errors.Is(err, io.EOF) {
		in.err = err
	}
	return n, err
}

// planInput returns how far into the input a pass must read to reach the offset
// target of the content: exactly if a checkpoint says, and otherwise a guess.
func (f *File) planInput(k known, target int64) int64 {
	if f.isStored() {
		return min(target, f.entry.Size)
	}
	if i := k.after(target - 1); i < len(k.checkpoints) {
		return k.checkpoints[i].in + inflateLookAhead
	}
	last := k.last()
	all, ratio := f.entry.CompressedSize, float64(f.entry.CompressedSize)/float64(max(1, f.entry.Size))
	if f.gzipped != nil {
		all, ratio = f.gzipped.entry.Size, float64(last.in+1)/float64(last.Offset+1)
	}
	if k.end != nil && !f.isZstd() {
		return all
	}
	const unevenness = 1.5
	return last.in + int64(min(float64(target-last.Offset)*ratio*unevenness+estimateMargin, float64(all-last.in)))
}

// openInput streams the input from the offset from. The first request ends at
// until, and brings the entry's local header too if that is still unknown.
func (f *File) openInput(ctx context.Context, k known, from, until int64) (io.ReadCloser, error) {
	if f.gzipped != nil {
		return f.gzipped.Open(ctx, from, until-from)
	}
	e, headerLen := f.entry, k.headerLen
	if headerLen == 0 {
		// Whatever is not data is room for the header.
		r := &ranges{ctx: ctx, src: f.archive, off: e.Start, end: e.End, plan: e.End - e.Start - e.CompressedSize}
		if from == 0 {
			r.plan += until
		}
		var err error
		if headerLen, err = skipLocalHeader(r, e); err != nil {
			r.Close()
			return nil, err
		}
		f.index.update(func(k *known) { k.headerLen = headerLen })
		if from == 0 {
			return readCloser{io.LimitReader(r, e.CompressedSize), r}, nil
		}
		r.Close()
	}
	data := e.Start + headerLen
	return &ranges{ctx: ctx, src: f.archive, off: data + from, end: data + e.CompressedSize, plan: until - from}, nil
}

// skipLocalHeader reads e's header from r and returns its length, which only it
// can tell: its extra field need not be the directory's.
func skipLocalHeader(r io.Reader, e Entry) (int64, error) {
	var header [localLen]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return 0, err
	}
	rest := int64(le.Uint16(header[26:])) + int64(le.Uint16(header[28:]))
	switch {
	case string(header[:4]) != localSignature:
		return 0, corruptEntry("there is no header at offset %d, where the directory puts it", e.Start)
	case e.Start+localLen+rest+e.CompressedSize > e.End:
		return 0, corruptEntry("its %d bytes of data overlap what follows it", e.CompressedSize)
	}
	_, err := io.CopyN(io.Discard, r, rest)
	return localLen + rest, err
}

// ranges streams [off, end) of a source, asking for no more than was planned
// until that has been read.
type ranges struct {
	ctx      context.Context
	src      Source
	off, end int64
	plan     int64

	open     io.ReadCloser
	openLeft int64
}

func (r *ranges) Read(p []byte) (int, error) {
	if r.off >= r.end {
		return 0, io.EOF
	}
	if r.open == nil {
		r.openLeft = min(max(r.plan, 1), r.end-r.off)
		r.plan = max(2*r.openLeft, minRequest)
		open, err := r.src.OpenRange(r.ctx, r.off, r.openLeft)
		if err != nil {
			return 0, err
		}
		r.open = open
	}
	n, err := r.open.Read(p)
	r.off += int64(n)
	if r.openLeft -= int64(n); r.openLeft == 0 {
		return n, r.Close()
	}
	return n, err
}

func (r *ranges) Close() error {
	if r.open != nil {
		r.open.Close()
		r.open = nil
	}
	return nil
}

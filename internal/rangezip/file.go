package rangezip

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sort"
	"sync/atomic"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/readahead"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
)

// SmallFile is the largest entry that is read whole, and so always verified, and
// kept in its [Index]. Fetching less of it would save next to no time.
const SmallFile = 1 << 20

// ErrInflateLimit reports that a [Call] has inflated all that it may.
var ErrInflateLimit = errors.New("inflate limit reached")

// A Call is what the Files that serve one caller may spend.
type Call struct {
	// MaxInflate, if not 0, bounds the bytes decoded beyond the last checkpoint.
	// What lies before it is free, so a repeated call always gets further.
	MaxInflate int64
	// Reserve is asked for memory before a zstd decoder takes it.
	Reserve func(ctx context.Context, n int64) (release func(), err error)
	// ReadAhead, if set, lets a long read decode from several checkpoints at
	// once, at the cost of more requests.
	ReadAhead *readahead.Pool

	inflated atomic.Int64
}

// A File reads the content of an entry, or of a gzip file, for one [Call]. It
// implements [text.File] and, if it is an entry, [Source]. After [File.Head] it
// is safe for concurrent use.
//
// Size and CRC are verified whenever a read that began at the start or at a
// checkpoint reaches the end, before the last bytes are returned. Only a far
// seek in a stored entry begins elsewhere.
type File struct {
	index *Index
	call  *Call

	// The input is either an entry in an archive, or another File.
	archive Source
	entry   Entry
	gzipped *File

	prefix []byte // The content's start, if Head had to read it.
}

// Open returns a File for e, an entry of archive. index must serve e alone.
func Open(archive Source, e Entry, index *Index, call *Call) (*File, error) {
	if reason := e.Unreadable(); reason != "" {
		return nil, fmt.Errorf("%w entry: it is %s", ErrUnsupported, reason)
	}
	switch {
	case e.Start+localLen+e.CompressedSize > e.End:
		return nil, corruptEntry("its %d bytes of data overlap what follows it", e.CompressedSize)
	case e.method == methodStore && e.Size != e.CompressedSize:
		return nil, corruptEntry("it is stored in %d bytes but declares %d", e.CompressedSize, e.Size)
	}
	return &File{archive: archive, entry: e, index: index, call: call}, nil
}

// Gunzip returns a File for the content of f, a gzip file of any number of
// members. index must serve that content alone.
func (f *File) Gunzip(index *Index) *File {
	return &File{gzipped: f, index: index, call: f.call}
}

func (f *File) isSmall() bool  { return f.gzipped == nil && f.entry.Size <= SmallFile }
func (f *File) isStored() bool { return f.gzipped == nil && f.entry.method == methodStore }
func (f *File) isZstd() bool   { return f.gzipped == nil && f.entry.method == methodZstd }

// Head returns all of a small entry, and at least [text.SniffLen] bytes of any
// other content that has them. The caller must not change them.
//
// If a request is needed, it also fetches the first want bytes, so that reading
// those needs no other, unless that takes more than about [SmallFile].
func (f *File) Head(ctx context.Context, want int64) ([]byte, error) {
	if f.prefix != nil {
		return f.prefix, nil
	}
	done, err := f.index.lead(ctx, func(k known) bool { return k.head == nil && k.mismatch == nil })
	if err != nil {
		return nil, err
	}
	defer done()
	if k := f.index.snapshot(); k.mismatch != nil {
		return nil, k.mismatch
	} else if k.head != nil {
		return k.head, nil
	}
	switch {
	case f.isSmall():
		want = f.entry.Size
	case want <= SmallFile+text.SniffLen:
		want = max(want, text.SniffLen)
	default:
		want = text.SniffLen
		if err := f.fetchIfShort(ctx); err != nil {
			return nil, err
		}
	}
	if f.prefix, err = f.readStart(ctx, want); err != nil {
		return nil, err
	}
	keep := f.prefix
	if !f.isSmall() {
		keep = bytes.Clone(keep[:min(len(keep), text.SniffLen)])
	}
	if f.index.adjust(int64(cap(keep))) {
		f.index.update(func(k *known) { k.head = keep })
	}
	return f.prefix, nil
}

// fetchIfShort fetches all of an entry that takes little room in its archive, as
// most logs do.
func (f *File) fetchIfShort(ctx context.Context) (err error) {
	if n := f.entry.End - f.entry.Start; f.gzipped == nil && n <= SmallFile {
		f.archive, err = Prefetch(ctx, f.archive, f.entry.Start, n)
	}
	return err
}

// readStart returns the first n bytes, or as many as there are.
func (f *File) readStart(ctx context.Context, n int64) ([]byte, error) {
	p, err := f.startPass(ctx, 0, n)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	buf := make([]byte, n)
	if n == 0 {
		err = p.finishEntry()
	} else if got, readErr := io.ReadFull(p, buf); readErr != nil {
		buf, err = buf[:got], readErr
	}
	if err != nil && !isEOF(err) {
		return nil, err
	}
	return buf, nil
}

// SniffGzip is [IsGzip] for a caller that needs no more of the content.
func (f *File) SniffGzip(ctx context.Context) (_ bool, err error) {
	head := f.inMemory(f.index.snapshot())
	if head == nil && f.entry.Size >= shortestGzip {
		head, err = f.readStart(ctx, int64(len(gzipSignature)))
	}
	return IsGzip(head), err
}

func (f *File) inMemory(k known) []byte {
	if f.prefix != nil {
		return f.prefix
	}
	return k.head
}

// Extent implements [text.File].
func (f *File) Extent() text.Extent {
	if end := f.index.snapshot().end; end != nil {
		return text.Extent{Size: end.Offset, Lines: end.Lines(), HasSize: true, HasLines: true}
	}
	return text.Extent{Size: f.entry.Size, HasSize: f.gzipped == nil}
}

// Around implements [text.File].
func (f *File) Around(feeds int64) (before, after text.Mark, hasAfter bool) {
	k := f.index.snapshot()
	i := max(1, sort.Search(len(k.checkpoints), func(i int) bool { return k.checkpoints[i].Feeds >= feeds }))
	before = k.checkpoints[i-1].Mark
	switch {
	case i < len(k.checkpoints):
		return before, k.checkpoints[i].Mark, true
	case k.end != nil:
		return before, k.end.Mark, true
	}
	return before, text.Mark{}, false
}

// Reached returns the furthest offset from which a later read can resume.
func (f *File) Reached() int64 { return f.index.snapshot().last().Offset }

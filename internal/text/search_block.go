package text

import "context"

const (
	// searchBlockSize keeps a block in a core's own cache, and makes the cost of
	// handing it to a goroutine negligible.
	searchBlockSize = 256 << 10

	// maxBlockHits bounds a block's list of hits. It is enough for a block of
	// ordinary lines that all match; a denser block takes several scans.
	maxBlockHits = 4096

	// lineSkipChunk is how many bytes' lines are counted at a time when passing
	// over lines: a dozen or so, as the last chunk is walked line by line.
	lineSkipChunk = 1024
)

// blockSizes holds searchBlockSize, maxExactLine and pieceOverlap, which tests
// shrink.
type blockSizes struct{ block, line, overlap int }

// A block is a run of whole lines, matched apart from all others. One that is
// larger than the block size is a single line.
type block struct {
	data    []byte
	offset  int64 // of data in the file
	last    bool  // the file ends with data
	scanned int   // the bytes of data that scan has dealt with
	hits    []lineHit

	buf         []byte // holds data read from a stream
	filterInput plainBuffer
	plain       plainBuffer
}

// A lineHit is a matching line, data[start:end], and its first hit.
type lineHit struct {
	start, end int
	first      span
}

// load makes b the lines at offset, of which those before searched are context.
func (b *block) load(enc Encoding, data []byte, offset, searched int64) {
	b.data, b.offset, b.last, b.scanned, b.hits = data, offset, false, 0, b.hits[:0]
	if replay := searched - offset; replay >= int64(len(data)) {
		b.scanned = len(data)
	} else if replay > 0 {
		b.scanned = lineStartIn(enc, data, int(replay))
	}
}

// scan replaces b's hits with the next ones, up to maxBlockHits.
func (p *Pattern) scan(ctx context.Context, enc Encoding, b *block) error {
	b.hits = b.hits[:0]
	filtered := p.filter != nil && len(b.data) <= p.sizes.block
	var view []byte // the lines from b.scanned on, as the filter needs them
	if filtered {
		view = b.filterInput.lines(enc, b.data[b.scanned:])
	}
	for b.scanned < len(b.data) && len(b.hits) < maxBlockHits {
		start := b.scanned
		if filtered {
			at := p.filter.index(view)
			if at < 0 {
				b.scanned = len(b.data)
				break
			}
			if enc == UTF8 && len(view) == len(b.data)-start { // No colour code is left.
				start += lineStartIn(UTF8, view, at)
			} else {
				start += passLines(enc, b.data[start:], UTF8.countLines(view[:at]))
			}
			view = view[lineEndIn(UTF8, view, at):]
		}
		b.scanned = lineEndIn(enc, b.data, start)
		first, found, err := p.find(ctx, b.plain.line(enc, b.data[start:b.scanned]), cutEnds{})
		if err != nil {
			return err
		}
		if found {
			b.hits = append(b.hits, lineHit{start, b.scanned, first})
		}
	}
	return nil
}

// lineStartIn returns the start of the line that holds p[i].
func lineStartIn(enc Encoding, p []byte, i int) int {
	return max(enc.lastLineEnd(p[:i]), 0)
}

// lineEndIn returns the end of the line that holds p[i], with its line feed.
func lineEndIn(enc Encoding, p []byte, i int) int {
	if n := enc.lineEnd(p[i:]); n >= 0 {
		return i + n
	}
	return len(p)
}

// passLines returns the index just past the nth line feed in p.
func passLines(enc Encoding, p []byte, n int64) (i int) {
	for n > 1 && i+lineSkipChunk <= len(p) {
		inChunk := enc.countLines(p[i : i+lineSkipChunk])
		if inChunk >= n {
			break
		}
		i, n = i+lineSkipChunk, n-inChunk
	}
	for range n {
		i = lineEndIn(enc, p, i)
	}
	return i
}

package text

const (
	// searchBlockSize keeps a block in a core's own cache, and makes the cost of
	// handing it to a goroutine negligible.
	searchBlockSize = 256 << 10

	// maxBlockHits bounds a block's list of hits. It is enough for a block of
	// ordinary lines that all match; a denser block takes several scans.
	maxBlockHits = 4096

	// bytesPerStep is how many bytes are filtered in the time of one step.
	bytesPerStep = 16
)

// blockSizes holds searchBlockSize, maxExactLine and pieceOverlap, which tests
// shrink.
type blockSizes struct{ block, line, overlap int }

// A block is a run of whole lines, matched apart from all others. One that is
// larger than the block size is a single line.
type block struct {
	matcher
	enc    Encoding
	data   []byte
	offset int64 // of data in the file
	last   bool  // the file ends with data

	scanned int   // the bytes of data that scan has dealt with
	feeds   int64 // the line feeds among them
	hits    []lineHit
	count   int64 // of the selected lines, in place of hits

	buf  []byte // holds data read from a stream
	view filterView
	line visibleLine
}

// A lineHit is a selected line, data[start:end], and its first hit.
type lineHit struct {
	start, end int
	feeds      int64 // in data before it
	first      span
}

// load makes b the lines at offset in r's search.
func (b *block) load(r *reporter, data []byte, offset int64) {
	b.enc, b.data, b.offset, b.last = r.enc, data, offset, false
	b.work, b.view.doubts, b.line.doubts = r.work, r.doubts, r.doubts
	b.scanned, b.feeds, b.hits, b.count = 0, 0, b.hits[:0], 0
	// The lines that an earlier search has dealt with are only context.
	if replay := r.from.searched() - offset; replay >= int64(len(data)) {
		b.pass(len(data))
	} else if replay > 0 {
		b.pass(b.enc.lineStartIn(data, int(replay)))
	}
}

// pass moves the scan on to data[to].
func (b *block) pass(to int) {
	b.feeds += b.enc.countLines(b.data[b.scanned:to])
	b.scanned = to
}

// scan replaces b's hits with the next ones, up to maxBlockHits. It leaves a
// turn held.
func (b *block) scan() error {
	b.hits = b.hits[:0]
	if err := b.work.spend((len(b.data) - b.scanned) / bytesPerStep); err != nil {
		return err
	}
	var lines candidates
	defer lines.close()
	if len(b.data) <= b.sizes.block {
		lines.view, lines.filtered = b.view.load(b.enc, b.data[b.scanned:]), true
	}
	for candidate := -1; b.scanned < len(b.data) && len(b.hits) < maxBlockHits; {
		var err error
		if candidate < b.scanned {
			if candidate, err = lines.next(b); err != nil {
				return err
			}
		}
		if !b.invert {
			if b.pass(candidate); candidate == len(b.data) {
				break
			}
		}
		line, found := lineHit{start: b.scanned, end: b.enc.lineEndIn(b.data, b.scanned), feeds: b.feeds}, false
		if line.start == candidate {
			if line.first, found, err = b.find(b.text(line.start, line.end), 0, cutEnds{}); err != nil {
				return err
			}
			if !found {
				b.dfa.noteRejected(line.end - line.start)
			}
		}
		switch b.pass(line.end); {
		case found == b.invert:
		case b.mode == CountOnly:
			b.count++
		default:
			b.hits = append(b.hits, line)
		}
	}
	return nil
}

// text returns the visible text of the line data[start:end].
func (b *block) text(start, end int) []byte {
	return b.line.load(b.enc, b.data[start:end], cutEnds{})
}

package inflate

const (
	// spareParts are read ahead beyond one for each worker, so that a worker finds
	// another while the Reader is busy.
	spareParts = 3
	// maxMisses caps the pause in reading ahead at 2^maxMisses chunks.
	maxMisses = 7

	// partInput is the size of a part. The Reader takes a quarter of that at a time
	// for itself, which stays in the processor's cache.
	partInput = chunkSize - 2*margin
)

// nextChunk moves the decoder on to more input, with the bits that it has left.
// It returns io.EOF if there is none.
func (r *Reader) nextChunk() error {
	if len(r.ahead) == 0 && r.srcErr != nil {
		return r.srcErr
	}
	d, old := &r.decoder, r.part
	left := d.in[d.pos/8 : d.end/8]
	r.base += int64(d.end/8) - margin
	d.pos = 8*margin + d.pos - d.end
	r.part = nil
	var err error
	if len(r.ahead) > 0 {
		r.part, r.ahead = r.ahead[0], r.ahead[1:]
		err = r.crew.withdraw(r.part)
		d.in, d.end = &r.part.chunk, r.part.end
		copy(d.in[margin-len(left):], left)
	} else {
		d.in = &r.chunk
		copy(d.in[margin-len(left):], left)
		d.end = 8 * (margin + r.readSource(d.in[margin:margin+r.partInput/4], 1))
	}
	if old != nil {
		r.retire(old)
	}
	r.readAhead()
	return err
}

// readSource reads at least least bytes, unless the source ends or fails.
func (r *Reader) readSource(buf []byte, least int) uint {
	n := 0
	for n < least && r.srcErr == nil {
		var more int
		if r.srcErr = r.ctx.Err(); r.srcErr == nil {
			more, r.srcErr = r.src.Read(buf[n:])
		}
		n += more
	}
	r.read += int64(n)
	return uint(n)
}

// retire frees a part that the decoder has left. Guessing is of no use in some
// streams, such as those of stored or giant blocks, so each miss in a row
// doubles a pause in it.
func (r *Reader) retire(p *part) {
	if r.adopted {
		r.misses, r.pauseUntil = 0, 0
	} else if p.searched > 8*margin {
		r.misses = min(r.misses+1, maxMisses)
		r.pauseUntil = r.base + (1<<r.misses-2)*r.partInput
	}
	r.adopted = false
	p.free()
}

// readAhead gives the crew input, as far as the budget lends memory. It reads no
// further ahead than it has come, so a caller that stops early wastes little.
func (r *Reader) readAhead() {
	// Workers find only dynamic blocks, and blocks of a kind come in runs.
	if d := &r.decoder; d.state == inStored || d.state == inCodes && d.codes != &d.dynamic {
		return
	}
	come := r.base + int64(r.decoder.end/8) - r.began
	for r.crew.size > 0 && r.srcErr == nil && r.base+margin >= r.pauseUntil && len(r.ahead) < r.crew.size+spareParts {
		size := min(r.partInput, r.aheadUntil-r.read)
		if size < r.partInput/8 || come < int64(len(r.ahead)+1)*r.partInput/2 {
			return
		}
		release, ok := r.crew.budget.Borrow(partBytes)
		if !ok {
			return
		}
		p := &part{workspace: workspaces.Get().(*workspace), release: release, searched: 8 * margin, start: nowhere}
		r.ahead = append(r.ahead, p)
		p.end = 8 * (margin + r.readSource(p.chunk[margin:margin+size], int(size)))
		r.crew.offer(p)
	}
}

// A Rest is the input after the end of a stream: what the Reader has read ahead,
// then what is left in its source.
type Rest struct{ r *Reader }

// Rest may be used once Read has returned io.EOF, until Restart or Close.
func (r *Reader) Rest() Rest { return Rest{r} }

// Offset returns the offset in the input of the next byte.
func (s Rest) Offset() int64 { return s.r.base + int64(s.r.decoder.pos/8) }

// Peek returns the next n bytes without taking them, or fewer and an error. They
// are valid until the next call. n is at most 1024.
func (s Rest) Peek(n int) ([]byte, error) {
	d := &s.r.decoder
	for int(d.end-d.pos)/8 < n {
		if err := s.r.nextChunk(); err != nil {
			return d.in[d.pos/8 : d.end/8], err
		}
	}
	return d.in[d.pos/8:][:n], nil
}

func (s Rest) Read(p []byte) (int, error) {
	if _, err := s.Peek(1); err != nil {
		return 0, err
	}
	d := &s.r.decoder
	n := copy(p, d.in[d.pos/8:d.end/8])
	d.pos += 8 * uint(n)
	return n, nil
}

// ReadByte implements [io.ByteReader].
func (s Rest) ReadByte() (byte, error) {
	var b [1]byte
	_, err := s.Read(b[:])
	return b[0], err
}

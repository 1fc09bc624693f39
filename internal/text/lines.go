package text

import (
	"bufio"
	"context"
	"io"
	"math"
	"sort"
)

// Guesses at a line's length, which decide only how much is read at first.
const (
	typicalLine  = 128
	generousLine = 512
	minTailRead  = 64 << 10
)

const (
	// maxPlainRead is the most that is read for plain lines, unless their limit is more.
	maxPlainRead = 4 << 20

	// plainReadGrowth keeps the reads few, as each of a tail's may inflate anew.
	plainReadGrowth = 16

	// plainCopies are the raw bytes, their decoding, a row of cells and the result.
	plainCopies = 8
)

// Lines returns count lines from line first, which counts from 1; with a count
// of 0, as many as fit. A window that the limit cuts ends with the last whole
// line that fits, or inside the first if none does.
func (r Reader) Lines(ctx context.Context, first, count int64, limit Limit) (Window, error) {
	at, after, hasAfter := Mark{}, Mark{}, false
	if r.counted {
		at, after, hasAfter = r.file.Around(first - 1)
	}
	distance := min(first-1-at.Feeds, math.MaxInt32) * typicalLine
	if hasAfter && first > 1 {
		distance = after.Offset - at.Offset
	}
	off := at.Offset - at.Offset%int64(len(r.enc.newline()))
	stream, err := r.file.Open(ctx, off, at.Offset-off+distance+int64(limit.Bytes)+lookAhead)
	if err != nil {
		return Window{}, err
	}
	defer stream.Close()
	buffered := bufio.NewReaderSize(stream, 32<<10)
	passed, err := r.passFeeds(buffered, first-1-at.Feeds)
	if err == io.EOF {
		return r.atEnd(), nil
	} else if err != nil {
		return Window{}, err
	}
	off += passed

	var raw []byte
	return r.widening(ctx, limit.Bytes, limit, func(left *room, size int) (Window, bool, error) {
		more, err := readUpTo(buffered, r.file, off+int64(len(raw)), int64(size+lookAhead-len(raw)))
		if err != nil {
			return Window{}, false, err
		}
		if raw == nil {
			raw = more
		} else {
			raw = append(raw, more...)
		}
		if len(raw) <= r.skip(off) {
			return r.atEnd(), false, nil
		}
		reach := r.fit(off, raw, size)
		end, lines, starved := r.wholeLines(left, off, raw, reach, count)
		complete := count > 0 && lines == count
		if lines == 0 {
			end, lines = r.partOfLine(left, off, raw, 0, reach), 1
			complete = count == 1 && end == r.enc.lineEndIn(raw, 0)
		}
		w := r.window(off, raw, end)
		w.Cut = !complete && w.More
		w.FirstLine, w.LastLine = first, first+lines-1
		return w, starved, nil
	})
}

// passFeeds reads past that many line feeds, and returns how many bytes that took.
func (r Reader) passFeeds(from *bufio.Reader, feeds int64) (passed int64, err error) {
	unit := len(r.enc.newline())
	for feeds > 0 {
		if _, err := from.Peek(unit); err != nil {
			return passed, err
		}
		chunk, _ := from.Peek(from.Buffered() / unit * unit)
		inChunk := r.enc.countLines(chunk)
		if inChunk >= feeds {
			chunk = chunk[:r.enc.passLines(chunk, feeds)]
		}
		_, _ = from.Discard(len(chunk))
		passed, feeds = passed+int64(len(chunk)), feeds-inChunk
	}
	return passed, nil
}

// An attempt makes a window out of size bytes of the file. It is starved if more
// bytes could make a fuller one.
type attempt func(left *room, size int) (w Window, starved bool, err error)

// widening repeats try with more of the file for as long as that may help.
func (r Reader) widening(ctx context.Context, size int, limit Limit, try attempt) (Window, error) {
	work := pace{ctx: ctx, budget: r.budget}
	defer work.rest()
	for {
		left := r.room(&work, limit)
		w, starved, err := try(&left, size)
		work.rest()
		switch {
		case err != nil:
			return Window{}, err
		case left.err != nil:
			return Window{}, left.err
		case starved && size < limit.Bytes:
			size = limit.Bytes
		case starved && r.plain && size < maxPlainRead:
			size = min(size*plainReadGrowth, maxPlainRead)
			needed := int64(size)
			if extent := r.file.Extent(); extent.HasSize {
				needed = min(needed, extent.Size)
			}
			release, err := r.budget.Reserve(ctx, needed*plainCopies)
			if err != nil {
				return Window{}, err
			}
			defer release()
		default:
			return w, nil
		}
	}
}

// Tail returns the last count lines; if before is not 0, of the file up to that
// offset. A window that the limit cuts starts with the first whole line that
// fits, or inside the last if none does.
func (r Reader) Tail(ctx context.Context, count, before int64, limit Limit) (Window, error) {
	end, err := r.endAt(ctx, before)
	if err != nil {
		return Window{}, err
	}
	guess := int(min(max(min(count, math.MaxInt32)*generousLine, minTailRead), int64(limit.Bytes)))
	return r.widening(ctx, guess, limit, func(left *room, size int) (Window, bool, error) {
		from, raw, err := r.readAround(ctx, end-int64(size)-lookAhead, end, end+maxCharLen)
		if err != nil {
			return Window{}, false, err
		}
		w, starved := r.lastLines(left, from, raw, r.enc.charStart(raw, int(end-from)), size, count)
		return w, starved, nil
	})
}

// endAt returns the lesser of before, if that is set, and the file's size.
func (r Reader) endAt(ctx context.Context, before int64) (int64, error) {
	if before == 0 || before > math.MaxInt64/2 {
		before = math.MaxInt64 / 2
	}
	if !r.file.Extent().HasSize {
		if _, err := readAt(ctx, r.file, before, 1); err != nil {
			return 0, err
		}
	}
	if extent := r.file.Extent(); extent.HasSize {
		return min(before, extent.Size), nil
	}
	return before, nil
}

// lastLines makes a tail out of the size bytes before raw[end]. raw holds the
// bytes at off.
func (r Reader) lastLines(left *room, off int64, raw []byte, end, size int, count int64) (w Window, starved bool) {
	if end <= r.skip(off) {
		return r.window(off, raw, end), false
	}
	// startFrom returns the first place from i on where the window may start.
	lastChar := r.enc.charStart(raw, end-1)
	startFrom := func(i int) int {
		for i < lastChar && r.enc.charStart(raw, i) != i {
			i++
		}
		if i = min(i, lastChar); i <= r.skip(off) {
			return 0
		}
		return i
	}
	earliest := startFrom(max(0, end-size))
	start, lines, cut := end, int64(0), false
	for lines < count && start > 0 {
		// Leave out the last byte, so that a line's own feed does not end the search.
		lineStart := r.enc.lineStartIn(raw, start-1)
		starved = lineStart < earliest
		if cut = starved || !left.take(off+int64(lineStart), raw[lineStart:start]); cut {
			earliest = max(earliest, lineStart)
			break
		}
		start, lines = lineStart, lines+1
	}
	midLine := false
	if lines == 0 {
		fits := func(n int) bool {
			start := startFrom(earliest + n)
			return left.holds(off+int64(start), raw[start:end])
		}
		if start = earliest; !fits(0) {
			start = startFrom(earliest + sort.Search(end-earliest, fits))
		}
		lines, midLine = 1, start > r.enc.lineStartIn(raw, end-1)
		cut = midLine || count > 1 && start > 0
	}
	w = r.window(off+int64(start), raw[start:], end-start)
	w.Cut, w.StartsMidLine = cut, midLine
	if extent := r.Extent(); extent.HasLines && w.End == extent.Size {
		w.FirstLine, w.LastLine = extent.Lines-lines+1, extent.Lines
	} else if w.Start == 0 {
		w.FirstLine, w.LastLine = 1, lines
	}
	return w, starved
}

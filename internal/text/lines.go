package text

import (
	"bufio"
	"context"
	"io"
	"math"
	"strings"
)

// Guesses at a line's length, which decide only how much is read at first.
const (
	typicalLine  = 128
	generousLine = 512
	minTailRead  = 64 << 10
)

// Lines returns count lines from line first, which counts from 1; with a count
// of 0, as many as fit. A window that the limit cuts ends with the last whole
// line that fits, or inside the first if none does.
func (r Reader) Lines(ctx context.Context, first, count int64, limit int) (Window, error) {
	off, raw, err := r.readFromLine(ctx, first, int64(limit)+lookAhead)
	if err != nil {
		return Window{}, err
	}
	if len(raw) <= r.skip(off) {
		return r.atEnd(), nil
	}
	fits := r.fit(off, raw, limit)
	end, whole := 0, int64(0)
	for count == 0 || whole < count {
		n := r.enc.lineEnd(raw[end:fits])
		if n < 0 {
			break
		}
		end, whole = end+n, whole+1
	}
	complete := count > 0 && whole == count
	if !complete && (whole == 0 || fits == len(raw)) {
		end = fits
	}
	w := r.window(off, raw, end)
	w.Cut = !complete && w.More
	w.FirstLine, w.LastLine = first, first+w.lines()-1
	return w, nil
}

// readFromLine returns up to n bytes from the start of a line, and its offset.
func (r Reader) readFromLine(ctx context.Context, line, n int64) (int64, []byte, error) {
	feeds := line - 1
	at, after, hasAfter := r.file.Around(feeds)
	distance := min(feeds-at.Feeds, math.MaxInt32) * typicalLine
	if hasAfter && feeds > 0 {
		distance = after.Offset - at.Offset
	}
	stream, err := r.file.Open(ctx, at.Offset, distance+n)
	if err != nil {
		return 0, nil, err
	}
	defer stream.Close()
	buffered := bufio.NewReaderSize(stream, 32<<10)
	for at.Feeds < feeds {
		if _, err := buffered.Peek(1); err == io.EOF {
			return at.Offset, nil, nil
		} else if err != nil {
			return 0, nil, err
		}
		chunk, _ := buffered.Peek(buffered.Buffered())
		next := at
		if next.Advance(chunk); next.Feeds >= feeds {
			for next = at; next.Feeds < feeds; {
				next.step(chunk[next.Offset-at.Offset])
			}
		}
		_, _ = buffered.Discard(int(next.Offset - at.Offset))
		at = next
	}
	raw, err := readUpTo(buffered, r.file, at.Offset, n)
	return at.Offset, raw, err
}

// Tail returns the last count lines; if before is not 0, of the file up to that
// offset. A window that the limit cuts starts with the first whole line that
// fits, or inside the last if none does.
func (r Reader) Tail(ctx context.Context, count, before int64, limit int) (Window, error) {
	end, err := r.endAt(ctx, before)
	if err != nil {
		return Window{}, err
	}
	guess := int(min(max(min(count, math.MaxInt32)*generousLine, minTailRead), int64(limit)))
	w, err := r.tailWithin(ctx, count, end, guess)
	if err == nil && w.Cut && guess < limit {
		w, err = r.tailWithin(ctx, count, end, limit)
	}
	if extent := r.file.Extent(); extent.HasLines && w.End == extent.Size && w.Content != "" {
		w.FirstLine, w.LastLine = extent.Lines-w.lines()+1, extent.Lines
	} else if w.Start == 0 && w.Content != "" {
		w.FirstLine, w.LastLine = 1, w.lines()
	}
	return w, err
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

func (r Reader) tailWithin(ctx context.Context, count, endOffset int64, limit int) (Window, error) {
	from := lookBehind(endOffset - int64(limit) - lookAhead)
	raw, err := readAt(ctx, r.file, from, endOffset-from+maxCharLen)
	if err != nil {
		return Window{}, err
	}
	end := r.enc.charStart(raw, int(endOffset-from))
	if end <= r.skip(from) {
		return r.window(from, raw, end), nil
	}
	// The window may start at any character from earliest on, and has at least one.
	earliest := r.enc.charStart(raw, end-1)
	for i := max(0, end-limit); i < earliest; i++ {
		if r.enc.charStart(raw, i) == i {
			earliest = i
		}
	}
	if earliest <= r.skip(from) {
		earliest = 0
	}
	start, cut := end, false
	for ; count > 0 && start > 0 && !cut; count-- {
		// Leave out the last byte, so that a line's own feed does not end the search.
		lineStart := max(0, r.enc.lastLineEnd(raw[:start-1]))
		if cut = lineStart < earliest; !cut {
			start = lineStart
		}
	}
	midLine := start == end
	if midLine {
		start = earliest
	}
	w := r.window(from+int64(start), raw[start:], end-start)
	w.Cut, w.StartsMidLine = cut, midLine
	return w, nil
}

// lines returns the number of lines, whole or not, in w.
func (w Window) lines() int64 {
	return int64(strings.Count(strings.TrimSuffix(w.Content, "\n"), "\n")) + 1
}

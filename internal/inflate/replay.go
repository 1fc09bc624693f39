package inflate

const (
	// windowSize is the farthest that a match reaches back.
	windowSize = 32 << 10
	// outputSize is a power of two, small enough for a processor's own cache.
	outputSize = 256 << 10
	// outputFull leaves room for one more token, and for copying too much of it.
	outputFull = outputSize - 2*maxRun

	// A match is copied a word at a time, in strides of several.
	word   = 16
	stride = 4 * word
)

// An output is content in the making, after the window that leads up to it.
type output struct {
	// buf[start:end] is content, and end is never below windowSize.
	buf        [outputSize + stride]byte
	start, end uint
}

func (o *output) reset(window []byte) {
	window = window[max(0, len(window)-windowSize):]
	o.start, o.end = windowSize-uint(len(window)), windowSize
	copy(o.buf[o.start:], window)
}

func (o *output) window() []byte { return o.buf[max(o.start, o.end-windowSize):o.end:o.end] }

func (o *output) isFull() bool { return o.end >= outputFull }

// replay adds the content of tokens until it is full or comes to a mark, and
// returns how many it used.
func (o *output) replay(tokens []token) (int, error) {
	n := 0
	for {
		n += o.replayCommon(tokens[n:])
		if n == len(tokens) || o.isFull() || tokens[n].isMark() {
			return n, nil
		}
		if err := o.replayAny(tokens[n]); err != nil {
			return n, err
		}
		n++
	}
}

// replayCommon stops at a mark, and at a match that is very near, overlaps itself
// or may reach before the content. It copies more than most matches need, which is
// cheaper than asking how much they do.
func (o *output) replayCommon(tokens []token) int {
	buf, start, end := &o.buf, o.start, o.end
	for i, t := range tokens {
		if end >= outputFull {
			o.end = end
			return i
		}
		le.PutUint32(buf[end:end+4], uint32(t>>literalShift))
		end += t.literals()
		if t.distance() < word || t.distance() < t.length() || end-t.distance() < start {
			if t.distance() == 0 && t.literals() > 0 {
				continue
			}
			o.end = end - t.literals()
			return i
		}
		to, from := end, end-t.distance()
		for end += t.length(); ; to, from = to+stride, from+stride {
			dst, src := (*[stride]byte)(buf[to%outputSize:]), (*[stride]byte)(buf[from%outputSize:])
			*(*[word]byte)(dst[:]) = *(*[word]byte)(src[:])
			*(*[word]byte)(dst[word:]) = *(*[word]byte)(src[word:])
			*(*[word]byte)(dst[2*word:]) = *(*[word]byte)(src[2*word:])
			*(*[word]byte)(dst[3*word:]) = *(*[word]byte)(src[3*word:])
			if to+stride >= end {
				break
			}
		}
	}
	o.end = end
	return len(tokens)
}

func (o *output) replayAny(t token) error {
	le.PutUint16(o.buf[o.end:], uint16(t>>literalShift))
	o.end += t.literals()
	if t.length() == 0 {
		return nil
	}
	if t.distance() > o.end-o.start {
		return errDistance
	}
	to, from := o.end, o.end-t.distance()
	o.end += t.length()
	if t.length() <= word {
		for i := range t.length() {
			o.buf[(to+i)%outputSize] = o.buf[(from+i)%outputSize]
		}
		return nil
	}
	// A match that overlaps itself repeats, so each copy can be twice the last.
	for to < o.end {
		to += uint(copy(o.buf[to:o.end], o.buf[from:to]))
	}
	return nil
}

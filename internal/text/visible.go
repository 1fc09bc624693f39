package text

import (
	"bytes"
	"unicode/utf8"
)

// maxEscapeLen is how far back a cut looks for an escape sequence that it would
// break. One that sets two 24-bit colours in UTF-16 takes under 80 bytes.
const maxEscapeLen = 128

// cutEnds says on which sides a text stops short of its line's own ends.
type cutEnds struct{ start, end bool }

// doubts are signs that a file is not in the encoding in which it is read.
type doubts struct{ invalid, nuls bool }

func (d *doubts) add(other doubts) {
	d.invalid, d.nuls = d.invalid || other.invalid, d.nuls || other.nuls
}

// visibleRuns walks over the parts of a decoded line that patterns see. Escape
// sequences, NULs and the line feed are hidden. So are the carriage returns at
// either end of the line, and elsewhere all but the first of a run.
type visibleRuns struct {
	line []byte
	cut  cutEnds
	at   int
	seen bool // some text precedes at
}

// next returns the bounds of the next run, which is empty only at the end.
func (v *visibleRuns) next() (lo, hi int) {
	const maybeHidden = 1<<0 | 1<<'\n' | 1<<'\r' | 1<<escapeByte
	carriageReturn := -1
	for v.at < len(v.line) {
		switch v.line[v.at] {
		case escapeByte:
			v.at += escapeLen(v.line[v.at:])
		case '\r':
			if carriageReturn < 0 && (v.seen || v.cut.start) {
				carriageReturn = v.at
			}
			v.at++
		case 0, '\n':
			v.at++
		default:
			if carriageReturn >= 0 {
				return carriageReturn, carriageReturn + 1
			}
			lo, hi = v.at, v.at+1
			for hi < len(v.line) && (v.line[hi] >= ' ' || maybeHidden>>v.line[hi]&uint32(1) == 0) {
				hi++
			}
			v.at, v.seen = hi, true
			return lo, hi
		}
	}
	if carriageReturn >= 0 && v.cut.end {
		return carriageReturn, carriageReturn + 1
	}
	return v.at, v.at
}

// A visibleLine turns a line of a file, or a piece of one, into the text that
// patterns see, and finds places in that text in the file again.
type visibleLine struct {
	buf    []byte
	doubts doubts // of all lines so far

	enc Encoding
	raw []byte

	// The place that rawIndex has reached.
	runs             visibleRuns
	run              span // in the decoded line
	textAt           int  // of the run's start
	decodedAt, rawAt int
}

// lineRoom returns the buffers that load needs for raw: one to decode it, and one
// to drop what is hidden.
func lineRoom(enc Encoding, raw []byte) (decoded, text int) {
	if enc != UTF8 || !utf8.Valid(raw) {
		decoded = enc.decodedRoom(len(raw))
	}
	if line := trimLineEnd(raw); enc != UTF8 ||
		bytes.IndexByte(line, escapeByte) >= 0 || bytes.IndexByte(line, '\r') >= 0 || bytes.IndexByte(line, 0) >= 0 {
		text = max(decoded, len(raw))
	}
	return decoded, text
}

func trimLineEnd(line []byte) []byte {
	for len(line) > 0 && (line[len(line)-1] == '\n' || line[len(line)-1] == '\r') {
		line = line[:len(line)-1]
	}
	return line
}

// load returns the visible text of raw. It lasts until the next call.
func (l *visibleLine) load(enc Encoding, raw []byte, cut cutEnds) []byte {
	decodedRoom, textRoom := lineRoom(enc, raw)
	if len(l.buf) < decodedRoom+textRoom {
		l.buf = make([]byte, decodedRoom+textRoom)
	}
	decoded := raw
	if decodedRoom > 0 {
		decoded = enc.decodeInto(l.buf[:decodedRoom], raw)
		l.doubts.invalid = l.doubts.invalid || bytes.Contains(decoded, []byte(replacement))
	}
	l.enc, l.raw, l.runs = enc, raw, visibleRuns{line: decoded, cut: cut}
	l.run, l.textAt, l.decodedAt, l.rawAt = span{}, 0, 0, 0
	if textRoom == 0 {
		text := trimLineEnd(decoded)
		if cut.end && len(text) < len(decoded) {
			text = decoded[:len(text)+1]
		}
		return text
	}
	l.doubts.nuls = l.doubts.nuls || bytes.IndexByte(decoded, 0) >= 0
	text := l.buf[decodedRoom:decodedRoom]
	for runs := l.runs; ; {
		lo, hi := runs.next()
		if lo == hi {
			return text
		}
		text = append(text, decoded[lo:hi]...)
	}
}

// rawIndex returns where in the raw line the character at index i of its text
// is. From one call to the next, i must not fall.
func (l *visibleLine) rawIndex(i int) int {
	for i >= l.textAt+l.run.len() {
		l.textAt += l.run.len()
		if l.run.lo, l.run.hi = l.runs.next(); l.run.len() == 0 {
			return len(l.raw)
		}
	}
	target := l.run.lo + i - l.textAt
	if &l.runs.line[0] == &l.raw[0] { // Nothing had to be decoded.
		return target
	}
	decoder, discard := l.enc.codec.NewDecoder(), make([]byte, 512)
	for l.decodedAt < target {
		rest := l.raw[l.rawAt:]
		written, read, _ := decoder.Transform(discard[:min(target-l.decodedAt, len(discard))], rest, true)
		// A decoder with little room may stop short, at a broken character.
		for next := 1; read == 0; next++ {
			read = l.enc.charStart(rest, next)
			written = len(l.enc.decode(rest[:read]))
		}
		l.decodedAt, l.rawAt = l.decodedAt+written, l.rawAt+read
	}
	return l.rawAt
}

// A filterView turns whole lines into a text in which to look for candidates. It
// has the same line feeds, and on each line the visible text, but for two things:
// carriage returns are all kept, and so are the invalid bytes of UTF-8.
type filterView struct {
	buf    []byte
	doubts doubts // of all lines so far
}

// load returns raw itself if nothing changes, and else what lasts until the next call.
func (v *filterView) load(enc Encoding, raw []byte) []byte {
	if enc == UTF8 {
		v.doubts.invalid = v.doubts.invalid || !utf8.Valid(raw)
	} else {
		raw = enc.decodeInto(v.room(enc.decodedRoom(len(raw))), raw)
		v.doubts.invalid = v.doubts.invalid || bytes.Contains(raw, []byte(replacement))
	}
	view := v.withoutEscapes(raw)
	if bytes.IndexByte(view, 0) < 0 {
		return view
	}
	v.doubts.nuls = true
	out, n := v.room(len(view)), 0
	for _, b := range view {
		if out[n] = b; b != 0 {
			n++
		}
	}
	return out[:n]
}

func (v *filterView) room(n int) []byte {
	if len(v.buf) < n {
		v.buf = make([]byte, n)
	}
	return v.buf
}

// withoutEscapes drops the escape sequences from p, which may lie in v's buffer.
func (v *filterView) withoutEscapes(p []byte) []byte {
	i := bytes.IndexByte(p, escapeByte)
	if i < 0 {
		return p
	}
	out, n := v.room(len(p)), 0
	for ; i >= 0; i = bytes.IndexByte(p, escapeByte) {
		n += copy(out[n:], p[:i])
		p = p[i+escapeLen(p[i:]):]
	}
	return out[:n+copy(out[n:], p)]
}

// safeCut returns an index at or shortly before i that is inside neither a
// character nor an escape sequence that starts at most reach bytes earlier.
func safeCut(enc Encoding, raw []byte, i, reach int) int {
	i = enc.charStart(raw, i)
	unit := len(enc.newline())
	for at := i - unit; at >= i-reach; at -= unit {
		if enc.unit(raw[at:]) == escapeByte {
			return at
		}
	}
	return i
}

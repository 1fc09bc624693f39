package text

import (
	"math"
	"unicode/utf8"
)

// A Limit bounds a window. It is exceeded only to return one character.
type Limit struct {
	// Bytes is positive. It counts the file's bytes, except that plain lines and
	// tails count the bytes returned.
	Bytes int

	// JSON, if it is not 0, bounds the [JSONLen] of the content.
	JSON int
}

// JSONLen returns the length of s as encoding/json writes it without HTML
// escaping, less the two quotes around it.
func JSONLen(s string) int {
	const unicodeEscape = len(`\u0000`)
	n := 0
	for i := 0; i < len(s); {
		r, size := rune(s[i]), 1
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeRuneInString(s[i:])
		}
		switch i += size; {
		case r == '"' || r == '\\' || r == '\b' || r == '\f' || r == '\n' || r == '\r' || r == '\t':
			n += 2
		case r < ' ' || r == '\u2028' || r == '\u2029' || r == utf8.RuneError && size == 1:
			n += unicodeEscape
		default:
			n += size
		}
	}
	return n
}

// A room is what is left of a [Limit] for a window's content. The limit on the
// file's bytes is kept by reading no more.
type room struct {
	reader      Reader
	work        *pace
	bytes, json int
	err         error // why nothing fits any more
}

func (r Reader) room(work *pace, limit Limit) room {
	left := room{reader: r, work: work, bytes: math.MaxInt, json: math.MaxInt}
	if r.plain {
		left.bytes = limit.Bytes
	}
	if limit.JSON > 0 {
		left.json = limit.JSON
	}
	return left
}

// take makes room for raw, the bytes at off, if there is enough.
func (m *room) take(off int64, raw []byte) bool {
	if !m.reader.plain && m.json == math.MaxInt {
		return true
	}
	if m.err == nil {
		m.err = m.work.spend(len(raw))
	}
	if m.err != nil {
		return false
	}
	content := m.reader.decode(off, raw)
	if m.reader.plain {
		content = plainLines(content)
	}
	if len(content) > min(m.bytes, m.json) {
		return false
	}
	json := JSONLen(string(content))
	if json > m.json {
		return false
	}
	m.bytes, m.json = m.bytes-len(content), m.json-json
	return true
}

// holds is take, but leaves the room as it is.
func (m *room) holds(off int64, raw []byte) bool {
	trial := *m
	ok := trial.take(off, raw)
	m.err = trial.err
	return ok
}

package text

import (
	"bytes"
	"strconv"
	"unicode"
	"unicode/utf8"
)

// maxCursorMove is the furthest that one sequence moves the cursor to the right,
// and the widest that such moves can make a line.
const maxCursorMove = 256

// AppendPlain appends one line of UTF-8 as a terminal would leave it. Carriage
// returns, backspaces, and sequences that erase or move within the line take
// effect. All other escape sequences and control characters but the tab are
// dropped, the line feed too. Invalid bytes become U+FFFD.
func AppendPlain(dst, line []byte) []byte {
	line = trimLineEnd(line)
	s := screenLine{text: dst, start: len(dst)}
	for len(line) > 0 {
		n := printableLen(line)
		switch {
		case n > 0:
			s.write(line[:n])
		case line[0] == escapeByte:
			n = escapeLen(line)
			s.escape(line[:n])
		case line[0] == '\r':
			n = 1
			s.moveTo(0)
		case line[0] == '\b':
			n = 1
			s.moveTo(s.column() - 1)
		default:
			var r rune
			if r, n = utf8.DecodeRune(line); r == utf8.RuneError {
				s.write([]byte(replacement))
			}
		}
		line = line[n:]
	}
	return s.result()
}

// printableLen returns how many bytes at the start of p a terminal just prints.
func printableLen(p []byte) (n int) {
	for n < len(p) {
		if b := p[n]; ' ' <= b && b <= '~' || b == '\t' {
			n++
			continue
		}
		r, size := utf8.DecodeRune(p[n:])
		if size == 1 || unicode.IsControl(r) {
			break
		}
		n += size
	}
	return n
}

// A screenLine is one row of a terminal of endless width, on which every
// character takes one cell. Most lines never move the cursor, and need no cells.
type screenLine struct {
	text  []byte // The row is text[start:] until the cursor moves.
	start int

	moved  bool
	cells  []rune
	cursor int
	blank  int // The cells before this one are known to be spaces.
}

func (s *screenLine) column() int {
	if !s.moved {
		s.cells, s.text = bytes.Runes(s.text[s.start:]), s.text[:s.start]
		s.moved, s.cursor = true, len(s.cells)
	}
	return s.cursor
}

func (s *screenLine) moveTo(column int) {
	if s.moved || column > 0 || len(s.text) > s.start {
		s.column()
		s.cursor = max(0, min(column, max(len(s.cells), maxCursorMove)))
	}
}

func (s *screenLine) write(p []byte) {
	if !s.moved {
		s.text = append(s.text, p...)
		return
	}
	s.blank = min(s.blank, s.cursor)
	for _, r := range string(p) {
		for len(s.cells) <= s.cursor {
			s.cells = append(s.cells, ' ')
		}
		s.cells[s.cursor] = r
		s.cursor++
	}
}

// escape carries out a sequence, if it acts within the line.
func (s *screenLine) escape(sequence []byte) {
	last := len(sequence) - 1
	if last < 2 || sequence[1] != '[' || sequence[last] == 'm' {
		return
	}
	n, _ := strconv.Atoi(string(sequence[2:last])) // With no number, 0 selects the default.
	distance := min(max(n, 1), maxCursorMove)
	switch sequence[last] {
	case 'C':
		s.moveTo(s.column() + distance)
	case 'D':
		s.moveTo(s.column() - max(n, 1))
	case 'G':
		s.moveTo(distance - 1)
	case 'K', 'J':
		s.erase(n)
	}
}

// erase clears from the cursor on (0), up to the cursor (1), or both (2).
func (s *screenLine) erase(mode int) {
	if !s.moved && (mode == 0 || len(s.text) == s.start) {
		return
	}
	switch cursor := s.column(); mode {
	case 0:
		s.cells = s.cells[:min(cursor, len(s.cells))]
	case 1:
		for ; s.blank < min(cursor+1, len(s.cells)); s.blank++ {
			s.cells[s.blank] = ' '
		}
	case 2:
		s.cells, s.cursor = s.cells[:0], min(cursor, maxCursorMove)
	}
}

func (s *screenLine) result() []byte {
	end := len(s.cells)
	for end > 0 && s.cells[end-1] == ' ' { // Programs erase by printing spaces.
		end--
	}
	for _, r := range s.cells[:end] {
		s.text = utf8.AppendRune(s.text, r)
	}
	return s.text
}

// plainLines is [AppendPlain] for each line of p. It keeps the line feeds.
func plainLines(p []byte) (plain []byte) {
	for line := range bytes.Lines(p) {
		if plain = AppendPlain(plain, line); line[len(line)-1] == '\n' {
			plain = append(plain, '\n')
		}
	}
	return plain
}

// noisy reports whether p has more for a terminal to act on than line endings.
func noisy(p []byte) bool {
	return bytes.IndexByte(p, escapeByte) >= 0 || bytes.IndexByte(p, '\b') >= 0 || bytes.IndexByte(p, 0) >= 0 ||
		bytes.IndexByte(p, '\r') >= 0 && bytes.Count(p, []byte("\r")) > bytes.Count(p, []byte("\r\n"))
}

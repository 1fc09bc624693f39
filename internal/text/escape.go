package text

const (
	escapeByte = 0x1B
	bellByte   = 0x07
)

// escapeLen returns the length of the terminal escape sequence (ECMA-48) with
// which p starts. One that is malformed, or not ended on its line, is only its
// ESC, so that it hides no text. Like a terminal, it passes over NULs.
func escapeLen(p []byte) int {
	i := passRange(p, 1, 0, 0)
	if i == len(p) {
		return 1
	}
	firstFinal := byte('0')
	switch p[i] {
	case ']', 'P', 'X', '^', '_': // OSC, DCS, SOS, PM and APC
		return controlStringLen(p, i+1)
	case '[': // CSI, and its parameters
		i, firstFinal = passRange(p, i+1, '0', '?'), '@'
	}
	if i = passRange(p, i, ' ', '/'); i < len(p) && firstFinal <= p[i] && p[i] <= '~' {
		return i + 1
	}
	return 1
}

// passRange returns the first index from i on whose byte is neither NUL nor
// between lo and hi.
func passRange(p []byte, i int, lo, hi byte) int {
	for i < len(p) && (p[i]-lo <= hi-lo || p[i] == 0) {
		i++
	}
	return i
}

// controlStringLen is [escapeLen] for a sequence whose free text starts at p[i].
func controlStringLen(p []byte, i int) int {
	for ; i < len(p); i++ {
		switch p[i] {
		case bellByte:
			return i + 1
		case escapeByte:
			if i = passRange(p, i+1, 0, 0); i < len(p) && p[i] == '\\' {
				return i + 1
			}
			return 1
		case '\r', '\n':
			return 1
		}
	}
	return 1
}

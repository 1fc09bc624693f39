package text

// A Mark is a place in a file, with the count of the lines before it. The zero
// value is the start of any file. A Mark may fall inside a character.
type Mark struct {
	Offset int64
	// Feeds is the number of line feeds before Offset.
	Feeds int64

	form form
	last [3]byte // The bytes before Offset: enough for any mark or line feed.
}

// Advance moves m over p, the file's next bytes.
func (m *Mark) Advance(p []byte) {
	// Step until the encoding is known and a code unit starts.
	for len(p) > 0 && (m.Offset < 2 || m.form.wide() && m.Offset%2 != 0) {
		m.step(p[0])
		p = p[1:]
	}
	m.Feeds += m.form.countLines(p)
	m.Offset += int64(len(p))
	for _, b := range p[max(0, len(p)-len(m.last)):] {
		m.last = [3]byte{m.last[1], m.last[2], b}
	}
}

func (m *Mark) step(b byte) {
	m.last = [3]byte{m.last[1], m.last[2], b}
	if m.Offset++; m.Offset == 2 {
		enc, _ := Encoding{}.resolve(m.last[1:])
		m.form = enc.form
	}
	if m.afterFeed() {
		m.Feeds++
	}
}

func (m *Mark) afterFeed() bool {
	if !m.form.wide() {
		return m.last[2] == '\n'
	}
	return m.Offset%2 == 0 && m.form.unit(m.last[1:]) == '\n'
}

// Lines returns the number of lines in a file that ends at m. The last need not
// end in a line feed.
func (m *Mark) Lines() int64 {
	if m.Offset <= int64(len(m.last)) {
		if _, markLen := (Encoding{}).resolve(m.last[len(m.last)-int(m.Offset):]); m.Offset == int64(markLen) {
			return 0
		}
	}
	if m.afterFeed() {
		return m.Feeds
	}
	return m.Feeds + 1
}

package junit

import (
	"bufio"
	"bytes"
	"html"
	"io"
	"strings"
)

const (
	readSize = 64 << 10
	// maxName is longer than the name of any element or attribute that matters.
	maxName = 32
	// maxAttributes is more than any test case has.
	maxAttributes = 32
)

// A tag opens an element, closes it or does both. An XML declaration is a tag named "?xml".
type tag struct {
	name          string
	opens, closes bool
	attributes    []attribute
}

type attribute struct {
	name  []byte
	value clipped
}

// get returns an attribute's value, or "".
func (t *tag) get(name string) string {
	for i := range t.attributes {
		if string(t.attributes[i].name) == name {
			return t.attributes[i].value.String()
		}
	}
	return ""
}

// A lexer splits XML into tags and text. Unlike encoding/xml, it holds no text
// whole, as a test may print gigabytes, and it accepts the control characters
// that some tools leave unescaped. It expands no entity that a document declares.
type lexer struct {
	in   *bufio.Reader
	tag  tag
	name []byte
}

// next writes the text before the next tag to text, with its entities still
// escaped. The tag lasts until the next call.
func (l *lexer) next(text io.Writer) (*tag, error) {
	for {
		err := l.copyUntil("<", text)
		switch {
		case err != nil:
		case l.skip("![CDATA["):
			err = l.copyUntil("]]>", escaper{text})
		case l.skip("!--"):
			err = l.copyUntil("-->", io.Discard)
		case l.skip("!"):
			err = l.copyUntil(">", io.Discard)
		default:
			return &l.tag, l.readTag()
		}
		if err != nil {
			return nil, err
		}
	}
}

func (l *lexer) readTag() error {
	t := &l.tag
	t.closes = l.skip("/")
	t.opens, t.attributes = !t.closes, t.attributes[:0]
	end, err := l.readName()
	t.name = string(l.name[bytes.IndexByte(l.name, ':')+1:])
	for ; err == nil && end != '>'; end, err = l.readName() {
		switch end {
		case '/':
			t.closes = true
		case '"', '\'':
			err = l.readValue(string(end))
		}
		if err != nil {
			break
		}
	}
	return err
}

// readName reads up to a byte that no name holds, and returns that. If there is
// no name before it, the last one stays.
func (l *lexer) readName() (end byte, err error) {
	for n := 0; ; n++ {
		if end, err = l.in.ReadByte(); err != nil {
			return 0, err
		}
		switch end {
		case ' ', '\t', '\r', '\n', '=', '/', '>', '"', '\'':
			return end, nil
		}
		if n < maxName {
			l.name = append(l.name[:n], end)
		}
	}
}

func (l *lexer) readValue(quote string) error {
	t, n := &l.tag, len(l.tag.attributes)
	switch {
	case n == maxAttributes:
		return l.copyUntil(quote, io.Discard)
	case n < cap(t.attributes):
		t.attributes = t.attributes[:n+1] // Its buffers are used again.
	default:
		t.attributes = append(t.attributes, attribute{})
	}
	a := &t.attributes[n]
	a.name = append(a.name[:0], l.name...)
	a.value.reset()
	return l.copyUntil(quote, &a.value)
}

// skip consumes prefix if it comes next.
func (l *lexer) skip(prefix string) bool {
	if ahead, _ := l.in.Peek(len(prefix)); string(ahead) != prefix {
		return false
	}
	_, _ = l.in.Discard(len(prefix))
	return true
}

// copyUntil writes what precedes end to w, which must not fail, and consumes end.
func (l *lexer) copyUntil(end string, w io.Writer) error {
	for {
		if _, err := l.in.Peek(len(end)); err != nil {
			return err
		}
		ahead, _ := l.in.Peek(l.in.Buffered())
		n := bytes.Index(ahead, []byte(end))
		if n >= 0 {
			_, _ = w.Write(ahead[:n])
			_, _ = l.in.Discard(n + len(end))
			return nil
		}
		n = len(ahead) - len(end) + 1
		_, _ = w.Write(ahead[:n])
		_, _ = l.in.Discard(n)
	}
}

// An escaper makes the text of a CDATA section like other text.
type escaper struct{ w io.Writer }

func (e escaper) Write(p []byte) (int, error) {
	if e.w == io.Discard {
		return len(p), nil
	}
	_, err := e.w.Write(bytes.ReplaceAll(p, []byte("&"), []byte("&amp;")))
	return len(p), err
}

// keptEnds is how much is kept of each end of a long text.
const keptEnds = 8 << 10

// clipped keeps both ends of the escaped text that is written to it.
type clipped struct {
	kept []byte
	cut  bool
}

func (c *clipped) reset() { c.kept, c.cut = c.kept[:0], false }

func (c *clipped) Write(p []byte) (int, error) {
	size := len(p)
	n := min(len(p), max(keptEnds-len(c.kept), 0))
	c.kept, p = append(c.kept, p[:n]...), p[n:]
	if over := len(c.kept) + len(p) - 2*keptEnds; over > 0 {
		old := min(over, len(c.kept)-keptEnds)
		c.kept, p, c.cut = append(c.kept[:keptEnds], c.kept[keptEnds+old:]...), p[over-old:], true
	}
	c.kept = append(c.kept, p...)
	return size, nil
}

func (c *clipped) String() string {
	if c.cut {
		return unescape(c.kept[:keptEnds]) + "…" + unescape(c.kept[keptEnds:])
	}
	return unescape(c.kept)
}

func unescape(text []byte) string {
	return strings.ToValidUTF8(html.UnescapeString(string(text)), "\uFFFD")
}

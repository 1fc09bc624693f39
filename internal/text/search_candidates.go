package text

// candidates walks over the lines of a block that may have a hit: those that hold
// a literal which the pattern requires, and that its DFA does not rule out.
type candidates struct {
	filtered bool
	view     []byte // the lines after the last candidate

	dfa        *dfa
	releaseDFA func()
	reach      int // how far past a literal to ask the DFA about
}

func (c *candidates) close() {
	if c.releaseDFA != nil {
		c.releaseDFA()
	}
}

// next returns the start of the first candidate from b.scanned on, or the end of
// b. The scan must have just passed the one before.
func (c *candidates) next(b *block) (int, error) {
	if !c.filtered {
		return b.scanned, nil
	}
	if built := b.dfa.built.Load(); built != nil && c.dfa == nil {
		if release, ok := b.work.budget.Borrow(dfaMemory); ok {
			c.dfa, c.releaseDFA = built, release
		}
	}
	line, err := c.find(&b.matcher)
	if line.lo < 0 {
		return len(b.data), err
	}
	start := b.scanned
	if b.enc == UTF8 && len(c.view) == len(b.data)-start { // Nothing hidden is left.
		start += line.lo
	} else {
		start += b.enc.passLines(b.data[start:], formUTF8.countLines(c.view[:line.lo]))
	}
	c.view = c.view[line.hi:]
	return start, nil
}

// find returns the first candidate in the view, or a span that starts at -1.
func (c *candidates) find(m *matcher) (line span, err error) {
	none := span{-1, -1}
	for from := 0; ; {
		at := from
		if m.filter != nil {
			n, err := m.filter.index(&m.work, c.view[from:])
			if at += n; n < 0 {
				return none, err
			}
		}
		line = span{formUTF8.lineStartIn(c.view, at), formUTF8.lineEndIn(c.view, at)}
		if c.dfa == nil || line.len() == 0 { // A last line that is all hidden is empty.
			return line, nil
		}
		if at-from > c.reach+typicalLine { // Here the literals rule out more than the DFA would.
			c.reach = 0
		}
		end := formUTF8.lineEndIn(c.view, min(at+c.reach, len(c.view)))
		switch may, err := c.dfa.mayMatch(m, c.view[line.lo:end]); {
		case err != nil:
			return none, err
		case !may && c.view[end-1] != '\n':
			return none, nil
		case !may:
			from, c.reach = end, min(2*c.reach+typicalLine, maxDFAReach)
		case end == line.hi:
			return line, nil
		default:
			c.reach = 0
		}
	}
}

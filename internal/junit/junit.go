// Package junit finds the failed tests in a JUnit XML report, in one pass and
// constant memory.
package junit

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Memory is about the most that reading one report takes.
const Memory = 1 << 20

// MaxAttachments is the most attachments that are kept of one test.
const MaxAttachments = 10

// maxProlog is how many processing instructions may come before the root.
const maxProlog = 8

// The faults of a report.
var (
	ErrNotReport = errors.New("it is not a JUnit report")
	ErrCutShort  = errors.New("its XML is cut short")
)

// A Failure is a test case or a suite with a failure or an error. Its text is
// valid UTF-8. Of a very long text, both ends are kept.
type Failure struct {
	Name, Classname, File string
	Message               string
	// Attachments are the paths in the test's [[ATTACHMENT|path]] marks, as written.
	Attachments []string
}

// Read gives yield each failure in r, which may hold several reports in a row. A
// test that passed when it was run again is no failure. After any error, the
// failures before it have been given. An error of r is returned unchanged.
func Read(r io.Reader, yield func(Failure)) error {
	p := parser{yield: yield}
	p.in = bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), readSize)
	err := p.findRoot()
	for err == nil {
		var t *tag
		if t, err = p.next(p.text()); err == nil {
			p.handle(t)
		}
	}
	p.endCase()
	switch {
	case err != io.EOF:
		return err
	case p.suites > 0:
		return ErrCutShort
	}
	return nil
}

type parser struct {
	lexer
	yield func(Failure)

	suites int     // that are open
	suite  Failure // the name and file of the last one

	inCase, failed bool
	within         string // the case's child whose text is wanted
	failure        Failure
	summary        string // the message attribute
	details        clipped
	marks          markFinder
}

func isSuite(t *tag) bool { return t.name == "testsuites" || t.name == "testsuite" }

func (p *parser) findRoot() error {
	for range maxProlog {
		t, err := p.next(io.Discard)
		switch {
		case err == io.EOF && t != nil && isSuite(t):
			return ErrCutShort
		case err == io.EOF:
			return ErrNotReport
		case err != nil:
			return err
		case isSuite(t):
			p.handle(t)
			return nil
		case !strings.HasPrefix(t.name, "?"):
			return ErrNotReport
		}
		// UTF-16 was decoded by its mark, or else this could not have been read.
		if name := strings.ToLower(t.get("encoding")); !strings.HasPrefix(name, "utf") {
			if encoding, err := htmlindex.Get(name); err == nil {
				p.in = bufio.NewReaderSize(encoding.NewDecoder().Reader(p.in), readSize)
			}
		}
	}
	return ErrNotReport
}

// text returns where the text that comes next belongs.
func (p *parser) text() io.Writer {
	switch p.within {
	case "failure", "error":
		return &p.details
	case "system-out", "system-err":
		return &p.marks
	}
	return io.Discard
}

func (p *parser) handle(t *tag) {
	if t.opens {
		p.open(t)
	}
	if t.closes {
		p.close(t)
	}
}

func (p *parser) open(t *tag) {
	switch {
	case isSuite(t):
		p.suites, p.suite = p.suites+1, Failure{Name: t.get("name"), File: t.get("file")}
	case t.name == "testcase":
		p.endCase()
		p.inCase = true
		p.failure = Failure{Name: t.get("name"), Classname: t.get("classname"), File: cmp.Or(t.get("file"), p.suite.File)}
	case t.name == "failure" || t.name == "error":
		if !p.inCase { // The suite itself failed, as in its set-up.
			p.failure = p.suite
		}
		p.failed, p.within, p.summary = true, t.name, cmp.Or(p.summary, t.get("message"), t.get("type"))
		_, _ = p.details.Write([]byte("\n"))
	case p.inCase && (t.name == "system-out" || t.name == "system-err"):
		p.within = t.name
	}
}

func (p *parser) close(t *tag) {
	switch {
	case isSuite(t):
		p.suites--
	case t.name == "testcase", t.name == p.within && !p.inCase:
		p.endCase()
	case t.name == p.within:
		p.within = ""
	}
}

func (p *parser) endCase() {
	if p.failed {
		p.failure.Message, p.failure.Attachments = message(p.summary, p.details.String()), p.marks.paths
		p.yield(p.failure)
	}
	p.inCase, p.failed, p.within, p.summary = false, false, "", ""
	p.details.reset()
	p.marks = markFinder{pending: p.marks.pending[:0]}
}

// message leaves out a summary that the details repeat, as most do.
func message(summary, details string) string {
	summary, details = strings.TrimSpace(summary), strings.TrimSpace(details)
	if first, _, _ := strings.Cut(summary, "\n"); strings.Contains(details, first) && details != "" {
		return details
	}
	return strings.TrimSpace(summary + "\n" + details)
}

// Attachments returns the paths of the [[ATTACHMENT|path]] marks in a test's output.
func Attachments(output string) []string {
	var marks markFinder
	_, _ = escaper{&marks}.Write([]byte(output))
	return marks.paths
}

// A markFinder finds attachments in the escaped text that is written to it.
type markFinder struct {
	paths   []string
	pending []byte // may hold the start of a mark
}

func (m *markFinder) Write(p []byte) (int, error) {
	const start, end, maxMark = "[[ATTACHMENT|", "]]", 1024
	m.pending = append(m.pending, p...)
	rest := m.pending
	for len(m.paths) < MaxAttachments {
		mark, after, found := cutAfter(rest, start, end)
		if !found {
			break
		}
		if path := unescape(mark[:min(len(mark), maxMark)]); path != "" && len(mark) < maxMark && !slices.Contains(m.paths, path) {
			m.paths = append(m.paths, path)
		}
		rest = after
	}
	m.pending = append(m.pending[:0], rest[max(len(rest)-maxMark-len(start), 0):]...)
	return len(p), nil
}

// cutAfter returns what lies between the first start and the end after it, and the rest.
func cutAfter(text []byte, start, end string) (between, rest []byte, found bool) {
	_, text, _ = bytes.Cut(text, []byte(start))
	return bytes.Cut(text, []byte(end))
}

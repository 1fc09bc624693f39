// Package joblog reads the log of a GitLab runner, in one pass and constant memory.
//
// It gives the log as a person sees it: continued lines are joined, timestamps,
// section markers and escape sequences are gone, and of text that overwrites
// itself the last state is left. Lines count from 1. An empty line counts, and
// one that holds only markers does not.
package joblog

import (
	"bufio"
	"bytes"
	"io"
	"regexp"
	"strconv"
	"unicode/utf8"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
)

// Memory is about the most that reading one log takes, beyond what is returned.
const Memory = 10 * MaxLine

// runnerReset follows the line feed of a runner's message, and is no line of its own.
const runnerReset = "\x1b[0;m"

// capNotice starts the one or two lines with which a runner stops collecting.
var capNotice = regexp.MustCompile(`^Job's log exceeded limit of (\d{1,18}) bytes\.`)

// A Summary describes a whole log.
type Summary struct {
	Lines int64
	// Sections are in the order of their starts. There may be more than are listed.
	Sections      []Section
	TotalSections int
	// HasSection is set if the log has the section of the [Part] that was asked for.
	HasSection bool
	// CappedAt, if not 0, is the size in bytes at which the runner stopped
	// collecting. The end of the job's output is then missing.
	CappedAt int64
	// Wrapped counts the breaks put into lines of over [MaxLine] bytes.
	Wrapped int64
	// InvalidLines counts the lines in which bytes that are not UTF-8 became U+FFFD.
	InvalidLines int64
}

// A Scanner gives the lines of a log in turn.
type Scanner struct {
	joiner  joiner
	outline outline

	raw    *rawLine // the line that is being split at its markers, if any
	rest   []byte   // what is left of it
	marked bool     // it has markers
	marker *marker  // to apply before rest

	number int64
	text   []byte

	cappedAt, capLine int64
	invalidLines      int64
}

// NewScanner returns a Scanner of the log in r.
func NewScanner(r io.Reader) *Scanner {
	return &Scanner{joiner: joiner{in: bufio.NewReaderSize(r, readSize)}}
}

// Scan moves to the next line, and reports whether there is one.
func (s *Scanner) Scan() bool {
	for {
		if s.marker != nil {
			s.outline.mark(*s.marker, s.raw.stream, s.number)
			s.marker = nil
		} else if s.raw = s.joiner.next(); s.raw != nil {
			s.rest, s.marked = s.raw.data, false
		} else {
			s.outline.endFrom(0, s.number)
			return false
		}
		// Text on each side of a marker is a line, since it belongs to another section.
		before, m, after, found := cutMarker(s.rest)
		if found {
			s.rest, s.marker, s.marked = after, new(m), true
		}
		s.text = text.AppendPlain(s.text[:0], before)
		if len(s.text) > 0 || !s.marked && string(before) != runnerReset {
			s.accept(before)
			return true
		}
	}
}

func (s *Scanner) accept(source []byte) {
	s.number++
	if !utf8.Valid(source) {
		s.invalidLines++
	}
	if bytes.HasPrefix(s.text, []byte("Job's log")) {
		if parts := capNotice.FindSubmatch(s.text); parts != nil {
			s.cappedAt, _ = strconv.ParseInt(string(parts[1]), 10, 64) // 18 digits fit.
			s.capLine = s.number
		}
	}
}

// Number returns the line's number.
func (s *Scanner) Number() int64 { return s.number }

// Text returns the line as valid UTF-8, without its ending. It lasts until the next Scan.
func (s *Scanner) Text() []byte { return s.text }

// In reports whether the line is in a section of that name.
func (s *Scanner) In(section string) bool { return s.outline.find(section) != nil }

// Finish reads the rest of the log and describes all of it. An error is the
// reader's, unchanged, and the summary then covers what came before.
func (s *Scanner) Finish() (Summary, error) {
	for s.Scan() { // Scanning keeps the counts.
	}
	summary := Summary{
		Lines: s.number, TotalSections: s.outline.outer + s.outline.inner + s.outline.ignored,
		Wrapped: s.joiner.wrapped, InvalidLines: s.invalidLines,
	}
	for _, section := range s.outline.listed {
		summary.Sections = append(summary.Sections, *section)
	}
	if s.number-s.capLine <= 1 { // Earlier, it is only quoted.
		summary.CappedAt = s.cappedAt
	}
	return summary, s.joiner.failure()
}

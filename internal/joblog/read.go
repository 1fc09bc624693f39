package joblog

import (
	"bytes"
	"io"
	"slices"
	"strings"
)

// A Part selects consecutive lines. The zero value is the whole log.
type Part struct {
	// Section, if set, keeps to the first section of that name with a line from Start on.
	Section string
	Start   int64 // the first line
}

// A Span is the lines from First to Last. Both are 0 if there are none.
type Span struct{ First, Last int64 }

// A selection gives the lines of a [Part].
type selection struct {
	*Scanner
	part    Part
	section *Section
	span    Span // so far
}

func (s *selection) next() bool {
	for s.Scan() {
		if s.number < s.part.Start {
			continue
		}
		if s.part.Section != "" {
			section := s.outline.find(s.part.Section)
			if s.section == nil {
				s.section = section
			}
			if section == nil || section != s.section {
				continue
			}
		}
		if s.span.Last = s.number; s.span.First == 0 {
			s.span.First = s.number
		}
		return true
	}
	return false
}

// finish is Finish for a log of which a part was asked for.
func (s *selection) finish() (Summary, error) {
	summary, err := s.Finish()
	summary.HasSection = s.section != nil || slices.ContainsFunc(summary.Sections, func(x Section) bool { return x.Name == s.part.Section })
	return summary, err
}

// A Window is consecutive lines of a log.
type Window struct {
	Lines []string
	First int64 // the number of Lines[0]
	// Part is all the lines from which these were taken.
	Part Span
	Log  Summary
}

// Head returns the first count lines of a part, or with a count of 0 all of
// them, as far as they fit in limit bytes. One line always fits.
func Head(r io.Reader, part Part, count int64, limit int) (Window, error) {
	s := selection{Scanner: NewScanner(r), part: part}
	var lines []string
	for full := false; s.next(); {
		limit -= len(s.text) + len("\n")
		if full = full || len(lines) > 0 && (limit < 0 || int64(len(lines)) == count); !full {
			lines = append(lines, string(s.text))
		}
	}
	summary, err := s.finish()
	return Window{Lines: lines, First: s.span.First, Part: s.span, Log: summary}, err
}

// Tail is [Head] for the last lines.
func Tail(r io.Reader, part Part, count int64, limit int) (Window, error) {
	s := selection{Scanner: NewScanner(r), part: part}
	var kept []byte
	for s.next() {
		if len(kept)/2 > limit {
			kept = append(kept[:0], lastLines(kept, count, limit)...)
		}
		kept = append(append(kept, s.text...), '\n')
	}
	summary, err := s.finish()
	w := Window{Part: s.span, Log: summary}
	if kept = lastLines(kept, count, limit); len(kept) > 0 {
		w.Lines = strings.Split(string(kept[:len(kept)-1]), "\n")
		w.First = s.span.Last - int64(len(w.Lines)) + 1
	}
	return w, err
}

// lastLines returns the end of lines, each of which has its line feed.
func lastLines(lines []byte, count int64, limit int) []byte {
	start := len(lines)
	for n := int64(0); start > 0 && (count == 0 || n < count); n++ {
		earlier := bytes.LastIndexByte(lines[:start-1], '\n') + 1
		if n > 0 && len(lines)-earlier > limit {
			break
		}
		start = earlier
	}
	return lines[start:]
}

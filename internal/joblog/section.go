package joblog

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"time"
)

const (
	// maxDepth bounds the sections that are open at once. Deeper ones are ignored.
	maxDepth = 32

	// maxListed bounds the sections that are listed, of the outermost ones and of the rest.
	maxListed = 200
)

// markerPattern matches a marker up to its carriage return. A command that is
// only echoed has a backslash and an r there.
var markerPattern = regexp.MustCompile(`^section_(start|end):(\d{1,18}):([\w.-]{1,255})(?:\[[^\]\r]{0,255}\])?\r`)

// A Section is a named part of a log. Any script can print the markers of one.
type Section struct {
	Name string
	// First and Last are its lines. Last is First-1 if it has none.
	First, Last int64
	Depth       int // 0 for the outermost
	// Closed is set if its end was marked, and only then is Duration known. An
	// open one lasts as long as the section around it, or the log.
	Closed   bool
	Duration time.Duration
}

type marker struct {
	start   bool
	seconds int64
	name    string
}

// cutMarker splits line around its first marker.
func cutMarker(line []byte) (before []byte, m marker, after []byte, found bool) {
	for at := 0; ; at++ {
		i := bytes.Index(line[at:], []byte("section_"))
		if i < 0 {
			return line, marker{}, nil, false
		}
		at += i
		if parts := markerPattern.FindSubmatch(line[at:]); parts != nil {
			seconds, _ := strconv.ParseInt(string(parts[2]), 10, 64) // 18 digits fit.
			return line[:at], marker{string(parts[1]) == "start", seconds, string(parts[3])}, line[at+len(parts[0]):], true
		}
	}
}

type openSection struct {
	*Section
	seconds  int64
	byRunner bool
}

// An outline follows the markers of a log.
type outline struct {
	open         []openSection
	listed       []*Section
	outer, inner int // sections seen
	ignored      int // for their depth
}

// mark applies m, which comes after so many lines.
func (o *outline) mark(m marker, from stream, lines int64) {
	if m.start {
		o.start(m, from, lines)
		return
	}
	for i, s := range slices.Backward(o.open) {
		// Where the streams are known, a script can neither end a section of the
		// runner's, nor keep it open by starting another of its name.
		if s.Name == m.name && s.byRunner == from.isRunner() {
			const longest = 1 << 30 // seconds, far from overflowing a Duration
			s.Closed, s.Duration = true, time.Duration(min(max(m.seconds-s.seconds, 0), longest))*time.Second
			o.endFrom(i, lines)
			return
		}
	}
}

func (o *outline) start(m marker, from stream, lines int64) {
	if len(o.open) == maxDepth {
		o.ignored++
		return
	}
	section := &Section{Name: m.name, First: lines + 1, Depth: len(o.open)}
	seen := &o.inner
	if section.Depth == 0 {
		seen = &o.outer
	}
	if *seen++; *seen <= maxListed {
		o.listed = append(o.listed, section)
	}
	o.open = append(o.open, openSection{section, m.seconds, from.isRunner()})
}

// endFrom ends the open section at depth, and those within it.
func (o *outline) endFrom(depth int, lines int64) {
	for _, s := range o.open[depth:] {
		s.Last = lines
	}
	o.open = o.open[:depth]
}

// find returns the outermost open section of that name, or nil.
func (o *outline) find(name string) *Section {
	for _, s := range o.open {
		if s.Name == name {
			return s.Section
		}
	}
	return nil
}

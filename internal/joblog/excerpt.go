package joblog

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// ExcerptBytes is the usual size of an excerpt.
const ExcerptBytes = 4 << 10

const (
	// Lines are shown up to these lengths, with more for one that names a failure.
	shownLine, shownSignal = 160, 320

	// endLines of the last lines are candidates, and sureLines are always shown.
	endLines, sureLines = 100, 4
	// Of the lines with a signal, so many of the first and of the last of each
	// strength are candidates, with the lines around them.
	firstSignals, lastSignals = 8, 40
	linesBefore, linesAfter   = 2, 6

	// Lines that differ only in their numbers are shown at most so often.
	maxAlike = 3
	// maxCounted bounds the table of lines seen, which starts afresh when full.
	maxCounted = 1 << 14
)

// What the last line is worth, a line that is always shown, and a finding of each strength.
const endWorth, sureWorth = 4, 1e6

var signalWorth = [...]float64{weakSignal: 0.7, plainSignal: 1.5, labelSignal: 3, leadSignal: 5}

// cleanUp names the runner's sections that follow a failure and are not its cause.
var cleanUp = []string{"after_script", "archive_cache", "archive_cache_on_failure", "upload_artifacts_on_failure", "cleanup_file_variables"}

// Excerpt returns the lines most likely to show why a job failed, in at most
// limit bytes. Each is "number: text" and a line feed, and "…" marks what was cut
// from a long one.
//
// They are the last command, the end of the job's work with the runner's verdict,
// and the lines that speak of a failure with those around them.
func Excerpt(r io.Reader, limit int) (string, Summary, error) {
	s := NewScanner(r)
	c := collector{seen: map[uint64]int{}}
	for s.Scan() {
		if line := bytes.TrimRight(s.text, " \t"); len(line) > 0 && !s.inCleanUp() {
			c.add(s.number, line)
		}
	}
	summary, err := s.Finish()
	return choose(c.candidates(), limit), summary, err
}

// inCleanUp makes an exception of the runner's last words, in case a section was left open.
func (s *Scanner) inCleanUp() bool {
	return len(s.outline.open) > 0 && slices.Contains(cleanUp, s.outline.open[0].Name) &&
		!bytes.HasPrefix(s.text, []byte("ERROR: Job failed")) && s.capLine != s.number
}

// A note is a line that may be shown.
type note struct {
	likeness
	number int64
	text   []byte
	worth  float64
}

func (n *note) clone() *note {
	c := *n
	c.text = bytes.Clone(n.text)
	return &c
}

// size returns the bytes that n takes in an excerpt.
func (n *note) size() int { return len(strconv.FormatInt(n.number, 10)) + len(": \n") + len(n.text) }

// A finding is a line with a signal, at notes[at], and the lines around it.
type finding struct {
	notes []*note
	at    int
}

// A collector keeps the candidates for an excerpt.
type collector struct {
	end     []*note        // the last lines, less their repeats
	command *note          // the last that the runner echoed
	seen    map[uint64]int // how often each text and shape with a signal came

	findings [leadSignal + 1][]*finding
	waiting  []*finding // for the lines after them
}

func (c *collector) add(number int64, line []byte) {
	words := withoutSpelledCodes(line)
	rating, like := signalOf(words[:min(len(words), shownSignal)]), likenessOf(words)
	n := c.makeRoom(&like)
	*n = note{likeness: like, number: number, text: appendClipped(n.text[:0], line, rating)}
	c.end = append(c.end, n)
	if bytes.HasPrefix(line, []byte("$ ")) {
		c.command = n.clone()
	}

	for _, f := range c.waiting {
		f.notes = append(f.notes, n.clone())
	}
	c.waiting = slices.DeleteFunc(c.waiting, func(f *finding) bool { return len(f.notes) > f.at+linesAfter })
	if rating != noSignal && c.isNews(n) {
		c.startFinding(rating)
	}
}

// makeRoom returns a note to fill. It is taken from the end: a line that the
// new one repeats, so that repeats push nothing else out, or else the oldest.
func (c *collector) makeRoom(like *likeness) *note {
	drop, alike := -1, 0
	if len(c.end) == endLines {
		drop = 0
	}
	for i, n := range c.end {
		if n.shape != like.shape {
			continue
		}
		if alike++; alike == maxAlike || n.exact == like.exact {
			drop = i
			break
		}
	}
	if drop < 0 {
		return new(note)
	}
	n := c.end[drop]
	c.end = slices.Delete(c.end, drop, drop+1)
	return n
}

func (c *collector) isNews(n *note) bool {
	if len(c.seen) >= maxCounted {
		clear(c.seen)
	}
	if c.seen[n.exact]++; c.seen[n.exact] > 1 {
		return false
	}
	c.seen[n.shape]++
	return c.seen[n.shape] <= maxAlike
}

func (c *collector) startFinding(rating signal) {
	f := &finding{at: min(linesBefore, len(c.end)-1)}
	for _, n := range c.end[len(c.end)-1-f.at:] {
		f.notes = append(f.notes, n.clone())
	}
	kept := c.findings[rating]
	if len(kept) == firstSignals+lastSignals {
		kept = slices.Delete(kept, firstSignals, firstSignals+1)
	}
	c.findings[rating], c.waiting = append(kept, f), append(c.waiting, f)
}

// candidates rates the lines that were kept, and returns them in order. A line
// is worth more the nearer it is to the end, and to a finding. A finding is worth
// more the stronger it is, and the nearer to the last or the first of its strength.
func (c *collector) candidates() []*note {
	rated := map[int64]*note{}
	if c.command != nil {
		c.command.worth, rated[c.command.number] = sureWorth, c.command
	}
	for rating, findings := range c.findings {
		for i, f := range findings {
			worth := signalWorth[rating] * max(fading(len(findings)-1-i, 6), 0.7*fading(i, 2))
			for j, n := range f.notes {
				share := fading(max(j-f.at, 2*(f.at-j)), 1)
				n = cmp.Or(rated[n.number], n)
				n.worth, rated[n.number] = max(n.worth, worth*share), n
			}
		}
	}
	for i, n := range c.end {
		n = cmp.Or(rated[n.number], n)
		distance := len(c.end) - 1 - i
		if n.worth += endWorth * fading(distance, 6); distance < sureLines {
			n.worth += sureWorth
		}
		rated[n.number] = n
	}
	return slices.SortedFunc(maps.Values(rated), func(a, b *note) int { return cmp.Compare(a.number, b.number) })
}

// fading falls from 1, at a distance of 0, to a half at the distance half.
func fading(distance, half int) float64 { return float64(half) / float64(half+distance) }

// choose shows the notes that give most for their bytes. Once a line is chosen,
// others lose worth by how many of its words they repeat.
func choose(notes []*note, limit int) string {
	var chosen []*note
	shapes := map[uint64]int{}
	value := make([]float64, len(notes))
	for i, n := range notes {
		n.worth /= math.Sqrt(float64(n.size() + shownLine/2))
		value[i] = n.worth
	}
	for len(notes) > 0 {
		best := slices.Index(value, slices.Max(value))
		pick := notes[best]
		notes, value = slices.Delete(notes, best, best+1), slices.Delete(value, best, best+1)
		if pick.size() > limit || shapes[pick.exact] > 0 || shapes[pick.shape] == maxAlike {
			continue
		}
		chosen, limit = append(chosen, pick), limit-pick.size()
		shapes[pick.exact]++
		shapes[pick.shape]++
		for i, n := range notes {
			overlap := n.overlap(&pick.likeness)
			value[i] = min(value[i], n.worth*(1-overlap*overlap))
		}
	}
	slices.SortFunc(chosen, func(a, b *note) int { return cmp.Compare(a.number, b.number) })
	var out strings.Builder
	for _, n := range chosen {
		fmt.Fprintf(&out, "%d: %s\n", n.number, n.text)
	}
	return out.String()
}

// appendClipped keeps both ends of a long line, since a chain of causes ends with the first.
func appendClipped(dst, line []byte, rating signal) []byte {
	limit := shownLine
	if rating >= plainSignal {
		limit = shownSignal
	}
	if len(line) <= limit {
		return append(dst, line...)
	}
	head, tail := limit*2/3, len(line)-limit/3
	for !utf8.RuneStart(line[head]) {
		head--
	}
	for !utf8.RuneStart(line[tail]) {
		tail++
	}
	return append(append(append(dst, line[:head]...), "…"...), line[tail:]...)
}

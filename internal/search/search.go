// Package search runs a pattern over the text files of an archive, and accounts
// for every file that it did not search to the end.
package search

import (
	"context"
	"errors"
	"slices"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/archive"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/sweep"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
)

// ErrPageFull ends a search that has found more than its [Page] holds.
var ErrPageFull = errors.New("the page is full")

// A Query says what to look for in each file.
type Query struct {
	text.Query
	Encoding text.Encoding
	// MaxPerFile, if not 0, ends each file after this many selected lines. With
	// OneMatchPerLine, a line gives only its first match.
	MaxPerFile      int64
	OneMatchPerLine bool
	// CountAll has mode [text.CountOnly] report the files without a match too.
	CountAll bool
}

// A Page bounds one search. Each field may be 0 for no bound.
type Page struct {
	// Results and Bytes bound the matches or counts. There is at least one.
	Results, Bytes int64
	// Scanned bounds the text that is searched, and then fails with
	// seekable.ErrInflateLimit.
	Scanned int64
}

// A Place is where a search goes on.
type Place struct {
	Trail archive.Trail
	// Position is the place in the file there, and Lines how many were selected before it.
	Position text.Position
	Lines    int64
}

// A Match is a match in a file.
type Match struct {
	Path string
	text.Match
}

// A Count is how many lines of a file were selected.
type Count struct {
	Path  string
	Lines int64
}

// Results are the next things that a search has found.
type Results struct {
	Matches []Match
	Counts  []Count
	// Bytes is what they cost of [Page.Bytes].
	Bytes int64
}

// A Summary says what a search has covered.
type Summary struct {
	Files, Bytes int64
	Gaps         archive.Gaps
}

// A Search is one page of a search. Its [Summary] and its [Place] always describe
// exactly what it has accepted, so it can stop at any point.
type Search struct {
	query   Query
	pattern *text.Pattern
	report  report
	start   Place
}

// New checks q. Any error is a fault in it.
func New(q Query, page Page) (*Search, error) {
	pattern, err := text.Compile(q.Query)
	if err != nil {
		return nil, err
	}
	return &Search{query: q, pattern: pattern, report: report{page: page}}, nil
}

// Start has s begin afresh: where an earlier page has ended, or at the zero Place.
func (s *Search) Start(from Place) { s.report, s.start = report{page: s.report.page, at: from}, from }

// Moved reports whether s has got any further than where it began.
func (s *Search) Moved() bool {
	at := s.report.at
	return at.Position != s.start.Position || !slices.Equal(at.Trail, s.start.Trail)
}

// Run searches selection from [Search.Place] on, and hands the results to send as
// they come. If it fails, also with send's error, another Run goes on from there.
func (s *Search) Run(ctx context.Context, selection *archive.Selection, send func(Results) error) error {
	from := s.report.at
	s.report.send = send
	job := &job{scanner: scanner{query: s.query, pattern: s.pattern, from: from}, report: &s.report}
	return sweep.Run(ctx, selection, sweep.Start{Trail: from.Trail, Inside: from.Position != text.Position{}}, job)
}

// A job joins the goroutines that scan to the one that reports.
type job struct {
	scanner
	*report
}

// Unsent takes the results that Run had accepted and not yet sent when it ended.
func (s *Search) Unsent() Results { return s.report.takeUnsent() }

// Place returns where s goes on.
func (s *Search) Place() Place { return s.report.at }

// Summary returns what s has covered so far. It is valid until s goes on.
func (s *Search) Summary() Summary { return s.report.summary }

// Hint returns a sentence on why the pattern may have missed what was meant, or "".
func (s *Search) Hint() string { return s.pattern.Hint(len(s.start.Trail) > 0 || s.report.found) }

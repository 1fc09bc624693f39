package joblog

import (
	"context"
	"errors"
	"io"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
)

var errEnough = errors.New("enough matches")

// Search gives yield the matches in a part that are on line from or later, in
// order, until it returns false. Only a match's text and line numbers apply to
// the log: its offsets do not.
//
// Search reads the log to its end. It asks spend, if that is set, for what it needs beyond [Memory].
func Search(ctx context.Context, r io.Reader, part Part, from int64, pattern *text.Pattern, spend budget.Budget, yield func(text.Match) bool) (Summary, error) {
	lines := &lineReader{selection: selection{Scanner: NewScanner(r), part: part}}
	err := pattern.Search(ctx, lines, text.Input{Budget: spend}, func(p text.Progress) error {
		for _, m := range p.Matches {
			if renumber(&m, lines.span.First-1); m.Line >= from && !yield(m) {
				return errEnough
			}
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return Summary{}, err
	}
	return lines.finish()
}

func renumber(m *text.Match, by int64) {
	shifted := func(lines []text.Line) (out []text.Line) {
		for _, line := range lines {
			out = append(out, text.Line{Number: line.Number + by, Text: line.Text})
		}
		return out
	}
	m.Line, m.Before, m.After = m.Line+by, shifted(m.Before), shifted(m.After)
}

// A lineReader reads a selection as plain text.
type lineReader struct {
	selection
	unread []byte
}

func (r *lineReader) Read(p []byte) (n int, err error) {
	for n < len(p) {
		if len(r.unread) == 0 {
			if !r.next() {
				return n, io.EOF
			}
			r.text = append(r.text, '\n')
			r.unread = r.text
		}
		copied := copy(p[n:], r.unread)
		n, r.unread = n+copied, r.unread[copied:]
	}
	return n, nil
}

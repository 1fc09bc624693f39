package tools

import (
	"context"
	"fmt"
	"hash/fnv"
	"io"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/joblog"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
)

// maxLogMatches is enough to show a pattern; more calls for a better one.
const maxLogMatches = 100

// quoteHint stands in for the literal parameter, which this tool does not have.
const quoteHint = `pattern is a regular expression. If it is meant as plain text, start it with \Q.`

type logMatch struct {
	Line int64 `json:"line"`
	excerpt
}

// A logPlace is a match's line, and how many matches of that line come before it.
type logPlace struct{ line, index int64 }

// cursor binds p to one search of one log.
func (p logPlace) cursor(jobID int64, in logArguments) string {
	search := fnv.New32a()
	_, _ = fmt.Fprintln(search, jobID, in.IgnoreCase, in.Section, in.Pattern)
	return fmt.Sprintf("%d-%d-%08x", p.line, p.index, search.Sum32())
}

// newLogSearch checks a search's arguments, before the log is asked for.
func newLogSearch(ctx context.Context, call *Call, in logArguments) (logReader, error) {
	pattern, err := text.Compile(text.Query{Patterns: []string{in.Pattern}, IgnoreCase: in.IgnoreCase, Before: in.ContextLines, After: in.ContextLines})
	if err != nil {
		return nil, invalidf("Invalid argument: %v. %s", err, quoteHint)
	}
	var from logPlace
	if in.Cursor != "" {
		if _, err := fmt.Sscanf(in.Cursor, "%d-%d-", &from.line, &from.index); err != nil || from.line < 1 || from.cursor(call.JobID, in) != in.Cursor {
			return nil, invalidf("cursor is invalid: it belongs to another job or search. Call again without it.")
		}
	}
	return func(log io.Reader) (r logResult, err error) {
		r.Matches = []logMatch{}
		room, at := logBytes, logPlace{}
		r.log, err = joblog.Search(ctx, log, joblog.Part{Section: in.Section}, from.line, pattern, call.Budget, func(m text.Match) bool {
			if at.index++; m.Line != at.line {
				at = logPlace{line: m.Line}
			}
			if at.line == from.line && at.index < from.index {
				return true
			}
			match := newLogMatch(m)
			if room -= len(text.JSON(match)) + len(","); len(r.Matches) == maxLogMatches || room < 0 {
				r.Truncated, r.NextCursor = true, at.cursor(call.JobID, in)
				r.hints = []string{"There are more matches. " + nextPageHint + ", or narrow pattern."}
				return false
			}
			r.Matches = append(r.Matches, match)
			return true
		})
		if hint := pattern.Hint(len(r.Matches) > 0); hint != "" {
			r.hints = append(r.hints, clip(hint, 2*maxHintPath))
		} else if len(r.Matches) == 0 && looksPasted(in.Pattern) {
			r.hints = append(r.hints, quoteHint)
		}
		return r, err
	}, nil
}

// newLogMatch gives up context until the match fits in a page.
func newLogMatch(m text.Match) logMatch {
	texts := func(lines []text.Line) (out []string) {
		for _, line := range lines {
			out = append(out, line.Text)
		}
		return out
	}
	match := logMatch{m.Line, excerpt{Clipped: m.Clipped, Before: texts(m.Before), Text: m.Text, After: texts(m.After)}}
	match.dropContext(func() bool { return len(text.JSON(match)) >= logBytes })
	return match
}

package gitlab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"slices"
	"sync"
)

// looseText is text that GitLab copied from XML. An element that is repeated, or
// has only attributes, arrives as an array or an object, which is kept as JSON.
type looseText string

func (t *looseText) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(t)) != nil {
		*t = looseText(data)
	}
	return nil
}

var errReportWithheld = fmt.Errorf("%w: it shows none for a job that was retried, or to a token that may not read it", ErrNoTestReport)

type suiteSummary struct {
	Name       string  `json:"name"`
	TotalCount int     `json:"total_count"`
	Failed     int     `json:"failed_count"`
	Errors     int     `json:"error_count"`
	SuiteError string  `json:"suite_error"`
	Jobs       []int64 `json:"build_ids"`
}

func (t *TestReports) request(p Pipeline, name string) request {
	return request{cred: t.cred, project: p.Project(), route: fmt.Sprintf("/pipelines/%d/%s", p.ID, name), notFound: errReportWithheld}
}

func (t *TestReports) summary(ctx context.Context, p Pipeline) ([]suiteSummary, error) {
	t.mu.Lock()
	fetch := t.summaries[p.ID]
	if fetch == nil {
		fetch = sync.OnceValues(func() ([]suiteSummary, error) {
			summary, _, err := getJSON[struct {
				Suites []suiteSummary `json:"test_suites"`
			}](ctx, t.client, t.request(p, "test_report_summary"))
			return summary.Suites, err
		})
		t.summaries[p.ID] = fetch
	}
	t.mu.Unlock()
	return fetch()
}

// readTestReport picks a job's failed tests out of its pipeline's report. That
// names no job, so the summary is asked which suite is this one's.
func (t *TestReports) readTestReport(ctx context.Context, job Job, skip int) (TestReport, error) {
	suites, err := t.summary(ctx, job.Pipeline)
	if err != nil {
		return TestReport{}, err
	}
	i := slices.IndexFunc(suites, func(s suiteSummary) bool { return slices.Contains(s.Jobs, job.ID) })
	if i < 0 {
		return TestReport{}, errReportWithheld
	}
	wanted := suites[i]
	if wanted.TotalCount == 0 {
		return TestReport{}, emptyReport(t.cred, wanted.SuiteError)
	}
	var report TestReport
	if wanted.Failed+wanted.Errors == 0 {
		return report, nil
	}
	if len(wanted.Jobs) > 1 {
		report.SharedBy = len(wanted.Jobs)
	}

	resp, err := t.client.get(ctx, new(t.request(job.Pipeline, "test_report")))
	if err != nil {
		return TestReport{}, err
	}
	if resp.StatusCode != http.StatusOK {
		return TestReport{}, readFailure(resp, t.cred).or(errReportWithheld)
	}
	defer resp.Body.Close()
	stream := newJSONStream(resp.Body)
	for test := range stream.testCases(wanted.Name) {
		if !test.failed() {
			continue
		}
		if report.Total++; report.Total > skip && len(report.Tests) < maxTests {
			report.Tests = append(report.Tests, test.failedTest(job.ID))
		}
	}
	switch {
	case isPassing(stream.err), errors.Is(stream.err, context.Canceled):
		return TestReport{}, stream.err
	case stream.err != nil:
		return TestReport{}, notAPI(resp.StatusCode, resp.Header)
	case report.Total == 0:
		// The summary's counts outlive the files.
		return TestReport{}, emptyReport(t.cred, "")
	}
	return report, nil
}

// A jsonStream walks a document that is too large to hold, such as a report of
// 500,000 tests. After an error it yields nothing more.
type jsonStream struct {
	decoder *json.Decoder
	// room is refilled for each value, so that none is longer than maxBody.
	room *io.LimitedReader
	err  error
}

func newJSONStream(r io.Reader) *jsonStream {
	room := &io.LimitedReader{R: r}
	return &jsonStream{decoder: json.NewDecoder(room), room: room}
}

// testCases yields the cases of one suite of a test report, and reads no further.
// GitLab writes a suite's name before its cases.
func (s *jsonStream) testCases(suite string) iter.Seq[testCase] {
	return func(yield func(testCase) bool) {
		if !s.open() || !s.seek("test_suites") || !s.open() {
			return
		}
		for s.more() && s.open() && s.seek("name") {
			name := next[string](s)
			if !s.seek("test_cases") || !s.open() {
				return
			}
			for s.more() {
				if test := next[testCase](s); name == suite && s.err == nil && !yield(test) {
					return
				}
			}
			if name == suite {
				return
			}
			s.seek("")
		}
	}
}

func (s *jsonStream) token() (token json.Token) {
	if s.err == nil {
		s.room.N = maxBody
		token, s.err = s.decoder.Token()
	}
	return token
}

// open enters an object or an array.
func (s *jsonStream) open() bool {
	_, ok := s.token().(json.Delim)
	return ok
}

// more reports whether the current object or array goes on. If not, it reads the
// closing bracket, which shows whether the stream broke off instead.
func (s *jsonStream) more() bool {
	if s.err == nil && s.decoder.More() {
		return true
	}
	s.token()
	return false
}

// seek passes over an object's members up to the value of key, or past its end.
func (s *jsonStream) seek(key string) bool {
	for s.more() {
		if s.token() == key {
			return true
		}
		next[json.RawMessage](s)
	}
	return false
}

func next[T any](s *jsonStream) (value T) {
	if s.err == nil {
		s.room.N = maxBody
		s.err = s.decoder.Decode(&value)
	}
	return value
}

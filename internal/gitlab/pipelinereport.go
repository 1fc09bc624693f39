package gitlab

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
)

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

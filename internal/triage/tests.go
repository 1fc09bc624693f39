package triage

import (
	"context"
	"errors"
	"fmt"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/junit"
)

// reportName is the name under which exclusion rules apply to GitLab's test report.
const reportName = "junit.xml"

// A testPage is the tests of a job that a page may show.
type testPage struct {
	from  Part
	total int
	page  []Test
	notes []string
}

// A foundTest has its attachments as written, and the file that they may be relative to.
type foundTest struct {
	junit.Failure
	report string
}

// readTests keeps to the source of the earlier pages, as each has its own order.
func (r *jobReader) readTests(ctx context.Context) (tests testPage) {
	var found []foundTest
	if _, stored := r.job.Artifact("junit"); !r.task.fromFiles && (stored || r.task.continues()) {
		var err error
		if found, tests, err = r.readReport(ctx); err != nil {
			r.miss(TestReport, err)
		}
	}
	if tests.from == "" && (r.task.fromFiles || !r.task.continues()) {
		if grant := r.grant(); grant != nil {
			found, tests = r.readJUnitFiles(ctx, grant)
		}
	}
	lost := 0
	for _, test := range found {
		attachments := r.findAttachments(ctx, test)
		lost += len(test.Attachments) - len(attachments)
		tests.page = append(tests.page, Test{
			Name: shorten(test.Name, maxName), Classname: shorten(test.Classname, maxName), File: shorten(test.File, maxName),
			Message: tidyMessage(test.Message), Attachments: attachments,
		})
	}
	if lost > 0 {
		tests.notes = append(tests.notes, "Attachments are left out that could not be found in the job's archive, or may not be read.")
	}
	return tests
}

func (r *jobReader) readReport(ctx context.Context) (found []foundTest, tests testPage, err error) {
	if excluded, err := r.Grants.Excludes(ctx, r.job, reportName); err != nil {
		return nil, tests, err
	} else if excluded {
		return nil, tests, errors.New("'" + reportName + "' is excluded from AI context by this project's settings")
	}
	ctx, cancel := withHalfTheTime(ctx)
	defer cancel()
	report, err := r.reports.FailedTests(ctx, r.job, r.task.shown)
	if err != nil {
		return nil, tests, err
	}
	tests = testPage{from: TestReport, total: report.Total}
	if report.SharedBy > 0 {
		tests.notes = []string{fmt.Sprintf("The tests are those of %d parallel jobs, which GitLab does not tell apart.", report.SharedBy)}
	}
	for _, t := range report.Tests[:min(len(report.Tests), r.wanted)] {
		// GitLab names only the first attachment, but its message may hold the marks of all.
		attachments := junit.Attachments(t.Message)
		if len(attachments) == 0 && t.Attachment != "" {
			attachments = []string{t.Attachment}
		}
		found = append(found, foundTest{Failure: junit.Failure{Name: t.Name, Classname: t.Classname, File: t.File, Message: t.Message, Attachments: attachments}})
	}
	return found, tests, nil
}

package gitlab

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"sync"
)

// ErrNoTestReport reports that GitLab has no test results of a job to give to
// this token. The job's archive may still hold its JUnit files.
var ErrNoTestReport = errors.New("GitLab gave no test report")

const (
	// maxTests is GitLab's largest page of a GraphQL list.
	maxTests = 100
	// maxMessage is the most bytes that are kept of a failure's text.
	maxMessage = 32 << 10

	testsQuery = `query($ids: [ID!], $pipeline: ID!, $job: ID!, $after: String) { projects(ids: $ids) { nodes { pipeline(iid: $pipeline) {
testSuite(buildIds: [$job]) { totalCount failedCount errorCount suiteError testCases(first: 100, after: $after) { pageInfo { startCursor }
nodes { status name classname file system_output: systemOutput stack_trace: stackTrace attachment_url: attachmentUrl } } } } } } }`
)

// A TestReport is one page of a job's failed tests.
type TestReport struct {
	// Total counts the tests that failed or had an error, on all pages.
	Total int
	Tests []FailedTest
	// SharedBy is the number of parallel jobs whose tests these are, if GitLab
	// could not tell them apart. Otherwise it is 0.
	SharedBy int
}

// A FailedTest is a test case that failed or had an error. Its text is the job's own.
type FailedTest struct {
	Name, Classname, File, Message string
	// Attachment is a path in the job's archive, or empty. GitLab keeps only a
	// test's first.
	Attachment string
}

// looseText is text that GitLab copied from XML. An element that is repeated, or
// has only attributes, arrives as an array or an object, which is kept as JSON.
type looseText string

func (t *looseText) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(t)) != nil {
		*t = looseText(data)
	}
	return nil
}

// A testCase is as REST names it, and as testsQuery has GraphQL name it.
type testCase struct {
	Status        string    `json:"status"`
	Name          looseText `json:"name"`
	Classname     looseText `json:"classname"`
	File          looseText `json:"file"`
	SystemOutput  looseText `json:"system_output"`
	StackTrace    looseText `json:"stack_trace"`
	AttachmentURL string    `json:"attachment_url"`
}

func (t testCase) failed() bool {
	return strings.EqualFold(t.Status, "failed") || strings.EqualFold(t.Status, "error")
}

func (t testCase) failedTest(jobID int64) FailedTest {
	test := FailedTest{Name: string(t.Name), Classname: string(t.Classname), File: string(t.File), Message: string(cmp.Or(t.SystemOutput, t.StackTrace))}
	if len(test.Message) > maxMessage {
		test.Message = strings.ToValidUTF8(test.Message[:maxMessage], "") + "…"
	}
	// A parallel job's attachment is in that job's archive, not in this one.
	_, page, _ := strings.Cut(t.AttachmentURL, fmt.Sprintf("/jobs/%d/artifacts/", jobID))
	if page, err := url.PathUnescape(page); err == nil {
		test.Attachment, _ = artifactPage(page)
	}
	return test
}

// TestReports reads jobs' test results during one call, and asks once for what
// they share. It is safe for concurrent use.
type TestReports struct {
	client *Client
	cred   Credential

	mu        sync.Mutex
	summaries map[int64]func() ([]suiteSummary, error)
}

// TestReports returns a reader for one call. It makes no request.
func (c *Client) TestReports(cred Credential) *TestReports {
	return &TestReports{client: c, cred: cred, summaries: map[int64]func() ([]suiteSummary, error){}}
}

// FailedTests returns up to 100 of a job's failed tests, after the first skip.
// The job is as GitLab described it. No exclusion rule is applied.
//
// It costs one GraphQL request. Where GitLab withholds that answer, as from
// fine-grained tokens, it costs one more for the pipeline's whole report, and
// one for each pipeline's summary.
func (t *TestReports) FailedTests(ctx context.Context, job Job, skip int) (TestReport, error) {
	if _, ok := job.Artifact("junit"); !ok {
		return TestReport{}, fmt.Errorf("%w: job %d has none stored", ErrNoTestReport, job.ID)
	}
	report, answered, err := t.client.queryTests(ctx, t.cred, job, skip)
	if !answered {
		report, err = t.readTestReport(ctx, job, skip)
	}
	if errors.Is(err, ErrTokenScope) {
		return report, fmt.Errorf("%w: %w", ErrNoTestReport, err)
	}
	return report, err
}

// queryTests relies on GitLab listing errors and failures before other results.
// It reports whether its answer, or its error, is the last word.
func (c *Client) queryTests(ctx context.Context, cred Credential, job Job, skip int) (report TestReport, answered bool, err error) {
	type node struct {
		Pipeline struct {
			TestSuite *struct {
				TotalCount, FailedCount, ErrorCount int
				SuiteError                          string
				TestCases                           struct {
					PageInfo struct{ StartCursor string }
					Nodes    []testCase
				}
			}
		}
	}
	answer, err := queryProject[node](ctx, c, cred, testsQuery, graphQLVariables{
		IDs: []string{projectGID + job.Project()}, Pipeline: strconv.FormatInt(job.Pipeline.IID, 10),
		Job: strconv.FormatInt(job.ID, 10), After: listCursor(skip),
	})
	if err != nil {
		return report, isPassing(err) || ctx.Err() != nil, err
	}
	project := answer.project()
	if len(answer.Errors) > 0 || project == nil || project.Pipeline.TestSuite == nil {
		return report, false, nil
	}
	suite := project.Pipeline.TestSuite
	if suite.TotalCount == 0 {
		return report, true, emptyReport(cred, suite.SuiteError)
	}
	report.Total = suite.FailedCount + suite.ErrorCount
	for _, test := range suite.TestCases.Nodes {
		if test.failed() {
			report.Tests = append(report.Tests, test.failedTest(job.ID))
		}
	}
	// Neither the order nor the form of a cursor is promised, so both are checked.
	inPlace := skip == 0 || skip >= report.Total || suite.TestCases.PageInfo.StartCursor == listCursor(skip+1)
	return report, inPlace && len(report.Tests) == min(max(report.Total-skip, 0), maxTests), nil
}

// listCursor returns GraphQL's cursor for the nth item of a list held in memory.
func listCursor(n int) string {
	if n == 0 {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString([]byte(strconv.Itoa(n)))
}

// emptyReport explains a suite with no tests, which must not pass for one with no failures.
func emptyReport(cred Credential, suiteError string) error {
	if suiteError != "" {
		return fmt.Errorf("%w: it could not parse the job's JUnit files: %s", ErrNoTestReport, cred.quote(suiteError))
	}
	return fmt.Errorf("%w: it read no test from the job's JUnit files, which may be empty, invalid or expired", ErrNoTestReport)
}

package gitlab_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	fake "gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
)

var (
	fineGrained = gitlab.Token("s3cret-fine")
	// reportTokens reach the report through GraphQL, and through REST.
	reportTokens = map[string]gitlab.Credential{"GraphQL": dev, "REST": fineGrained}
)

// junit has a passing test before each failed one.
func junit(prefix string, failures int) fake.Report {
	var cases strings.Builder
	for i := range failures {
		fmt.Fprintf(&cases, `<testcase name="ok%d"/><testcase name="%s%[1]d" classname="C" file="c.py"><failure>no %[1]d</failure>`+
			`<system-out>[[ATTACHMENT|../shots/a b%%%[1]d.png]]</system-out></testcase>`, i, prefix)
	}
	return fake.JUnit(`<testsuites><testsuite>`+cases.String()+`</testsuite></testsuites>`, `<testsuite><testcase name="fine"/></testsuite>`)
}

// startReports adds jobs to pipeline 1, and returns them as GitLab describes them.
func startReports(t *testing.T, version string, jobs ...fake.Job) (*fake.Server, *gitlab.Client, []gitlab.Job) {
	t.Helper()
	gl, c := start(t, fake.Options{Version: version, Root: "/gitlab"})
	gl.AddToken(fake.Token{Secret: "s3cret-fine", User: "dev", Kind: fake.FineGrained,
		Scopes: []string{"read_project", "read_pipeline_test_report", "read_pipeline_test_report_summary"}})
	gl.AddPipeline(fake.Pipeline{ID: 1, ProjectID: 42, Source: "parent_pipeline"})
	var described []gitlab.Job
	for i, job := range jobs {
		job.ID, job.ProjectID, job.PipelineID = int64(10+i), 42, 1
		gl.AddJob(job)
		told, err := c.Job(t.Context(), dev, "42", job.ID)
		if err != nil {
			t.Fatal(err)
		}
		described = append(described, told)
	}
	gl.Reset()
	return gl, c, described
}

func reporting(name string, report fake.Report) fake.Job {
	return fake.Job{Name: name, Reports: []fake.Report{report}}
}

func TestFailedTests(t *testing.T) {
	for _, version := range []string{"17.0.0", "19.5.0"} {
		gl, c, jobs := startReports(t, version, reporting("other", junit("x", 2)), reporting("unit", junit("t", 230)), reporting("green", junit("", 0)))
		for way, cred := range reportTokens {
			gl.Reset()
			reports := c.TestReports(cred)
			var tests []gitlab.FailedTest
			for range 3 {
				page, err := reports.FailedTests(t.Context(), jobs[1], len(tests))
				if err != nil || page.Total != 230 || page.SharedBy != 0 {
					t.Fatalf("%s, %s: total %d, %v", version, way, page.Total, err)
				}
				tests = append(tests, page.Tests...)
			}
			var want []gitlab.FailedTest
			for i := range 230 {
				want = append(want, gitlab.FailedTest{
					Name: fmt.Sprint("t", i), Classname: "C", File: "c.py", Message: fmt.Sprint("no ", i), Attachment: fmt.Sprintf("../shots/a b%%%d.png", i),
				})
			}
			if n := len(gl.Requests()); !slices.Equal(tests, want) || n != map[string]int{"GraphQL": 3, "REST": 7}[way] {
				t.Errorf("%s, %s: %d requests, %d tests, the first %+v", version, way, n, len(tests), tests[0])
			}
			if page, err := reports.FailedTests(t.Context(), jobs[2], 0); page.Total != 0 || err != nil {
				t.Errorf("%s, %s: with no failure, %+v, %v", version, way, page, err)
			}
		}
	}
}

func TestNoTestReport(t *testing.T) {
	retried, private := reporting("again", junit("old", 1)), reporting("private", junit("t", 1))
	retried.Retried, private.Reports[0].Access = true, fake.AccessMaintainer
	gl, c, jobs := startReports(t, "19.5.0", fake.Job{}, retried, private, reporting("broken", fake.JUnit("<testsuite><")), reporting("again", junit("new", 1)))
	for _, cred := range reportTokens {
		for i, phrase := range []string{"none stored", "retried", "may not read", "JUnit files"} {
			_, err := c.TestReports(cred).FailedTests(t.Context(), jobs[i], 0)
			wantError(t, err, gitlab.ErrNoTestReport, phrase)
		}
	}
	gl.UpdateToken("s3cret-fine", func(token *fake.Token) { token.Scopes = []string{"read_project"} })
	_, err := c.TestReports(fineGrained).FailedTests(t.Context(), jobs[4], 0)
	wantError(t, err, gitlab.ErrNoTestReport, "read_pipeline_test_report_summary")
}

func TestParallelJobsShareASuiteOnlyOverREST(t *testing.T) {
	_, c, jobs := startReports(t, "19.4.0", reporting("rspec 1/2", junit("a", 1)), reporting("rspec 2/2", junit("b", 1)))
	if own, err := c.TestReports(dev).FailedTests(t.Context(), jobs[1], 0); own.Total != 1 || own.Tests[0].Name != "b0" {
		t.Errorf("%+v, %v", own, err)
	}
	shared, err := c.TestReports(fineGrained).FailedTests(t.Context(), jobs[1], 0)
	if shared.Total != 2 || shared.SharedBy != 2 || shared.Tests[0].Attachment != "" || shared.Tests[1].Attachment == "" {
		t.Errorf("%+v, %v", shared, err)
	}
}

func TestReportOverREST(t *testing.T) {
	gl, c, jobs := startReports(t, "19.4.0", reporting("unit", junit("t", 1)))
	const report = `{"total_time":1,"test_suites":[{"name":"x","test_cases":[],"later":{}},{"name":"unit","total_count":1,"test_cases":[` +
		`{"status":"error","name":"t","system_output":{"message":"only attributes"}}]`
	for end := range len(report) + 1 {
		answerRoute(gl, "/test_report", fake.Answer(200, "application/json", report[:end]))
		got, err := c.TestReports(fineGrained).FailedTests(t.Context(), jobs[0], 0)
		if end < len(report) {
			wantError(t, err, gitlab.ErrUnexpected, "JSON")
		} else if err != nil || !strings.Contains(got.Tests[0].Message, "only attributes") {
			t.Errorf("%+v, %v", got, err)
		}
	}
}

func TestUnexpectedOrderIsNotTrusted(t *testing.T) {
	gl, c, jobs := startReports(t, "19.4.0", reporting("unit", junit("t", 1)))
	answerRoute(gl, "/graphql", fake.Answer(200, "application/json",
		`{"data":{"projects":{"nodes":[{"pipeline":{"testSuite":{"totalCount":900,"failedCount":1,"testCases":{"nodes":[{"status":"success"}]}}}}]}}}`))
	if got, err := c.TestReports(dev).FailedTests(t.Context(), jobs[0], 0); len(got.Tests) != 1 {
		t.Errorf("%+v, %v", got, err)
	}
}

func answerRoute(gl *fake.Server, suffix string, answer http.Handler) {
	gl.Intercept(func(r *http.Request) http.Handler {
		if strings.HasSuffix(r.URL.Path, suffix) {
			return answer
		}
		return nil
	})
}

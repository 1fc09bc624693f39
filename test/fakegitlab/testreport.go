package fakegitlab

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// parallelSuffix is what sets the jobs of one parallel job apart, as in "rspec 2/3".
var parallelSuffix = regexp.MustCompile(` \d+/\d+$`)

// testSuites parses the reports of a pipeline's latest attempts. Jobs for which
// name gives the same share a suite. Only the newest GitLab looks at a report's access.
func (c *call) testSuites(p *Pipeline, name func(*Job) (string, bool)) (suites []*testSuite) {
	for _, j := range slices.Backward(newestFirst(c.jobs, func(j *Job) bool { return j.PipelineID == p.ID && !j.Retried })) {
		report, found := findArtifact(c.stored[j.ID], junitType)
		suiteName, wanted := name(j)
		if !found || !wanted || c.since(19, 5) && c.role(c.projects[p.ProjectID]) < Role(report.Access) {
			continue
		}
		i := slices.IndexFunc(suites, func(s *testSuite) bool { return s.name == suiteName })
		if i < 0 {
			i, suites = len(suites), append(suites, &testSuite{name: suiteName})
		}
		suites[i].add(j, report.Data)
	}
	return suites
}

func (c *call) testReportSummary() http.Handler {
	return c.reportOn(func(s *testSuite) string { return `"build_ids":` + strings.ReplaceAll(fmt.Sprint(s.jobs), " ", ",") })
}

func (c *call) testReport() http.Handler {
	return c.reportOn(func(s *testSuite) string {
		cases := []object{}
		for _, test := range s.sorted() {
			cases = append(cases, object{
				"status": test.status, "name": test.name, "classname": test.classname, "file": orNull(test.file), "execution_time": test.seconds,
				"system_output": orNull(test.text), "stack_trace": nil, "recent_failures": nil, "attachment_url": c.attachmentURL(test),
			})
		}
		return `"test_cases":` + marshal(cases)
	})
}

// reportOn answers with a pipeline's suites. Each ends with the member that last
// returns, for GitLab writes members in a fixed order, which a map would lose.
func (c *call) reportOn(last func(*testSuite) string) http.Handler {
	p := c.findPipeline()
	if p == nil {
		return noRecord()
	}
	if !c.readsBuilds(c.project) {
		return forbidden()
	}
	var suites []string
	for _, s := range c.testSuites(p, func(j *Job) (string, bool) { return parallelSuffix.ReplaceAllString(j.Name, ""), true }) {
		suite := object{"name": s.name, "total_time": 0, "suite_error": orNull(s.err)}
		for status, n := range s.counts() {
			suite[status+"_count"] = n
		}
		suites = append(suites, strings.TrimSuffix(marshal(suite), "}")+","+last(s)+"}")
	}
	return Answer(http.StatusOK, "application/json", `{"total_time":0,"test_suites":[`+strings.Join(suites, ",")+"]}")
}

func (c *call) attachmentURL(test testCase) *string {
	if test.attachment == "" {
		return nil
	}
	path := fmt.Sprintf("%s/%s/-/jobs/%d/artifacts/file/%s", c.opts.Root, c.projects[test.job.ProjectID].Path, test.job.ID, test.attachment)
	return new((&url.URL{Path: path}).EscapedPath())
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// queryPipeline resolves Project.pipeline, which finds child pipelines too.
func (c *call) queryPipeline(project *Project) resolver {
	return func(arguments object) object {
		found := newestFirst(c.pipelines, func(p *Pipeline) bool {
			return p.ProjectID == project.ID && decimal(p.iid()) == fmt.Sprint(arguments["iid"])
		})
		if len(found) == 0 || !c.readsPipelines(project) {
			return nil
		}
		return object{"testSuite": resolver(func(arguments object) object {
			ids := listArgument(arguments, "buildIds")
			suites := c.testSuites(found[0], func(j *Job) (string, bool) { return "", slices.Contains(ids, decimal(j.ID)) })
			// The suite's types have no declaration for fine-grained tokens.
			if len(suites) == 0 || !c.readsBuilds(project) || c.hasToken(FineGrained) {
				return nil
			}
			return c.suiteNode(suites[0])
		})}
	}
}

// suiteNode has no suiteError, which GitLab loses when it adds up the jobs' suites.
func (c *call) suiteNode(s *testSuite) object {
	node := object{"suiteError": nil}
	for status, n := range s.counts() {
		node[status+"Count"] = n
	}
	node["testCases"] = resolver(func(arguments object) object {
		// A cursor holds an item's place in the list, from 1. Anything else is the start.
		after, _ := base64.RawURLEncoding.DecodeString(fmt.Sprint(arguments["after"]))
		start, _ := strconv.Atoi(string(after))
		first, err := strconv.Atoi(fmt.Sprint(arguments["first"]))
		if err != nil || first > maxPerPage {
			first = maxPerPage
		}
		cases, nodes, page := s.sorted(), []object{}, object{}
		for _, test := range cases[min(start, len(cases)):min(start+first, len(cases))] {
			nodes = append(nodes, object{
				"status": test.status, "name": test.name, "classname": test.classname, "file": orNull(test.file),
				"systemOutput": orNull(test.text), "attachmentUrl": c.attachmentURL(test),
			})
			page["startCursor"] = base64.RawURLEncoding.EncodeToString([]byte(strconv.Itoa(start + 1)))
		}
		return object{"nodes": nodes, "pageInfo": page}
	})
	return node
}

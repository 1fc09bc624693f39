package fakegitlab

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
)

const junitType = "junit"

var (
	attachmentTag = regexp.MustCompile(`\[\[ATTACHMENT\|(.+?)\]\]`)
	// testStatuses is the order in which GitLab lists a suite's cases.
	testStatuses = []string{"error", "failed", "success", "skipped"}
)

// JUnit returns the report that a runner uploads for these XML files: one gzip
// member for each.
func JUnit(files ...string) Report {
	var members bytes.Buffer
	for _, file := range files {
		w := gzip.NewWriter(&members)
		_, _ = io.WriteString(w, file) // a bytes.Buffer takes everything
		_ = w.Close()
	}
	return Report{Type: junitType, Data: bucket.Bytes(members.Bytes())}
}

// A testSuite is what GitLab makes of the reports of one or more jobs.
type testSuite struct {
	name  string
	jobs  []int64
	cases []testCase
	err   string
}

type testCase struct {
	job                                             *Job
	status, name, classname, file, text, attachment string
	seconds                                         float64
}

type xmlSuite struct {
	Name   string     `xml:"name,attr"`
	Suites []xmlSuite `xml:"testsuite"`
	Cases  []struct {
		Name      string  `xml:"name,attr"`
		Classname string  `xml:"classname,attr"`
		File      string  `xml:"file,attr"`
		Time      string  `xml:"time,attr"`
		Failure   *string `xml:"failure"`
		Error     *string `xml:"error"`
		Skipped   *string `xml:"skipped"`
		Out       string  `xml:"system-out"`
		Err       string  `xml:"system-err"`
	} `xml:"testcase"`
}

// add parses a job's report. Like GitLab, it reads the text of a failure and not
// its message attribute, keeps the first attachment, and of equal names one case.
func (s *testSuite) add(j *Job, report bucket.Object) {
	s.jobs = append(s.jobs, j.ID)
	files, err := gzip.NewReader(content(report))
	if err != nil {
		s.err = "JUnit data parsing failed: " + err.Error()
		return
	}
	seen := map[[4]string]bool{}
	var walk func(xmlSuite)
	walk = func(suite xmlSuite) {
		for _, x := range suite.Cases {
			test := testCase{job: j, status: "success", name: x.Name, classname: x.Classname, file: x.File}
			test.seconds, _ = strconv.ParseFloat(x.Time, 64) // as Ruby's to_f, anything else is 0
			switch {
			case x.Failure != nil:
				test.status, test.text = "failed", cmp.Or(strings.TrimSpace(*x.Failure), x.Err)
			case x.Error != nil:
				test.status, test.text = "error", cmp.Or(strings.TrimSpace(*x.Error), x.Err)
			case x.Skipped != nil:
				test.status, test.text = "skipped", *x.Skipped
			}
			if m := attachmentTag.FindStringSubmatch(x.Out); m != nil && (x.Failure != nil || x.Error != nil) {
				test.attachment = m[1]
			}
			if key := [4]string{test.status, suite.Name, x.Classname, x.Name}; !seen[key] {
				seen[key], s.cases = true, append(s.cases, test)
			}
		}
		for _, inner := range suite.Suites {
			walk(inner)
		}
	}
	for decoder := xml.NewDecoder(files); ; {
		var root xmlSuite
		if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			s.err = "JUnit XML parsing failed: " + err.Error()
			return
		}
		walk(root)
	}
}

// sorted returns the cases by status, and the slowest first. There are none after an error.
func (s *testSuite) sorted() []testCase {
	if s.err != "" {
		return nil
	}
	return slices.SortedStableFunc(slices.Values(s.cases), func(a, b testCase) int {
		return cmp.Or(slices.Index(testStatuses, a.status)-slices.Index(testStatuses, b.status), cmp.Compare(b.seconds, a.seconds))
	})
}

// counts returns the number of cases for each status, and for "total".
func (s *testSuite) counts() map[string]int {
	counts := map[string]int{"total": 0, "error": 0, "failed": 0, "success": 0, "skipped": 0}
	for _, test := range s.sorted() {
		counts["total"]++
		counts[test.status]++
	}
	return counts
}

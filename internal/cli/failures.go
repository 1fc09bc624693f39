package cli

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/authz"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/triage"
)

// These keep a job to about a screen, unless --all is given.
const (
	testsShown   = 10
	messageLines = 12
)

type failuresCommand struct {
	URL    string     `arg:"" optional:"" help:"${pipeline}"`
	All    bool       `short:"a" help:"Show every failed test, and all lines of its message."`
	JSON   bool       `name:"json" help:"Print one JSON object, with every failed test."`
	Colour colourFlag `embed:""`
}

func (*failuresCommand) Help() string {
	return `For each failed job, also those of child and downstream pipelines: the lines of its log that show the cause, its failed tests, and the files to open next. A job's URL, or --job, gives that job alone.

Examples:

  artifact failures
  artifact failures https://gitlab.com/group/project/-/merge_requests/12
  artifact failures --json https://gitlab.com/group/project/-/pipelines/345`
}

func (c *failuresCommand) Run(ctx context.Context, s *session) error {
	p, err := s.requirePage(ctx, c.URL)
	if err != nil {
		return err
	}
	report, readErr := c.read(ctx, s, p)
	if report.Pipeline.ID == 0 && readErr != nil {
		return readErr
	}
	// The pipeline of a merge request's result runs on a commit that no clone has.
	if ref := report.Pipeline.Ref; c.URL == "" && (!strings.HasPrefix(ref, "refs/merge-requests/") || strings.HasSuffix(ref, "/head")) {
		if head, err := git(ctx, "rev-parse", "HEAD"); err == nil && head != report.Pipeline.SHA {
			report.Notes = append(report.Notes, fmt.Sprintf("This pipeline did not run on the commit that is checked out, %.8s.", head))
		}
	}
	if readErr != nil {
		report.Notes = append(report.Notes, "This report is incomplete: "+readErr.Error())
	}
	out := c.Colour.report(s.stdout)
	if c.JSON {
		err = writeJSON(out.output(), report)
	} else {
		c.printReport(out, report)
	}
	return cmp.Or(err, out.flush(), readErr)
}

// read joins the pages of the report, as far as they will be shown. With an error
// it returns those that it has.
func (c *failuresCommand) read(ctx context.Context, s *session, p *page) (all triage.Report, _ error) {
	service, err := s.service(source{job: p})
	if err != nil {
		return all, err
	}
	defer service.Close()
	reader := triage.Reader{GitLab: p.gitlab, Credential: p.cred, Grants: authz.DownloadBatch(p.gitlab, p.cred), Archives: service}
	for cursor := ""; ; {
		next, err := reader.Failures(ctx, p.link, cursor)
		if err != nil {
			return all, p.explain(err)
		}
		if cursor == "" {
			all = triage.Report{Pipeline: next.Pipeline, FailedJobs: next.FailedJobs, Notes: next.Notes, Jobs: []triage.Job{}}
		}
		for _, job := range next.Jobs {
			all.Jobs = addJob(all.Jobs, job)
		}
		wantsMore := func(job triage.Job) bool { return len(job.FailedTests) < min(job.TotalFailedTests, testsShown) }
		if cursor = next.NextCursor; cursor == "" || !c.All && !c.JSON && len(all.Jobs) >= all.FailedJobs && !slices.ContainsFunc(all.Jobs, wantsMore) {
			return all, nil
		}
	}
}

// addJob adds job, or what it adds to an earlier page's.
func addJob(jobs []triage.Job, job triage.Job) []triage.Job {
	i := slices.IndexFunc(jobs, func(j triage.Job) bool { return j.ID == job.ID })
	if i < 0 {
		return append(jobs, job)
	}
	jobs[i].FailedTests = append(jobs[i].FailedTests, job.FailedTests...)
	jobs[i].Notes, jobs[i].Unreadable = union(jobs[i].Notes, job.Notes), union(jobs[i].Unreadable, job.Unreadable)
	return jobs
}

func union[T comparable](all, more []T) []T {
	for _, item := range more {
		if !slices.Contains(all, item) {
			all = append(all, item)
		}
	}
	return all
}

func (c *failuresCommand) printReport(out *printer, report triage.Report) {
	printPipeline(out, report.Pipeline)
	for _, note := range report.Notes {
		out.println(warningStyle, note)
	}
	for _, job := range report.Jobs {
		out.endLine()
		c.printJob(out, job)
	}
}

func printPipeline(out *printer, p triage.Pipeline) {
	out.printf(headingStyle, "Pipeline %d ", p.ID)
	out.print(statusStyle(p.Status), p.Status)
	out.printf(plain, " on %s at %.8s  ", p.Ref, p.SHA)
	out.println(faintStyle, p.URL)
}

func (c *failuresCommand) printJob(out *printer, job triage.Job) {
	nameStyle, remarks := failedStyle, []string{strings.ReplaceAll(job.FailureReason, "_", " ")}
	switch {
	case job.FailureReason == "":
		nameStyle, remarks = headingStyle, nil
	case job.AllowFailure:
		nameStyle, remarks = warningStyle, append(remarks, "allowed to fail")
	}
	if job.PipelineID != 0 {
		remarks = append(remarks, fmt.Sprintf("in pipeline %d", job.PipelineID))
	}
	if out.print(nameStyle, job.Name); remarks != nil {
		out.printf(plain, " (%s)", strings.Join(remarks, ", "))
	}
	out.println(faintStyle, "  "+job.URL)
	for _, note := range job.Notes {
		out.println(warningStyle, "  "+note)
	}
	for _, gap := range job.Unreadable {
		out.println(warningStyle, fmt.Sprintf("  Not read (%s): %s", strings.ReplaceAll(string(gap.Part), "_", " "), gap.Reason))
	}
	printExcerpt(out, job.LogExcerpt)
	c.printTests(out, job)
	if len(job.Files) > 0 {
		out.println(headingStyle, "  Files")
	}
	for _, file := range job.Files {
		out.printf(faintStyle, "  %9s  ", humanize.IBytes(uint64(file.Size)))
		out.println(pathStyle, file.Path)
	}
}

var excerptLine = regexp.MustCompile(`^(\d+): ?(.*)`)

func printExcerpt(out *printer, excerpt string) {
	if excerpt == "" {
		return
	}
	out.println(headingStyle, "  Log")
	for line := range strings.SplitSeq(strings.TrimSuffix(excerpt, "\n"), "\n") {
		number := ""
		if parts := excerptLine.FindStringSubmatch(line); parts != nil {
			number, line = parts[1], parts[2]
		}
		printLogLine(out, number, line)
	}
}

func (c *failuresCommand) printTests(out *printer, job triage.Job) {
	if job.TotalFailedTests == 0 {
		return
	}
	out.println(headingStyle, "  "+count(int64(job.TotalFailedTests), "failed test", "failed tests"))
	tests := job.FailedTests
	if !c.All {
		tests = tests[:min(len(tests), testsShown)]
	}
	for _, test := range tests {
		out.print(failedStyle, "    "+test.Name)
		if place := cmp.Or(test.File, test.Classname); place != "" && place != test.Name {
			out.print(faintStyle, "  "+place)
		}
		out.endLine()
		lines := slices.DeleteFunc(strings.Split(test.Message, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
		// Some frameworks state the cause first, and others last.
		if left := len(lines) - messageLines; !c.All && left > 1 {
			lines = slices.Replace(lines, messageLines/2, messageLines/2+left, fmt.Sprintf("… %d lines, which --all shows", left))
		}
		for _, line := range lines {
			out.println(plain, "      "+line)
		}
		for _, attachment := range test.Attachments {
			out.println(pathStyle, "      "+attachment)
		}
	}
	if left := job.TotalFailedTests - len(tests); left > 0 && c.All {
		out.println(warningStyle, fmt.Sprintf("    and %d more that could not be read", left))
	} else if left > 0 {
		out.println(warningStyle, fmt.Sprintf("    and %d more: artifact failures --all %s", left, job.URL))
	}
}

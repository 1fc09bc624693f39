package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/joblog"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/triage"
)

type logCommand struct {
	URL        string     `arg:"" optional:"" help:"A job's URL or, with --job, that of a pipeline, merge request or branch. Inside a clone, the default is the current branch."`
	Tail       *uint32    `placeholder:"N" xor:"lines" help:"Print only the last N lines."`
	Lines      *lineRange `placeholder:"A:B" xor:"lines" help:"Print only lines A to B, numbered as by artifact failures. Either may be left out."`
	Section    string     `placeholder:"NAME" help:"Keep to the sections of this name, such as step_script."`
	LineNumber bool       `short:"n" help:"Number the lines."`
	JSON       bool       `name:"json" help:"Print one JSON object per line."`
	Colour     colourFlag `embed:""`
}

func (*logCommand) Help() string {
	return `The log is printed as GitLab shows it, without timestamps, section markers, escape sequences or overwritten text.

Examples:

  artifact log https://gitlab.com/group/project/-/jobs/123 --lines 1200:1260
  artifact log https://gitlab.com/group/project/-/merge_requests/12 --job test --tail 50
  artifact log --job test --section step_script`
}

type logLine struct {
	Number int64  `json:"line"`
	Text   string `json:"text"`
}

func (c *logCommand) Run(ctx context.Context, s *session) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p, err := s.requirePage(ctx, c.URL)
	if err != nil {
		return err
	}
	if err := s.chooseJob(ctx, p); err != nil {
		return err
	}
	// The job's state is only for the notes, so the log does not wait for it.
	var asking errgroup.Group
	if p.chosen == nil {
		asking.Go(func() error {
			job, err := p.gitlab.FindJob(ctx, p.cred, p.link)
			p.chosen = &job
			return err
		})
	}
	body, err := p.gitlab.JobLog(ctx, p.cred, p.link.Project, p.link.ID)
	if err != nil {
		return p.explain(err)
	}
	defer body.Close()
	summary, printed, err := c.print(c.Colour.report(s.stdout), body)
	if err != nil {
		return err
	}
	if err := asking.Wait(); err != nil {
		return fmt.Errorf("cannot tell whether the log is complete: %w", err)
	}
	for _, note := range triage.LogNotes(*p.chosen, summary) {
		s.stderr.note("%s", note)
	}
	switch {
	case printed || summary.Lines == 0:
	case c.Section != "" && !slices.Contains(sectionNames(summary), c.Section):
		return advise(fmt.Errorf("the log has no section %q", c.Section), "its sections: %s", cmp.Or(strings.Join(sectionNames(summary), ", "), "none"))
	case c.Lines != nil:
		s.stderr.note("no line was selected; the log has %s", count(summary.Lines, "line", "lines"))
	}
	return nil
}

// print prints the lines that the flags select, and reports whether there were any.
// It reads no further than it must, and the summary covers what it has read.
func (c *logCommand) print(out *printer, log io.Reader) (_ joblog.Summary, printed bool, _ error) {
	var (
		scanner = joblog.NewScanner(log)
		lines   = *cmp.Or(c.Lines, &allLines)
		tail    []logLine
	)
	for scanner.Scan() && scanner.Number() <= lines.last {
		if scanner.Number() < lines.first || c.Section != "" && !scanner.In(c.Section) {
			continue
		}
		line := logLine{scanner.Number(), string(scanner.Text())}
		if printed = true; c.Tail != nil {
			if tail = append(tail, line); int64(len(tail)) > int64(*c.Tail) {
				tail = tail[1:]
			}
		} else if err := c.printLine(out, line); err != nil {
			return joblog.Summary{}, printed, err
		}
	}
	if err := out.flush(); err != nil || printed && scanner.Number() > lines.last {
		return joblog.Summary{Lines: scanner.Number()}, printed, err
	}
	summary, err := scanner.Finish()
	if err != nil {
		// What came before the fault would pass for the log's tail.
		return summary, printed, fmt.Errorf("the log broke off after line %d: %w", summary.Lines, err)
	}
	for _, line := range tail {
		if err := c.printLine(out, line); err != nil {
			return summary, printed, err
		}
	}
	return summary, printed, out.flush()
}

func (c *logCommand) printLine(out *printer, line logLine) error {
	switch {
	case c.JSON:
		return writeJSON(out.output(), line)
	case c.LineNumber:
		printLogLine(out, strconv.FormatInt(line.Number, 10), line.Text)
	default:
		out.println(logStyle(line.Text), line.Text)
	}
	return out.failure()
}

func printLogLine(out *printer, number, text string) {
	out.printf(faintStyle, "%8s  ", number)
	out.println(logStyle(text), text)
}

// logStyle gives the runner's own lines their colours back.
func logStyle(line string) style {
	switch {
	case strings.HasPrefix(line, "$ "), line == "Job succeeded":
		return passedStyle
	case strings.HasPrefix(line, "ERROR: "), strings.HasPrefix(line, "FATAL: "):
		return failedStyle
	case strings.HasPrefix(line, "WARNING: "):
		return warningStyle
	}
	return plain
}

func sectionNames(log joblog.Summary) (names []string) {
	for _, section := range log.Sections {
		names = union(names, []string{section.Name})
	}
	return names
}

package tools

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/errgroup"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/joblog"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/triage"
)

const (
	// defaultLogTail reaches past the runner's clean-up, into what failed.
	defaultLogTail = 200
	// logBytes is a page's room for lines or matches, beside its sections and hints.
	logBytes = pageBytes - sideBytes - 4<<10
	// clippedLogLine is shown of a line that would not fit in a page.
	clippedLogLine = 2 << 10
)

type logArguments struct {
	jobArguments
	Section   string `json:"section"`
	TailLines int64  `json:"tail_lines"`
	StartLine int64  `json:"start_line"`
	LineLimit int64  `json:"line_limit"`

	Pattern      string `json:"pattern"`
	IgnoreCase   bool   `json:"ignore_case"`
	ContextLines int    `json:"context_lines"`
	Cursor       string `json:"cursor"`
}

type logResult struct {
	JobID       int64  `json:"job_id"`
	Status      string `json:"status"`
	logMetadata `json:"metadata"`
	NextCursor  string       `json:"next_cursor,omitempty"`
	Instruction string       `json:"system_instruction,omitempty"`
	Sections    []logSection `json:"sections"`
	Content     *string      `json:"content,omitempty"`
	Matches     []logMatch   `json:"matches,omitzero"`

	log   joblog.Summary
	hints []string
}

type logMetadata struct {
	TotalLines int64 `json:"total_lines"`
	Returned   span  `json:"returned_lines,omitzero"`
	// Truncated is set if the log, or the section, has more than this.
	Truncated bool `json:"truncated"`
}

type logSection struct {
	Name      string `json:"name"`
	StartLine int64  `json:"start_line,omitempty"`
	EndLine   int64  `json:"end_line,omitempty"`
	Duration  *int64 `json:"duration_seconds,omitempty"`
	Unclosed  bool   `json:"unclosed,omitempty"`

	depth, order int
}

func (t *toolbox) getJobLog() Tool {
	return define("get_job_log",
		"Read or search a CI job's log, without timestamps or colours. Gives the last lines by default, and lists the sections.",
		jobSchema(
			str("section", "Only this section, such as step_script"),
			integer("tail_lines", "Last N lines", 1, unbounded),
			integer("start_line", "First line, from 1", 1, unbounded),
			integer("line_limit", "Most lines from start_line", 1, unbounded),
			str("pattern", "RE2 regular expression: return matching lines instead"),
			boolean("ignore_case", "Ignore letter case"),
			integer("context_lines", "Lines around each match", 0, text.MaxContext),
			cursorProperty(),
		),
		t.readLog)
}

// A logReader turns the stream of a log into a result.
type logReader func(io.Reader) (logResult, error)

func (t *toolbox) readLog(ctx context.Context, call *Call, in logArguments) (*mcp.CallToolResult, error) {
	link, err := t.locateJob(call, in.jobArguments)
	if err != nil {
		return nil, err
	}
	byLines := in.StartLine != 0 || in.LineLimit != 0
	switch {
	case in.TailLines != 0 && byLines:
		return nil, invalidf("Provide either tail_lines, or start_line and line_limit, not both.")
	case in.Pattern != "" && (in.TailLines != 0 || byLines):
		return nil, invalidf("Provide either pattern, or tail_lines, start_line and line_limit, not both.")
	case in.Pattern == "" && in.Cursor != "":
		return nil, invalidf("cursor goes on with a search, and needs its pattern. To go on reading, give start_line.")
	}
	// A job that is named by its id is asked for beside its log.
	var job gitlab.Job
	if link.Kind != gitlab.JobLink {
		if job, err = t.findJob(ctx, call, link); err != nil {
			return nil, err
		}
	}
	read, memory := func(log io.Reader) (logResult, error) {
		paced, done := budget.InTurns(ctx, call.Budget, log)
		defer done()
		return in.readLines(paced)
	}, int64(joblog.Memory)
	if in.Pattern != "" {
		if read, err = newLogSearch(ctx, call, in); err != nil {
			return nil, err
		}
		memory += text.SearchMemory(1)
	}
	release, err := call.Budget.Reserve(ctx, memory)
	if err != nil {
		return nil, err
	}
	defer release()

	var asking errgroup.Group
	if job.ID == 0 {
		asking.Go(func() (err error) {
			job, err = t.GitLab.Job(ctx, call.Credential, call.Project, call.JobID)
			return err
		})
	}
	result, err := t.streamLog(ctx, call, read)
	if err := cmp.Or(asking.Wait(), err); err != nil {
		return nil, err
	}
	if err := result.describe(job, in.Section); err != nil {
		return nil, err
	}
	return jsonResult(result), nil
}

func (t *toolbox) streamLog(ctx context.Context, call *Call, read logReader) (logResult, error) {
	log, err := t.GitLab.JobLog(ctx, call.Credential, call.Project, call.JobID)
	if err != nil {
		return logResult{}, err
	}
	defer log.Close()
	return read(log)
}

// describe adds what is known of the whole log, and refuses a section that it lacks.
func (r *logResult) describe(job gitlab.Job, section string) error {
	r.JobID, r.Status, r.TotalLines, r.Sections = job.ID, job.Status, r.log.Lines, listSections(r.log.Sections)
	hints := triage.LogNotes(job, r.log)
	if r.log.Lines > 0 && section != "" && !r.log.HasSection {
		var names []string
		for _, s := range r.Sections {
			names = append(names, s.Name)
		}
		return &refusal{NotFound, strings.TrimSpace(fmt.Sprintf("Section %s not found in the log of job %d. Its sections are: %s. Call again with one of them, or without section. %s",
			quote(section), job.ID, cmp.Or(strings.Join(names, ", "), "none"), strings.Join(hints, " ")))}
	}
	hints = append(hints, r.hints...)
	if n := countSections(r.log.Sections, section); n > 1 {
		hints = append(hints, fmt.Sprintf("%d sections have this name, and only one was read: use the lines in sections for the others.", n))
	}
	if len(r.Sections) < r.log.TotalSections {
		hints = append(hints, fmt.Sprintf("Only %d of %d sections are listed.", len(r.Sections), r.log.TotalSections))
	}
	if r.log.Wrapped > 0 {
		hints = append(hints, fmt.Sprintf("Lines of over %d KiB count as several, and no match is found across such a break.", joblog.MaxLine>>10))
	}
	if r.log.InvalidLines > 0 {
		hints = append(hints, fmt.Sprintf("%d line(s) of the log have bytes that are not UTF-8, which read as U+FFFD.", r.log.InvalidLines))
	}
	r.Instruction = strings.Join(hints, " ")
	return nil
}

func countSections(sections []joblog.Section, name string) (n int) {
	for _, s := range sections {
		if s.Name == name {
			n++
		}
	}
	return n
}

// listSections leaves out the innermost sections if not all fit.
func listSections(sections []joblog.Section) []logSection {
	listed := make([]logSection, len(sections))
	for i, s := range sections {
		listed[i] = logSection{Name: s.Name, Unclosed: !s.Closed, depth: s.Depth, order: i}
		if s.First <= s.Last {
			listed[i].StartLine, listed[i].EndLine = s.First, s.Last
		}
		if s.Closed {
			listed[i].Duration = new(int64(s.Duration / time.Second))
		}
	}
	slices.SortStableFunc(listed, func(a, b logSection) int { return a.depth - b.depth })
	listed = fitting(listed, sideBytes)
	slices.SortFunc(listed, func(a, b logSection) int { return a.order - b.order })
	return listed
}

func (in logArguments) readLines(log io.Reader) (logResult, error) {
	fromEnd := in.StartLine == 0 && in.LineLimit == 0
	read, count := joblog.Head, in.LineLimit
	if fromEnd {
		if read, count = joblog.Tail, in.TailLines; in.Section == "" {
			count = cmp.Or(count, defaultLogTail)
		}
	}
	w, err := read(log, joblog.Part{Section: in.Section, Start: in.StartLine}, count, logBytes)
	if err != nil {
		return logResult{}, err
	}
	r := logResult{log: w.Log, Content: new("")}
	if len(w.Lines) == 0 {
		if w.Log.Lines > 0 {
			r.hints = []string{"There are no such lines: total_lines and sections show those that there are."}
		}
		return r, nil
	}
	lines := r.fitLines(w.Lines, fromEnd)
	if r.Returned.Start = w.First; fromEnd {
		r.Returned.Start = w.Part.Last - int64(len(lines)) + 1
	}
	r.Returned.End, r.Content = r.Returned.Start+int64(len(lines))-1, new(strings.Join(lines, "\n")+"\n")
	switch {
	case r.Returned.End < w.Part.Last:
		r.Truncated = true
		r.hints = append(r.hints, fmt.Sprintf(`There are later lines. Call again with {"start_line": %d}.`, r.Returned.End+1))
	case r.Returned.Start > w.Part.First:
		from := max(w.Part.First, r.Returned.Start-max(int64(len(lines)), defaultLogTail))
		r.Truncated = true
		r.hints = append(r.hints, fmt.Sprintf(`There are earlier lines. Search with pattern, or call again with {"start_line": %d, "line_limit": %d} and no tail_lines.`,
			from, r.Returned.Start-from))
	}
	return r, nil
}

// fitLines returns the first lines, or the last, that fit in a page once they are escaped.
func (r *logResult) fitLines(lines []string, fromEnd bool) []string {
	for i, line := range lines {
		if len(text.JSON(line)) >= logBytes {
			lines[i], r.Truncated = clip(line, clippedLogLine), true
			r.hints = []string{"A line too long for a result is cut at '…'. pattern shows any part of it."}
		}
	}
	if !fromEnd {
		return fitting(lines, logBytes)
	}
	slices.Reverse(lines)
	lines = fitting(lines, logBytes)
	slices.Reverse(lines)
	return lines
}

package triage

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
)

// ErrCursor reports a cursor that does not go on with this list of failed jobs.
var ErrCursor = errors.New("cursor is invalid: it belongs to another pipeline, or the failed jobs have changed since")

// maxUnfinished bounds the jobs with tests still to show, and so a cursor's length.
const maxUnfinished = 4 * jobsPerPage

// A task is a job's share of a page: all of it, or the tests after those shown.
type task struct {
	job       int // among the failed jobs
	shown     int
	fromFiles bool // the tests that were shown came from the archive
}

func (t task) continues() bool { return t.shown > 0 }

// A position is how far the pages have got. It carries no right to anything.
type position struct {
	started    int // jobs that were shown
	unfinished []task
}

// nextTasks puts further jobs before further tests, as they tell more.
func (p *position) nextTasks(jobs int) (tasks []task) {
	if p.started == jobs || len(p.unfinished)+jobsPerPage > maxUnfinished {
		return slices.Clone(p.unfinished[:min(len(p.unfinished), jobsPerPage)])
	}
	for job := p.started; job < min(p.started+jobsPerPage, jobs); job++ {
		tasks = append(tasks, task{job: job})
	}
	return tasks
}

// advance moves past the first of the next tasks, which gave job. If that has no
// tests though some are left, it names the reason, and they are not tried again.
func (p *position) advance(done task, job Job) {
	if done.continues() {
		p.unfinished = p.unfinished[1:]
	} else {
		p.started++
	}
	if shown := done.shown + len(job.FailedTests); shown > done.shown && shown < job.TotalFailedTests {
		p.unfinished = append(p.unfinished, task{done.job, shown, job.TestsFrom == JUnitFiles})
	}
}

// cursor returns "" at the end.
func (p *position) cursor(jobs []gitlab.Job) string {
	if p.started == len(jobs) && len(p.unfinished) == 0 {
		return ""
	}
	return p.encode(jobs)
}

func (p *position) encode(jobs []gitlab.Job) string {
	cursor := gitlab.JobCursor(jobs[:p.started])
	for _, t := range p.unfinished {
		source := 'r'
		if t.fromFiles {
			source = 'f'
		}
		cursor += fmt.Sprintf(".%d%c%d", t.job, source, t.shown)
	}
	return cursor
}

func parseCursor(cursor string, jobs []gitlab.Job) (p position, err error) {
	if cursor == "" {
		return p, nil
	}
	fields := strings.SplitN(cursor, ".", 1+maxUnfinished)
	var ok bool
	if p.started, ok = gitlab.ParseJobCursor(fields[0], jobs); !ok || p.started == 0 {
		return p, ErrCursor
	}
	for _, field := range fields[1:] {
		var (
			t      task
			source rune
		)
		if _, err := fmt.Sscanf(field, "%d%c%9d", &t.job, &source, &t.shown); err != nil || t.job < 0 || t.job >= p.started || t.shown < 1 {
			return p, ErrCursor
		}
		t.fromFiles = source == 'f'
		p.unfinished = append(p.unfinished, t)
	}
	if p.encode(jobs) != cursor {
		return p, ErrCursor
	}
	return p, nil
}

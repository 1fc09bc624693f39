// Package triage tells why a pipeline failed: for each failed job, the lines of
// its log that show the cause, its failed tests, and the files to open next.
package triage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/authz"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
)

const (
	// timeLimit leaves time to answer before a client gives up, at 60 s.
	timeLimit = 45 * time.Second

	// jobsPerPage is how many excerpts fit in a page beside some tests.
	jobsPerPage = 5
	// testsPerPage is about how many short messages fit.
	testsPerPage = 60
)

// A Reader reads failures for one caller.
type Reader struct {
	GitLab     *gitlab.Client
	Credential gitlab.Credential
	// Grants decides how archives are granted, and whether exclusion rules apply.
	Grants   *authz.Batch
	Archives *client.Client
	// Budget is asked for memory and processors. If it is nil, there is no limit.
	Budget budget.Budget
}

// Failures returns the page at cursor, or with "" the first, of the failed jobs
// of the pipeline that link means. A link to a job gives that job alone.
//
// It fails only if the jobs cannot be listed, the token is refused or the cursor
// gives [ErrCursor]. It answers within 45 s and before ctx's deadline, naming
// the parts that it could not read.
func (r Reader) Failures(ctx context.Context, link gitlab.Link, cursor string) (Report, error) {
	r.Budget = cmp.Or(r.Budget, budget.Unlimited)
	reading, cancel := context.WithTimeout(ctx, min(timeLimit, timeLeft(ctx)/10*9))
	defer cancel()

	report, list, err := r.findFailed(reading, link)
	if err != nil {
		return Report{}, err
	}
	failed := list.Jobs
	at, err := parseCursor(cursor, failed)
	if err != nil {
		// The cursor may well hold once all the jobs can be read.
		return Report{}, cmp.Or(list.Incomplete, err)
	}
	tasks := at.nextTasks(len(failed))
	drafts := make([]draft, len(tasks))
	reports := r.GitLab.TestReports(r.Credential)
	var wg sync.WaitGroup
	for i, task := range tasks {
		job := jobReader{Reader: r, reports: reports, job: failed[task.job], task: task, wanted: testsPerPage / len(tasks)}
		wg.Go(func() { drafts[i] = job.read(reading, report.Pipeline.ID) })
	}
	wg.Wait()
	if err := ctx.Err(); err != nil {
		return Report{}, err
	}
	for _, d := range drafts {
		if d.refusal != nil {
			return Report{}, d.refusal
		}
	}
	report.Jobs = fit(report, drafts)
	for i, job := range report.Jobs {
		at.advance(tasks[i], job)
	}
	report.NextCursor = at.cursor(failed)
	return report, nil
}

// timeLeft returns the time until ctx's deadline, or plenty if it has none.
func timeLeft(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return time.Until(deadline)
	}
	return time.Hour
}

// withHalfTheTime is for a step that must leave time for the next.
func withHalfTheTime(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, timeLeft(ctx)/2)
}

// findFailed returns the jobs to explain, and a report with all but them.
func (r Reader) findFailed(ctx context.Context, link gitlab.Link) (Report, gitlab.JobList, error) {
	if link.NamesJob() {
		job, err := r.GitLab.FindJob(ctx, r.Credential, link)
		if err != nil {
			return Report{}, gitlab.JobList{}, err
		}
		var notes []string
		if link.Kind != gitlab.JobLink {
			notes = append(notes, job.Choice())
		}
		if !job.Failed() {
			notes = append(notes, fmt.Sprintf("This job has not failed: its status is %s.", job.Status))
		}
		return newReport(job.Pipeline, []gitlab.Job{job}, notes), gitlab.JobList{Jobs: []gitlab.Job{job}}, nil
	}
	pipeline, err := r.GitLab.FindPipeline(ctx, r.Credential, link)
	if err != nil {
		return Report{}, gitlab.JobList{}, err
	}
	ctx, cancel := withHalfTheTime(ctx)
	defer cancel()
	list, err := r.GitLab.PipelineJobs(ctx, r.Credential, pipeline, gitlab.LatestAttempts)
	if err != nil {
		return Report{}, gitlab.JobList{}, err
	}
	failed := slices.DeleteFunc(slices.Clone(list.Jobs), func(j gitlab.Job) bool { return !j.Failed() })
	notes := list.Notes()
	if len(failed) == 0 && len(notes) == 0 {
		notes = append(notes, fmt.Sprintf("No job has failed, and the pipeline's status is %s.", pipeline.Status))
	}
	if n := count(list.Jobs, func(j gitlab.Job) bool { return j.Status == "running" || j.Status == "pending" }); n > 0 {
		notes = append(notes, fmt.Sprintf("%d job(s) are still running or pending, and may fail yet.", n))
	}
	list.Jobs = failed
	return newReport(pipeline, failed, notes), list, nil
}

func newReport(p gitlab.Pipeline, jobs []gitlab.Job, notes []string) Report {
	for i, note := range notes {
		notes[i] = shorten(note, maxNote)
	}
	return Report{Pipeline: NewPipeline(p), FailedJobs: count(jobs, gitlab.Job.Failed), Notes: notes}
}

func count(jobs []gitlab.Job, is func(gitlab.Job) bool) (n int) {
	for _, job := range jobs {
		if is(job) {
			n++
		}
	}
	return n
}

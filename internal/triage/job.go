package triage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/authz"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/joblog"
)

// A draft is a job before it is fitted into a page.
type draft struct {
	Job
	tests []Test // with whole messages
	// refusal is set if GitLab no longer takes the token at all.
	refusal error
}

// A jobReader reads the parts of one job, side by side.
type jobReader struct {
	Reader
	reports *gitlab.TestReports
	job     gitlab.Job
	task    task
	wanted  int // tests

	// grant is asked once. It gives nil if the archive is absent or was named as a gap.
	grant func() *authz.Grant

	mu      sync.Mutex
	gaps    []Gap
	refusal error
}

func (r *jobReader) read(ctx context.Context, rootID int64) draft {
	d := draft{Job: Job{
		ID: r.job.ID, Name: shorten(r.job.Name, maxName), URL: r.job.WebURL, FailureReason: r.job.FailureReason,
		AllowFailure: r.job.AllowFailure, Continued: r.task.continues(), FailedTests: []Test{},
	}}
	if r.job.Pipeline.ID != rootID {
		d.PipelineID = r.job.Pipeline.ID
	}
	if r.job.Trigger {
		d.Notes = []string{shorten(triggerNote(r.job.Downstream), maxNote)}
		return d
	}
	r.grant = sync.OnceValue(func() *authz.Grant { return r.grantArchive(ctx) })
	var (
		wg    sync.WaitGroup
		files []File
	)
	if !d.Continued {
		wg.Go(func() { d.LogExcerpt, d.Notes = r.readLog(ctx) })
		wg.Go(func() { files = r.listFiles(ctx) })
	}
	tests := r.readTests(ctx)
	wg.Wait()

	d.TestsFrom, d.TotalFailedTests, d.tests = tests.from, tests.total, tests.page
	d.Notes = append(d.Notes, tests.notes...)
	d.Files = bestFiles(files, d.LogExcerpt)
	order := []Part{Log, TestReport, Archive, JUnitFiles}
	slices.SortStableFunc(r.gaps, func(a, b Gap) int { return slices.Index(order, a.Part) - slices.Index(order, b.Part) })
	// JUnit files that fail with their archive are no further gap.
	d.Unreadable = slices.CompactFunc(r.gaps, func(a, b Gap) bool { return a.Reason == b.Reason && (a.Part == JUnitFiles || b.Part == JUnitFiles) })
	d.refusal = r.refusal
	return d
}

// miss names a part that could not be read.
func (r *jobReader) miss(part Part, err error) {
	reason := err.Error()
	if errors.Is(err, context.DeadlineExceeded) {
		reason = "it was too slow, and was not read in time"
	}
	gap := Gap{part, shorten(reason, maxReason)}
	r.mu.Lock()
	defer r.mu.Unlock()
	if gitlab.TokenRefused(err) {
		r.refusal = err
	}
	if !slices.Contains(r.gaps, gap) {
		r.gaps = append(r.gaps, gap)
	}
}

func (r *jobReader) grantArchive(ctx context.Context) *authz.Grant {
	grant, err := r.Grants.Grant(ctx, r.job)
	absent, isAbsent := errors.AsType[*authz.NoArchiveError](err)
	switch {
	case err == nil:
		return grant
	case isAbsent && absent.ExpiredAt.IsZero() && !r.task.continues(): // Most jobs have none.
	case errors.Is(err, authz.ErrNotFound):
		r.miss(Archive, errors.New("this token may not download the job's artifacts"))
	default:
		r.miss(Archive, err)
	}
	return nil
}

func (r *jobReader) readLog(ctx context.Context) (excerpt string, notes []string) {
	excerpt, log, err := r.excerpt(ctx)
	if errors.Is(err, gitlab.ErrJobNotFound) {
		err = errors.New("this token may not read the job's log")
	}
	if err != nil {
		// The start of a log would pass for its end.
		r.miss(Log, err)
		return "", nil
	}
	return excerpt, LogNotes(r.job, log)
}

func (r *jobReader) excerpt(ctx context.Context) (string, joblog.Summary, error) {
	release, err := r.Budget.Reserve(ctx, joblog.Memory)
	if err != nil {
		return "", joblog.Summary{}, err
	}
	defer release()
	log, err := r.GitLab.JobLog(ctx, r.Credential, r.job.Project(), r.job.ID)
	if err != nil {
		return "", joblog.Summary{}, err
	}
	defer log.Close()
	paced, done := budget.InTurns(ctx, r.Budget, log)
	defer done()
	return joblog.Excerpt(paced, joblog.ExcerptBytes)
}

// LogNotes says, in sentences, why a job's log is empty or is not all of its output.
func LogNotes(job gitlab.Job, log joblog.Summary) (notes []string) {
	switch {
	case job.Erased():
		notes = append(notes, "The job's log and artifacts were erased.")
	case log.Lines == 0:
		notes = append(notes, fmt.Sprintf("The log is empty, and the job's status is %s.", job.Status))
	case !job.Finished():
		notes = append(notes, "The job is still running, so its log may grow.")
	}
	if log.CappedAt > 0 {
		notes = append(notes, fmt.Sprintf("The runner stopped collecting at its limit of %d bytes (output_limit), "+
			"so the end of the job's output is missing, and perhaps the cause of a failure.", log.CappedAt))
	}
	return notes
}

// triggerNote explains a failed trigger job, for which no job downstream accounts.
func triggerNote(downstream *gitlab.Pipeline) string {
	const trigger = "This is a trigger job, and has no log. "
	switch {
	case downstream == nil:
		return trigger + "It started no pipeline; failure_reason says why."
	case downstream.YAMLErrors != "":
		return trigger + fmt.Sprintf("The configuration of its pipeline, %s, is invalid: %s", downstream.WebURL, downstream.YAMLErrors)
	}
	return trigger + fmt.Sprintf("Its pipeline, %s, has the status %s, and no failed job of it could be listed: call with its URL to learn why.", downstream.WebURL, downstream.Status)
}

package gitlab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sync/errgroup"
)

// These bound what one listing costs GitLab and the user's rate limit.
const (
	// MaxJobs is the most jobs that [Client.PipelineJobs] returns.
	MaxJobs = 3000
	// MaxPipelines is the most pipelines that it reads, the first included.
	MaxPipelines = 100

	// maxConfigFault is how many characters of a configuration's errors a note repeats.
	maxConfigFault = 1000
	// pageSize is the largest that GitLab allows.
	pageSize = 100
	// pipelinesAtOnce and pagesAtOnce keep at most 16 requests in flight, for
	// each pipeline has two lists.
	pipelinesAtOnce = 4
	pagesAtOnce     = 2
)

// Attempts says which runs of a job that was retried are listed.
type Attempts bool

// The choices of [Attempts].
const (
	LatestAttempts Attempts = false
	AllAttempts    Attempts = true
)

// A JobList holds the jobs of a pipeline and of all those that it triggered.
type JobList struct {
	// Pipeline is the one that was asked for.
	Pipeline Pipeline
	// Jobs has failed jobs first, then those allowed to fail, then failed attempts
	// that were retried, then the rest; each group is in order of id. A trigger job
	// is among them only if it failed and no job of its pipeline shows why.
	Jobs []Job
	// Unreadable lists triggered pipelines whose jobs the caller may not see.
	Unreadable []Pipeline
	// Truncated is set if [MaxJobs] or [MaxPipelines] left something out.
	Truncated bool
	// Incomplete is the fault, such as a [RateLimitError], that ended the listing
	// early. Jobs then holds those that were read.
	Incomplete error

	// pipelines counts those that were read.
	pipelines int
}

// Notes says, in sentences, what the list leaves out and why.
func (l JobList) Notes() (notes []string) {
	if l.Incomplete != nil {
		notes = append(notes, fmt.Sprintf("The list of jobs is partial, and more may have failed: %v.", l.Incomplete))
	}
	switch {
	case l.Pipeline.YAMLErrors != "":
		notes = append(notes, fmt.Sprintf("The pipeline has no jobs, as its configuration is invalid: %.*q.", maxConfigFault, l.Pipeline.YAMLErrors))
	case len(l.Jobs) == 0 && l.pipelines == 1:
		notes = append(notes, fmt.Sprintf("The pipeline has no jobs, and its status is %s; its page may say why.", l.Pipeline.Status))
	}
	if len(l.Unreadable) > 0 {
		notes = append(notes, fmt.Sprintf("The jobs of %d triggered pipeline(s) are left out, as this token may not read them.", len(l.Unreadable)))
	}
	if l.Truncated {
		notes = append(notes, fmt.Sprintf("Jobs are left out, as one call reads at most %d jobs and %d pipelines: call with a child pipeline's URL for its jobs.",
			MaxJobs, MaxPipelines))
	}
	return notes
}

// pipelineContents is what one pipeline adds to a [JobList]. Beside an error, it
// holds what was read before.
type pipelineContents struct {
	pipeline       Pipeline
	jobs, triggers []Job
	truncated      bool
	err            error
}

// PipelineJobs lists the jobs of root and of its child and downstream pipelines.
// It reads them breadth first, so a truncated list is the same each time. It fails
// only if it has no job to show: otherwise see [JobList.Incomplete].
func (c *Client) PipelineJobs(ctx context.Context, cred Credential, root Pipeline, attempts Attempts) (JobList, error) {
	var (
		list           JobList
		failedTriggers []Job
	)
	queue := []Pipeline{root}
	read := map[int64]pipelineContents{}
	for list.pipelines < len(queue) && len(list.Jobs) < MaxJobs && list.Incomplete == nil {
		for _, content := range c.readPipelines(ctx, cred, queue[list.pipelines:min(list.pipelines+pipelinesAtOnce, len(queue))], attempts) {
			if list.pipelines++; list.pipelines > 1 && errors.Is(content.err, ErrPipelineNotFound) {
				list.Unreadable = append(list.Unreadable, content.pipeline)
				continue
			}
			read[content.pipeline.ID] = content
			list.Jobs = append(list.Jobs, content.jobs...)
			for _, trigger := range content.triggers {
				if trigger.Downstream != nil {
					queue = append(queue, *trigger.Downstream)
				}
				if trigger.Failed() {
					failedTriggers = append(failedTriggers, trigger)
				}
			}
			list.Incomplete = cmp.Or(list.Incomplete, content.err)
			list.Truncated = list.Truncated || content.truncated || len(queue) > MaxPipelines
			queue = queue[:min(len(queue), MaxPipelines)]
		}
	}
	list.Pipeline = read[root.ID].pipeline
	list.Jobs = append(list.Jobs, unexplained(failedTriggers, read)...)
	if err := list.Incomplete; err != nil && (len(list.Jobs) == 0 || TokenRefused(err) || errors.Is(err, ErrPipelineNotFound) || errors.Is(err, context.Canceled)) {
		return JobList{}, err
	}
	// A job shows on two pages if another is added between the requests.
	slices.SortFunc(list.Jobs, func(a, b Job) int { return cmp.Compare(a.ID, b.ID) })
	list.Jobs = slices.CompactFunc(list.Jobs, func(a, b Job) bool { return a.ID == b.ID })
	slices.SortStableFunc(list.Jobs, failedFirst)
	list.Truncated = list.Truncated || list.pipelines < len(queue) && list.Incomplete == nil || len(list.Jobs) > MaxJobs
	list.Jobs = list.Jobs[:min(len(list.Jobs), MaxJobs)]
	return list, nil
}

// unexplained returns the failed triggers whose pipelines show no job that can
// have made them fail.
func unexplained(triggers []Job, read map[int64]pipelineContents) (left []Job) {
	fatal := func(j Job) bool { return j.rank() == 0 }
	for _, trigger := range triggers {
		var below pipelineContents
		if trigger.Downstream != nil {
			if below = read[trigger.Downstream.ID]; below.pipeline.ID != 0 {
				trigger.Downstream = &below.pipeline
			}
		}
		if !slices.ContainsFunc(below.jobs, fatal) && !slices.ContainsFunc(below.triggers, fatal) {
			left = append(left, trigger)
		}
	}
	return left
}

func failedFirst(a, b Job) int { return cmp.Compare(a.rank(), b.rank()) }

func (j Job) rank() int {
	switch {
	case !j.Failed():
		return 3
	case j.Retried:
		return 2
	case j.AllowFailure:
		return 1
	default:
		return 0
	}
}

func (c *Client) readPipelines(ctx context.Context, cred Credential, batch []Pipeline, attempts Attempts) []pipelineContents {
	contents := make([]pipelineContents, len(batch))
	var wg sync.WaitGroup
	for i, pipeline := range batch {
		wg.Go(func() { contents[i] = c.readPipeline(ctx, cred, pipeline, attempts) })
	}
	wg.Wait()
	return contents
}

func (c *Client) readPipeline(ctx context.Context, cred Credential, p Pipeline, attempts Attempts) pipelineContents {
	list := func(name, filter string) request {
		return request{
			cred: cred, project: p.Project(), notFound: ErrPipelineNotFound,
			route: fmt.Sprintf("/pipelines/%d/%s?per_page=%d%s", p.ID, name, pageSize, filter),
		}
	}
	var (
		contents               = pipelineContents{pipeline: p}
		filter                 string
		moreJobs, moreTriggers bool
		jobsErr, triggersErr   error
		wg                     sync.WaitGroup
	)
	if attempts == AllAttempts {
		filter = "&include_retried=true"
	}
	wg.Go(func() { contents.triggers, moreTriggers, triggersErr = c.getJobs(ctx, list("bridges", "")) })
	contents.jobs, moreJobs, jobsErr = c.getJobs(ctx, list("jobs", filter))
	wg.Wait()
	contents.truncated, contents.err = moreJobs || moreTriggers, cmp.Or(jobsErr, triggersErr)

	if attempts == AllAttempts {
		markRetried(contents.jobs)
	}
	for i := range contents.triggers {
		contents.triggers[i].Trigger = true
	}
	// If the limit leaves pipelines out, let them be the ones that passed.
	slices.SortStableFunc(contents.triggers, failedFirst)

	if contents.err == nil && len(contents.jobs)+len(contents.triggers) == 0 && p.Status == "failed" && p.YAMLErrors == "" {
		var full Pipeline
		full, contents.err = c.pipeline(ctx, cred, p.Project(), p.ID)
		contents.pipeline.YAMLErrors = full.YAMLErrors
	}
	return contents
}

// markRetried goes by names, which are unique in a pipeline but for attempts:
// GitLab has no field for it.
func markRetried(jobs []Job) {
	latest := map[string]int64{}
	for _, job := range jobs {
		latest[job.Name] = max(latest[job.Name], job.ID)
	}
	for i, job := range jobs {
		jobs[i].Retried = job.ID < latest[job.Name]
	}
}

// getJobs reads a list of up to [MaxJobs] jobs, and reports whether there are
// more. It counts pages itself, as the Link header names the external URL. After
// a fault it asks for no further page, and returns those that it has.
func (c *Client) getJobs(ctx context.Context, r request) (jobs []Job, more bool, err error) {
	const maxPages = MaxJobs / pageSize
	pages := make([][]Job, maxPages)
	// last[i] is the last page that the answer for page i+1 knew of.
	last := make([]int, maxPages)
	read, known := 0, 1
	for read < min(known, maxPages) && err == nil {
		group, failed := errgroup.WithContext(ctx)
		group.SetLimit(pagesAtOnce)
		for ; read < min(known, maxPages); read++ {
			i, r := read, r
			r.route += fmt.Sprintf("&page=%d", i+1)
			group.Go(func() error {
				if failed.Err() != nil && ctx.Err() == nil {
					return nil
				}
				page, header, err := getJSON[[]Job](ctx, c, r)
				// Each header is absent at times, which reads as 0.
				next, _ := strconv.Atoi(header.Get("X-Next-Page"))
				total, _ := strconv.Atoi(header.Get("X-Total-Pages"))
				pages[i], last[i] = page, max(next, total)
				return err
			})
		}
		err = group.Wait()
		known = slices.Max(last)
	}
	return slices.Concat(pages...), known > maxPages, err
}

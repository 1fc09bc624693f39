package gitlab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"
)

// These bound what one listing costs GitLab and the user's rate limit.
const (
	// MaxJobs is the most jobs that [Client.PipelineJobs] returns.
	MaxJobs = 3000
	// MaxPipelines is the most pipelines that it reads, the first included.
	MaxPipelines = 100

	// pageSize is the largest that GitLab allows.
	pageSize = 100
	// pipelinesAtOnce and pagesAtOnce keep at most 16 requests in flight, for
	// each pipeline has two lists.
	pipelinesAtOnce = 4
	pagesAtOnce     = 2
)

// A JobList holds the jobs of a pipeline and of all those that it triggered.
type JobList struct {
	// Jobs has failed jobs first, then those allowed to fail, then the rest; each
	// group is in order of id. Attempts that were retried are left out, and so
	// are trigger jobs, unless they failed to start a pipeline.
	Jobs []Job
	// Unreadable lists triggered pipelines whose jobs the caller may not see.
	Unreadable []Pipeline
	// Truncated is set if [MaxJobs] or [MaxPipelines] left something out.
	Truncated bool
}

type triggerJob struct {
	Job
	Downstream *Pipeline `json:"downstream_pipeline"`
}

// pipelineContents is what one pipeline adds to a [JobList].
type pipelineContents struct {
	jobs                  []Job
	triggered             []Pipeline
	truncated, unreadable bool
}

// PipelineJobs lists the jobs of root and of its child and downstream pipelines.
// It reads them breadth first, so a truncated list is the same each time.
func (c *Client) PipelineJobs(ctx context.Context, cred Credential, root Pipeline) (JobList, error) {
	var list JobList
	pipelines := []Pipeline{root}
	read := 0
	for read < len(pipelines) && len(list.Jobs) < MaxJobs {
		batch := pipelines[read:min(read+pipelinesAtOnce, len(pipelines))]
		contents, err := c.readPipelines(ctx, cred, batch)
		if err != nil {
			return JobList{}, err
		}
		if read == 0 && contents[0].unreadable {
			return JobList{}, ErrPipelineNotFound
		}
		read += len(batch)
		for i, content := range contents {
			if content.unreadable {
				list.Unreadable = append(list.Unreadable, batch[i])
			}
			list.Jobs = append(list.Jobs, content.jobs...)
			pipelines = append(pipelines, content.triggered...)
			list.Truncated = list.Truncated || content.truncated || len(pipelines) > MaxPipelines
			pipelines = pipelines[:min(len(pipelines), MaxPipelines)]
		}
	}
	// A job shows on two pages if another is added between the requests.
	slices.SortFunc(list.Jobs, func(a, b Job) int { return cmp.Compare(a.ID, b.ID) })
	list.Jobs = slices.CompactFunc(list.Jobs, func(a, b Job) bool { return a.ID == b.ID })
	slices.SortStableFunc(list.Jobs, func(a, b Job) int { return cmp.Compare(a.rank(), b.rank()) })
	list.Truncated = list.Truncated || read < len(pipelines) || len(list.Jobs) > MaxJobs
	list.Jobs = list.Jobs[:min(len(list.Jobs), MaxJobs)]
	return list, nil
}

func (j Job) failed() bool { return j.Status == "failed" }

func (j Job) rank() int {
	switch {
	case !j.failed():
		return 2
	case j.AllowFailure:
		return 1
	default:
		return 0
	}
}

func (c *Client) readPipelines(ctx context.Context, cred Credential, batch []Pipeline) ([]pipelineContents, error) {
	contents := make([]pipelineContents, len(batch))
	group, ctx := errgroup.WithContext(ctx)
	for i, pipeline := range batch {
		group.Go(func() (err error) {
			contents[i], err = c.readPipeline(ctx, cred, pipeline)
			if errors.Is(err, ErrPipelineNotFound) {
				contents[i].unreadable = true
				return nil
			}
			return err
		})
	}
	return contents, group.Wait()
}

func (c *Client) readPipeline(ctx context.Context, cred Credential, p Pipeline) (pipelineContents, error) {
	list := func(name string) request {
		return request{
			cred: cred, project: strconv.FormatInt(p.ProjectID, 10),
			route: fmt.Sprintf("/pipelines/%d/%s", p.ID, name), notFound: ErrPipelineNotFound,
		}
	}
	var (
		contents               pipelineContents
		triggers               []triggerJob
		moreJobs, moreTriggers bool
	)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		contents.jobs, moreJobs, err = getPages[Job](ctx, c, list("jobs"), MaxJobs/pageSize)
		return err
	})
	group.Go(func() (err error) {
		triggers, moreTriggers, err = getPages[triggerJob](ctx, c, list("bridges"), MaxJobs/pageSize)
		return err
	})
	if err := group.Wait(); err != nil {
		return pipelineContents{}, err
	}
	contents.truncated = moreJobs || moreTriggers
	// If the limit leaves pipelines out, let them be the ones that passed.
	slices.SortStableFunc(triggers, func(a, b triggerJob) int { return cmp.Compare(a.rank(), b.rank()) })
	for _, trigger := range triggers {
		if trigger.Downstream != nil {
			contents.triggered = append(contents.triggered, *trigger.Downstream)
		} else if trigger.failed() {
			contents.jobs = append(contents.jobs, trigger.Job)
		}
	}
	return contents, nil
}

// getPages reads up to maxPages pages of a list, and reports whether there are
// more. It counts pages itself, as the Link header names the external URL.
func getPages[T any](ctx context.Context, c *Client, r request, maxPages int) (items []T, more bool, err error) {
	pages := make([][]T, maxPages)
	// last[i] is the last page that the answer for page i+1 knew of.
	last := make([]int, maxPages)
	read, known := 0, 1
	for read < min(known, maxPages) {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(pagesAtOnce)
		for ; read < min(known, maxPages); read++ {
			i, r := read, r
			r.route += fmt.Sprintf("?per_page=%d&page=%d", pageSize, i+1)
			group.Go(func() error {
				page, header, err := getJSON[[]T](ctx, c, r)
				// Each header is absent at times, which reads as 0.
				next, _ := strconv.Atoi(header.Get("X-Next-Page"))
				total, _ := strconv.Atoi(header.Get("X-Total-Pages"))
				pages[i], last[i] = page, max(next, total)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return nil, false, err
		}
		known = slices.Max(last)
	}
	return slices.Concat(pages...), known > read, nil
}

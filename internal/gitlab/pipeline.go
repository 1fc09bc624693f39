package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// sideSources start pipelines that say nothing of a ref: all but the last are
// those that GitLab keeps out of a ref's status, and the last has no jobs.
var sideSources = []string{
	"webide", "ondemand_dast_scan", "ondemand_dast_validation", "security_orchestration_policy", "container_registry_push",
	"duo_workflow", "pipeline_execution_policy_schedule", "dependency_management_security_update", "external",
}

// A Pipeline is a CI pipeline.
type Pipeline struct {
	ID        int64  `json:"id"`
	IID       int64  `json:"iid"`
	ProjectID int64  `json:"project_id"`
	Ref       string `json:"ref"`
	SHA       string `json:"sha"`
	Status    string `json:"status"`
	Source    string `json:"source"`
	WebURL    string `json:"web_url"`
	// YAMLErrors says why an invalid configuration gave the pipeline no jobs.
	// GitLab's lists leave it out, so rely on it only in a [JobList].
	YAMLErrors string `json:"yaml_errors"`
}

// Project returns the numeric id of the pipeline's project.
func (p Pipeline) Project() string { return strconv.FormatInt(p.ProjectID, 10) }

// FindPipeline returns the pipeline that a link means: a job's own, a merge
// request's head pipeline, which may belong to a fork, or the newest of a ref,
// whatever its status.
func (c *Client) FindPipeline(ctx context.Context, cred Credential, link Link) (Pipeline, error) {
	if link.NamesJob() {
		job, err := c.FindJob(ctx, cred, link)
		return job.Pipeline, err
	}
	pipelines, err := c.linkedPipelines(ctx, cred, link)
	if err != nil {
		return Pipeline{}, err
	}
	return pipelines[0], nil
}

// linkedPipelines returns at least one pipeline that link may mean, best first.
func (c *Client) linkedPipelines(ctx context.Context, cred Credential, link Link) ([]Pipeline, error) {
	find := c.pipeline
	switch link.Kind {
	case RefLink:
		return c.refPipelines(ctx, cred, link)
	case MergeRequestLink:
		find = c.headPipeline
	case JobLink, PipelineLink:
	}
	p, err := find(ctx, cred, link.Project, link.ID)
	return []Pipeline{p}, err
}

func (c *Client) pipeline(ctx context.Context, cred Credential, project string, id int64) (Pipeline, error) {
	p, _, err := getJSON[Pipeline](ctx, c, request{
		cred: cred, project: project, route: fmt.Sprintf("/pipelines/%d", id), notFound: ErrPipelineNotFound,
	})
	return p, err
}

type mergeRequest struct {
	IID             int64     `json:"iid"`
	ProjectID       int64     `json:"project_id"`
	SourceProjectID int64     `json:"source_project_id"`
	HeadPipeline    *Pipeline `json:"head_pipeline"`
}

func (c *Client) headPipeline(ctx context.Context, cred Credential, project string, iid int64) (Pipeline, error) {
	mr, _, err := getJSON[mergeRequest](ctx, c, request{
		cred: cred, project: project, route: fmt.Sprintf("/merge_requests/%d", iid), notFound: ErrMergeRequestNotFound,
	})
	if err != nil {
		return Pipeline{}, err
	}
	if mr.HeadPipeline == nil {
		return Pipeline{}, fmt.Errorf("%w for merge request !%d: none has run, or this token may not read it", ErrNoPipeline, iid)
	}
	return *mr.HeadPipeline, nil
}

// refPipelines returns a ref's pipelines, newest first, without those that were
// skipped or ran on the side. GitLab's /pipelines/latest would find none once
// the branch is deleted.
func (c *Client) refPipelines(ctx context.Context, cred Credential, link Link) ([]Pipeline, error) {
	ref := strings.TrimSpace(link.Ref)
	if ref == "" {
		project, err := c.Project(ctx, cred, link.Project)
		if err != nil {
			return nil, err
		}
		if ref = project.DefaultBranch; ref == "" {
			return nil, fmt.Errorf("%w: the project shows no default branch; name a branch or tag", ErrNoPipeline)
		}
	}
	var (
		proposed    []Pipeline
		proposedErr error
		wg          sync.WaitGroup
	)
	if !link.Passed {
		wg.Go(func() { proposed, proposedErr = c.proposedPipeline(ctx, cred, link.Project, ref) })
	}
	all, _, err := getJSON[[]Pipeline](ctx, c, request{
		cred: cred, project: link.Project, notFound: projectNotFound(link.Project),
		route: fmt.Sprintf("/pipelines?per_page=%d&ref=%s", pageSize, url.QueryEscape(ref)),
	})
	wg.Wait()
	if err != nil {
		return nil, err
	}
	// A caller who may not see merge requests still gets the ref's own pipelines.
	if isPassing(proposedErr) {
		return nil, proposedErr
	}
	all = append(all, proposed...)
	if len(all) == 0 {
		return nil, fmt.Errorf("%w for ref %.*q; check the branch or tag, which no directory may follow, or give the merge request's URL", ErrNoPipeline, maxQuoted, ref)
	}
	all = slices.DeleteFunc(all, func(p Pipeline) bool { return p.Status == "skipped" || slices.Contains(sideSources, p.Source) })
	if len(all) == 0 {
		return nil, fmt.Errorf("%w for ref %.*q: its newest were all skipped, or are scans and other side pipelines; give a pipeline's URL", ErrNoPipeline, maxQuoted, ref)
	}
	rank := func(p Pipeline) int {
		if link.Passed && p.Status == "success" {
			return 0
		}
		return 1
	}
	slices.SortFunc(all, func(a, b Pipeline) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.ID, a.ID)) })
	return slices.CompactFunc(all, func(a, b Pipeline) bool { return a.ID == b.ID }), nil
}

// proposedPipeline returns the head pipeline of a branch's open merge request, if
// it has one. Most projects then run no other for the branch, and most GitLabs
// do not list it under the branch's name.
func (c *Client) proposedPipeline(ctx context.Context, cred Credential, project, branch string) ([]Pipeline, error) {
	open, _, err := getJSON[[]mergeRequest](ctx, c, request{
		cred: cred, project: project, route: "/merge_requests?state=opened&source_branch=" + url.QueryEscape(branch), notFound: ErrMergeRequestNotFound,
	})
	// A fork's branch of the same name is another branch.
	i := slices.IndexFunc(open, func(mr mergeRequest) bool { return mr.SourceProjectID == mr.ProjectID })
	if i < 0 {
		return nil, err
	}
	head, err := c.headPipeline(ctx, cred, project, open[i].IID)
	if err != nil {
		return nil, err
	}
	return []Pipeline{head}, nil
}

package gitlab

import (
	"context"
	"fmt"
	"net/url"
)

// A Pipeline is a CI pipeline.
type Pipeline struct {
	ID        int64  `json:"id"`
	ProjectID int64  `json:"project_id"`
	Ref       string `json:"ref"`
	SHA       string `json:"sha"`
	Status    string `json:"status"`
	WebURL    string `json:"web_url"`
}

// Pipeline returns one pipeline.
func (c *Client) Pipeline(ctx context.Context, cred Credential, project string, id int64) (Pipeline, error) {
	p, _, err := getJSON[Pipeline](ctx, c, request{
		cred: cred, project: project, route: fmt.Sprintf("/pipelines/%d", id), notFound: ErrPipelineNotFound,
	})
	return p, err
}

// LatestPipeline returns the newest pipeline of a branch or tag, whatever its
// status. GitLab's /pipelines/latest would find none once the branch is deleted
// or its last commit skipped CI.
func (c *Client) LatestPipeline(ctx context.Context, cred Credential, project, ref string) (Pipeline, error) {
	if ref == "" {
		return Pipeline{}, fmt.Errorf("%w: the ref is empty", ErrBadRequest)
	}
	newest, _, err := getJSON[[]Pipeline](ctx, c, request{
		cred: cred, project: project, route: "/pipelines?per_page=1&ref=" + url.QueryEscape(ref), notFound: projectNotFound(project),
	})
	if err != nil {
		return Pipeline{}, err
	}
	if len(newest) == 0 {
		return Pipeline{}, fmt.Errorf("%w for ref %.*q; check the branch or tag, or give the merge request's URL", ErrNoPipeline, maxQuoted, ref)
	}
	return newest[0], nil
}

// MergeRequestPipeline returns a merge request's head pipeline, which may belong to a fork.
func (c *Client) MergeRequestPipeline(ctx context.Context, cred Credential, project string, iid int64) (Pipeline, error) {
	type mergeRequest struct {
		HeadPipeline *Pipeline `json:"head_pipeline"`
	}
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

package fakegitlab

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
)

// Values of Pipeline.Source that routes treat specially.
const (
	sourceParent       = "parent_pipeline"
	sourceMergeRequest = "merge_request_event"
)

func (p *Pipeline) sha() string {
	if p.Outdated {
		return commitID(fmt.Sprint(p.Ref, "@", p.ID))
	}
	return commitID(p.Ref)
}

func (p *Pipeline) iid() int64 { return p.ID + 1000 }

func (c *call) renderPipeline(p *Pipeline) object {
	return object{
		"id": p.ID, "iid": p.iid(), "project_id": p.ProjectID, "sha": p.sha(), "ref": p.Ref,
		"status": p.Status, "source": p.Source, "created_at": timestamp(created()), "updated_at": timestamp(created()),
		"web_url": c.webURL(p.ProjectID, "pipelines", p.ID),
	}
}

func (c *call) renderPipelineInFull(p *Pipeline) object {
	full := c.renderPipeline(p)
	maps.Copy(full, object{
		"tag": false, "yaml_errors": orNull(p.YAMLErrors), "user": nil, "coverage": nil, "duration": 60, "queued_duration": nil,
		"started_at": timestamp(created()), "finished_at": timestamp(created()),
	})
	return full
}

func (c *call) findPipeline() *Pipeline {
	if p := c.pipelines[c.number("pipeline_id")]; p != nil && p.ProjectID == c.project.ID {
		return p
	}
	return nil
}

func (c *call) showPipeline() http.Handler {
	p := c.findPipeline()
	if p == nil {
		return noRecord()
	}
	if !c.readsPipelines(c.project) {
		return forbidden()
	}
	return jsonAnswer(http.StatusOK, c.renderPipelineInFull(p))
}

// latestPipeline looks only at the commit that the ref points to now. With no
// pipeline there it answers 403, because GitLab then authorizes against nil.
func (c *call) latestPipeline() http.Handler {
	ref := cmp.Or(c.Query.Get("ref"), c.project.DefaultBranch)
	found := newestFirst(c.pipelines, func(p *Pipeline) bool {
		return p.ProjectID == c.project.ID && p.Ref == ref && !p.Outdated && p.Source != sourceParent
	})
	if len(found) == 0 || !c.readsPipelines(c.project) {
		return forbidden()
	}
	return jsonAnswer(http.StatusOK, c.renderPipelineInFull(found[0]))
}

// matches reports whether a list's filter is absent, or is value.
func (c *call) matches(filter, value string) bool { return cmp.Or(c.Query.Get(filter), value) == value }

// listPipelines leaves out child pipelines unless source asks for them.
func (c *call) listPipelines() http.Handler {
	if !c.readsBuilds(c.project) {
		return forbidden()
	}
	var reserved []string
	for _, m := range c.mergeRequests {
		if c.opts.MergeRequestRefs && m.SourceProjectID == c.project.ID && m.SourceBranch == c.Query.Get("ref") {
			prefix := "refs/merge-requests/" + decimal(m.IID)
			reserved = append(reserved, prefix+"/head", prefix+"/merge", prefix+"/train")
		}
	}
	found := newestFirst(c.pipelines, func(p *Pipeline) bool {
		return p.ProjectID == c.project.ID && (p.Source != sourceParent || c.Query.Get("source") == sourceParent) &&
			(c.matches("ref", p.Ref) || slices.Contains(reserved, p.Ref)) &&
			c.matches("sha", p.sha()) && c.matches("status", p.Status) && c.matches("source", p.Source)
	})
	if c.Query.Get("sort") == "asc" {
		slices.Reverse(found)
	}
	return paginate(c, found, c.renderPipeline)
}

func (c *call) pipelineJobs() http.Handler {
	if !c.readsPipelines(c.project) {
		return forbidden()
	}
	retried := c.Query.Get("include_retried") == "true"
	return c.listJobs(func(j *Job) bool { return !j.Trigger && (retried || !j.Retried) && c.readsBuilds(c.project) })
}

func (c *call) pipelineBridges() http.Handler {
	if !c.readsBuilds(c.project) {
		return forbidden()
	}
	return c.listJobs(func(j *Job) bool { return j.Trigger && !j.Retried })
}

func (c *call) listJobs(keep func(*Job) bool) http.Handler {
	p := c.findPipeline()
	if p == nil {
		return noRecord()
	}
	statuses := slices.Concat(c.Query["scope[]"], c.Query["scope"])
	return paginate(c, newestFirst(c.jobs, func(j *Job) bool {
		return j.PipelineID == p.ID && keep(j) && (len(statuses) == 0 || slices.Contains(statuses, j.Status))
	}), c.renderJob)
}

func (c *call) findMergeRequest() (MergeRequest, http.Handler) {
	m, found := c.mergeRequests[mergeRequestKey{c.project.ID, c.number("merge_request_iid")}]
	if !found {
		return m, noRecord()
	}
	if !c.readsCode(c.project) {
		return m, forbidden()
	}
	return m, nil
}

func (c *call) renderMergeRequest(m MergeRequest) object {
	return object{
		"id": m.ProjectID*1000 + m.IID, "iid": m.IID, "project_id": m.ProjectID, "title": "Merge " + m.SourceBranch, "state": m.State,
		"source_project_id": m.SourceProjectID, "source_branch": m.SourceBranch, "sha": commitID(m.SourceBranch),
		"target_project_id": m.ProjectID, "target_branch": c.project.DefaultBranch,
		"web_url": c.webURL(m.ProjectID, "merge_requests", m.IID),
	}
}

// listMergeRequests shows no pipelines, and matches the branches of forks too.
func (c *call) listMergeRequests() http.Handler {
	if !c.readsCode(c.project) {
		return forbidden()
	}
	var found []MergeRequest
	for _, m := range c.mergeRequests {
		if m.ProjectID == c.project.ID && c.matches("state", m.State) && c.matches("source_branch", m.SourceBranch) {
			found = append(found, m)
		}
	}
	slices.SortFunc(found, func(a, b MergeRequest) int { return cmp.Compare(b.IID, a.IID) })
	return paginate(c, found, c.renderMergeRequest)
}

// showMergeRequest shows head_pipeline to whoever may read the target project's
// pipelines, even if it belongs to a fork that they may not read.
func (c *call) showMergeRequest() http.Handler {
	m, refusal := c.findMergeRequest()
	if refusal != nil {
		return refusal
	}
	shown := c.renderMergeRequest(m)
	if c.readsPipelines(c.project) {
		shown["head_pipeline"] = nil
		if head := c.pipelines[m.HeadPipeline]; head != nil {
			shown["head_pipeline"] = c.renderPipelineInFull(head)
		}
	}
	return jsonAnswer(http.StatusOK, shown)
}

// mergeRequestPipelines lists those that the caller may read: merge request
// pipelines before branch pipelines, so the first need not be the newest.
func (c *call) mergeRequestPipelines() http.Handler {
	m, refusal := c.findMergeRequest()
	if refusal != nil {
		return refusal
	}
	var found []*Pipeline
	for _, forMergeRequest := range []bool{true, false} {
		found = append(found, newestFirst(c.pipelines, func(p *Pipeline) bool {
			return (p.ID == m.HeadPipeline || slices.Contains(m.Pipelines, p.ID)) &&
				(p.Source == sourceMergeRequest) == forMergeRequest && c.readsPipelines(c.projects[p.ProjectID])
		})...)
	}
	return paginate(c, found, c.renderPipeline)
}

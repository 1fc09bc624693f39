package tools

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/triage"
)

const (
	// defaultJobs holds the failed jobs of all but the worst pipelines.
	defaultJobs = 50
	// maxJobs keeps the largest page under 1 MiB.
	maxJobs = 1000
	// maxNameBytes is GitLab's own limit of 255 characters on a name, in bytes.
	maxNameBytes = 255 * 4
	// pagingBytes is kept free for the cursor and the hint to use it.
	pagingBytes = 256
)

type jobListArguments struct {
	pipelineArguments
	pageArguments
	IncludeRetried bool `json:"include_retried"`
}

type jobList struct {
	Pipeline   listedPipeline `json:"pipeline"`
	TotalJobs  int            `json:"total_jobs"`
	FailedJobs int            `json:"failed_jobs"`
	// Partial is set if jobs are missing from the counts and from every page.
	Partial     bool        `json:"partial,omitempty"`
	RetryAfter  int         `json:"retry_after_seconds,omitempty"`
	Unreadable  []string    `json:"unreadable_pipelines,omitempty"`
	NextCursor  string      `json:"next_cursor,omitempty"`
	Instruction string      `json:"system_instruction,omitempty"`
	Jobs        []listedJob `json:"jobs"`
}

type listedPipeline struct {
	triage.Pipeline
	YAMLErrors string `json:"yaml_errors,omitempty"`
}

type listedJob struct {
	triage.ListedJob
	// Downstream is set for a trigger job, to the pipeline that it started.
	Downstream *listedPipeline `json:"downstream_pipeline,omitempty"`
	// PipelineID is set for a job of a child or downstream pipeline.
	PipelineID int64            `json:"pipeline_id,omitempty"`
	Artifacts  []listedArtifact `json:"artifacts"`
	ExpireAt   time.Time        `json:"artifacts_expire_at,omitzero"`
	Expired    bool             `json:"expired,omitempty"`
}

type listedArtifact struct {
	FileType string `json:"file_type"`
	Size     int64  `json:"size"`
}

func (t *toolbox) listArtifactJobs() Tool {
	return define("list_artifact_jobs",
		"List the jobs of a CI pipeline and its child pipelines, failed ones first, with their URLs and artifacts. "+
			"The other tools read a job's artifact of type archive.",
		pipelineSchema(
			boolean("include_retried", "Also list attempts that were retried"),
			integer("limit", "Most jobs to return", 1, maxJobs).byDefault(defaultJobs),
			cursorProperty(),
		),
		t.listJobs)
}

func (t *toolbox) listJobs(ctx context.Context, call *Call, in jobListArguments) (*mcp.CallToolResult, error) {
	link, err := t.locatePipeline(call, in.pipelineArguments)
	if err != nil {
		return nil, err
	}
	pipeline, err := t.GitLab.FindPipeline(ctx, call.Credential, link)
	if err != nil {
		return nil, err
	}
	all, err := t.GitLab.PipelineJobs(ctx, call.Credential, pipeline, gitlab.Attempts(in.IncludeRetried))
	if err != nil {
		return nil, err
	}
	start, ok := gitlab.ParseJobCursor(in.Cursor, all.Jobs)
	switch {
	case !ok && all.Incomplete != nil:
		// The cursor may well hold once all the jobs can be read.
		return nil, all.Incomplete
	case !ok:
		return nil, invalidf("cursor is invalid: it belongs to another pipeline, or the order of the jobs has changed since. Call again without it.")
	}
	list := newJobList(all)
	var page []listedJob
	for _, job := range all.Jobs[start:min(start+int(in.Limit), len(all.Jobs))] {
		page = append(page, newListedJob(job, pipeline.ID))
	}
	fit := len(fitting(page, in.budget(defaultJobs)-len(text.JSON(list))-pagingBytes))
	list.Jobs = append(list.Jobs, page[:min(max(fit, 1), len(page))]...)
	if end := start + len(list.Jobs); end < len(all.Jobs) {
		list.NextCursor = gitlab.JobCursor(all.Jobs[:end])
		list.Instruction = strings.TrimSpace("List truncated. " + nextPageHint + ". " + list.Instruction)
	}
	return jsonResult(list), nil
}

// newJobList returns all of a page but its jobs.
func newJobList(all gitlab.JobList) jobList {
	list := jobList{Pipeline: newListedPipeline(all.Pipeline), TotalJobs: len(all.Jobs), Partial: all.Incomplete != nil || all.Truncated, Jobs: []listedJob{}}
	for _, job := range all.Jobs {
		if job.Failed() && !job.Retried {
			list.FailedJobs++
		}
	}
	if limit, ok := errors.AsType[*gitlab.RateLimitError](all.Incomplete); ok {
		list.RetryAfter = int(limit.RetryAfter.Seconds())
	}
	for _, hidden := range all.Unreadable {
		list.Unreadable = append(list.Unreadable, hidden.WebURL)
	}
	list.Unreadable = fitting(list.Unreadable, sideBytes)
	list.Instruction = strings.Join(all.Notes(), " ")
	return list
}

func newListedPipeline(p gitlab.Pipeline) listedPipeline {
	return listedPipeline{triage.NewPipeline(p), clip(p.YAMLErrors, maxNameBytes)}
}

func newListedJob(job gitlab.Job, rootID int64) listedJob {
	listed := listedJob{ListedJob: triage.NewListedJob(job), Artifacts: []listedArtifact{}, ExpireAt: job.ArtifactsExpireAt, Expired: job.Expired()}
	listed.Name, listed.Stage = clip(job.Name, maxNameBytes), clip(job.Stage, maxNameBytes)
	if job.Downstream != nil {
		listed.Downstream = new(newListedPipeline(*job.Downstream))
	}
	if job.Pipeline.ID != rootID {
		listed.PipelineID = job.Pipeline.ID
	}
	for _, artifact := range job.Artifacts {
		// GitLab lists the job's log and its own index of the archive as artifacts too.
		if artifact.FileType != "trace" && artifact.FileType != "metadata" {
			listed.Artifacts = append(listed.Artifacts, listedArtifact{FileType: artifact.FileType, Size: artifact.Size})
		}
	}
	return listed
}

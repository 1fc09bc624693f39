package tools

import (
	"context"
	"fmt"
	"hash/fnv"
	"strconv"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
)

const (
	// defaultJobs holds the failed jobs of all but the worst pipelines.
	defaultJobs = 50
	// maxJobs keeps the largest page under 1 MiB.
	maxJobs = 1000
	// maxNameBytes is GitLab's own limit of 255 characters on a name, in bytes.
	maxNameBytes = 255 * 4
)

type pipelineArguments struct {
	pageArguments
	URL        string `json:"url"`
	ProjectID  string `json:"project_id"`
	PipelineID int64  `json:"pipeline_id"`
	Ref        string `json:"ref"`
}

type jobList struct {
	Pipeline    listedPipeline `json:"pipeline"`
	TotalJobs   int            `json:"total_jobs"`
	FailedJobs  int            `json:"failed_jobs"`
	Unreadable  []string       `json:"unreadable_pipelines,omitempty"`
	NextCursor  string         `json:"next_cursor,omitempty"`
	Instruction string         `json:"system_instruction,omitempty"`
	Jobs        []listedJob    `json:"jobs"`
}

type listedPipeline struct {
	ID        int64  `json:"id"`
	ProjectID int64  `json:"project_id"`
	Status    string `json:"status"`
	Ref       string `json:"ref"`
	SHA       string `json:"sha"`
	URL       string `json:"url"`
}

type listedJob struct {
	ID            int64  `json:"id"`
	Name          string `json:"name"`
	Stage         string `json:"stage"`
	Status        string `json:"status"`
	FailureReason string `json:"failure_reason,omitempty"`
	AllowFailure  bool   `json:"allow_failure,omitempty"`
	URL           string `json:"url"`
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
			"Start here when given a pipeline or merge request. The other tools read a job's artifact of type archive.",
		object(
			str("url", "Pipeline, merge request or job URL. Or give project_id with pipeline_id or ref."),
			projectIDProperty(),
			integer("pipeline_id", "Pipeline id", 1, unbounded),
			str("ref", "Branch or tag: its latest pipeline, whatever its status"),
			integer("limit", "Most jobs to return", 1, maxJobs).byDefault(defaultJobs),
			cursorProperty(),
		),
		t.listJobs)
}

func (t *toolbox) listJobs(ctx context.Context, call *Call, in pipelineArguments) (*mcp.CallToolResult, error) {
	pipeline, err := t.findPipeline(ctx, call, in)
	if err != nil {
		return nil, err
	}
	all, err := t.GitLab.PipelineJobs(ctx, call.Credential, pipeline)
	if err != nil {
		return nil, err
	}
	start, ok := parseJobCursor(in.Cursor, all.Jobs)
	if !ok {
		return nil, invalidf("cursor is invalid: it belongs to another pipeline, or the order of the jobs has changed since. Call again without it.")
	}
	list := newJobList(pipeline, all)
	for _, job := range all.Jobs[start:min(start+int(in.Limit), len(all.Jobs))] {
		list.Jobs = append(list.Jobs, newListedJob(job, pipeline.ID))
	}
	if fit := fitting(list.Jobs, in.budget(defaultJobs)-frameBytes); len(fit) < len(list.Jobs) {
		list.Jobs = list.Jobs[:max(len(fit), 1)]
	}
	if end := start + len(list.Jobs); end < len(all.Jobs) {
		list.NextCursor = jobCursor(all.Jobs[:end])
		list.Instruction = strings.TrimSpace("List truncated. " + nextPageHint + ". " + list.Instruction)
	}
	return jsonResult(list), nil
}

func (t *toolbox) findPipeline(ctx context.Context, call *Call, in pipelineArguments) (pipeline gitlab.Pipeline, err error) {
	link := gitlab.Link{Kind: gitlab.PipelineLink, Project: in.ProjectID, ID: in.PipelineID}
	switch {
	case in.URL != "" && (in.ProjectID != "" || in.PipelineID != 0 || in.Ref != ""):
		return pipeline, invalidf("Provide either url, or project_id with pipeline_id or ref, not both.")
	case in.URL != "":
		if link, err = t.GitLab.ParseURL(in.URL); err != nil {
			return pipeline, invalidURL("pipeline", in.URL, err)
		}
	case in.PipelineID != 0 && in.Ref != "":
		return pipeline, invalidf("Provide either pipeline_id or ref, not both.")
	case in.ProjectID == "" || in.PipelineID == 0 && in.Ref == "":
		return pipeline, invalidf("Provide either url, or project_id with pipeline_id or ref.")
	}
	call.Project = link.Project
	switch {
	case in.Ref != "":
		return t.GitLab.LatestPipeline(ctx, call.Credential, link.Project, strings.TrimSpace(in.Ref))
	case link.Kind == gitlab.MergeRequestLink:
		return t.GitLab.MergeRequestPipeline(ctx, call.Credential, link.Project, link.ID)
	case link.Kind == gitlab.JobLink:
		call.JobID = link.ID
		job, err := t.GitLab.Job(ctx, call.Credential, link.Project, link.ID)
		return job.Pipeline, err
	default:
		return t.GitLab.Pipeline(ctx, call.Credential, link.Project, link.ID)
	}
}

// newJobList returns all of a page but its jobs.
func newJobList(p gitlab.Pipeline, all gitlab.JobList) jobList {
	list := jobList{
		Pipeline:  listedPipeline{ID: p.ID, ProjectID: p.ProjectID, Status: p.Status, Ref: clip(p.Ref, maxNameBytes), SHA: p.SHA, URL: p.WebURL},
		TotalJobs: len(all.Jobs), Jobs: []listedJob{},
	}
	for _, job := range all.Jobs {
		if job.Status == "failed" {
			list.FailedJobs++
		}
	}
	var hints []string
	if len(all.Unreadable) > 0 {
		for _, hidden := range all.Unreadable {
			list.Unreadable = append(list.Unreadable, hidden.WebURL)
		}
		list.Unreadable = fitting(list.Unreadable, sideBytes)
		hints = append(hints, fmt.Sprintf("The jobs of %d triggered pipeline(s) are left out, as this token may not read them.", len(all.Unreadable)))
	}
	if all.Truncated {
		hints = append(hints, fmt.Sprintf("Jobs are left out, as one call reads at most %d jobs and %d pipelines: call with a child pipeline's URL for its jobs.",
			gitlab.MaxJobs, gitlab.MaxPipelines))
	}
	list.Instruction = strings.Join(hints, " ")
	return list
}

func newListedJob(job gitlab.Job, rootID int64) listedJob {
	listed := listedJob{
		ID: job.ID, Name: clip(job.Name, maxNameBytes), Stage: clip(job.Stage, maxNameBytes), Status: job.Status,
		FailureReason: job.FailureReason, AllowFailure: job.AllowFailure, URL: job.WebURL,
		Artifacts: []listedArtifact{}, ExpireAt: job.ArtifactsExpireAt, Expired: job.Expired(),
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

// jobCursor vouches for the jobs shown so far. A job that fails between two
// pages moves to the front, and would otherwise never be shown.
func jobCursor(shown []gitlab.Job) string {
	ids := fnv.New32a()
	for _, job := range shown {
		_, _ = fmt.Fprintln(ids, job.ID)
	}
	return fmt.Sprintf("%d-%08x", len(shown), ids.Sum32())
}

// parseJobCursor returns the index in jobs at which cursor goes on.
func parseJobCursor(cursor string, jobs []gitlab.Job) (start int, ok bool) {
	if cursor == "" {
		return 0, true
	}
	count, _, _ := strings.Cut(cursor, "-")
	start, err := strconv.Atoi(count)
	return start, err == nil && start <= len(jobs) && cursor == jobCursor(jobs[:start])
}

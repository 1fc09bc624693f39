package tools

import (
	"cmp"
	"context"

	"github.com/google/jsonschema-go/jsonschema"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/authz"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
)

// jobArguments name a job, in either of two ways.
type jobArguments struct {
	URL       string `json:"url"`
	ProjectID string `json:"project_id"`
	JobID     int64  `json:"job_id"`
}

// fileArguments name one file of a job.
type fileArguments struct {
	jobArguments
	Path string `json:"artifact_path"`
}

// jobSchema returns the schema of [jobArguments] and more.
func jobSchema(more ...property) *jsonschema.Schema {
	return object(append([]property{
		str("url", "Job URL, or that of one of its artifacts. Or give project_id and job_id."),
		projectIDProperty(),
		integer("job_id", "Job id", 1, unbounded),
	}, more...)...)
}

func projectIDProperty() property { return str("project_id", "Project id or full path") }

func pathProperty() property {
	return str("artifact_path", "Path in the archive, or outer.zip!/inner. Required unless url names the file.")
}

// pipelineArguments name a pipeline, in any of three ways.
type pipelineArguments struct {
	URL        string `json:"url"`
	ProjectID  string `json:"project_id"`
	PipelineID int64  `json:"pipeline_id"`
	Ref        string `json:"ref"`
}

// pipelineSchema returns the schema of [pipelineArguments] and more.
func pipelineSchema(more ...property) *jsonschema.Schema {
	return object(append([]property{
		str("url", "Pipeline, merge request, branch or job URL. Or give project_id with pipeline_id or ref."),
		projectIDProperty(),
		integer("pipeline_id", "Pipeline id", 1, unbounded),
		str("ref", "Branch or tag: its latest pipeline, whatever its status"),
	}, more...)...)
}

// locatePipeline reads what is meant, without a request.
func (t *toolbox) locatePipeline(call *Call, in pipelineArguments) (link gitlab.Link, err error) {
	switch {
	case in.URL != "" && (in.ProjectID != "" || in.PipelineID != 0 || in.Ref != ""):
		return link, invalidf("Provide either url, or project_id with pipeline_id or ref, not both.")
	case in.URL != "":
		if link, err = t.GitLab.ParseURL(in.URL); err != nil {
			return link, invalidURL("pipeline", in.URL, err)
		}
	case in.PipelineID != 0 && in.Ref != "":
		return link, invalidf("Provide either pipeline_id or ref, not both.")
	case in.ProjectID == "" || in.PipelineID == 0 && in.Ref == "":
		return link, invalidf("Provide either url, or project_id with pipeline_id or ref.")
	case in.Ref != "":
		link = gitlab.Link{Kind: gitlab.RefLink, Project: in.ProjectID, Ref: in.Ref}
	default:
		link = gitlab.Link{Kind: gitlab.PipelineLink, Project: in.ProjectID, ID: in.PipelineID}
	}
	if call.Project = link.Project; link.Kind == gitlab.JobLink {
		call.JobID = link.ID
	}
	return link, nil
}

// locateJob reads which job is meant, without a request.
func (t *toolbox) locateJob(call *Call, in jobArguments) (link gitlab.Link, err error) {
	switch {
	case in.URL != "" && (in.ProjectID != "" || in.JobID != 0):
		return link, invalidf("Provide either url, or project_id and job_id, not both.")
	case in.URL == "" && (in.ProjectID == "" || in.JobID == 0):
		return link, invalidf("Provide either url, or project_id and job_id.")
	case in.URL == "":
		link = gitlab.Link{Kind: gitlab.JobLink, Project: in.ProjectID, ID: in.JobID}
	default:
		if link, err = t.GitLab.ParseURL(in.URL); err != nil {
			return link, invalidURL("job", in.URL, err)
		}
	}
	if !link.NamesJob() {
		return link, invalidf("Invalid job URL: url names a pipeline, merge request or branch. Call get_pipeline_failures or list_artifact_jobs with it, then pass a job's url here.")
	}
	call.Project, call.JobID = link.Project, link.ID
	return link, nil
}

// authorize asks GitLab whether the caller may read the job that was located.
func (t *toolbox) authorize(ctx context.Context, call *Call, link gitlab.Link) (*authz.Grant, error) {
	if link.Kind != gitlab.JobLink {
		if _, err := t.findJob(ctx, call, link); err != nil {
			return nil, err
		}
	}
	grant, err := t.checker.Check(ctx, call.Credential, call.Project, call.JobID)
	if err != nil {
		return nil, err
	}
	call.jobURL = grant.Job().WebURL
	return grant, nil
}

// authorizeFile grants the archive that holds one file, and sets call.Path.
func (t *toolbox) authorizeFile(ctx context.Context, call *Call, in fileArguments) (*authz.Grant, error) {
	link, err := t.locateJob(call, in.jobArguments)
	if err != nil {
		return nil, err
	}
	if call.Path, err = link.FilePath(in.Path); err != nil {
		return nil, invalidf("Artifact path mismatch: artifact_path is %s but url contains %s. Give only one of them.", quote(in.Path), quote(link.File))
	}
	if call.Path == "" {
		return nil, invalidf("artifact_path is required, unless url names a file. list_artifact_files shows the paths. For the job's log, call get_job_log.")
	}
	if err := entrypath.Validate(call.Path); err != nil {
		return nil, invalidf("artifact_path %v: %s", err, quote(call.Path))
	}
	grant, err := t.authorize(ctx, call, link)
	if err != nil {
		return nil, err
	}
	if grant.Excludes(call.Path) {
		return nil, errExcluded
	}
	return grant, nil
}

// authorizeGlob grants the archive that holds some files, and sets call.Glob.
// Without a glob, those are the file or directory that the URL names.
func (t *toolbox) authorizeGlob(ctx context.Context, call *Call, in jobArguments, glob string) (*authz.Grant, error) {
	link, err := t.locateJob(call, in)
	if err != nil {
		return nil, err
	}
	call.Glob = cmp.Or(glob, link.Glob())
	return t.authorize(ctx, call, link)
}

package tools

import (
	"cmp"
	"context"
	"strings"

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
	if link.Kind != gitlab.JobLink {
		return link, invalidf("Invalid job URL: url names a pipeline or merge request. Call list_artifact_jobs with it, then pass a job's url here.")
	}
	call.Project, call.JobID = link.Project, link.ID
	return link, nil
}

// authorize asks GitLab whether the caller may read the job that was located.
func (t *toolbox) authorize(ctx context.Context, call *Call) (*authz.Grant, error) {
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
	if call.Path = cmp.Or(in.Path, link.File); call.Path == "" {
		return nil, invalidf("artifact_path is required, unless url names a file. list_artifact_files shows the paths.")
	}
	if err := entrypath.Validate(call.Path); err != nil {
		return nil, invalidf("artifact_path %v: %s", err, quote(call.Path))
	}
	if link.File != "" && !isOrIsInside(call.Path, link.File) {
		return nil, invalidf("Artifact path mismatch: artifact_path is %s but url contains %s. Give only one of them.", quote(call.Path), quote(link.File))
	}
	grant, err := t.authorize(ctx, call)
	if err != nil {
		return nil, err
	}
	if grant.Excludes(call.Path) {
		return nil, errExcluded
	}
	return grant, nil
}

// isOrIsInside reports whether path names file, or a file in that inner zip.
func isOrIsInside(path, file string) bool {
	tidy := func(name string) string { return entrypath.Tidy(strings.TrimSpace(name)) + entrypath.InnerSeparator }
	return strings.HasPrefix(tidy(path), tidy(file))
}

// authorizeGlob grants the archive that holds some files, and sets call.Glob.
// Without a glob, those are the file or directory that the URL names.
func (t *toolbox) authorizeGlob(ctx context.Context, call *Call, in jobArguments, glob string) (*authz.Grant, error) {
	link, err := t.locateJob(call, in)
	if err != nil {
		return nil, err
	}
	call.Glob = cmp.Or(glob, link.Glob())
	return t.authorize(ctx, call)
}

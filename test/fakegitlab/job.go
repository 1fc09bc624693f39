package fakegitlab

import (
	"cmp"
	"net/http"
	"time"
)

// metadataSize is reported for the index that GitLab makes of an archive.
const metadataSize = 184

func (j *Job) expired() bool { return !j.ExpireAt.IsZero() && j.ExpireAt.Before(time.Now()) }

func (c *call) findJob() (*Job, http.Handler) {
	if !c.readsBuilds(c.project) {
		return nil, forbidden()
	}
	j := c.jobs[c.number("job_id")]
	if j == nil || j.ProjectID != c.project.ID || j.Trigger {
		return nil, noRecord()
	}
	return j, nil
}

// showJob does not look at the artifacts' access setting, as in GitLab.
func (c *call) showJob() http.Handler {
	j, refusal := c.findJob()
	if refusal != nil {
		return refusal
	}
	return jsonAnswer(http.StatusOK, c.renderJob(j))
}

func (c *call) currentJob() http.Handler {
	if !c.hasToken(JobToken) {
		return notFound("Job Not Found")
	}
	return jsonAnswer(http.StatusOK, c.renderJob(c.jobs[c.token.JobID]))
}

func (c *call) renderJob(j *Job) object {
	p := c.pipelines[j.PipelineID]
	if p == nil {
		p = c.withDefaults(Pipeline{ID: cmp.Or(j.PipelineID, j.ID), ProjectID: j.ProjectID})
	}
	job := object{
		"id": j.ID, "status": j.Status, "stage": j.Stage, "name": j.Name, "ref": p.Ref, "tag": false,
		"coverage": nil, "allow_failure": j.AllowFailure, "erased_at": nil,
		"created_at": timestamp(created()), "started_at": timestamp(created()), "finished_at": timestamp(created().Add(time.Minute)),
		"duration": 60.5, "queued_duration": 0.25, "user": nil,
		"commit":   object{"id": p.sha(), "short_id": p.sha()[:8]},
		"pipeline": c.renderPipeline(p),
		"project":  object{"ci_job_token_scope_enabled": false},
		"web_url":  c.webURL(j.ProjectID, "jobs", j.ID),
	}
	if !j.finished() {
		job["finished_at"] = nil
	}
	if j.Erased {
		job["erased_at"] = timestamp(created().Add(time.Hour))
	}
	if j.Status == "failed" {
		job["failure_reason"] = cmp.Or(j.FailureReason, "script_failure")
	}
	if j.Trigger {
		// GitLab shows the downstream pipeline even to a caller who may not read it.
		job["downstream_pipeline"] = nil
		if downstream := c.pipelines[j.Downstream]; downstream != nil {
			job["downstream_pipeline"] = c.renderPipeline(downstream)
		}
		return job
	}

	artifacts := []object{}
	for _, a := range c.stored[j.ID] {
		name, format, _ := describeType(a.Type)
		artifacts = append(artifacts, object{"file_type": a.Type, "size": a.Data.Size(), "filename": name, "file_format": format})
		if a.Type != archiveType {
			continue
		}
		artifacts = append(artifacts, object{"file_type": "metadata", "size": metadataSize, "filename": "metadata.gz", "file_format": "gzip"})
		if !j.expired() { // even if kept
			job["artifacts_file"] = object{"filename": name, "size": a.Data.Size()}
		}
	}
	if j.finished() && !j.Erased {
		artifacts = append(artifacts, object{"file_type": "trace", "size": j.log().Size(), "filename": "job.log", "file_format": nil})
	}
	job["artifacts"], job["artifacts_expire_at"] = artifacts, timestamp(j.ExpireAt)
	job["runner"], job["runner_manager"], job["archived"], job["tag_list"] = nil, nil, false, []string{}
	return job
}

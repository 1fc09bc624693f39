package cli

import (
	"cmp"
	"context"
	"math"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/triage"
)

// widestColumn keeps one matrix job's long name from pushing every line off the screen.
const widestColumn = 40

type jobsCommand struct {
	URL            string     `arg:"" optional:"" help:"${pipeline}"`
	IncludeRetried bool       `help:"Also list attempts that were retried."`
	JSON           bool       `name:"json" help:"Print one JSON object per job."`
	Colour         colourFlag `embed:""`
}

func (*jobsCommand) Help() string {
	return `Each line has a job's status, name, stage, duration, the size of its artifacts and its URL. Failed jobs come first. Those of child and downstream pipelines are included.

Examples:

  artifact jobs https://gitlab.com/group/project/-/pipelines/345
  artifact jobs --json https://gitlab.com/group/project/-/tree/main | jq -r .url`
}

func (c *jobsCommand) Run(ctx context.Context, s *session) error {
	p, err := s.requirePage(ctx, c.URL)
	if err != nil {
		return err
	}
	list, err := c.read(ctx, p)
	if err != nil {
		return p.explain(err)
	}
	out := c.Colour.report(s.stdout)
	if c.JSON {
		for _, job := range list.Jobs {
			err = cmp.Or(err, writeJSON(out.output(), newJobJSON(job)))
		}
	} else {
		printPipeline(out, triage.NewPipeline(list.Pipeline))
		printJobs(out, list.Jobs)
	}
	if err := cmp.Or(err, out.flush()); err != nil {
		return err
	}
	for _, note := range list.Notes() {
		s.stderr.note("%s", note)
	}
	if list.Incomplete != nil || list.Truncated {
		return exitStatus(exitFailure)
	}
	return nil
}

func (c *jobsCommand) read(ctx context.Context, p *page) (gitlab.JobList, error) {
	if p.link.JobName != "" {
		job, err := p.gitlab.FindJob(ctx, p.cred, p.link)
		return gitlab.JobList{Pipeline: job.Pipeline, Jobs: []gitlab.Job{job}}, err
	}
	pipeline, err := p.gitlab.FindPipeline(ctx, p.cred, p.link)
	if err != nil {
		return gitlab.JobList{}, err
	}
	return p.gitlab.PipelineJobs(ctx, p.cred, pipeline, gitlab.Attempts(c.IncludeRetried))
}

func printJobs(out *printer, jobs []gitlab.Job) {
	type row [5]string
	var (
		rows   []row
		widths [len(row{})]int
	)
	for _, job := range jobs {
		cells := row{describeStatus(job), escape(job.Name), escape(job.Stage), "-", "-"}
		if job.Duration > 0 {
			cells[3] = (time.Duration(math.Round(job.Duration)) * time.Second).String()
		}
		if archive, ok := job.Archive(); ok {
			if cells[4] = humanize.IBytes(uint64(archive.Size)); job.Expired() {
				cells[4] += " (expired)"
			}
		}
		for i, cell := range cells {
			widths[i] = min(max(widths[i], utf8.RuneCountInString(cell)), widestColumn)
		}
		rows = append(rows, cells)
	}
	for i, cells := range rows {
		job, status := jobs[i], statusStyle(jobs[i].Status)
		if job.Failed() && (job.AllowFailure || job.Retried) {
			status = warningStyle
		}
		out.printf(status, "%-*s", widths[0], cells[0])
		out.printf(plain, "  %-*s  %-*s  %*s  %*s  ", widths[1], cells[1], widths[2], cells[2], widths[3], cells[3], widths[4], cells[4])
		out.println(faintStyle, job.WebURL)
	}
}

func describeStatus(job gitlab.Job) string {
	switch {
	case job.Retried:
		return job.Status + " (retried)"
	case job.Failed() && job.AllowFailure:
		return job.Status + " (allowed)"
	}
	return job.Status
}

func statusStyle(status string) style {
	switch status {
	case "failed":
		return failedStyle
	case "success":
		return passedStyle
	case "running", "pending":
		return warningStyle
	}
	return faintStyle
}

type jobJSON struct {
	triage.ListedJob
	PipelineID int64             `json:"pipeline_id"`
	Duration   float64           `json:"duration"`
	Artifacts  []gitlab.Artifact `json:"artifacts"`
	ExpireAt   time.Time         `json:"artifacts_expire_at,omitzero"`
	Expired    bool              `json:"expired,omitempty"`
}

func newJobJSON(job gitlab.Job) jobJSON {
	return jobJSON{
		ListedJob: triage.NewListedJob(job), PipelineID: job.Pipeline.ID, Duration: job.Duration,
		Artifacts: append([]gitlab.Artifact{}, job.Artifacts...), ExpireAt: job.ArtifactsExpireAt, Expired: job.Expired(),
	}
}

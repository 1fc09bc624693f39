package triage

import "gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"

// A Report is one page of a pipeline's failures. All of its text but the notes
// and reasons was written by the pipeline's jobs or their authors.
type Report struct {
	Pipeline Pipeline `json:"pipeline"`
	// FailedJobs counts those on all pages.
	FailedJobs int `json:"failed_jobs"`
	// Notes are sentences on what the list of jobs leaves out, or why it is empty.
	Notes      []string `json:"notes,omitempty"`
	NextCursor string   `json:"next_cursor,omitempty"`
	// Instruction is left to the caller, who knows how its reader goes on. A page
	// has room for [InstructionBytes] of it.
	Instruction string `json:"system_instruction,omitempty"`
	Jobs        []Job  `json:"jobs"`
}

// A Pipeline is the one that a [Report] is about.
type Pipeline struct {
	ID        int64  `json:"id"`
	ProjectID int64  `json:"project_id"`
	Status    string `json:"status"`
	Ref       string `json:"ref"`
	SHA       string `json:"sha"`
	URL       string `json:"url"`
}

// NewPipeline describes p.
func NewPipeline(p gitlab.Pipeline) Pipeline {
	return Pipeline{ID: p.ID, ProjectID: p.ProjectID, Status: p.Status, Ref: shorten(p.Ref, maxName), SHA: p.SHA, URL: p.WebURL}
}

// A ListedJob is what every listing of jobs says of one.
type ListedJob struct {
	ID            int64  `json:"id"`
	Name          string `json:"name"`
	Stage         string `json:"stage"`
	Status        string `json:"status"`
	FailureReason string `json:"failure_reason,omitempty"`
	AllowFailure  bool   `json:"allow_failure,omitempty"`
	Retried       bool   `json:"retried,omitempty"`
	URL           string `json:"url"`
}

// NewListedJob describes job.
func NewListedJob(job gitlab.Job) ListedJob {
	return ListedJob{
		ID: job.ID, Name: job.Name, Stage: job.Stage, Status: job.Status, FailureReason: job.FailureReason,
		AllowFailure: job.AllowFailure, Retried: job.Retried, URL: job.WebURL,
	}
}

// A Job tells why one job failed.
type Job struct {
	ID            int64  `json:"id"`
	Name          string `json:"name"`
	URL           string `json:"url"`
	FailureReason string `json:"failure_reason,omitempty"`
	AllowFailure  bool   `json:"allow_failure,omitempty"`
	// PipelineID is set for a job of a child or downstream pipeline.
	PipelineID int64 `json:"pipeline_id,omitempty"`
	// Continued is set if an earlier page had the job, and this one only adds tests.
	Continued bool `json:"continued,omitempty"`

	Notes      []string `json:"notes,omitempty"`
	Unreadable []Gap    `json:"unreadable,omitempty"`

	// LogExcerpt has a "number: text" for each of its lines.
	LogExcerpt string `json:"log_excerpt,omitempty"`

	// TestsFrom is [TestReport] or [JUnitFiles], and empty if neither gave a result.
	TestsFrom        Part   `json:"tests_from,omitempty"`
	TotalFailedTests int    `json:"total_failed_tests"`
	FailedTests      []Test `json:"failed_tests"`

	// Files are a few of the archive's files that are worth opening next.
	Files []File `json:"files,omitempty"`
}

// A Part is one of the things that are read of a job.
type Part string

// The parts of a job.
const (
	Log        Part = "log"
	TestReport Part = "test_report"
	Archive    Part = "archive"
	JUnitFiles Part = "junit_files"
)

// A Gap names a part that could not be read, or not wholly.
type Gap struct {
	Part   Part   `json:"part"`
	Reason string `json:"reason"`
}

// A Test is a test that failed or had an error.
type Test struct {
	Name      string `json:"name"`
	Classname string `json:"classname,omitempty"`
	File      string `json:"file,omitempty"`
	// Message has "…" where it was shortened.
	Message string `json:"message"`
	// Attachments are paths in the job's archive.
	Attachments []string `json:"attachments,omitempty"`
}

// A File is in a job's archive.
type File struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
}

package tools

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/triage"
)

type failuresArguments struct {
	pipelineArguments
	Cursor string `json:"cursor"`
}

func (t *toolbox) getPipelineFailures() Tool {
	return define("get_pipeline_failures",
		"Start here to find why a CI pipeline or merge request failed. For each failed job, children included: the log lines "+
			"that show the cause, failed tests with messages and screenshots, and files to open next. A job URL gives that job alone.",
		pipelineSchema(cursorProperty()),
		t.readFailures)
}

func (t *toolbox) readFailures(ctx context.Context, call *Call, in failuresArguments) (*mcp.CallToolResult, error) {
	link, err := t.locatePipeline(call, in.pipelineArguments)
	if err != nil {
		return nil, err
	}
	reader := triage.Reader{
		GitLab: t.GitLab, Credential: call.Credential, Grants: t.checker.Batch(call.Credential), Archives: t.Archives, Budget: call.Budget,
	}
	report, err := reader.Failures(ctx, link, in.Cursor)
	if errors.Is(err, triage.ErrCursor) {
		return nil, invalidf("%v. Call again without it.", err)
	} else if err != nil {
		return nil, err
	}
	report.Instruction = failuresInstruction(report)
	return jsonResult(report), nil
}

// failuresInstruction takes at most [triage.InstructionBytes].
func failuresInstruction(report triage.Report) string {
	var hints []string
	add := func(hint string, applies func(triage.Job) bool) {
		if slices.ContainsFunc(report.Jobs, applies) {
			hints = append(hints, hint)
		}
	}
	if report.NextCursor != "" {
		hints = append(hints, "There are more failed jobs or tests. "+nextPageHint+".")
	}
	add("log_excerpt is a selection: get_job_log reads around its line numbers, or searches the log.",
		func(j triage.Job) bool { return j.LogExcerpt != "" })
	add("Open files and attachments with get_artifact_file or get_artifact_image.", func(j triage.Job) bool {
		return len(j.Files) > 0 || slices.ContainsFunc(j.FailedTests, func(t triage.Test) bool { return len(t.Attachments) > 0 })
	})
	add("What is unreadable may hold the cause: if it was slow or rate-limited, repeat this call, or call with that job's url.",
		func(j triage.Job) bool { return len(j.Unreadable) > 0 })
	if len(report.Jobs) == 0 {
		hints = append(hints, "list_artifact_jobs shows all of the pipeline's jobs.")
	}
	return strings.Join(hints, " ")
}

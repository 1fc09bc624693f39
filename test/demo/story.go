package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/triage"
	"gitlab.com/artifact-proxy/artifact-proxy/test/stack"
)

// An exchange is one tool call and what it cost.
type exchange struct {
	tool   string
	args   stack.Args
	text   string
	image  *mcp.ImageContent
	asked  int   // requests to GitLab
	ranges int   // requests to storage
	bytes  int64 // fetched from storage
}

// findCauses asks why the pipeline failed, and returns the job that left a screenshot.
func (d *demo) findCauses(ctx context.Context) (triage.Job, error) {
	text, err := d.call(ctx, "get_pipeline_failures", stack.Args{"url": d.pipelineURL()})
	if err != nil {
		return triage.Job{}, err
	}
	var report triage.Report
	if err := json.Unmarshal([]byte(text), &report); err != nil {
		return triage.Job{}, err
	}
	for _, job := range report.Jobs {
		if len(job.FailedTests) > 0 && len(job.FailedTests[0].Attachments) > 0 {
			return job, nil
		}
	}
	return triage.Job{}, errors.New("no failed test has an attachment")
}

// lookCloser finds the server's side of the failed request, and the screenshot.
// Like an agent, it takes each call's arguments from the first result.
func (d *demo) lookCloser(ctx context.Context, job triage.Job) error {
	test := job.FailedTests[0]
	_, request, _ := strings.Cut(test.Message, "request ")
	request, _, _ = strings.Cut(request, ")")
	if _, err := d.call(ctx, "search_artifact_files", stack.Args{"url": job.URL, "pattern": request, "glob": "**/*.log"}); err != nil {
		return err
	}
	_, err := d.call(ctx, "get_artifact_image", stack.Args{"url": job.URL, "artifact_path": test.Attachments[0]})
	return err
}

// call makes, records and prints one exchange.
func (d *demo) call(ctx context.Context, tool string, args stack.Args) (string, error) {
	storage := d.gitlab.Bucket
	storage.Reset()
	d.gitlab.Reset()
	result, err := d.stack.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		return "", fmt.Errorf("%s: %w", tool, err)
	}
	e := exchange{tool: tool, args: args, asked: len(d.gitlab.Requests()), ranges: len(storage.Requests()), bytes: storage.BytesSent()}
	for _, content := range result.Content {
		switch block := content.(type) {
		case *mcp.TextContent:
			e.text += block.Text
		case *mcp.ImageContent:
			e.image = block
		}
	}
	if result.IsError {
		return "", fmt.Errorf("%s: %s", tool, e.text)
	}
	d.exchanges = append(d.exchanges, e)
	return e.text, d.print(e)
}

// totals returns the bytes of text returned, and the bytes fetched, so far.
func (d *demo) totals() (returned, fetched int64) {
	for _, e := range d.exchanges {
		returned, fetched = returned+int64(len(e.text)), fetched+e.bytes
	}
	return returned, fetched
}

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitlab.com/artifact-proxy/artifact-proxy/test/stack"
)

// An exchange is one tool call and what it cost.
type exchange struct {
	tool   string
	args   stack.Args
	text   string
	image  *mcp.ImageContent
	ranges int   // requests to storage
	bytes  int64 // fetched from storage
}

// findCause goes from the pipeline's URL to the failing assertion. Like an agent,
// it takes each call's arguments from the result before.
func (d *demo) findCause(ctx context.Context) (jobURL string, err error) {
	var pipeline struct{ Jobs []struct{ URL string } }
	if err := d.query(ctx, &pipeline, "list_artifact_jobs", stack.Args{"url": d.pipelineURL()}); err != nil {
		return "", err
	}
	if len(pipeline.Jobs) == 0 {
		return "", errors.New("the pipeline has no jobs")
	}
	jobURL = pipeline.Jobs[0].URL

	var found struct {
		Matches []struct {
			Path string
			Line int
		}
	}
	err = d.query(ctx, &found, "search_artifact_files", stack.Args{"url": jobURL, "pattern": "--- FAIL|<failure", "glob": "**/*.{log,xml}"})
	if err != nil {
		return "", err
	}
	if len(found.Matches) == 0 {
		return "", errors.New("the search found no failure")
	}

	const linesBefore = 5
	first := found.Matches[0]
	_, err = d.call(ctx, "get_artifact_file", stack.Args{
		"url": jobURL, "artifact_path": first.Path, "start_line": first.Line - linesBefore, "line_limit": linesBefore + 1,
	})
	return jobURL, err
}

// lookCloser fetches the screenshot, and a file in the inner zip beside it.
func (d *demo) lookCloser(ctx context.Context, jobURL string) error {
	if _, err := d.call(ctx, "get_artifact_image", stack.Args{"url": jobURL, "artifact_path": screenshot}); err != nil {
		return err
	}
	_, err := d.call(ctx, "get_artifact_file", stack.Args{"url": jobURL, "artifact_path": trace + "!/trace.network", "tail_lines": 1})
	return err
}

func (d *demo) query(ctx context.Context, result any, tool string, args stack.Args) error {
	text, err := d.call(ctx, tool, args)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(text), result)
}

// call makes, records and prints one exchange.
func (d *demo) call(ctx context.Context, tool string, args stack.Args) (string, error) {
	storage := d.gitlab.Bucket
	storage.Reset()
	result, err := d.stack.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		return "", fmt.Errorf("%s: %w", tool, err)
	}
	e := exchange{tool: tool, args: args, ranges: len(storage.Requests()), bytes: storage.BytesSent()}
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

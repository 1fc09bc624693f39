package tools

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
)

// findJob asks GitLab for the job that link names. If it does so by name, the
// call's result will say which was chosen.
func (t *toolbox) findJob(ctx context.Context, call *Call, link gitlab.Link) (gitlab.Job, error) {
	job, err := t.GitLab.FindJob(ctx, call.Credential, link)
	if err == nil && link.Kind != gitlab.JobLink {
		call.Project, call.JobID = job.Project(), job.ID
		call.choice = "A new pipeline changes what url means, so from here on use the URL of " + job.Choice()
	}
	return job, err
}

// choiceMember returns what [Call.sayChoice] adds to a JSON result.
func (c *Call) choiceMember() string {
	if c.choice == "" {
		return ""
	}
	return `"chosen_job":` + string(text.JSON(c.choice)) + ","
}

// sayChoice adds to any tool's result which job was chosen, if one was.
func (c *Call) sayChoice(result *mcp.CallToolResult) *mcp.CallToolResult {
	if c.choice == "" {
		return result
	}
	for _, content := range result.Content {
		switch text, ok := content.(*mcp.TextContent); {
		case !ok:
		case result.StructuredContent == nil:
			text.Text += " " + c.choice
		default:
			text.Text = "{" + c.choiceMember() + strings.TrimPrefix(text.Text, "{")
			result.StructuredContent = json.RawMessage(text.Text)
		}
	}
	return result
}

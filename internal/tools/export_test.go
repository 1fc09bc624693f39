package tools

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
)

// Window is the result of get_artifact_file.
type Window = window

// FixedWindow returns the result for got, and a tool that gives it on every call.
func FixedWindow(got *client.Text) (Window, Tool) {
	w := newWindow(1, client.TextQuery{}, got)
	return w, define("window", "", object(), func(context.Context, *Call, struct{}) (*mcp.CallToolResult, error) {
		return jsonResult(w), nil
	})
}

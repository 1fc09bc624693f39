package mcpserver

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// firstTypedRevision is the protocol revision from which results carry resultType.
const firstTypedRevision = "2026-07-28"

// A flatResult is on the wire what an [mcp.CallToolResult] with one text block
// is. That type and its blocks marshal themselves, and encoding/json scans the
// output of each such method again, which doubles the cost of sending a result.
type flatResult struct {
	mcp.ResultBase
	ResultType        string      `json:"resultType,omitempty"`
	Content           [1]flatText `json:"content"`
	StructuredContent any         `json:"structuredContent"`
}

type flatText struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// flattenResults sends each JSON result of a tool as a [flatResult].
func flattenResults(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, req)
		called, ok := result.(*mcp.CallToolResult)
		if !ok || err != nil || called.StructuredContent == nil {
			return result, err
		}
		flat := &flatResult{Content: [1]flatText{{"text", called.Content[0].(*mcp.TextContent).Text}}, StructuredContent: called.StructuredContent}
		if req.(*mcp.CallToolRequest).ProtocolVersion() >= firstTypedRevision {
			flat.ResultType = "complete"
		}
		return flat, nil
	}
}

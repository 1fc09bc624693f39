package tools

import (
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
)

// ErrorResult returns a failure that says text.
func ErrorResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

// jsonResult holds value whole in both places, since each client reads only one.
// Encoding it a second time is quicker than having the first checked as raw JSON.
func jsonResult[T any](value T) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(text.JSON(value))}}, StructuredContent: value}
}

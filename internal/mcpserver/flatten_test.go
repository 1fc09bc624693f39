package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// BenchmarkResult shows what flattenResults saves. Once that is little, it can go.
func BenchmarkResult(b *testing.B) {
	const line = "2026-01-01T12:00:00Z INFO \"request\" served in 12 ms by worker 7\n"
	for _, size := range []int{32 << 10, 1 << 20} {
		value := struct{ Content string }{strings.Repeat(line, size/len(line))}
		encoded, err := json.Marshal(value)
		if err != nil {
			b.Fatal(err)
		}
		for _, flat := range []bool{false, true} {
			server := mcp.NewServer(&mcp.Implementation{Name: "bench"}, nil)
			server.AddTool(&mcp.Tool{Name: "read", InputSchema: json.RawMessage(`{"type":"object"}`)},
				func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
					return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(encoded)}}, StructuredContent: value}, nil
				})
			if flat {
				server.AddReceivingMiddleware(flattenResults)
			}
			handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
			b.Run(fmt.Sprintf("%dKiB/flat=%v", size>>10, flat), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"read"}}`))
					r.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
					w := httptest.NewRecorder()
					if handler.ServeHTTP(w, r); w.Body.Len() < 2*size {
						b.Fatalf("got %d: %.200s", w.Code, w.Body)
					}
				}
			})
		}
	}
}

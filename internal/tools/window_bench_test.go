package tools_test

import (
	"bufio"
	"context"
	"io"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/tools"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

// BenchmarkWindow times a server from request to last byte for a 1 MiB window of
// log: ours, and the SDK's typed handler with the same result.
func BenchmarkWindow(b *testing.B) {
	result, tool := tools.FixedWindow(&client.Text{
		Path: "job.log", Content: string(fixture.LogBytes(1, tools.MaxByteLimit)), End: tools.MaxByteLimit, More: true, Encoding: "UTF-8",
	})
	b.Run("ours", func(b *testing.B) {
		server := newServer(b, []tools.Tool{tool})
		benchmarkCalls(b, func(in io.ReadCloser, out io.WriteCloser) error {
			return server.ServeStdio(b.Context(), in, out, gitlab.Credential{})
		})
	})
	b.Run("typed", func(b *testing.B) {
		server := mcp.NewServer(&mcp.Implementation{Name: "typed"}, nil)
		mcp.AddTool(server, &mcp.Tool{Name: "window"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, tools.Window, error) {
			return nil, result, nil
		})
		benchmarkCalls(b, func(in io.ReadCloser, out io.WriteCloser) error {
			return server.Run(b.Context(), &mcp.IOTransport{Reader: in, Writer: out})
		})
	})
}

// benchmarkCalls does not parse the answers, which would time the client.
func benchmarkCalls(b *testing.B, serve func(io.ReadCloser, io.WriteCloser) error) {
	answers, requests := servePipes(b, serve)
	lines := bufio.NewReaderSize(answers, 4<<20)
	exchange := func(request string) int {
		_, err := io.WriteString(requests, request+"\n")
		must(b, err)
		line, err := lines.ReadSlice('\n')
		must(b, err)
		return len(line)
	}
	exchange(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}`)
	b.SetBytes(tools.MaxByteLimit)
	b.ReportAllocs()
	for b.Loop() {
		if n := exchange(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"window","arguments":{}}}`); n < 2*tools.MaxByteLimit {
			b.Fatalf("the answer has %d bytes, too few to hold the window twice", n)
		}
	}
}

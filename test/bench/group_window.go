package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

const typedHandler = "SDK's typed handler, undecoded"

// largeWindow sets our whole call, GitLab's check and the read included, against
// a server that has the result ready and only hands it to the SDK.
func largeWindow(b *bench) error {
	b.setLink(bucket.Link{})
	content := fixture.LogBytes(b.seed, fullWindow)
	typed := way{name: typedHandler, start: func(b *bench) (*reader, error) {
		return rawReader(startSelf(typedHandler, fmt.Sprint(b.seed)))
	}}
	_, err := b.play(bucket.Bytes(fixture.Zip(fixture.File{Name: logPath, Data: content})), step{
		name: binarySize(fullWindow) + " of log", query: same(query{Verb: read, Path: logPath, want: digestOf(content)}),
		ways: []way{typed, rawMCPWay(), mcpWay(), readTextWay()},
	})
	return err
}

type typedArguments struct {
	URL       string `json:"url"`
	Path      string `json:"artifact_path"`
	ByteLimit int    `json:"byte_limit,omitempty"`
}

type typedResult struct {
	Path     string `json:"path"`
	JobID    int64  `json:"job_id"`
	Metadata struct {
		TotalBytes int `json:"total_bytes"`
		Returned   struct {
			Start int `json:"start"`
			End   int `json:"end"`
		} `json:"returned"`
		Truncated bool `json:"truncated"`
	} `json:"metadata"`
	Content string `json:"content"`
}

// serveTyped answers every call on stdio with the log of largeWindow.
func serveTyped(seedText string) error {
	seed, err := strconv.ParseUint(seedText, 10, 64)
	if err != nil {
		return err
	}
	result := typedResult{Path: logPath, Content: string(fixture.LogBytes(seed, fullWindow))}
	result.Metadata.TotalBytes, result.Metadata.Returned.End = fullWindow, fullWindow
	server := mcp.NewServer(&mcp.Implementation{Name: "typed"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "get_artifact_file"}, func(context.Context, *mcp.CallToolRequest, typedArguments) (*mcp.CallToolResult, typedResult, error) {
		return nil, result, nil
	})
	return server.Run(context.Background(), &mcp.StdioTransport{})
}

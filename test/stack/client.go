package stack

import (
	"context"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

// Args are the arguments of a tool call.
type Args map[string]any

// A Session is the SDK's MCP client, connected to artifact-mcp.
type Session struct{ *mcp.ClientSession }

// Connect opens a session over HTTP whose requests bring a GitLab token.
func Connect(ctx context.Context, endpoint, token string) (Session, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	return connect(ctx, &mcp.StreamableClientTransport{
		Endpoint: endpoint, HTTPClient: &http.Client{Transport: bearer{token, transport}},
	})
}

func connect(ctx context.Context, transport mcp.Transport) (Session, error) {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "stack", Version: "1"}, nil).Connect(ctx, transport, nil)
	return Session{session}, err
}

// A ToolError is the text of a result with isError set.
type ToolError string

func (e ToolError) Error() string { return string(e) }

// Call calls a tool, and returns the text of its result or a [ToolError].
func (s Session) Call(ctx context.Context, tool string, args Args) (string, error) {
	result, err := s.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		return "", err
	}
	var text strings.Builder
	for _, content := range result.Content {
		if block, ok := content.(*mcp.TextContent); ok {
			text.WriteString(block.Text)
		}
	}
	if result.IsError {
		return "", ToolError(text.String())
	}
	return text.String(), nil
}

// Dial returns a gRPC connection to an artifact-proxy that has [Secret].
func Dial(address string) (*grpc.ClientConn, error) {
	return grpc.NewClient(address,
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithPerRPCCredentials(bearer{token: Secret}))
}

// A bearer adds a token to HTTP requests or gRPC calls.
type bearer struct {
	token string
	next  http.RoundTripper
}

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+b.token)
	return b.next.RoundTrip(r)
}

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + b.token}, nil
}

func (bearer) RequireTransportSecurity() bool { return false }

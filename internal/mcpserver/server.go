// Package mcpserver serves the tools over MCP, on stdio or HTTP. It gives each
// call its token, its share, its deadline and its audit line, and keeps a
// panic to one call.
package mcpserver

import (
	"context"
	"io"
	"log/slog"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/telemetry"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/tools"
)

// Config describes a [Server]. Every field is required.
type Config struct {
	Name, Version string
	Tools         []tools.Tool
	// Pool is the memory and the processors of the process.
	Pool *budget.Pool
	// CallTimeout bounds one tool call.
	CallTimeout time.Duration
	// Logger gets the audit lines.
	Logger    *slog.Logger
	Telemetry *telemetry.Telemetry
}

// A Server keeps no state between calls.
type Server struct {
	config Config
	mcp    *mcp.Server
}

// New returns a Server that offers config.Tools.
func New(config Config) *Server {
	s := &Server{config: config, mcp: mcp.NewServer(
		&mcp.Implementation{Name: config.Name, Version: config.Version},
		&mcp.ServerOptions{
			Instructions: tools.Instructions,
			// The default promises change notices, for which clients keep a stream open.
			Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
		},
	)}
	for _, tool := range config.Tools {
		s.mcp.AddTool(tool.Definition, s.handler(tool))
	}
	s.mcp.AddReceivingMiddleware(s.recoverPanics, flattenResults)
	return s
}

// ServeStdio serves one client, until in or ctx ends. It asks for the credential
// on each call, since one may expire.
func (s *Server) ServeStdio(ctx context.Context, in io.ReadCloser, out io.WriteCloser, credential func() gitlab.Credential) error {
	err := s.mcp.Run(caller{credential: credential, ctx: ctx}.context(), &mcp.IOTransport{Reader: in, Writer: out})
	if ctx.Err() != nil {
		return nil //nolint:nilerr // Being told to stop is no failure.
	}
	return err
}

// Package stack builds and runs the real commands on loopback, for the end-to-end
// tests, the demo and the benchmark.
//
//	bin, err := stack.Build(ctx)
//	s, err := bin.Start(ctx, stack.Config{GitLabURL: gl.URL, Token: "secret", Allow: []string{gl.Bucket.URL}})
//	defer s.Close()
//	text, err := s.Call(ctx, "get_artifact_file", stack.Args{"url": gl.JobURL(7), "artifact_path": "a.txt"})
//	peak, err := s.Service().PeakRSS()
//
// For gRPC alone, use [Binaries.Proxy] and [Dial]; for the command line,
// [Binaries.Command].
package stack

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Secret is the ARTIFACT_PROXY_TOKEN of every service that this package starts.
const Secret = "stack-shared-secret"

// SecretEnv gives a command [Secret].
const SecretEnv = "ARTIFACT_PROXY_TOKEN=" + Secret

// Config describes a [Stack].
type Config struct {
	GitLabURL string
	// Token is the GitLab token of the stack's session.
	Token string
	// HTTP serves MCP over HTTP in place of stdio.
	HTTP bool
	// Allow holds the prefixes of a separate artifact-proxy. With none, the
	// service runs inside artifact-mcp.
	Allow []string

	// Env is added to the environment of both commands.
	Env []string
	// MCPArgs go to artifact-mcp, and ServiceArgs to whichever command runs the service.
	MCPArgs, ServiceArgs []string
}

// A Stack is a running front-end and service, and a session with them.
type Stack struct {
	Session
	MCP *Process
	// Proxy is nil if the service is embedded.
	Proxy *Process
}

// Proxy starts artifact-proxy with [Secret], as [Binaries.Serve] does.
func (b Binaries) Proxy(env []string, args ...string) (*Process, error) {
	return b.Serve("artifact-proxy", append([]string{SecretEnv}, env...), args...)
}

// Start starts a stack. The caller closes it.
func (b Binaries) Start(ctx context.Context, config Config) (*Stack, error) {
	s := &Stack{}
	if err := s.start(ctx, b, config); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Stack) start(ctx context.Context, b Binaries, config Config) (err error) {
	env, args := append([]string{SecretEnv, "GITLAB_URL=" + config.GitLabURL}, config.Env...), config.ServiceArgs
	if len(config.Allow) > 0 {
		for _, prefix := range config.Allow {
			args = append(slices.Clip(args), "--allow="+prefix)
		}
		if s.Proxy, err = b.Proxy(config.Env, args...); err != nil {
			return err
		}
		args = []string{"--proxy=" + s.Proxy.Address}
	}
	args = slices.Concat(args, config.MCPArgs)

	if config.HTTP {
		if s.MCP, err = b.Serve("artifact-mcp", env, args...); err != nil {
			return err
		}
		s.Session, err = Connect(ctx, s.Endpoint(), config.Token)
		return err
	}
	cmd := b.server("artifact-mcp", append(env, "GITLAB_TOKEN="+config.Token), args)
	var pipes mcp.IOTransport
	if pipes.Writer, err = cmd.StdinPipe(); err != nil {
		return err
	}
	if pipes.Reader, err = cmd.StdoutPipe(); err != nil {
		return err
	}
	if s.MCP, err = start(cmd); err != nil {
		return err
	}
	s.Session, err = connect(ctx, &pipes)
	return err
}

// Endpoint returns the URL of a stack that serves HTTP.
func (s *Stack) Endpoint() string { return "http://" + s.MCP.Address + "/mcp" }

// Service returns the process in which the service runs.
func (s *Stack) Service() *Process { return cmp.Or(s.Proxy, s.MCP) }

// Close stops everything. It fails if a process did not end cleanly.
func (s *Stack) Close() (err error) {
	for _, p := range []*Process{s.MCP, s.Proxy} {
		if p != nil {
			err = errors.Join(err, p.Stop())
		}
	}
	if s.ClientSession != nil {
		_ = s.ClientSession.Close() // Its server has gone, which it may report.
	}
	return err
}

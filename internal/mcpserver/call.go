package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/authz"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/tools"
)

// maxLogged is how many characters of an argument an audit line repeats.
const maxLogged = 1024

const internalError = "The call failed on an internal error, which was logged. Other calls are not affected."

// A caller is the stdio client or HTTP request that a call came from. It travels
// as a context value, since the SDK keeps values but drops cancellation.
type caller struct {
	credential func() gitlab.Credential
	authz.Identity
	// ctx ends when the caller leaves.
	ctx context.Context
	// response is nil on stdio.
	response *response
}

// A response is the answer to the HTTP request that a call came in.
type response struct {
	// asked is when the request arrived, from which the call's time is counted.
	asked time.Time
	// written ends when the results of all its calls have been written.
	written context.Context
	// revoke makes it a 401.
	revoke func(cause error)
}

// lease returns memory and processors for the server's own work for the caller
// of that name. The archive service's work for them has a share of its own: calls
// that had filled a common one would wait for a service that waits for them.
func (s *Server) lease(ctx context.Context, name string) *budget.Lease {
	return s.config.Pool.Lease(budget.WithCaller(ctx, "mcp "+name))
}

type callerKey struct{}

func (c caller) context() context.Context { return context.WithValue(c.ctx, callerKey{}, c) }

func (s *Server) handler(tool tools.Tool) mcp.ToolHandler {
	return func(ctx context.Context, req *mcp.CallToolRequest) (result *mcp.CallToolResult, _ error) {
		from := ctx.Value(callerKey{}).(caller)
		// The SDK ends ctx once it has written the result to stdio.
		start, written := time.Now(), ctx
		if from.response != nil {
			start, written = from.response.asked, from.response.written
		}
		defer reportProgress(ctx, req)()
		cred, share := from.credential(), from.Share
		if from.response == nil {
			share = cred.String() // It tells apart the users of one artifact-proxy.
		}
		lease := s.lease(ctx, share)
		defer func() { context.AfterFunc(written, lease.Release) }()

		ctx, cancel := context.WithDeadline(budget.WithCaller(ctx, share), start.Add(s.config.CallTimeout))
		defer cancel()
		defer context.AfterFunc(from.ctx, cancel)()

		traceparent, _ := req.Params.Meta["traceparent"].(string)
		if traceparent == "" && req.Extra != nil {
			traceparent = req.Extra.Header.Get("Traceparent")
		}
		ctx, end := s.config.Telemetry.ToolCall(ctx, tool.Definition.Name, traceparent)
		call := &tools.Call{Credential: cred, Arguments: req.Params.Arguments, Budget: lease}
		defer func() {
			if cause := recover(); cause != nil {
				s.logPanic(cause)
				call.Outcome, result = tools.Panicked, tools.ErrorResult(internalError)
			}
			end(string(call.Outcome))
			s.audit(ctx, tool.Definition.Name, from.User, call, time.Since(start))
		}()
		if from.Barred != nil {
			call.Outcome = tools.Denied
			return tools.ErrorResult(notSignedIn(from.Barred)), nil
		}
		result = tool.Run(ctx, call)
		if from.response != nil {
			from.response.askToSignIn(call.Err, result)
		}
		return result, nil
	}
}

// askToSignIn acts on a call that failed for its token.
func (r *response) askToSignIn(err error, result *mcp.CallToolResult) {
	switch {
	case gitlab.TokenRefused(err):
		r.revoke(err)
	case errors.Is(err, gitlab.ErrTokenScope):
		// On a 403 a client would sign in again just as before, and show nobody why.
		result.Content[0].(*mcp.TextContent).Text += scopeAdvice
	}
}

// audit logs who asked for what, and how it ended. It leaves out url and
// pattern, either of which may hold a secret.
func (s *Server) audit(ctx context.Context, tool, user string, call *tools.Call, took time.Duration) {
	attrs := []slog.Attr{slog.String("tool", tool), slog.String("caller", call.Credential.String())}
	add := func(key, value string) {
		if value != "" {
			attrs = append(attrs, slog.String(key, fmt.Sprintf("%.*s", maxLogged, value)))
		}
	}
	add("user", user)
	add("project", call.Project)
	if call.JobID != 0 {
		attrs = append(attrs, slog.Int64("job", call.JobID))
	}
	add("path", call.Path)
	add("glob", call.Glob)
	add("outcome", string(call.Outcome))
	attrs = append(attrs, slog.Duration("duration", took))
	level := slog.LevelInfo
	if call.Outcome.IsFault() {
		level = slog.LevelWarn
		add("error", call.Err.Error())
	}
	s.config.Logger.LogAttrs(ctx, level, "tool call", attrs...)
}

// recoverPanics guards what is not a tool. The SDK runs each request on a
// goroutine of its own, where a panic would end the process.
func (s *Server) recoverPanics(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (result mcp.Result, err error) {
		defer func() {
			if cause := recover(); cause != nil {
				s.logPanic(cause)
				result, err = nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: internalError}
			}
		}()
		return next(ctx, method, req)
	}
}

func (s *Server) logPanic(cause any) {
	s.config.Logger.Error("panic", "cause", cause, "stack", string(debug.Stack()))
}

package mcpserver

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/semaphore"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/tools"
)

// maxLogged is how many characters of an argument an audit line repeats.
const maxLogged = 1024

const internalError = "The call failed on an internal error, which was logged. Other calls are not affected."

// A caller is the stdio client or HTTP request that a call came from. It travels
// as a context value, since the SDK keeps values but drops cancellation.
type caller struct {
	credential gitlab.Credential
	ctx        context.Context
	// These are set over HTTP. calls is how many the request may still make.
	calls *semaphore.Weighted
	admit func(size int64) bool
}

type callerKey struct{}

func (c caller) context() context.Context { return context.WithValue(c.ctx, callerKey{}, c) }

func (s *Server) handler(tool tools.Tool) mcp.ToolHandler {
	return func(ctx context.Context, req *mcp.CallToolRequest) (result *mcp.CallToolResult, _ error) {
		from := ctx.Value(callerKey{}).(caller)
		ctx, cancel := context.WithTimeout(ctx, s.config.CallTimeout)
		defer cancel()
		defer context.AfterFunc(from.ctx, cancel)()

		traceparent, _ := req.Params.Meta["traceparent"].(string)
		if traceparent == "" && req.Extra != nil {
			traceparent = req.Extra.Header.Get("Traceparent")
		}
		ctx, end := s.config.Telemetry.ToolCall(ctx, tool.Definition.Name, traceparent)
		call, start := &tools.Call{Credential: from.credential, Arguments: req.Params.Arguments, Admit: from.admit}, time.Now()
		defer func() {
			if cause := recover(); cause != nil {
				s.logPanic(cause)
				call.Outcome, result = tools.Panicked, tools.ErrorResult(internalError)
			}
			end(string(call.Outcome))
			s.audit(ctx, tool.Definition.Name, call, time.Since(start))
		}()
		if from.calls != nil && !from.calls.TryAcquire(1) {
			call.Outcome = tools.OverLimit
			return tools.ErrorResult(fmt.Sprintf("A batch may hold at most %d tool calls. Send this one again.", maxBatchCalls)), nil
		}
		return tool.Run(ctx, call), nil
	}
}

// audit logs who asked for what, and how it ended. It leaves out url and
// pattern, either of which may hold a secret.
func (s *Server) audit(ctx context.Context, tool string, call *tools.Call, took time.Duration) {
	attrs := []slog.Attr{slog.String("tool", tool), slog.String("caller", call.Credential.String())}
	add := func(key, value string) {
		if value != "" {
			attrs = append(attrs, slog.String(key, fmt.Sprintf("%.*s", maxLogged, value)))
		}
	}
	add("user", call.User)
	add("project", call.Project)
	if call.JobID != 0 {
		attrs = append(attrs, slog.Int64("job", call.JobID))
	}
	add("path", call.Path)
	add("glob", call.Glob)
	add("outcome", string(call.Outcome))
	attrs = append(attrs, slog.Duration("duration", took))
	level := slog.LevelInfo
	if call.Fault != nil {
		level = slog.LevelWarn
		add("error", call.Fault.Error())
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

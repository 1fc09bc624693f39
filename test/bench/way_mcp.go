package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"gitlab.com/artifact-proxy/artifact-proxy/test/stack"
)

const (
	viaMCP    = "MCP"
	viaRawMCP = "MCP, undecoded"
)

// A toolCaller returns the text of a tool's result.
type toolCaller func(t *trial, tool string, args stack.Args) (string, error)

// mcpWay is the SDK's client on stdio, with the service inside artifact-mcp.
func mcpWay() way {
	return way{name: viaMCP, start: func(b *bench) (*reader, error) {
		s, err := b.startMCP()
		if err != nil {
			return nil, err
		}
		call := toolCaller(func(_ *trial, tool string, args stack.Args) (string, error) { return s.Call(b.ctx, tool, args) })
		return &reader{ask: call.ask, peak: processPeak(s.MCP), close: s.Close}, nil
	}}
}

func (b *bench) startMCP() (*stack.Stack, error) {
	return b.bin.Start(b.ctx, stack.Config{GitLabURL: b.gitlab.URL, Token: gitlabToken})
}

func processPeak(p *stack.Process) func() int64 { return func() int64 { return peakRSS(p.Pid()) } }

// rawMCPWay stops the clock at the answer's last byte, and so leaves out the time
// that a client takes to decode it.
func rawMCPWay() way {
	return way{name: viaRawMCP, start: func(b *bench) (*reader, error) {
		return rawReader(startChild(b.bin.Command("artifact-mcp", b.gitlabEnv())))
	}}
}

func (b *bench) gitlabEnv() []string {
	return []string{"GITLAB_URL=" + b.gitlab.URL, "GITLAB_TOKEN=" + gitlabToken, stack.SecretEnv}
}

// rawReader opens an MCP session with a server that has just been started.
func rawReader(server *child, err error) (*reader, error) {
	if err != nil {
		return nil, err
	}
	_, err = server.exchange(startTrial(), "initialize", stack.Args{
		"protocolVersion": "2025-11-25", "capabilities": stack.Args{}, "clientInfo": stack.Args{"name": "bench", "version": "1"},
	})
	if err == nil {
		_, err = io.WriteString(server.in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n")
	}
	if err != nil {
		return nil, errors.Join(err, server.close())
	}
	call := toolCaller(func(t *trial, tool string, args stack.Args) (string, error) {
		return server.exchange(t, "tools/call", stack.Args{"name": tool, "arguments": args})
	})
	return &reader{ask: call.ask, peak: server.peak, close: server.close}, nil
}

// exchange makes one JSON-RPC call, and returns the text block of its result, if any.
func (c *child) exchange(t *trial, method string, params stack.Args) (string, error) {
	id := t.began.UnixMicro()
	if err := json.NewEncoder(c.in).Encode(stack.Args{"jsonrpc": "2.0", "id": id, "method": method, "params": params}); err != nil {
		return "", err
	}
	line, err := c.out.ReadSlice('\n')
	t.stop()
	if err != nil {
		return "", err
	}
	var answer struct {
		Result *struct {
			Content [1]struct{ Text string }
			IsError bool
		}
	}
	if err := json.Unmarshal(line, &answer); err != nil || answer.Result == nil || answer.Result.IsError {
		return "", fmt.Errorf("%s failed: %.500s", method, line)
	}
	return answer.Result.Content[0].Text, nil
}

func (call toolCaller) ask(t *trial, j job, q query) error {
	tool, args := "get_artifact_file", stack.Args{"artifact_path": q.Path}
	switch {
	case q.Verb == list:
		tool, args = "list_artifact_files", stack.Args{"glob": q.Path, "limit": q.Limit}
	case q.Verb == search:
		tool, args = "search_artifact_files", stack.Args{"glob": q.Path, "limit": pageLimit, "pattern": q.Pattern}
	case q.Verb == tail:
		args["tail_lines"] = q.Limit
	case q.Verb == lines:
		args["start_line"], args["line_limit"] = q.Offset+1, q.Length
	case q.Length > 0:
		args["byte_offset"], args["byte_limit"] = q.Offset, q.Length
	case q.want.size > smallWindow/2: // The default result may not hold it, once encoded.
		args["byte_limit"] = q.want.size
	}
	args["url"] = j.webURL
	text, err := call(t, tool, args)
	t.stop()
	if err != nil {
		return err
	}
	return writeResult(t, text)
}

// writeResult writes the substance of any tool's result.
func writeResult(w io.Writer, text string) error {
	var result struct {
		Content string
		Files   []struct {
			Path string
			Size int64
		}
		Matches []struct {
			Path, Text string
			Line       int64
		}
		Jobs []struct{ Name string }
	}
	if err := json.Unmarshal([]byte(text), &result); err != nil {
		return err
	}
	for _, f := range result.Files {
		writeEntry(w, f.Path, f.Size)
	}
	for _, m := range result.Matches {
		writeMatch(w, m.Path, m.Line, m.Text)
	}
	for _, j := range result.Jobs {
		fmt.Fprintln(w, j.Name)
	}
	_, err := io.WriteString(w, result.Content)
	return err
}

package tools

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// MaxByteLimit is the largest window of get_artifact_file, as in GitLab's own tool.
const MaxByteLimit = 1 << 20

const (
	// windowFrameBytes is more than a window's metadata and hints usually take.
	windowFrameBytes = 1536
	// plainWindowBytes of a file are read for a default plain window, as most of them may be dropped.
	plainWindowBytes = 8 * pageBytes
)

type windowArguments struct {
	fileArguments
	ByteOffset int64  `json:"byte_offset"`
	ByteLimit  int32  `json:"byte_limit"`
	TailLines  int64  `json:"tail_lines"`
	StartLine  int64  `json:"start_line"`
	LineLimit  int64  `json:"line_limit"`
	Encoding   string `json:"encoding"`
	Plain      bool   `json:"plain"`
}

type window struct {
	Path        string         `json:"path"`
	JobID       int64          `json:"job_id"`
	Metadata    windowMetadata `json:"metadata"`
	Instruction string         `json:"system_instruction,omitempty"`
	Notes       []string       `json:"notes,omitempty"`
	Content     string         `json:"content"`
}

type windowMetadata struct {
	TotalBytes    *int64 `json:"total_bytes,omitempty"`
	Returned      span   `json:"returned"`
	Truncated     bool   `json:"truncated"`
	TotalLines    *int64 `json:"total_lines,omitempty"`
	ReturnedLines span   `json:"returned_lines,omitzero"`
	StartsMidLine bool   `json:"starts_mid_line,omitempty"`
	Decompressed  bool   `json:"decompressed,omitempty"`
	Encoding      string `json:"encoding,omitempty"`
	InvalidBytes  int64  `json:"invalid_bytes,omitempty"`
	DroppedBytes  *int64 `json:"dropped_bytes,omitempty"`
}

type span struct {
	Start int64 `json:"start"`
	End   int64 `json:"end"`
}

func (t *toolbox) getArtifactFile() Tool {
	byteLimit := integer("byte_limit", "Most bytes to return. Best left out: clients cut long results.", 1, MaxByteLimit)
	if t.DefaultByteLimit != 0 {
		byteLimit = byteLimit.byDefault(t.DefaultByteLimit)
	}
	return define("get_artifact_file",
		"Read a text file from a CI job's artifacts archive, of any size. For a long log, use tail_lines or search_artifact_files "+
			"before paging. A truncated result says how to go on. Compressed files are read as their content. "+
			"Report artifacts (junit, dotenv) are not in the archive.",
		jobSchema(
			pathProperty(),
			integer("byte_offset", "First byte to read", 0, unbounded),
			byteLimit,
			integer("tail_lines", "Read the last N lines, instead of byte_offset", 1, unbounded),
			integer("start_line", "Read from this line, instead of byte_offset", 1, unbounded),
			integer("line_limit", "Most lines to return from start_line", 1, unbounded),
			encodingProperty(),
			boolean("plain", "Drop colour codes and overwritten progress lines"),
		),
		t.readWindow)
}

func encodingProperty() property {
	return str("encoding", "Such as windows-1252 or utf-16le. utf-8 allows NULs.")
}

func (t *toolbox) readWindow(ctx context.Context, call *Call, in windowArguments) (*mcp.CallToolResult, error) {
	byLine := in.StartLine != 0 || in.LineLimit != 0
	switch {
	case in.TailLines != 0 && byLine:
		return nil, invalidf("Provide either tail_lines, or start_line and line_limit, not both.")
	case in.ByteOffset != 0 && (in.TailLines != 0 || byLine):
		return nil, invalidf("Provide either byte_offset, or lines (tail_lines, start_line, line_limit), not both.")
	case byLine:
		in.StartLine = max(in.StartLine, 1)
	}
	if err := call.expect(ctx, int(in.ByteLimit)); err != nil {
		return nil, err
	}
	grant, err := t.authorizeFile(ctx, call, in.fileArguments)
	if err != nil {
		return nil, err
	}
	query := client.TextQuery{
		Path: call.Path, ByteLimit: in.ByteLimit, Encoding: in.Encoding, Plain: in.Plain,
		ByteOffset: in.ByteOffset, StartLine: in.StartLine, LineLimit: in.LineLimit, TailLines: in.TailLines,
	}
	read := func() (window, error) {
		got, err := t.Archives.ReadText(ctx, grant, query)
		if err != nil {
			return window{}, err
		}
		return newWindow(call.JobID, query, got), nil
	}
	if query.ByteLimit != 0 {
		w, err := read()
		return jsonResult(w), err
	}

	if query.ByteLimit = pageBytes; in.Plain {
		query.ByteLimit = plainWindowBytes
	}
	// room returns what is left for content beside a path and the rest of the frame.
	room := func(path string, frame int) int32 {
		return int32(max(1, pageBytes-len(call.choiceMember())-text.JSONLen(path)-frame))
	}
	query.JSONLimit = room(call.Path, windowFrameBytes)
	w, err := read()
	if err == nil && len(text.JSON(w))+len(call.choiceMember()) > pageBytes {
		// The path as listed is much longer than it was typed.
		query.JSONLimit = room(w.Path, 2*windowFrameBytes)
		w, err = read()
	}
	return jsonResult(w), err
}

func newWindow(jobID int64, query client.TextQuery, got *pb.ReadTextResponse) window {
	w := window{
		Path: got.GetPath(), JobID: jobID, Instruction: continuation(query, got), Notes: windowNotes(query, got), Content: got.GetContent(),
		Metadata: windowMetadata{
			TotalBytes:    got.TotalBytes,
			Returned:      span{got.GetStart(), got.GetEnd()},
			ReturnedLines: span{got.GetFirstLine(), got.GetLastLine()},
			StartsMidLine: got.GetStartsMidLine(),
			Decompressed:  got.GetDecompressed(),
			InvalidBytes:  got.GetInvalidBytes(),
		},
	}
	w.Metadata.Truncated = w.Instruction != ""
	if query.StartLine != 0 || query.TailLines != 0 {
		w.Metadata.TotalLines = got.TotalLines
	}
	if query.Plain {
		w.Metadata.DroppedBytes = new(got.GetInvisibleBytes())
	}
	if got.GetEncoding() != text.UTF8.String() {
		w.Metadata.Encoding = got.GetEncoding()
	}
	return w
}

package tools

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// MaxByteLimit is the largest window of get_artifact_file, as in GitLab's own tool.
const MaxByteLimit = 1 << 20

type windowArguments struct {
	fileArguments
	ByteOffset int64 `json:"byte_offset"`
	ByteLimit  int32 `json:"byte_limit"`
	TailLines  int64 `json:"tail_lines"`
	StartLine  int64 `json:"start_line"`
	LineLimit  int64 `json:"line_limit"`
}

type window struct {
	Path        string         `json:"path"`
	JobID       int64          `json:"job_id"`
	Metadata    windowMetadata `json:"metadata"`
	Instruction string         `json:"system_instruction,omitempty"`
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
}

type span struct {
	Start int64 `json:"start"`
	End   int64 `json:"end"`
}

func (t *toolbox) getArtifactFile() Tool {
	return define("get_artifact_file",
		"Read a text file from a CI job's artifacts archive, of any size. For a long log, use tail_lines or search_artifact_files "+
			"before paging. A truncated result says how to go on. Gzip files are read as their content. "+
			"Report artifacts (junit, dotenv) are not in the archive.",
		jobSchema(
			pathProperty(),
			integer("byte_offset", "First byte to read", 0, unbounded),
			integer("byte_limit", "Most bytes to return, also when reading by line", 1, MaxByteLimit).byDefault(cmp.Or(t.DefaultByteLimit, MaxByteLimit)),
			integer("tail_lines", "Read the last N lines, instead of byte_offset", 1, unbounded),
			integer("start_line", "Read from this line, instead of byte_offset", 1, unbounded),
			integer("line_limit", "Most lines to return from start_line", 1, unbounded),
		),
		t.readWindow)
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
		Path: call.Path, ByteLimit: in.ByteLimit,
		ByteOffset: in.ByteOffset, StartLine: in.StartLine, LineLimit: in.LineLimit, TailLines: in.TailLines,
	}
	got, err := t.Archives.ReadText(ctx, grant, query)
	if err != nil {
		return nil, err
	}
	return jsonResult(newWindow(call.JobID, query, got)), nil
}

func newWindow(jobID int64, query client.TextQuery, got *pb.ReadTextResponse) window {
	w := window{
		Path: got.GetPath(), JobID: jobID, Instruction: continuation(query, got), Content: got.GetContent(),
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
	if got.GetEncoding() != text.UTF8.String() {
		w.Metadata.Encoding = got.GetEncoding()
	}
	return w
}

// continuation says how to get what a window leaves out, if anything.
func continuation(query client.TextQuery, got *pb.ReadTextResponse) string {
	if query.TailLines != 0 && got.GetCut() {
		from := max(0, got.GetStart()-int64(query.ByteLimit))
		return fmt.Sprintf(`Tail truncated to byte_limit, keeping the end. Before it: %d bytes. `+
			`For what precedes it, call again without tail_lines, with {"byte_offset": %d} and {"byte_limit": %d}.`,
			got.GetStart(), from, got.GetStart()-from)
	}
	if !got.GetMore() {
		return ""
	}
	notice := "Artifact file truncated."
	if got.TotalBytes != nil {
		notice += fmt.Sprintf(" Remaining: %d bytes.", got.GetTotalBytes()-got.GetEnd())
	}
	switch offset := fmt.Sprintf(`{"byte_offset": %d}`, got.GetEnd()); {
	case query.StartLine == 0:
		return notice + " Call again with " + offset + "."
	case strings.HasSuffix(got.GetContent(), "\n"):
		return notice + fmt.Sprintf(` Call again with {"start_line": %d}, or with %s in place of start_line and line_limit.`, got.GetLastLine()+1, offset)
	default:
		return notice + fmt.Sprintf(` Line %d is longer than byte_limit. For its rest, call again with %s in place of start_line and line_limit; `+
			`to skip it, with {"start_line": %d}.`, got.GetLastLine(), offset, got.GetLastLine()+1)
	}
}

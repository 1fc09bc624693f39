package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

const (
	// defaultMatches is enough to show a pattern; more calls for a better one.
	defaultMatches = 50
	// maxMatches keeps the largest page under 1 MiB.
	maxMatches = 1000
)

type searchArguments struct {
	listArguments
	Pattern      string `json:"pattern"`
	IgnoreCase   bool   `json:"ignore_case"`
	ContextLines int32  `json:"context_lines"`
}

type matchList struct {
	JobID         int64          `json:"job_id"`
	FilesSearched int64          `json:"files_searched"`
	BytesSearched int64          `json:"bytes_searched"`
	Stopped       string         `json:"stopped"`
	Skipped       []skippedFiles `json:"skipped,omitempty"`
	NextCursor    string         `json:"next_cursor,omitempty"`
	Instruction   string         `json:"system_instruction,omitempty"`
	Matches       []match        `json:"matches"`
}

type skippedFiles struct {
	Reason   string   `json:"reason"`
	Files    int64    `json:"files"`
	Examples []string `json:"examples,omitempty"`
}

type match struct {
	Path       string   `json:"path"`
	Line       int64    `json:"line"`
	ByteOffset int64    `json:"byte_offset"`
	Clipped    bool     `json:"clipped,omitempty"`
	Before     []string `json:"before,omitempty"`
	Text       string   `json:"text"`
	After      []string `json:"after,omitempty"`
}

func (t *toolbox) searchArtifactFiles() Tool {
	return define("search_artifact_files",
		"Search the text files in a CI job's artifacts archive, like grep, however large they are. Colour codes are ignored. "+
			"Says what it skipped. To read round a match, pass its path and line to get_artifact_file.",
		jobSchema(
			str("pattern", "RE2 regular expression, matched against each line").needed(),
			globProperty(),
			boolean("ignore_case", "Ignore letter case"),
			integer("context_lines", "Lines to show before and after each match", 0, text.MaxContext),
			integer("limit", "Most matches to return", 1, maxMatches).byDefault(defaultMatches),
			cursorProperty(),
		),
		t.search)
}

func (t *toolbox) search(ctx context.Context, call *Call, in searchArguments) (*mcp.CallToolResult, error) {
	grant, err := t.authorizeGlob(ctx, call, in.jobArguments, in.Glob)
	if err != nil {
		return nil, err
	}
	query := &pb.SearchRequest{
		Pattern: in.Pattern, Glob: call.Glob, IgnoreCase: in.IgnoreCase, ContextLines: in.ContextLines, Cursor: in.Cursor, Limit: in.Limit,
	}
	budget := in.budget(defaultMatches)
	return call.pageResult(ctx, budget, func(itemBytes int32) (json.RawMessage, error) {
		query.PageBytes = itemBytes
		found, err := t.Archives.SearchPage(ctx, grant, query)
		if err != nil {
			return nil, err
		}
		list := newMatchList(found, budget-frameBytes)
		list.JobID = call.JobID
		if list.FilesSearched == 0 && list.Instruction == "" && call.Glob != "" && in.Cursor == "" {
			list.Instruction = noFileHint(call.Glob)
		}
		return encode(list), nil
	})
}

func newMatchList(found *pb.SearchResponse, itemBytes int) matchList {
	summary := found.GetSummary()
	list := matchList{
		FilesSearched: summary.GetFilesSearched(), BytesSearched: summary.GetBytesSearched(),
		NextCursor: found.GetNextCursor(), Matches: make([]match, len(found.GetMatches())),
	}
	for i, m := range found.GetMatches() {
		list.Matches[i] = match{
			Path: m.GetPath(), Line: m.GetLine(), ByteOffset: m.GetByteOffset(), Clipped: m.GetClipped(),
			Before: lineTexts(m.GetBefore()), Text: m.GetText(), After: lineTexts(m.GetAfter()),
		}
	}
	if len(list.Matches) == 1 {
		list.Matches[0].shrink(itemBytes)
	}
	var hints []string
	switch summary.GetStop() {
	case pb.Stop_STOP_COMPLETE:
		list.Stopped = "complete"
	case pb.Stop_STOP_PAGE_FULL:
		list.Stopped, hints = "page_full", []string{"There are more matches. " + nextPageHint + ", or narrow pattern or glob."}
	case pb.Stop_STOP_BYTE_LIMIT:
		list.Stopped, hints = "byte_limit", []string{"Not everything was searched: one call may scan only so many bytes. " + nextPageHint + "."}
	default:
		list.Stopped, hints = "time_limit", []string{"Not everything was searched: the call ran out of time. " + nextPageHint + "."}
	}
	for _, skipped := range summary.GetSkipped() {
		reason, hint := describeSkipped(skipped)
		examples := fitting(skipped.GetExamples(), sideBytes/len(summary.GetSkipped()))
		list.Skipped = append(list.Skipped, skippedFiles{Reason: reason, Files: skipped.GetFiles(), Examples: examples})
		hints = append(hints, hint)
	}
	list.Instruction = strings.Join(hints, " ")
	return list
}

// shrink fits a match into budget bytes: the service sends a page's first match
// whatever its size. Context goes first, from the outside in.
func (m *match) shrink(budget int) {
	for len(encode(m)) > budget {
		switch {
		case len(m.Before) > len(m.After):
			m.Before = m.Before[1:]
		case len(m.After) > 0:
			m.After = m.After[:len(m.After)-1]
		case m.Text != "":
			m.Text = strings.ToValidUTF8(m.Text[:len(m.Text)/2], "")
		default:
			return
		}
		m.Clipped = true
	}
}

func lineTexts(lines []*pb.Line) (texts []string) {
	for _, line := range lines {
		texts = append(texts, line.GetText())
	}
	return texts
}

func describeSkipped(skipped *pb.Skipped) (reason, hint string) {
	count := fmt.Sprintf("%d file(s)", skipped.GetFiles())
	switch skipped.GetReason() {
	case pb.SkipReason_SKIP_REASON_BINARY:
		return "binary", "Not searched: " + count + " of binary data." + zipHint(skipped)
	case pb.SkipReason_SKIP_REASON_EXCLUDED:
		return "excluded", "Not searched: " + count + " excluded from AI context by this project's settings."
	case pb.SkipReason_SKIP_REASON_CORRUPT:
		return "corrupt", "Not searched to the end: " + count + " with damaged data."
	case pb.SkipReason_SKIP_REASON_LONG_LINE:
		return "long_line", "Searched in pieces, so that a very long hit may be missed: " + count + " with a line over 8 MiB."
	default:
		return "unsupported", "Not searched: " + count + " that cannot be read, such as symlinks and encrypted files."
	}
}

// zipHint points into a skipped zip, if there is one or may be one.
func zipHint(binary *pb.Skipped) string {
	examples := binary.GetExamples()
	isOuterZip := func(path string) bool { return looksLikeZip(path) && !strings.Contains(path, entrypath.InnerSeparator) }
	if i := slices.IndexFunc(examples, isOuterZip); i >= 0 {
		return " To search inside a zip, call again with " + innerGlob(examples[i]) + "."
	}
	if binary.GetFiles() > int64(len(examples)) {
		return " If one is a zip, search inside it with " + innerGlob("outer.zip") + "."
	}
	return ""
}

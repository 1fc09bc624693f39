package tools

import (
	"context"
	"errors"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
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
	Literal      bool   `json:"literal"`
	Exclude      string `json:"exclude"`
	Encoding     string `json:"encoding"`
	FilesOnly    bool   `json:"files_only"`
	IgnoreCase   bool   `json:"ignore_case"`
	ContextLines int32  `json:"context_lines"`
}

type matchList struct {
	JobID         int64  `json:"job_id"`
	FilesSearched int64  `json:"files_searched"`
	BytesSearched int64  `json:"bytes_searched"`
	Stopped       string `json:"stopped"`
	gaps
	NextCursor  string `json:"next_cursor,omitempty"`
	Instruction string `json:"system_instruction,omitempty"`
	// One of these is nil.
	Matches []match       `json:"matches,omitzero"`
	Files   []matchedFile `json:"files,omitzero"`
}

type matchedFile struct {
	Path    string `json:"path"`
	Matches int64  `json:"matches"`
}

type match struct {
	Path       string `json:"path"`
	Line       int64  `json:"line"`
	ByteOffset int64  `json:"byte_offset"`
	excerpt
}

func (t *toolbox) searchArtifactFiles() Tool {
	return define("search_artifact_files",
		"Search the text files in a CI job's artifacts archive, like grep, however large they are. Colour codes are ignored. "+
			"Says what it skipped. To read round a match, pass its path and line (byte_offset if clipped) to get_artifact_file.",
		jobSchema(
			str("pattern", "RE2 regular expression, matched against each line").needed(),
			boolean("literal", "pattern is plain text"),
			boolean("ignore_case", "Ignore letter case"),
			globProperty(),
			str("exclude", "Glob of files to leave out, such as **/*.{js,css,html}"),
			encodingProperty(),
			integer("context_lines", "Lines to show before and after each match", 0, text.MaxContext),
			boolean("files_only", "Only each file's count of matching lines"),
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
		Pattern: in.Pattern, Literal: in.Literal, IgnoreCase: in.IgnoreCase, Glob: call.Glob, Encoding: in.Encoding, Cursor: in.Cursor,
	}
	if in.Exclude != "" {
		query.ExcludeGlobs = []string{in.Exclude}
	}
	if in.FilesOnly {
		query.Output = pb.Output_OUTPUT_COUNTS
	} else {
		query.ContextLines = in.ContextLines
	}
	return pageResult(ctx, call, in.Limit, in.budget(defaultMatches), func(limit, itemBytes int32) (*matchList, error) {
		query.Limit, query.PageBytes = limit, itemBytes
		found, err := t.Archives.SearchPage(ctx, grant, query)
		if err != nil {
			return nil, explainPattern(err, in)
		}
		return newMatchList(call, in, found), nil
	})
}

// explainPattern adds the way out to the refusal of a pattern that does not parse.
func explainPattern(err error, in searchArguments) error {
	failure, ok := errors.AsType[*client.Error](err)
	if ok && !in.Literal && failure.GetReason() == pb.Reason_REASON_INVALID_REQUEST && strings.HasPrefix(failure.Error(), "invalid pattern") {
		return invalidf("Invalid argument: %v. %s", failure, literalHint)
	}
	return err
}

func newMatchList(call *Call, in searchArguments, found *pb.SearchResponse) *matchList {
	summary := found.GetSummary()
	list := &matchList{
		JobID: call.JobID, FilesSearched: summary.GetFilesSearched(), BytesSearched: summary.GetBytesSearched(),
		Stopped:    strings.ToLower(strings.TrimPrefix(summary.GetStop().String(), "STOP_")),
		gaps:       newGaps(summary.GetSkipped(), summary.GetCaveats()),
		NextCursor: found.GetNextCursor(), Instruction: searchInstruction(call, in, found),
	}
	if in.FilesOnly {
		list.Files = make([]matchedFile, len(found.GetCounts()))
		for i, count := range found.GetCounts() {
			list.Files[i] = matchedFile{Path: shownPath(count.GetPath()), Matches: count.GetLines()}
		}
		return list
	}
	list.Matches = make([]match, len(found.GetMatches()))
	for i, m := range found.GetMatches() {
		list.Matches[i] = match{
			Path: shownPath(m.GetPath()), Line: m.GetLine(), ByteOffset: m.GetByteOffset(),
			excerpt: excerpt{Clipped: m.GetClipped(), Before: lineTexts(m.GetBefore()), Text: m.GetText(), After: lineTexts(m.GetAfter())},
		}
	}
	return list
}

func lineTexts(lines []*pb.Line) (texts []string) {
	for _, line := range lines {
		texts = append(texts, line.GetText())
	}
	return texts
}

func (l *matchList) items(size int) (all, fit int) {
	return len(l.Matches) + len(l.Files), len(fitting(l.Matches, size)) + len(fitting(l.Files, size))
}

// shrink is for a page's first match, which the service sends whatever its size.
// Its context goes first.
func (l *matchList) shrink(size int) {
	tooLarge := func() bool { return len(text.JSON(l)) >= size }
	if len(l.Matches) > 0 {
		l.Matches[0].dropContext(tooLarge)
	}
	if tooLarge() {
		l.dropExamples()
	}
	if len(l.Matches) > 0 {
		for m := &l.Matches[0]; m.Text != "" && tooLarge(); m.Clipped = true {
			m.Text = strings.ToValidUTF8(m.Text[:len(m.Text)/2], "")
		}
	}
}

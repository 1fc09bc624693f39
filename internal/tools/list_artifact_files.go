package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

const (
	// defaultFiles of ordinary paths take about half of a page's bytes.
	defaultFiles = 200
	// maxFiles is the most that the service sends at once.
	maxFiles = 10_000
)

type listArguments struct {
	jobArguments
	pageArguments
	Glob string `json:"glob"`
}

type fileList struct {
	JobID       int64  `json:"job_id"`
	TotalFiles  int64  `json:"total_files"`
	NextCursor  string `json:"next_cursor,omitempty"`
	Instruction string `json:"system_instruction,omitempty"`
	gaps
	Directories []directoryTotal `json:"directories,omitempty"`
	Files       []listedFile     `json:"files"`
}

type directoryTotal struct {
	Path  string `json:"path"`
	Files int64  `json:"files"`
	Size  int64  `json:"size"`
}

type listedFile struct {
	Path            string `json:"path"`
	Size            int64  `json:"size"`
	Type            string `json:"type,omitempty"`
	LinkTarget      string `json:"link_target,omitempty"`
	Unreadable      string `json:"unreadable,omitempty"`
	HidesDuplicates bool   `json:"hides_duplicates,omitempty"`
	CutShort        bool   `json:"cut_short,omitempty"`
}

func (t *toolbox) listArtifactFiles() Tool {
	return define("list_artifact_files",
		"List the paths and sizes in a CI job's artifacts archive, sorted. A cut list gives totals per directory, to narrow down with glob.",
		jobSchema(globProperty(), integer("limit", "Most files to return", 1, maxFiles).byDefault(defaultFiles), cursorProperty()),
		t.listFiles)
}

func (t *toolbox) listFiles(ctx context.Context, call *Call, in listArguments) (*mcp.CallToolResult, error) {
	grant, err := t.authorizeGlob(ctx, call, in.jobArguments, in.Glob)
	if err != nil {
		return nil, err
	}
	return pageResult(ctx, call, in.Limit, in.budget(defaultFiles), func(limit, itemBytes int32) (*fileList, error) {
		listing, err := t.Archives.List(ctx, grant, client.ListQuery{Glob: call.Glob, Cursor: in.Cursor, Limit: limit, PageBytes: itemBytes})
		if err != nil {
			return nil, err
		}
		return newFileList(call, listing), nil
	})
}

func newFileList(call *Call, listing *pb.ListEntriesResponse) *fileList {
	list := &fileList{
		JobID: call.JobID, TotalFiles: listing.GetTotalEntries(), NextCursor: listing.GetNextCursor(),
		Instruction: listInstruction(call, listing), gaps: newGaps(listing.GetSkipped(), listing.GetCaveats()),
		Files: make([]listedFile, len(listing.GetEntries())),
	}
	for i, entry := range listing.GetEntries() {
		file := listedFile{
			Path: shownPath(entry.GetPath()), Size: entry.GetSize(), LinkTarget: clip(entry.GetLinkTarget(), maxHintPath),
			Unreadable: entry.GetUnreadable(), HidesDuplicates: entry.GetHidesDuplicates(), CutShort: entry.GetCutShort(),
		}
		switch entry.GetType() {
		case pb.EntryType_ENTRY_TYPE_DIRECTORY:
			file.Type = "directory"
		case pb.EntryType_ENTRY_TYPE_SYMLINK:
			file.Type = "symlink"
		}
		list.Files[i] = file
	}
	for _, dir := range listing.GetDirectories() {
		list.Directories = append(list.Directories, directoryTotal{Path: dir.GetPath(), Files: dir.GetEntries(), Size: dir.GetSize()})
	}
	list.Directories = fitting(list.Directories, sideBytes)
	return list
}

func (l *fileList) items(size int) (all, fit int) { return len(l.Files), len(fitting(l.Files, size)) }

func (l *fileList) shrink(size int) {
	if len(text.JSON(l)) >= size {
		l.Directories = nil
		l.dropExamples()
	}
}

func listInstruction(call *Call, listing *pb.ListEntriesResponse) string {
	var hints []string
	switch {
	case listing.GetNextCursor() != "":
		hints = append(hints, "List truncated. "+nextPageHint+", or narrow it with a glob such as DIRECTORY/** or **/*.log.")
	case listing.GetTotalEntries() == 0 && call.Glob != "":
		hints = append(hints, noFileHint(call.Glob))
	}
	for _, skipped := range listing.GetSkipped() {
		hints = append(hints, skippedHint("Not opened: ", skipped))
	}
	for _, caveat := range listing.GetCaveats() {
		hints = append(hints, caveatHint(call, caveat))
	}
	if slices.ContainsFunc(listing.GetEntries(), (*pb.Entry).GetHidesDuplicates) {
		hints = append(hints, "Where hides_duplicates is set, a later entry has the same name. Only the first is listed, read and searched."+downloadForHint(call, "the others"))
	}
	var archives []string
	for _, entry := range listing.GetEntries() {
		if entry.GetType() == pb.EntryType_ENTRY_TYPE_FILE && entry.GetUnreadable() == "" && entrypath.LooksLikeArchive(entry.GetPath()) {
			archives = append(archives, entry.GetPath())
		}
	}
	if len(archives) > 0 {
		hints = append(hints, fmt.Sprintf("%d file(s) here look like archives. To list or search inside one, add !/** to its path, as in %s.",
			len(archives), innerGlob(archives[0])))
	}
	return strings.Join(hints, " ")
}

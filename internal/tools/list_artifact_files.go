package tools

import (
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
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
	JobID       int64            `json:"job_id"`
	TotalFiles  int64            `json:"total_files"`
	NextCursor  string           `json:"next_cursor,omitempty"`
	Instruction string           `json:"system_instruction,omitempty"`
	Directories []directoryTotal `json:"directories,omitempty"`
	Files       []listedFile     `json:"files"`
}

type directoryTotal struct {
	Path  string `json:"path"`
	Files int64  `json:"files"`
	Size  int64  `json:"size"`
}

type listedFile struct {
	Path       string `json:"path"`
	Size       int64  `json:"size"`
	Type       string `json:"type,omitempty"`
	Unreadable string `json:"unreadable,omitempty"`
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
	return call.pageResult(ctx, in.budget(defaultFiles), func(itemBytes int32) (json.RawMessage, error) {
		listing, err := t.Archives.List(ctx, grant, client.ListQuery{Glob: call.Glob, Cursor: in.Cursor, Limit: in.Limit, PageBytes: itemBytes})
		if err != nil {
			return nil, err
		}
		return encode(newFileList(call, listing)), nil
	})
}

func newFileList(call *Call, listing *pb.ListEntriesResponse) fileList {
	list := fileList{
		JobID: call.JobID, TotalFiles: listing.GetTotalEntries(), NextCursor: listing.GetNextCursor(),
		Files: make([]listedFile, len(listing.GetEntries())),
	}
	for i, entry := range listing.GetEntries() {
		// A longer path cannot be read, and could fill the page alone.
		file := listedFile{Path: clip(entry.GetPath(), entrypath.MaxLength), Size: entry.GetSize(), Unreadable: entry.GetUnreadable()}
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
	switch {
	case list.NextCursor != "":
		list.Instruction = "List truncated. " + nextPageHint + ", or narrow it with a glob such as DIRECTORY/** or **/*.log."
	case list.TotalFiles == 0 && call.Glob != "":
		list.Instruction = noFileHint(call.Glob)
	}
	return list
}

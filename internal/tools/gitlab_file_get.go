package tools

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
)

const (
	// defaultChars holds nearly any source file; maxChars is about the largest
	// window of get_artifact_file.
	defaultChars = 100_000
	maxChars     = 1_000_000

	// Git LFS takes a file for a pointer if it starts so and is under this size.
	lfsPointerStart = "version https://git-lfs.github.com/spec/"
	lfsPointerSize  = 1024
)

type repositoryArguments struct {
	Project  string `json:"project"`
	Path     string `json:"path"`
	Ref      string `json:"ref"`
	MaxChars int    `json:"maxChars"`
}

type repositoryFile struct {
	Path      string  `json:"path"`
	Ref       string  `json:"ref"`
	Size      int     `json:"size"`
	Truncated bool    `json:"truncated"`
	URL       string  `json:"url"`
	DryRun    bool    `json:"dryRun,omitempty"`
	Content   *string `json:"content,omitempty"`
}

func (t *toolbox) gitlabFileGet() Tool {
	tool := define("gitlab_file_get",
		"Read one text file from a GitLab repository at a branch, tag or commit, by default the project's default branch. "+
			"Pass a merge request's source branch as ref to see the file as it does. Output is capped, and a truncated read says so.",
		object(
			str("project", "Project id or full path, such as group/app").needed(),
			str("path", "Path from the repository's root, such as src/app.ts").needed(),
			str("ref", "Branch, tag or commit SHA"),
			integer("maxChars", "Most characters to return", 1, maxChars).byDefault(defaultChars),
		),
		t.readRepositoryFile)
	tool.Definition.OutputSchema = object(
		str("path", "").needed(),
		str("ref", "").needed(),
		integer("size", "Characters returned", 0, unbounded).needed(),
		boolean("truncated", "").needed(),
		str("url", ""),
		boolean("dryRun", ""),
		str("content", ""),
	)
	return tool
}

func (t *toolbox) readRepositoryFile(ctx context.Context, call *Call, in repositoryArguments) (*mcp.CallToolResult, error) {
	call.Project, call.Path = in.Project, in.Path
	if err := entrypath.Validate(in.Path); err != nil {
		return nil, invalidf("path %v: %s", err, quote(in.Path))
	}
	ref := strings.TrimSpace(in.Ref)
	file := repositoryFile{Path: strings.TrimPrefix(path.Clean(strings.TrimSpace(in.Path)), "/")}
	if t.DryRun {
		request, err := t.GitLab.RawFileURL(in.Project, file.Path, ref)
		file.Ref, file.URL, file.DryRun = cmp.Or(ref, "HEAD"), request, true
		return jsonResult(file), err
	}
	if err := call.expect(ctx, in.MaxChars); err != nil {
		return nil, err
	}
	project, err := t.authorizeRepositoryFile(ctx, call)
	if err != nil {
		return nil, err
	}
	body, err := t.GitLab.RawFile(ctx, call.Credential, in.Project, file.Path, ref)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	file.Ref = cmp.Or(ref, project.DefaultBranch, "HEAD")
	file.URL = gitlab.BlobURL(project.WebURL, file.Ref, file.Path)
	if err := file.read(body, in.MaxChars); err != nil {
		return nil, err
	}
	return jsonResult(file), nil
}

// authorizeRepositoryFile checks call.Path against the project's rules, so that
// an excluded file is never requested.
func (t *toolbox) authorizeRepositoryFile(ctx context.Context, call *Call) (project gitlab.Project, err error) {
	var wg sync.WaitGroup
	wg.Go(func() { project, err = t.GitLab.Project(ctx, call.Credential, call.Project) })
	rules, rulesErr := t.checker.Rules(ctx, call.Credential, call.Project)
	wg.Wait()
	if err := cmp.Or(err, rulesErr); err != nil {
		return project, err
	}
	if rules.Excludes(call.Path) {
		return project, errExcluded
	}
	return project, nil
}

// read takes up to limit characters from body, and one more to see if it goes on.
func (f *repositoryFile) read(body io.Reader, limit int) error {
	raw := bufio.NewReaderSize(body, text.SniffLen)
	head, err := raw.Peek(text.SniffLen)
	switch class, mime := text.Classify(head, text.Encoding{}); {
	case err != nil && err != io.EOF:
		return err
	case class != text.Text:
		return unreadablef("File %s is binary (%s) and cannot be returned as text. It can be viewed at %s.", quote(f.Path), mime, f.URL)
	case len(head) < lfsPointerSize && bytes.HasPrefix(head, []byte(lfsPointerStart)):
		return unreadablef("File %s is stored in LFS: the repository holds only a pointer to it. It can be viewed at %s.", quote(f.Path), f.URL)
	}
	var content strings.Builder
	for chars := bufio.NewReader(text.NewReader(raw)); ; f.Size++ {
		char, _, err := chars.ReadRune()
		ended := errors.Is(err, io.EOF)
		if err != nil && !ended {
			return err
		}
		if ended || f.Size == limit {
			f.Content, f.Truncated = new(content.String()), !ended
			return nil
		}
		content.WriteRune(char)
	}
}

package tools

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
)

const (
	// defaultChars applies where --default-byte-limit leaves room for more.
	// maxChars is about the largest window of get_artifact_file.
	defaultChars = 100_000
	maxChars     = 1_000_000
	// noticeBytes is kept free of content, for the numbers and the instruction.
	noticeBytes = 512

	// Git LFS takes a file for a pointer if it starts so and is under this size.
	lfsPointerStart = "version https://git-lfs.github.com/spec/"
	lfsPointerSize  = 1024
)

type repositoryArguments struct {
	Project   string `json:"project"`
	Path      string `json:"path"`
	Ref       string `json:"ref"`
	MaxChars  int    `json:"maxChars"`
	StartLine int64  `json:"start_line"`
	LineLimit int64  `json:"line_limit"`
}

type repositoryFile struct {
	Path        string  `json:"path"`
	Ref         string  `json:"ref"`
	Size        int     `json:"size"`
	Truncated   bool    `json:"truncated"`
	URL         string  `json:"url"`
	DryRun      bool    `json:"dryRun,omitempty"`
	Instruction string  `json:"system_instruction,omitempty"`
	Content     *string `json:"content,omitempty"`
}

func (t *toolbox) gitlabFileGet() Tool {
	tool := define("gitlab_file_get",
		"Read a text file from a GitLab repository. Pass a merge request's source branch as ref to see its version. "+
			"A truncated result says how to go on.",
		object(
			str("project", "Project id or full path, such as group/app").needed(),
			str("path", "Path from the repository's root, such as src/app.ts").needed(),
			str("ref", "Branch, tag or commit SHA; else the default branch"),
			integer("maxChars", "Most characters to return", 1, maxChars),
			integer("start_line", "First line to read", 1, unbounded),
			integer("line_limit", "Most lines to return", 1, unbounded),
		),
		t.readRepositoryFile)
	tool.Definition.OutputSchema = object(
		str("path", "").needed(),
		str("ref", "").needed(),
		integer("size", "Characters returned", 0, unbounded).needed(),
		boolean("truncated", "").needed(),
		str("url", ""),
		boolean("dryRun", ""),
		str("system_instruction", ""),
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
	limit := fileLimit{lines: in.LineLimit, chars: in.MaxChars}
	if in.MaxChars == 0 {
		limit.chars, limit.encoded = defaultChars, max(pageBytes, int(t.DefaultByteLimit))
	}
	if err := call.expect(ctx, min(limit.chars, cmp.Or(limit.encoded, maxChars))); err != nil {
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
	chars, err := file.open(body)
	if err != nil {
		return nil, err
	}
	if err := file.read(chars, max(in.StartLine, 1), limit); err != nil {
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

// open returns the characters of body, unless it is not text.
func (f *repositoryFile) open(body io.Reader) (*bufio.Reader, error) {
	raw := bufio.NewReaderSize(body, text.SniffLen)
	head, err := raw.Peek(text.SniffLen)
	switch class, mime := text.Classify(head, text.Encoding{}); {
	case err != nil && err != io.EOF:
		return nil, err
	case class != text.Text:
		return nil, unreadablef("File %s is binary (%s) and cannot be returned as text. It can be viewed at %s.", quote(f.Path), mime, f.URL)
	case len(head) < lfsPointerSize && bytes.HasPrefix(head, []byte(lfsPointerStart)):
		return nil, unreadablef("File %s is stored in LFS: the repository holds only a pointer to it. It can be viewed at %s.", quote(f.Path), f.URL)
	}
	return bufio.NewReader(text.NewReader(raw)), nil
}

// A fileLimit bounds what is returned of a file. Zero lines or encoded is no bound.
type fileLimit struct {
	lines int64
	chars int
	// encoded bounds the whole result as JSON, which then ends on a line if it can.
	encoded int
}

// read takes the content from line first on, and says how to get what is left.
func (f *repositoryFile) read(chars *bufio.Reader, first int64, limit fileLimit) error {
	skipped, err := skipLines(chars, first-1)
	if err != nil {
		return err
	}
	content, more, err := take(chars, limit)
	if err != nil {
		return err
	}
	if limit.encoded != 0 {
		if fits := fittingText(content, limit.encoded-len(text.JSON(f))-noticeBytes); len(fits) < len(content) {
			content, more = fits, true
		}
		if end := strings.LastIndexByte(content, '\n'); more && end >= 0 {
			content = content[:end+1]
		}
	}
	f.Content, f.Size, f.Truncated = &content, utf8.RuneCountInString(content), more

	switch next := first + int64(strings.Count(content, "\n")); {
	case content == "" && !more && first > 1:
		f.Instruction = fmt.Sprintf("start_line is past the end: the file has %d lines.", skipped)
	case !more:
	case next == first:
		f.Instruction = fmt.Sprintf(`Truncated inside line %d. For more of it, call again with a larger maxChars, up to %d; `+
			`to skip it, with {"start_line": %d}.`, first, maxChars, first+1)
	case strings.HasSuffix(content, "\n"):
		f.Instruction = fmt.Sprintf(`Truncated after line %d. Call again with {"start_line": %d}.`, next-1, next)
	default:
		f.Instruction = fmt.Sprintf(`Truncated inside line %d. Call again with {"start_line": %d}.`, next, next)
	}
	if n := strings.Count(content, string(utf8.RuneError)); n > 0 {
		note := fmt.Sprintf("content has U+FFFD %d time(s), which stands for bytes that are not UTF-8. The file may be in another encoding: see url.", n)
		f.Instruction = strings.TrimSpace(f.Instruction + " " + note)
	}
	return nil
}

// skipLines passes over n lines, or all that there are, and returns how many.
func skipLines(chars *bufio.Reader, n int64) (skipped int64, _ error) {
	for inLine := false; skipped < n; {
		switch part, err := chars.ReadSlice('\n'); {
		case err == nil:
			skipped, inLine = skipped+1, false
		case errors.Is(err, bufio.ErrBufferFull):
			inLine = true
		case !errors.Is(err, io.EOF):
			return skipped, err
		case inLine || len(part) > 0:
			return skipped + 1, nil
		default:
			return skipped, nil
		}
	}
	return skipped, nil
}

// take reads up to the limit, and one more character to see if the file goes on.
func take(chars *bufio.Reader, limit fileLimit) (_ string, more bool, _ error) {
	var content strings.Builder
	for count, lines := 0, int64(0); ; count++ {
		switch char, _, err := chars.ReadRune(); {
		case errors.Is(err, io.EOF):
			return content.String(), false, nil
		case err != nil:
			return "", false, err
		case count == limit.chars || limit.lines != 0 && lines == limit.lines || limit.encoded != 0 && content.Len() > limit.encoded:
			return content.String(), true, nil
		default:
			content.WriteRune(char)
			if char == '\n' {
				lines++
			}
		}
	}
}

// fittingText returns the longest start of content that takes at most room bytes in JSON.
func fittingText(content string, room int) string {
	for at, char := range content {
		if room -= text.JSONLen(content[at : at+utf8.RuneLen(char)]); room < 0 {
			return content[:at]
		}
	}
	return content
}

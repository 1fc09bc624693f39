package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
)

const (
	// pageBytes bounds a default page. The strictest clients cut results at about
	// 40,000 characters.
	pageBytes = 32 << 10
	// sideBytes bounds a list beside a page's items, such as directory totals.
	sideBytes = 3 << 10
	// frameBytes is kept free of items, for that list, the cursor and the hints.
	frameBytes = 7 << 10
	// worstEscape is how many bytes JSON takes for one control character.
	worstEscape = len(`\u0001`)
)

// pageArguments select a page.
type pageArguments struct {
	Limit  int32  `json:"limit"`
	Cursor string `json:"cursor"`
}

func cursorProperty() property { return str("cursor", "next_cursor of the previous page") }

func globProperty() property {
	return str("glob", "Matches whole paths, such as **/*.xml or logs/**. trace.zip!/** looks inside that zip.")
}

// budget returns the bytes that a page may take: more than [pageBytes] only in
// proportion to a limit above the default.
func (p pageArguments) budget(defaultLimit int) int {
	return pageBytes * max(int(p.Limit), defaultLimit) / defaultLimit
}

// pageResult returns a page of under budget bytes. The service counts bytes before
// JSON escapes them, so a page that they swell is asked for again, smaller.
func (c *Call) pageResult(ctx context.Context, budget int, fetch func(itemBytes int32) (json.RawMessage, error)) (*mcp.CallToolResult, error) {
	if err := c.expect(ctx, budget); err != nil {
		return nil, err
	}
	page, err := fetch(int32(budget - frameBytes))
	if err == nil && len(page) >= budget {
		page, err = fetch(int32((budget - frameBytes) / worstEscape))
	}
	if err != nil {
		return nil, err
	}
	return jsonResult(page), nil
}

// fitting returns the first items, as many as take at most budget bytes in JSON.
func fitting[T any](items []T, budget int) []T {
	for i, item := range items {
		if budget -= len(encode(item)) + len(","); budget < 0 {
			return items[:i]
		}
	}
	return items
}

// clip cuts text to at most limit bytes and an ellipsis.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// nextPageHint does not repeat the cursor, which may be long.
const nextPageHint = "Call again with the same arguments and next_cursor as cursor"

// noFileHint explains a glob that selects nothing.
func noFileHint(glob string) string {
	const hint = "No file matches glob. It must match the whole path, and * does not cross a /"
	if strings.Contains(glob, "**") || strings.Contains(glob, entrypath.InnerSeparator) {
		return hint + " as **/ does. Call list_artifact_files without glob to see the paths."
	}
	name := clip(strings.Trim(glob, "/"), maxHintPath)
	return fmt.Sprintf(`%s: try {"glob": %s} for files at any depth, or {"glob": %s} for a directory.`,
		hint, encode("**/"+name), encode("**/"+name+"/**"))
}

// maxHintPath is the most bytes of a path or glob that a hint repeats.
const maxHintPath = 200

func looksLikeZip(name string) bool {
	return slices.Contains([]string{".zip", ".jar", ".war", ".ear", ".aar", ".apk", ".whl", ".nupkg"}, strings.ToLower(path.Ext(name)))
}

// innerGlob returns the argument that selects the files in an inner zip.
func innerGlob(zip string) string {
	return fmt.Sprintf(`{"glob": %s}`, encode(clip(zip, maxHintPath)+entrypath.InnerSeparator+"**"))
}

// argument spells out one argument of the next call to make.
func argument[T any](name string, value T) string {
	return fmt.Sprintf(`{"%s": %s}`, name, encode(value))
}

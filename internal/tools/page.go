package tools

import (
	"context"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/triage"
)

const (
	// pageBytes bounds a default page. The strictest clients cut results at about
	// 40,000 characters.
	pageBytes = triage.PageBytes
	// sideBytes bounds a list beside a page's items, such as directory totals.
	sideBytes = 3 << 10
	// frameBytes is kept free of items, for that list, the cursor and the hints.
	frameBytes = 8 << 10
)

// pageArguments select a page.
type pageArguments struct {
	Limit  int32  `json:"limit"`
	Cursor string `json:"cursor"`
}

func cursorProperty() property { return str("cursor", "next_cursor of the previous page") }

// budget returns the bytes that a page may take: more than [pageBytes] only in
// proportion to a limit above the default.
func (p pageArguments) budget(defaultLimit int) int {
	return pageBytes * max(int(p.Limit), defaultLimit) / defaultLimit
}

// A page is a result that holds a list of items.
type page interface {
	// items returns how many it has, and how many of them take at most size bytes.
	items(size int) (all, fit int)
	// shrink gives up what it can do without, until it takes under size bytes.
	shrink(size int)
}

// pageResult returns a page of under budget bytes. The service counts bytes before
// JSON escapes them, so a page that they swell is asked for again, with fewer items.
func pageResult[P page](ctx context.Context, call *Call, limit int32, budget int, fetch func(limit, itemBytes int32) (P, error)) (*mcp.CallToolResult, error) {
	if err := call.expect(ctx, budget); err != nil {
		return nil, err
	}
	budget -= len(call.choiceMember())
	itemBytes := budget - frameBytes
	p, err := fetch(limit, int32(itemBytes))
	if err != nil {
		return nil, err
	}
	if len(text.JSON(p)) < budget {
		return jsonResult(p), nil
	}
	if all, fit := p.items(itemBytes); all > max(fit, 1) {
		if p, err = fetch(int32(max(fit, 1)), int32(itemBytes)); err != nil {
			return nil, err
		}
	}
	p.shrink(budget)
	return jsonResult(p), nil
}

// fitting returns the first items, as many as take at most budget bytes in JSON.
func fitting[T any](items []T, budget int) []T {
	for i, item := range items {
		if budget -= len(text.JSON(item)) + len(","); budget < 0 {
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

// argument spells out one argument of the next call to make.
func argument[T any](name string, value T) string {
	return fmt.Sprintf(`{"%s": %s}`, name, text.JSON(value))
}

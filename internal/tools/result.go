package tools

import (
	"bytes"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// ErrorResult returns a failure that says text.
func ErrorResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

// jsonResult holds value whole in both places, since each client reads only one.
// Encoding it a second time is quicker than having the first checked as raw JSON.
func jsonResult[T any](value T) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(encode(value))}}, StructuredContent: value}
}

// encode leaves <, > and & alone, which a model would otherwise see as escapes.
func encode[T any](value T) json.RawMessage {
	var buf bytes.Buffer
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Results hold only strings, integers and booleans.
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n"))
}

var errNoRoom = &refusal{OverLimit, "The server is busy sending other large results. Ask for less, or try again shortly."}

// makeRoom is called before a result of about size bytes is encoded.
func (c *Call) makeRoom(size int) error {
	if c.Admit != nil && !c.Admit(int64(size)) {
		return errNoRoom
	}
	return nil
}

// makeRoomForText allows for the six bytes in which JSON spells a control character.
func (c *Call) makeRoomForText(content string) error {
	if c.Admit == nil {
		return nil
	}
	size := len(content)
	for i := range len(content) {
		if content[i] < ' ' {
			size += len(`u001b`)
		}
	}
	return c.makeRoom(size)
}

package tools

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// callBytes is what a call takes besides its result: its goroutines, and its
	// connections to GitLab.
	callBytes = 128 << 10
	// fetchedCopies of a result's content are made to fetch and encode it.
	fetchedCopies = 4
	// sentCopies exist by the time it is sent: a result holds two, and the SDK
	// encodes them twice, into buffers that grow.
	sentCopies = 8
)

// room is the memory that a call holds for its result.
type room struct {
	bytes   int64
	release func()
}

// expect waits for room to fetch size bytes of content. Every call starts with
// room for a default result, and a tool calls it again before it fetches more.
func (c *Call) expect(ctx context.Context, size int) error {
	need := callBytes + fetchedCopies*int64(size)
	if need <= c.room.bytes {
		return nil
	}
	// Holding nothing, the call waits as new work, which leaves room for calls
	// that have their content to send it.
	if c.room.release != nil {
		c.room.release()
	}
	release, err := c.Budget.Reserve(ctx, need)
	c.room = room{need, release}
	return err
}

// makeRoom waits for room to send result.
func (c *Call) makeRoom(ctx context.Context, result *mcp.CallToolResult) error {
	size := 0
	for _, block := range result.Content {
		switch block := block.(type) {
		case *mcp.TextContent:
			size += len(block.Text)
		case *mcp.ImageContent:
			size += len(block.Data)
		}
	}
	if more := sentCopies*int64(size) - c.room.bytes; more > 0 {
		_, err := c.Budget.Reserve(ctx, more)
		return err
	}
	return nil
}

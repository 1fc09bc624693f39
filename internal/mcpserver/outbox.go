package mcpserver

import (
	"context"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/semaphore"
)

const (
	// smallResult costs no more than its connection does, and never waits.
	smallResult = 64 << 10
	// A result holds its content twice. Sending it takes two encodings of both.
	heldCopies, sentCopies = 2, 6
)

const outboxFull = "The server is busy sending other large results. Ask for less, as with byte_limit, or try again shortly."

// An outbox bounds the memory of large results on their way to HTTP clients,
// which may be many and slow.
type outbox struct {
	waiting, sending *semaphore.Weighted
	sendingBytes     int64
	maxWait          time.Duration
}

func newOutbox(memory int64, maxWait time.Duration) *outbox {
	waiting, sending := memory/2, memory/4
	return &outbox{waiting: semaphore.NewWeighted(waiting), sending: semaphore.NewWeighted(sending), sendingBytes: sending, maxWait: maxWait}
}

// admit waits briefly for room to send result, and keeps it until request ends.
func (o *outbox) admit(request context.Context, result *mcp.CallToolResult) bool {
	size := resultSize(result)
	if size <= smallResult {
		return true
	}
	if !o.waiting.TryAcquire(heldCopies * size) {
		return false
	}
	defer o.waiting.Release(heldCopies * size)
	ctx, cancel := context.WithTimeout(request, o.maxWait)
	defer cancel()
	weight := min(sentCopies*size, o.sendingBytes)
	if o.sending.Acquire(ctx, weight) != nil {
		return false
	}
	context.AfterFunc(request, func() { o.sending.Release(weight) })
	return true
}

func resultSize(result *mcp.CallToolResult) (size int64) {
	for _, content := range result.Content {
		switch content := content.(type) {
		case *mcp.TextContent:
			size += int64(len(content.Text))
		case *mcp.ImageContent:
			size += int64(len(content.Data))
		}
	}
	return size
}

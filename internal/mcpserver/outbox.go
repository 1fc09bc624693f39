package mcpserver

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// smallResult costs no more than its connection does, and never waits.
	smallResult = 64 << 10
	// sentCopies of its content are made to send a result: it holds two, and the
	// SDK encodes them twice, into buffers that grow.
	sentCopies = 8
)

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

// admit waits briefly for room to send size bytes, and keeps it until request ends.
func (o *outbox) admit(request context.Context, size int64) bool {
	if size <= smallResult {
		return true
	}
	if !o.waiting.TryAcquire(size) {
		return false
	}
	defer o.waiting.Release(size)
	ctx, cancel := context.WithTimeout(request, o.maxWait)
	defer cancel()
	weight := min(sentCopies*size, o.sendingBytes)
	if o.sending.Acquire(ctx, weight) != nil {
		return false
	}
	context.AfterFunc(request, func() { o.sending.Release(weight) })
	return true
}

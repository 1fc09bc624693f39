package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"time"
)

const (
	// maxAttempts bounds the requests in a row that bring too little to count.
	maxAttempts = 5
	// minProgress is what a broken reply must have brought for its failure to be
	// forgiven, so that a store that dribbles cannot be asked without end.
	minProgress = 32 << 10
	// minPause is how long a reader must have left a reply waiting for its failure
	// to be forgiven too: servers drop a connection that nobody reads.
	minPause = time.Second
	// firstBackoff doubles with each attempt, and is jittered so that parallel
	// parts do not return together.
	firstBackoff = 100 * time.Millisecond
	// maxRetryAfter is the longest wait that storage can ask of a live call.
	maxRetryAfter = 5 * time.Second
	// maxRemainder covers what a window leaves unread before the next checkpoint,
	// and remainderTime is less than a handshake with a distant store.
	maxRemainder  = 512 << 10
	remainderTime = 10 * time.Millisecond
)

var errStalled = errors.New("the request stalled")

// A stream reads one range. It exists for the ways in which a request fails for
// no lasting reason: a busy status, a body cut short, and silence. After each it
// asks again from where it stopped.
type stream struct {
	ctx      context.Context
	object   *Object
	off, end int64
	probe    bool // The object may be empty.
	attempts int
	err      error

	// The request in progress, if cancel is set.
	requestCtx context.Context
	cancel     context.CancelCauseFunc
	watchdog   *time.Timer
	body       io.ReadCloser
	start      int64
	lastRead   time.Time
	paused     time.Duration // In all, between reads of body.
}

func (o *Object) newStream(ctx context.Context, off, n int64) *stream {
	return &stream{ctx: ctx, object: o, off: off, end: off + n}
}

func (s *stream) Read(p []byte) (int, error) {
	for s.err == nil && len(p) > 0 {
		if s.off >= s.end {
			return 0, io.EOF
		}
		n, err := s.readOnce(p)
		s.off += int64(n)
		if s.off >= s.end {
			s.endRequest()
		} else if err != nil {
			s.err = s.prepareRetry(err)
		}
		if n > 0 {
			return n, nil
		}
	}
	return 0, s.err
}

// readOnce runs the watchdog only while it waits for storage: a slow reader is
// not a stall.
func (s *stream) readOnce(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	store := s.object.store
	if s.cancel == nil {
		ctx, cancel := context.WithCancelCause(s.ctx)
		s.requestCtx, s.cancel, s.start, s.paused = ctx, cancel, s.off, 0
		s.watchdog = time.AfterFunc(store.config.StallTimeout, func() { cancel(errStalled) })
		if err := s.request(); err != nil {
			return 0, err
		}
	} else {
		s.paused += time.Since(s.lastRead)
	}
	s.watchdog.Reset(store.config.StallTimeout)
	defer s.watchdog.Stop()
	n, err := s.body.Read(p[:min(int64(len(p)), s.end-s.off)])
	store.bytes.Add(int64(n))
	s.lastRead = time.Now()
	return n, err
}

func (s *stream) request() error {
	o := s.object
	o.store.requests.Add(1)
	want := Request{URL: o.url, Credential: o.address.Credential, ForwardedFor: o.address.ForwardedFor, Offset: s.off, Length: s.end - s.off, Tag: o.Version().Tag}
	reply, err := o.backend.Get(s.requestCtx, want)
	if errors.Is(err, errNoSuchRange) && s.off == 0 {
		reply = &Reply{Body: http.NoBody} // Only an empty object lacks a first byte.
	} else if err != nil {
		return err
	}
	s.body = reply.Body
	if err := o.Pin(Version{Size: reply.Size, Tag: reply.Tag, Trusted: reply.Tag != "" && !reply.Recent}); err != nil {
		return err
	}
	switch {
	case reply.Offset == want.Offset && reply.Length == want.Length:
		return nil
	case s.probe && reply.Size == 0:
		s.end = 0
		return nil
	case want.Offset+want.Length > reply.Size:
		return fmt.Errorf("%w: it is %d bytes long, and ends before the range asked for", ErrChanged, reply.Size)
	case reply.Length != reply.Size:
		return fmt.Errorf("%w: asked for %d bytes at %d, its Content-Range has %d at %d", ErrUnusable, want.Length, want.Offset, reply.Length, reply.Offset)
	case reply.Size > FirstRead:
		return fmt.Errorf("%w: it ignored the Range header and began to send all %d bytes", ErrUnusable, reply.Size)
	}
	n, err := io.CopyN(io.Discard, s.body, s.off)
	o.store.bytes.Add(n)
	return err
}

// prepareRetry waits until the next request is due, or returns why there is none.
func (s *stream) prepareRetry(err error) error {
	s.endRequest()
	err = withoutURL(err)
	untrusted := CertificateError("storage", err)
	switch {
	case s.ctx.Err() != nil:
		return s.ctx.Err()
	case isFinal(err):
		return err
	case untrusted != nil:
		return untrusted
	case errors.Is(context.Cause(s.requestCtx), errStalled):
		err = errStalled
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("the reply was cut short")
	}
	if s.off-s.start >= minProgress || s.paused >= minPause {
		s.attempts = 0
	}
	s.attempts++
	var wait time.Duration
	if s.off == s.start {
		backoff := firstBackoff << (s.attempts - 1)
		wait = backoff/2 + rand.N(backoff/2)
	}
	if busy, ok := errors.AsType[*busyError](err); ok {
		if busy.retryAfter > maxRetryAfter {
			return fmt.Errorf("%w: %w, retry after %v", ErrUnavailable, busy, busy.retryAfter)
		}
		wait += busy.retryAfter
	}
	if s.attempts == maxAttempts {
		// The cause is not wrapped: a dial's timeout must not pass for the caller's.
		return fmt.Errorf("%w after %d attempts: %s", ErrUnavailable, s.attempts, withoutQuotes(err))
	}
	select {
	case <-s.ctx.Done():
		return s.ctx.Err()
	case <-time.After(wait):
		s.object.store.retries.Add(1)
		return nil
	}
}

func (s *stream) endRequest() {
	if s.cancel == nil {
		return
	}
	s.watchdog.Stop()
	if s.body != nil {
		s.body.Close()
	}
	s.cancel(nil)
	s.cancel, s.body = nil, nil
}

// Close reads a short remainder of the reply, if that comes at once: abandoning
// it would cost the connection, and the next read a handshake.
func (s *stream) Close() error {
	if s.body != nil && s.end-s.off <= maxRemainder && s.ctx.Err() == nil {
		s.watchdog.Reset(remainderTime)
		n, _ := io.CopyN(io.Discard, s.body, s.end-s.off)
		s.object.store.bytes.Add(n)
	}
	s.endRequest()
	s.err = io.ErrClosedPipe
	return nil
}

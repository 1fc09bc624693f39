// Package readahead turns a slow, seekable source into one fast stream, by
// loading the parts ahead of the reader at the same time.
//
// Reading ahead is a luxury: it uses only the memory that it can borrow, and
// without any the parts are streamed one after another.
package readahead

import (
	"context"
	"errors"
	"io"
	"math/bits"
	"sync"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/fault"
)

// idleBuffers holds buffers by the log of their size.
var idleBuffers [bits.UintSize]sync.Pool

// borrowPart returns a part with a buffer of n bytes, or nil.
func borrowPart(b budget.Budget, n int64) *part {
	class := bits.Len64(uint64(n - 1))
	release, ok := b.Borrow(1 << class)
	if !ok {
		return nil
	}
	buf, ok := idleBuffers[class].Get().(*[]byte)
	if !ok {
		buf = new(make([]byte, 1<<class))
	}
	*buf = (*buf)[:n]
	return &part{buf: buf, done: make(chan struct{}), release: func() {
		idleBuffers[class].Put(buf)
		release()
	}}
}

// A Plan describes the bytes [Start, End) of a source.
type Plan struct {
	Start, End int64
	// PartEnd returns the end of the part that starts at off; it is above off.
	PartEnd func(off int64) int64
	// Open streams one part. It is called from several goroutines. A stream is
	// read no further than its n bytes, and an error with the last is not seen.
	Open func(ctx context.Context, off, n int64) (io.ReadCloser, error)
	// Ahead is the most parts to load ahead of the one being read.
	Ahead int
}

// Open streams the bytes of plan. Close ends all its goroutines.
func Open(ctx context.Context, b budget.Budget, plan Plan) io.ReadCloser {
	ctx, cancel := context.WithCancel(ctx)
	return &reader{ctx: ctx, cancel: cancel, budget: b, plan: plan, next: plan.Start}
}

type reader struct {
	ctx    context.Context
	cancel context.CancelFunc
	budget budget.Budget
	plan   Plan
	next   int64 // The first byte that no part covers yet.
	err    error

	// The part being read is either a stream or a loaded buffer.
	stream io.ReadCloser
	left   int64
	loaded *part

	queue []*part
}

type part struct {
	buf     *[]byte
	release func()
	done    chan struct{}
	unread  []byte
	err     error // Follows unread.
}

func (r *reader) Read(p []byte) (n int, err error) {
	for n == 0 && len(p) > 0 && r.err == nil {
		switch {
		case r.stream != nil:
			n, r.err = r.readStream(p)
		case r.loaded != nil:
			n, r.err = r.readLoaded(p)
		default:
			r.err = r.nextPart()
		}
	}
	if n > 0 {
		return n, nil
	}
	return 0, r.err
}

func (r *reader) readStream(p []byte) (int, error) {
	n, err := r.stream.Read(p[:min(int64(len(p)), r.left)])
	r.left -= int64(n)
	if r.left > 0 {
		return n, unexpected(err)
	}
	r.stream.Close()
	r.stream = nil
	return n, nil
}

func (r *reader) readLoaded(p []byte) (int, error) {
	part := r.loaded
	n := copy(p, part.unread)
	if part.unread = part.unread[n:]; len(part.unread) > 0 {
		return n, nil
	}
	part.release()
	r.loaded = nil
	return n, part.err
}

func (r *reader) nextPart() error {
	if len(r.queue) > 0 {
		r.loaded, r.queue = r.queue[0], r.queue[1:]
		r.fillQueue()
		<-r.loaded.done
		return nil
	}
	if r.next >= r.plan.End {
		return io.EOF
	}
	off := r.next
	r.left = r.nextSize()
	r.next += r.left
	r.fillQueue()
	stream, err := r.plan.Open(r.ctx, off, r.left)
	if err == nil {
		r.stream = stream
	}
	return unexpected(err)
}

func (r *reader) nextSize() int64 {
	return min(r.plan.PartEnd(r.next), r.plan.End) - r.next
}

func (r *reader) fillQueue() {
	for len(r.queue) < r.plan.Ahead && r.next < r.plan.End {
		n := r.nextSize()
		part := borrowPart(r.budget, n)
		if part == nil {
			return
		}
		go r.load(part, r.next)
		r.queue = append(r.queue, part)
		r.next += n
	}
}

func (r *reader) load(part *part, off int64) {
	defer close(part.done)
	defer fault.Recover(&part.err)
	stream, err := r.plan.Open(r.ctx, off, int64(len(*part.buf)))
	if err != nil {
		part.err = unexpected(err)
		return
	}
	defer stream.Close()
	n, err := io.ReadFull(stream, *part.buf)
	part.unread, part.err = (*part.buf)[:n], unexpected(err)
}

// unexpected keeps a part that ends early from passing for the end of the plan.
func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (r *reader) Close() error {
	r.cancel()
	if r.stream != nil {
		r.stream.Close()
	}
	if r.loaded != nil {
		r.queue = append(r.queue, r.loaded)
	}
	for _, part := range r.queue {
		<-part.done
		part.release()
	}
	r.stream, r.loaded, r.queue, r.err = nil, nil, nil, io.ErrClosedPipe
	return nil
}

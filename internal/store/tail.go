package store

import (
	"context"
	"io"
	"sync"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/byterange"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/fault"
)

const (
	// nearEnd holds the directory of a few hundred files. It comes in parts of its
	// own, as the end of a long part is the last of it to arrive.
	nearEnd = 64 << 10
	// farParts share the rest of the first read.
	farParts = 7

	// A wait of dribbleTime with fewer than dribbleBytes on each side of it shows a
	// slow line. A busy machine waits too, but then finds much to read.
	dribbleTime  = time.Millisecond
	dribbleBytes = 32 << 10
	// leastDribbles tell a slow line from a lost packet.
	leastDribbles = 5

	// maxLinger is how long a call waits for a part that it does not need.
	maxLinger = time.Second
)

// A Tail is an [Object] whose last [FirstRead] bytes are being fetched on a guess,
// in parts. A read waits only for the parts that it covers.
//
// Round trips decide on a fast line, where all parts soon arrive. Bytes decide on
// a slow one, so there the parts that are not needed are dropped, and any read of
// them makes its own request. It is safe for concurrent use.
type Tail struct {
	object *Object
	start  int64
	data   []byte
	parts  []*tailPart // From the end backwards.

	mu       sync.Mutex
	needed   int64 // The parts that end by this offset can be dropped.
	dribbles int
	dribbled time.Duration
	slow     bool
}

type tailPart struct {
	start, end int64
	drop       context.CancelFunc
	done       chan struct{}
	// These are set before done is closed. A dropped part has neither.
	arrived bool
	err     error
}

// OpenTail starts to fetch the end of an object whose size is known. Its last
// urgent bytes, fewer than 64 KiB, arrive first. The Tail must be closed.
func (o *Object) OpenTail(ctx context.Context, urgent int64) (*Tail, error) {
	size := o.Version().Size
	n := min(size, FirstRead)
	// Readers may keep the bytes, so they stay reserved for as long as the call lasts.
	if _, err := o.budget.Reserve(ctx, n); err != nil {
		return nil, err
	}
	t := &Tail{object: o, start: size - n, data: make([]byte, n)}
	lengths := []int64{urgent, nearEnd - urgent, max(minPart, (n-nearEnd+farParts-1)/farParts)}
	if o.address.Metered || n <= minPart {
		lengths = []int64{n}
	}
	for end := size; end > t.start; {
		length := lengths[min(len(t.parts), len(lengths)-1)]
		part := &tailPart{start: max(t.start, end-length), end: end, done: make(chan struct{})}
		t.parts, end = append(t.parts, part), part.start
	}
	t.mu.Lock() // A part that finds the line slow can drop any other.
	defer t.mu.Unlock()
	for _, part := range t.parts {
		ctx, drop := context.WithCancel(ctx)
		part.drop = drop
		go t.fetch(ctx, part)
	}
	return t, nil
}

func (t *Tail) fetch(ctx context.Context, part *tailPart) {
	defer close(part.done)
	defer fault.Recover(&part.err)
	s := t.object.newStream(ctx, part.start, part.end-part.start)
	defer s.Close()
	var latency time.Duration
	sinceWait := 0
	for rest := t.data[part.start-t.start : part.end-t.start]; len(rest) > 0; {
		began := time.Now()
		n, err := s.Read(rest)
		if err != nil {
			if ctx.Err() == nil {
				part.err = err
			}
			return
		}
		rest = rest[n:]
		if waited := time.Since(began); latency == 0 {
			latency = waited
		} else if waited >= dribbleTime {
			if max(sinceWait, n) < dribbleBytes && len(rest) > 0 {
				t.noteDribble(waited, latency)
			}
			sinceWait = 0
		}
		sinceWait += n
	}
	part.arrived = true
}

// noteDribble finds the line slow once the parts together have waited longer for
// their bytes than a new request would wait for its first.
func (t *Tail) noteDribble(waited, latency time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.dribbles++
	t.dribbled += waited
	t.slow = t.slow || t.dribbles >= leastDribbles && t.dribbled > latency
	t.dropUnneeded()
}

// Need says that only the bytes from off are sure to be read. Until then, all are.
func (t *Tail) Need(off int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.needed = off
	t.dropUnneeded()
}

func (t *Tail) dropUnneeded() {
	for _, part := range t.parts {
		if t.slow && part.end <= t.needed {
			part.drop()
		}
	}
}

// OpenRange implements [byterange.Reader]. It asks for the bytes before the first
// read without waiting for that.
func (t *Tail) OpenRange(ctx context.Context, off, n int64) (io.ReadCloser, error) {
	end := off + n
	if off < t.start {
		before, err := t.object.OpenRange(ctx, off, min(end, t.start)-off)
		if err != nil || end <= t.start {
			return before, err
		}
		return byterange.Then(before, func() (io.ReadCloser, error) { return t.OpenRange(ctx, t.start, end-t.start) }), nil
	}
	from, err := t.await(ctx, off, end)
	if err != nil {
		return nil, err
	}
	arrived := byterange.Overlay{Base: t.object, Offset: from, Data: t.data[from-t.start : end-t.start]}
	return arrived.OpenRange(ctx, off, n)
}

// await waits for the parts that cover [off, end), and returns the offset from
// which all up to end has arrived.
func (t *Tail) await(ctx context.Context, off, end int64) (from int64, _ error) {
	from = end
	for _, part := range t.parts {
		if part.start >= end || part.end <= off {
			continue
		}
		select {
		case <-part.done:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
		if !part.arrived {
			return from, part.err
		}
		from = part.start
	}
	return from, nil
}

// Whole returns all of an object no larger than [FirstRead], or nil if it is
// larger or does not arrive soon.
func (t *Tail) Whole(ctx context.Context) []byte {
	if t.start > 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, maxLinger)
	defer cancel()
	if from, err := t.await(ctx, 0, int64(len(t.data))); err != nil || from > 0 {
		return nil
	}
	return t.data
}

// Abort drops all parts.
func (t *Tail) Abort() {
	for _, part := range t.parts {
		part.drop()
	}
}

// Close ends all fetching. On a fast line it lets the parts finish: abandoning one
// would cost its connection, and the next read a handshake.
func (t *Tail) Close() {
	t.Need(t.start + int64(len(t.data)))
	defer t.Abort()
	defer time.AfterFunc(maxLinger, t.Abort).Stop()
	for _, part := range t.parts {
		<-part.done
	}
}

// Package inflate decodes one long deflate stream (RFC 1951) on several cores.
//
// Decoding has two halves. Turning Huffman codes into tokens is the slow one, and
// needs no window. Replaying the tokens needs the window, and is quick. So workers
// each take a chunk of input ahead of the [Reader], guess where a block starts in
// it, and decode tokens from there. The Reader uses them only if it arrives at a
// block's start at that very bit, and decodes everything else itself. A wrong
// guess therefore costs time and never changes the content, and with no worker,
// memory or processor to spare the Reader simply goes on alone.
package inflate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"sync"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
)

var (
	// ErrCorrupt is wrapped by the error for input that is not a deflate stream.
	ErrCorrupt = errors.New("invalid deflate data")
	// ErrCutShort is the error for input that ends before its last block does.
	ErrCutShort = errors.New("the deflate data is cut short")

	errBlockType  = fmt.Errorf("%w: a block is of no known type", ErrCorrupt)
	errStoredSize = fmt.Errorf("%w: a stored block gives two sizes", ErrCorrupt)
	errCodes      = fmt.Errorf("%w: a block's header describes no Huffman code", ErrCorrupt)
	errSymbol     = fmt.Errorf("%w: a code stands for nothing", ErrCorrupt)
	errDistance   = fmt.Errorf("%w: a match starts before the content", ErrCorrupt)
)

const (
	// maxWorkers decode about as fast as one Reader replays.
	maxWorkers = 3
	// batchTokens is how many tokens the Reader decodes before it replays them.
	batchTokens = 4 << 10

	// decoderBytes is more than the size of a decoder.
	decoderBytes = 32 << 10
	// readerBytes is the size of a Reader's buffers.
	readerBytes = chunkSize + outputSize + 8*batchTokens + decoderBytes
)

// A Checkpoint is the start of a block, from which decoding can resume. The zero
// Checkpoint is the start of a stream.
type Checkpoint struct {
	In     int64  // The offset of the next byte of input,
	Bit    uint8  // of which this many bits belong to the block before.
	Out    int64  // The offset in the content.
	Window []byte // The last 32 KiB of the stream's content, or all if there is less.
}

// Options say where a Reader starts and what it does besides decoding.
type Options struct {
	// From is where to start. The source's first byte is the one at From.In.
	From Checkpoint

	// AheadUntil is the offset in the input up to which the Reader may read ahead
	// for its workers. From there on it reads only when it has run out.
	AheadUntil int64

	// OnBlock, if set, is told where each block but the first starts. It is called
	// within Read, before any content past that place is returned and up to 256 KiB
	// early. It must not wait. The window is not a copy, and is valid during the call.
	OnBlock func(Checkpoint)
}

type buffers struct {
	chunk   chunk
	output  output
	batch   [batchTokens]token
	decoder decoder
}

var idleBuffers = sync.Pool{New: func() any { return new(buffers) }}

// A Reader yields the content of a deflate stream. It is for one goroutine, and
// reads its source only on that one.
type Reader struct {
	*buffers
	ctx     context.Context
	cancel  context.CancelFunc
	release func()
	onBlock func(Checkpoint)

	src    io.Reader
	srcErr error // Follows the input that has been read.
	// These are offsets in the input.
	began, read            int64 // Of the source's first byte, and its next.
	base                   int64 // Of the start of the decoder's chunk.
	aheadUntil, pauseUntil int64

	crew      crew
	partInput int64
	ahead     []*part
	part      *part // The one that the decoder is in, if any.
	adopted   bool  // Its tokens were used.
	misses    int

	tokens    []token // Decoded, and not yet replayed.
	decodeErr error   // Follows tokens.

	unread []byte // Replayed, and not yet returned.
	offset int64  // In the content, of the start of the output's buffer.
	err    error  // Follows unread.
}

// NewReader returns a Reader of the stream in src. It reserves under 1 MiB of b,
// borrows what more it can use, and takes turns for all decoding, so its caller
// must hold none. The Reader must be closed.
func NewReader(ctx context.Context, b budget.Budget, src io.Reader, opts Options) (*Reader, error) {
	release, err := b.Reserve(ctx, readerBytes)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	from := opts.From
	r := &Reader{
		buffers: idleBuffers.Get().(*buffers), ctx: ctx, cancel: cancel, release: release, onBlock: opts.OnBlock,
		src: src, began: from.In, read: from.In, base: from.In - margin, aheadUntil: opts.AheadUntil,
		crew:      crew{ctx: ctx, budget: b, size: min(runtime.GOMAXPROCS(0)-1, maxWorkers)},
		partInput: partInput, offset: from.Out - windowSize,
	}
	r.output.reset(from.Window)
	d := &r.decoder
	d.in, d.pos, d.end, d.state = &r.chunk, 8*margin+uint(from.Bit%8), 8*margin, atHeader
	return r, nil
}

// Read returns all the content that decodes, and then an error: io.EOF after the
// last block, [ErrCutShort], one that wraps [ErrCorrupt], or that of the source or
// the context, unchanged.
func (r *Reader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.err = r.fill()
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// Buffered returns how much content Read can return without waiting for anything.
func (r *Reader) Buffered() int { return len(r.unread) }

// fill makes more content, once all before it has been read.
func (r *Reader) fill() error {
	if len(r.tokens) == 0 && errors.Is(r.decodeErr, errNeedInput) {
		if err := r.nextChunk(); err == io.EOF {
			return ErrCutShort
		} else if err != nil {
			return err
		}
		r.decodeErr = nil
	}
	release, err := r.crew.budget.Turn(r.ctx)
	if err != nil {
		return err
	}
	defer release()
	o := &r.output
	if o.isFull() {
		r.offset += int64(o.end - windowSize)
		o.reset(o.window())
	}
	from := o.end
	err = r.produce()
	r.unread = o.buf[from:o.end]
	return err
}

// produce adds to the output until that is full or the chunk is used up.
func (r *Reader) produce() error {
	for !r.output.isFull() {
		switch {
		case len(r.tokens) > 0:
			if err := r.replay(); err != nil {
				return err
			}
		case r.decodeErr == nil:
			r.decode()
		case errors.Is(r.decodeErr, errNeedInput):
			return nil
		default:
			// What follows a stream starts at a whole byte.
			r.decoder.pos = (r.decoder.pos + 7) &^ 7
			return r.decodeErr
		}
	}
	return nil
}

// decode gets more tokens: a worker's if they start here, and otherwise its own.
func (r *Reader) decode() {
	d, guess := &r.decoder, uint(nowhere)
	if r.part != nil {
		guess = r.part.start
	}
	if d.state != atHeader || d.pos != guess {
		var n int
		n, r.decodeErr = d.decode(r.batch[:], guess)
		r.tokens = r.batch[:n]
		return
	}
	r.tokens, r.adopted = r.part.tokens[:r.part.decoded], true
	if *d = r.part.decoder; d.codes == &r.part.decoder.dynamic {
		d.codes = &d.dynamic
	}
}

// replay replays tokens up to and including the next mark.
func (r *Reader) replay() error {
	o := &r.output
	n, err := o.replay(r.tokens)
	if r.tokens = r.tokens[n:]; err != nil || len(r.tokens) == 0 || o.isFull() {
		return err
	}
	kind, arg := r.tokens[0].kind(), r.tokens[0].argument()
	r.tokens = r.tokens[1:]
	if kind == storedRun {
		o.end += uint(copy(o.buf[o.end:], r.decoder.in[arg/maxRun:][:arg%maxRun+1]))
	} else if r.onBlock != nil {
		r.onBlock(Checkpoint{In: r.base + int64(arg/8), Bit: uint8(arg % 8), Out: r.offset + int64(o.end), Window: o.window()})
	}
	return nil
}

// Restart goes on to another stream, which starts at the next byte of [Reader.Rest].
// Offsets count on from the stream before.
func (r *Reader) Restart() {
	r.offset += int64(r.output.end - windowSize)
	r.output.reset(nil)
	r.decoder.state, r.decodeErr, r.err = atHeader, nil, nil
}

// Close ends the workers and gives back all memory. It leaves the source open.
func (r *Reader) Close() error {
	if r.buffers == nil {
		return nil
	}
	r.cancel()
	r.crew.done.Wait()
	for _, p := range append(r.ahead, r.part) {
		if p != nil {
			p.free()
		}
	}
	r.decoder.in = nil // It would keep a workspace alive.
	idleBuffers.Put(r.buffers)
	r.release()
	r.buffers, r.unread, r.err = nil, nil, fs.ErrClosed
	return nil
}

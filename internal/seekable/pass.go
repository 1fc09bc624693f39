package seekable

import (
	"bufio"
	"context"
	"hash/crc32"
	"io"
	"sync"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
)

const (
	// decodeStep is the most content that is decoded in one turn.
	decodeStep = 256 << 10
	// maxOvershoot is how far past its limit a pass goes in the hope of a
	// checkpoint from which a repeated call could go on.
	maxOvershoot = 8 << 20
)

// scratch buffers take content that is skipped, and windows while they are packed.
var scratch = sync.Pool{New: func() any { return new([bufferSize]byte) }}

// A pass decodes a Content from one place on. It carries the CRC and the line
// count along, leaves checkpoints where there are none yet, and verifies the end.
type pass struct {
	// These belong to the call that is using the pass, and are dropped when it is parked.
	ctx      context.Context
	content  *Content
	turn     budget.Pacer
	decoding bool // It is inside the decoder, with a turn.
	reserved []func()
	free     int64 // What lies before this offset is not counted against MaxInflate.
	until    int64 // Where the call plans to stop reading.
	// stopped ends this call's reading, and leaves the decoder fit to go on.
	stopped error

	input    input
	buffered *bufio.Reader // Around input, unless the content is stored.
	decoder  io.Reader     // Nil before the first read and after the end.
	recycle  func()        // Gives a decoder back to its pool.
	memory   int64         // What it has reserved beyond [PassMemory].

	at      checkpoint  // Where the next byte of content is; in, bit and window are stale.
	blind   bool        // It began between checkpoints, so at has only the offset.
	pending *checkpoint // Found by the decoder, ahead of at.
	recent  history
	err     error // Why the decoder yields no more.
}

// openPass returns a pass that stands at off, and plans to read until off+want.
func (c *Content) openPass(ctx context.Context, off, want int64, blind blindness) (io.ReadCloser, error) {
	k := c.memo.snapshot()
	if k.mismatch != nil {
		return nil, k.mismatch
	}
	p := c.memo.unpark(off)
	if p == nil {
		p = c.newPass(k, off, blind)
	}
	p.ctx, p.content, p.turn = ctx, c, budget.Pacer{Budget: c.allowance.Budget}
	p.until, p.input.until = off+want, c.planInput(k, off+want)
	if p.free = k.last().Offset; c.starts(fromStart) {
		p.free = p.at.Offset
	}
	err := p.reserveAgain()
	if err == nil {
		err = p.moveTo(off)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return &passReader{p}, nil
}

func (c *Content) newPass(k known, off int64, blind blindness) *pass {
	p := &pass{}
	if !c.starts(fromStart) {
		p.at = *k.before(off)
	}
	if c.starts(anywhere) && blind == mayGoBlind && off-p.at.Offset > 2*k.thinning*closeSpacing {
		p.at, p.blind = checkpoint{in: off}, true
		p.at.Offset = off
	}
	p.input = input{pass: p, pos: p.at.in}
	return p
}

// A passReader is a pass for a caller, who may close it twice. By the second time
// a parked pass can be another caller's.
type passReader struct{ pass *pass }

func (r *passReader) Read(buf []byte) (int, error) {
	if r.pass == nil {
		return 0, io.ErrClosedPipe
	}
	return r.pass.Read(buf)
}

func (r *passReader) Close() error {
	if r.pass != nil {
		r.pass.Close()
		r.pass = nil
	}
	return nil
}

// moveTo goes back within the recent bytes, or on to off or the end.
func (p *pass) moveTo(off int64) error {
	if p.recent.unread = max(0, p.at.Offset-off); p.at.Offset >= off {
		return nil
	}
	buf := scratch.Get().(*[bufferSize]byte)
	defer scratch.Put(buf)
	for p.at.Offset < off {
		if _, err := p.Read(buf[:min(bufferSize, off-p.at.Offset)]); err == io.EOF {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) Read(buf []byte) (n int, _ error) {
	if p.recent.unread > 0 {
		return p.recent.read(buf), nil
	}
	for n == 0 && len(buf) > 0 && p.err == nil && p.stopped == nil {
		if p.stopped = p.prepare(); p.stopped == nil {
			p.decoding = true
			n, p.err = p.decode(buf[:min(len(buf), decodeStep)])
			p.decoding = false
			p.turn.Pause()
		}
	}
	switch {
	case n > 0:
		return n, nil
	case p.err != nil:
		return 0, p.err
	}
	return 0, p.stopped
}

// prepare gets all that a step needs, and last of it a turn.
func (p *pass) prepare() error {
	if p.buffered == nil && !p.content.starts(anywhere) {
		if err := p.startBuffer(); err != nil {
			return err
		}
	}
	if err := p.topUp(); err != nil {
		return err
	}
	if err := p.startHistory(); err != nil {
		return err
	}
	return p.turn.Step(p.ctx)
}

// waitFor runs wait without the turn that a decoder holds.
func (p *pass) waitFor(wait func() error) error {
	if !p.decoding {
		return wait()
	}
	p.turn.Pause()
	p.decoding = false
	defer func() { p.decoding = true }()
	if err := wait(); err != nil {
		return err
	}
	return p.turn.Step(p.ctx)
}

// reserve takes n more bytes for as long as p lasts.
func (p *pass) reserve(n int64) error {
	return p.waitFor(func() error {
		release, err := p.content.allowance.Budget.Reserve(p.ctx, n)
		if err != nil {
			return refusal{err}
		}
		p.reserved, p.memory = append(p.reserved, release), p.memory+n
		return nil
	})
}

// A refusal is an error that passes through a decoder and is not about its input.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// decode makes one step.
func (p *pass) decode(buf []byte) (n int, err error) {
	c := p.content
	if c.isDeclared {
		buf = buf[:min(int64(len(buf)), c.declared.Size-p.at.Offset)]
	}
	if !c.starts(atCheckpoints) {
		buf = buf[:min(int64(len(buf)), closeSpacing-p.at.Offset%closeSpacing)]
	}
	if len(buf) > 0 {
		n, err = p.readDecoder(buf)
		p.advance(buf[:n])
	}
	switch {
	case c.isDeclared && (p.at.Offset == c.declared.Size || err != nil):
		if err = p.finishEntry(err); err != io.EOF {
			return 0, err
		}
	case err != nil:
		err = p.finishFile(err)
	}
	return n, err
}

func (p *pass) readDecoder(buf []byte) (int, error) {
	if p.decoder == nil {
		decoder, err := p.content.codec.newDecoder(p)
		if err != nil {
			return 0, err
		}
		p.decoder = decoder
	}
	return p.decoder.Read(buf)
}

// advance accounts for content that the decoder has yielded, and stops the pass
// after it if the allowance is used up.
func (p *pass) advance(content []byte) {
	c, end := p.content, p.at.Offset+int64(len(content))
	if p.blind {
		p.at.Offset = end
		return
	}
	fresh := min(int64(len(content)), end-p.free)
	p.recent.write(content)
	if !c.starts(atCheckpoints) && end%closeSpacing == 0 {
		p.offer(end, p.consumed(), 0, nil)
	}
	resumable := c.starts(fromStart)
	if p.pending != nil && p.pending.Offset <= end {
		before := content[:p.pending.Offset-p.at.Offset]
		p.account(before)
		content, resumable = content[len(before):], true
		p.commit()
	}
	p.account(content)

	if a := c.allowance; fresh > 0 && a.MaxInflate != 0 {
		if over := a.inflated.Add(fresh) - a.MaxInflate; over > 0 && (resumable && p.isWorthResuming() || over > maxOvershoot) {
			p.stopped = ErrInflateLimit
		}
	}
}

func (p *pass) account(content []byte) {
	if p.content.declared.HasCRC || p.content.codec == Gzip {
		p.at.crc = crc32.Update(p.at.crc, crc32.IEEETable, content)
	}
	p.at.Advance(content)
}

// Close ends the call's use of p, and parks it if a later read can use it.
func (p *pass) Close() error {
	c, reserved := p.content, p.reserved
	p.input.close()
	p.turn.Pause()
	parks := c.starts(fromStart) && p.isWorthResuming() && !p.decoding && (p.err == nil || p.err == io.EOF)
	if p.err != nil || !parks {
		p.dropDecoder()
	}
	p.ctx, p.content, p.turn, p.reserved, p.stopped, p.input.err = nil, nil, budget.Pacer{}, nil, nil, nil
	for _, release := range reserved {
		release()
	}
	if reached, free := p.at.Offset, p.free; parks && c.memo.park(p) && reached > free {
		c.allowance.reach(reached)
	}
	return nil
}

func (p *pass) dropDecoder() {
	if p.recycle != nil {
		p.recycle()
	}
	p.dropBuffer()
	p.decoder, p.recycle, p.memory = nil, nil, int64(cap(p.recent.ring))
}

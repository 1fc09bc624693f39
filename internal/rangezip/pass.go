package rangezip

import (
	"bufio"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"sync"
)

const (
	// maxOvershoot is how far past its limit a pass goes in the hope of a
	// checkpoint from which a repeated call could go on.
	maxOvershoot = 8 << 20
	// bufferSize is the unit in which input is read and skipped content dropped.
	bufferSize = 64 << 10
)

var (
	inputBuffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, bufferSize) }}
	skipBuffers  = sync.Pool{New: func() any { return new([bufferSize]byte) }}
)

// A pass decodes a File from one checkpoint on. It carries the CRC and the line
// count along, leaves checkpoints where there are none yet, and verifies the end.
type pass struct {
	ctx  context.Context
	file *File

	input    input
	buffered *bufio.Reader // Around input, unless the entry is stored.
	decoder  io.Reader     // Nil between gzip members.
	release  func()        // Gives back what the decoder borrowed.

	at      checkpoint  // Where the next byte of content is; in, bit and window are stale.
	blind   bool        // It began between checkpoints, so at has only the offset.
	pending *checkpoint // Found by the decoder, ahead of at.
	known   int64       // The offset of the last checkpoint that it knows of.
	err     error
}

// startPass starts at or before off, and plans to read until off+want.
func (f *File) startPass(ctx context.Context, off, want int64) (*pass, error) {
	k := f.index.snapshot()
	p := &pass{ctx: ctx, file: f, at: k.checkpoints[k.after(off)-1], known: k.last().Offset}
	if k.mismatch != nil {
		return nil, k.mismatch
	}
	if f.isStored() && off-p.at.Offset > 2*k.thinning*storedSpacing {
		p.at, p.blind = checkpoint{in: off}, true
		p.at.Offset = off
	}
	stream, err := f.openInput(ctx, k, p.at.in, f.planInput(k, off+want))
	if err != nil {
		return nil, err
	}
	p.input = input{ReadCloser: stream, ctx: ctx, pos: p.at.in}
	if f.isStored() {
		p.decoder = &p.input
		return p, nil
	}
	p.buffered = inputBuffers.Get().(*bufio.Reader)
	p.buffered.Reset(&p.input)
	switch {
	case f.isZstd():
		err = p.startZstd()
	case f.gzipped == nil || p.at.in > 0:
		p.startInflate(p.at)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *pass) skipTo(off int64) error {
	if p.at.Offset == off {
		return nil
	}
	buf := skipBuffers.Get().(*[bufferSize]byte)
	defer skipBuffers.Put(buf)
	for p.at.Offset < off {
		if _, err := p.Read(buf[:min(bufferSize, off-p.at.Offset)]); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) Read(buf []byte) (n int, _ error) {
	for n == 0 && len(buf) > 0 && p.err == nil {
		if p.err = p.ctx.Err(); p.err != nil {
			break
		}
		if p.file.gzipped != nil {
			n, p.err = p.readGzip(buf)
		} else {
			n, p.err = p.readEntry(buf)
		}
	}
	if n > 0 {
		return n, nil
	}
	return 0, p.err
}

func (p *pass) readEntry(buf []byte) (int, error) {
	size := p.file.entry.Size
	room := size - p.at.Offset
	if p.file.isStored() {
		room = min(room, storedSpacing-p.at.Offset%storedSpacing)
	}
	n, err := p.decoder.Read(buf[:min(int64(len(buf)), room)])
	limitErr := p.advance(buf[:n])
	switch {
	case err != nil && err != io.EOF:
		return 0, p.decodeError(err)
	case p.at.Offset == size:
		if err := p.finishEntry(); !errors.Is(err, io.EOF) {
			return 0, err
		}
		return n, io.EOF
	case err == io.EOF:
		return 0, p.mismatch("it ends after %d of the %d bytes that it declares", p.at.Offset, size)
	}
	return n, limitErr
}

// finishEntry checks an entry that has yielded its declared size, and returns
// io.EOF if it is sound.
func (p *pass) finishEntry() error {
	e := p.file.entry
	if e.CompressedSize > 0 && !p.file.isStored() {
		var extra [1]byte
		if _, err := io.ReadFull(p.decoder, extra[:]); err == nil {
			return p.mismatch("it is longer than the %d bytes that it declares", e.Size)
		} else if err != io.EOF {
			return p.decodeError(err)
		}
	}
	if !p.blind && p.at.crc != e.CRC32 {
		return p.mismatch("its CRC is %08x, not the declared %08x", p.at.crc, e.CRC32)
	}
	return p.finish()
}

func (p *pass) finish() error {
	if !p.blind {
		end := checkpoint{Mark: p.at.Mark}
		p.file.index.update(func(k *known) { k.end = &end })
	}
	return io.EOF
}

// mismatch condemns the file for all later reads: any of its bytes may be the wrong ones.
func (p *pass) mismatch(format string, args ...any) error {
	err := corruptEntry(format, args...)
	p.file.index.update(func(k *known) { k.mismatch = err })
	return err
}

func (p *pass) decodeError(err error) error {
	switch {
	case p.input.err != nil:
		return p.input.err
	case isEOF(err):
		return corruptEntry("its compressed data is cut short after %d bytes of content", p.at.Offset)
	}
	return corruptEntry("its compressed data is invalid after %d bytes of content: %v", p.at.Offset, err)
}

func isEOF(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }

// advance accounts for content that the decoder has yielded. It returns
// ErrInflateLimit if the pass should stop after it.
func (p *pass) advance(content []byte) error {
	if p.blind {
		p.at.Offset += int64(len(content))
		return nil
	}
	fresh := min(int64(len(content)), p.at.Offset+int64(len(content))-p.known)
	if p.file.isStored() && !p.file.isSmall() {
		p.offer(p.at.Offset+int64(len(content)), p.input.pos, 0, nil)
	}
	checkpointed := p.pending != nil && p.pending.Offset-p.at.Offset <= int64(len(content))
	if checkpointed {
		before := content[:p.pending.Offset-p.at.Offset]
		p.account(before)
		content = content[len(before):]
		p.commit()
	}
	p.account(content)

	call := p.file.call
	if fresh <= 0 || call.MaxInflate == 0 {
		return nil
	}
	if over := call.inflated.Add(fresh) - call.MaxInflate; over > 0 && (checkpointed || over > maxOvershoot) {
		return ErrInflateLimit
	}
	return nil
}

func (p *pass) account(content []byte) {
	p.at.crc = crc32.Update(p.at.crc, crc32.IEEETable, content)
	p.at.Advance(content)
}

func (p *pass) Close() error {
	if p.release != nil {
		p.release()
	}
	if p.buffered != nil {
		p.buffered.Reset(nil)
		inputBuffers.Put(p.buffered)
	}
	p.release, p.buffered, p.decoder, p.err = nil, nil, nil, io.ErrClosedPipe
	return p.input.Close()
}

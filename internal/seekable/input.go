package seekable

import (
	"bufio"
	"io"
	"sync"
)

// bufferSize is the unit in which input is read and skipped content dropped.
const bufferSize = 64 << 10

var inputBuffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, bufferSize) }}

// An input is the compressed bytes of a pass. It keeps its source's error, so
// that a failed fetch is not taken for a corrupt stream.
type input struct {
	pass       *pass
	stream     io.ReadCloser // Opened when it is first read.
	pos, until int64         // The next byte, and where the planned bytes end.
	ended      bool
	err        error
}

func (in *input) Read(buf []byte) (n int, err error) {
	if in.ended {
		return 0, io.EOF
	}
	in.err = in.pass.waitFor(func() (err error) {
		n, err = in.fetch(buf)
		if in.ended = err == io.EOF; in.ended {
			return nil
		}
		return err
	})
	in.pos += int64(n)
	if in.ended && in.err == nil {
		return n, io.EOF
	}
	return n, in.err
}

func (in *input) fetch(buf []byte) (int, error) {
	p := in.pass
	if err := p.ctx.Err(); err != nil {
		return 0, err
	}
	if in.stream == nil {
		stream, err := p.content.input.Open(p.ctx, in.pos, max(in.until-in.pos, 1))
		if err != nil {
			return 0, err
		}
		in.stream = stream
	}
	return in.stream.Read(buf)
}

func (in *input) close() {
	if in.stream != nil {
		in.stream.Close()
		in.stream = nil
	}
}

// startBuffer puts a buffer between the input and a decoder.
func (p *pass) startBuffer() error {
	size := int(min(2*int64(p.content.codec.access().step), p.content.declared.InputSize+1))
	if size <= bufferSize {
		p.buffered = inputBuffers.Get().(*bufio.Reader)
		p.buffered.Reset(&p.input)
		return nil
	}
	if err := p.reserve(int64(size)); err != nil {
		return err
	}
	p.buffered = bufio.NewReaderSize(&p.input, size)
	return nil
}

func (p *pass) dropBuffer() {
	if p.buffered != nil && p.buffered.Size() == bufferSize {
		p.buffered.Reset(nil)
		inputBuffers.Put(p.buffered)
	}
	p.buffered = nil
}

// topUp fetches the input for the decoder's next step, if its codec asks for that.
func (p *pass) topUp() error {
	if step := p.content.codec.access().step; step > 0 && p.buffered.Buffered() < step && !p.input.ended {
		_, _ = p.buffered.Peek(p.buffered.Size())
		return p.input.err
	}
	return nil
}

// consumed returns the offset of the next byte that the decoder will take.
func (p *pass) consumed() int64 {
	if p.buffered == nil {
		return p.input.pos
	}
	return p.input.pos - int64(p.buffered.Buffered())
}

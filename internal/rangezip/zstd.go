package rangezip

import (
	"fmt"
	"sync"

	"github.com/klauspost/compress/zstd"
)

const (
	// usualZstdWindow covers every level of zstd short of "ultra" and "long".
	usualZstdWindow = 8 << 20
	// maxZstdWindow is what the zstd command accepts without being told to.
	maxZstdWindow = 128 << 20
	// zstdOverhead is a decoder's memory beyond its window.
	zstdOverhead = 2 << 20
)

var zstdDecoders = sync.Pool{New: func() any {
	// With a concurrency of 1 it starts no goroutine, and needs no closing.
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true))
	return decoder
}}

// startZstd decodes from the entry's start: zstd has no checkpoints.
func (p *pass) startZstd() error {
	start, _ := p.buffered.Peek(zstd.HeaderMaxSize)
	var header zstd.Header
	if err := header.Decode(start); err != nil && len(start) > 0 || p.input.err != nil {
		return p.decodeError(err)
	}
	window := header.WindowSize
	if header.SingleSegment {
		window = header.FrameContentSize
	}
	if window > maxZstdWindow {
		return fmt.Errorf("%w entry: its zstd window of %d bytes is over the limit of %d", ErrUnsupported, window, maxZstdWindow)
	}
	window = max(window, usualZstdWindow)
	release, err := p.file.call.Reserve(p.ctx, int64(window)+zstdOverhead)
	if err != nil {
		return err
	}
	decoder := zstdDecoders.Get().(*zstd.Decoder)
	p.decoder, p.release = decoder, func() {
		if _ = decoder.Reset(nil); window == usualZstdWindow {
			zstdDecoders.Put(decoder)
		}
		release()
	}
	return decoder.ResetWithOptions(p.buffered, zstd.WithDecoderMaxWindow(window))
}

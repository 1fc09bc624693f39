package seekable

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/fault"
)

const (
	// usualZstdWindow covers every level of zstd short of "ultra" and "long".
	usualZstdWindow = 8 << 20
	// maxWindow bounds a zstd window and an xz dictionary. It is what the zstd
	// command accepts without being told to, and twice that of xz's highest level.
	maxWindow = 128 << 20
	// zstdOverhead is a decoder's memory beyond its window.
	zstdOverhead = 2 << 20
	// zstdStep holds a block, and the headers before it.
	zstdStep = 256 << 10
)

var zstdDecoders = sync.Pool{New: func() any {
	// With a concurrency of 1 it starts no goroutine, and needs no closing.
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true))
	return decoder
}}

// isZstd also accepts the skippable frame with which pzstd starts a file.
func isZstd(head []byte) bool {
	return bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")) || bytes.HasPrefix(head, []byte("\x50\x2a\x4d\x18\x04\x00\x00\x00"))
}

type zstdCodec struct{}

func (zstdCodec) String() string { return "zstd" }
func (zstdCodec) access() access { return access{kind: fromStart, step: zstdStep} }

func (zstdCodec) newDecoder(p *pass) (io.Reader, error) {
	const longestStart = 64 // A skippable frame of pzstd's, and a header.
	start, _ := p.buffered.Peek(longestStart)
	var header zstd.Header
	err := header.Decode(start)
	if end := header.HeaderSize + int(header.SkippableSize); err == nil && header.Skippable && end < len(start) {
		err = header.Decode(start[end:])
	}
	if err != nil {
		return nil, err
	}
	window := header.WindowSize
	if header.SingleSegment {
		window = header.FrameContentSize
	}
	if window > maxWindow {
		return nil, windowTooLarge("zstd window", window)
	}
	window = max(window, usualZstdWindow)
	if err := p.reserve(int64(window) + zstdOverhead); err != nil {
		return nil, err
	}
	decoder := zstdDecoders.Get().(*zstd.Decoder)
	p.recycle = func() {
		if _ = decoder.Reset(nil); window == usualZstdWindow {
			zstdDecoders.Put(decoder)
		}
	}
	return zstdDecoder{decoder, p.buffered}, decoder.ResetWithOptions(p.buffered, zstd.WithDecoderMaxWindow(window))
}

func windowTooLarge(what string, size uint64) error {
	return refusal{fault.UnsupportedEntry("its %s of %d bytes is over the limit of %d", what, size, maxWindow)}
}

type zstdDecoder struct {
	*zstd.Decoder
	input peeker
}

func (d zstdDecoder) Read(buf []byte) (int, error) {
	n, err := d.Decoder.Read(buf)
	switch {
	case errors.Is(err, zstd.ErrMagicMismatch):
		err = afterLastStream(d.input) // The first frame's header was valid.
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		err = refusal{fault.UnsupportedEntry("a later zstd frame needs a larger window than its first")}
	case errors.Is(err, zstd.ErrUnknownDictionary):
		err = refusal{fault.UnsupportedEntry("it needs the zstd dictionary with which it was made")}
	}
	return n, err
}

// Package picture makes an image small enough for a model to take, and cuts one
// that is tall or wide into parts that it can read.
//
// Images are untrusted: what one declares is checked, and the memory for it is
// reserved, before any pixel is decoded.
package picture

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	_ "image/gif" // Registers the format, as scale.go does for PNG and JPEG.
	"io"
	"slices"

	_ "golang.org/x/image/webp" // Registers the format.

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
)

// These bound a fitted image: the strictest model APIs and clients refuse more.
const (
	MaxSide  = 2000
	MaxBytes = 1_000_000
)

const (
	// decodeMemory bounds the pixels of one image. It holds an
	// ordinary image of 50 million pixels.
	decodeMemory = 288 << 20
	// scaleCost is the bytes, for each source pixel, of the halved copies.
	scaleCost = 2
)

// The reasons for which an image is refused.
var (
	ErrFormat   = errors.New("not a PNG, JPEG, GIF or WebP image")
	ErrDamaged  = errors.New("cannot be decoded")
	ErrTooLarge = errors.New("is too large to show")
)

// An Image is an encoded image.
type Image struct {
	Data          []byte
	MIMEType      string
	Width, Height int
}

func (i Image) String() string {
	return fmt.Sprintf("%dx%d pixels (%s, %d bytes)", i.Width, i.Height, i.MIMEType, len(i.Data))
}

// Supports reports whether images of a MIME type can be fitted.
func Supports(mimeType string) bool {
	return slices.Contains([]string{"image/png", "image/apng", "image/vnd.mozilla.apng", "image/jpeg", "image/gif", "image/webp"}, mimeType)
}

// A View is an image, or one part of it, within [MaxSide] and [MaxBytes].
type View struct {
	Image
	Original Image
	// Area is what it shows of the original, which has Parts parts.
	Area  image.Rectangle
	Parts int
}

// Fit returns a part of the image in data, counted from 1. An image that fits
// already is returned untouched; of an animation that does not, the first frame
// is kept.
func Fit(ctx context.Context, spend budget.Budget, data []byte, part int) (view View, err error) {
	config, format, err := image.DecodeConfig(bytes.NewReader(data))
	if errors.Is(err, image.ErrFormat) {
		return view, ErrFormat
	}
	if err != nil {
		return view, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	pixels, cost := int64(config.Width)*int64(config.Height), pixelCost(format, config, data)
	if pixels == 0 {
		return view, fmt.Errorf("%w: it has no pixels", ErrDamaged)
	}
	if most := decodeMemory / (cost + scaleCost); pixels > most {
		return view, fmt.Errorf("%w: its %dx%d pixels exceed the limit of %d for an image of its kind", ErrTooLarge, config.Width, config.Height, most)
	}
	view.Original = Image{Data: data, MIMEType: "image/" + format, Width: config.Width, Height: config.Height}
	view.Image = view.Original
	if view.Area, view.Parts, err = cut(image.Pt(config.Width, config.Height), part); err != nil {
		return view, err
	}
	fits := max(config.Width, config.Height) <= MaxSide && len(data) <= MaxBytes
	if format == "webp" && isAnimatedWebP(data) {
		if !fits {
			return view, fmt.Errorf("%w: an animated WebP cannot be scaled, and exceeds the limit of %d pixels a side or %d bytes",
				ErrTooLarge, MaxSide, MaxBytes)
		}
		return view, nil
	}

	need := pixels * cost
	if !fits {
		need += shrinkCost(view.Area.Size())
	}
	release, err := spend.Reserve(ctx, need)
	if errors.Is(err, budget.ErrTooLarge) {
		return view, fmt.Errorf("%w: its %dx%d pixels need %d MiB, which is more than the server's --max-memory leaves for one caller",
			ErrTooLarge, config.Width, config.Height, need>>20)
	}
	if err != nil {
		return view, err
	}
	defer release()
	endTurn, err := spend.Turn(ctx)
	if err != nil {
		return view, err
	}
	defer endTurn()

	// One that fits is decoded too: a model's API rejects the whole conversation
	// that holds a broken image.
	decoded, _, err := image.Decode(interruptible{ctx, bytes.NewReader(data)})
	if err != nil {
		return view, cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", ErrDamaged, err))
	}
	if !fits {
		view.Image, err = shrink(ctx, decoded, view.Area, format != "jpeg")
	}
	return view, err
}

// An interruptible reader stops a decoder once its context ends.
type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}

// pixelCost returns the most bytes that decoding takes for each pixel.
func pixelCost(format string, config image.Config, data []byte) int64 {
	const (
		pngInterlaceAt  = 28
		progressiveJPEG = "\xFF\xC2" // Compressed data cannot hold a marker by chance.
	)
	cost := int64(4)
	switch config.ColorModel {
	case color.RGBA64Model, color.NRGBA64Model, color.Gray16Model, color.CMYKModel:
		cost = 8
	}
	switch {
	case format == "jpeg" && bytes.Contains(data, []byte(progressiveJPEG)):
		cost += 16 // It keeps an int32 for each of up to four channels.
	case format == "png" && data[pngInterlaceAt] != 0, format == "webp":
		cost *= 2 // Passes and transforms work on a copy.
	}
	return cost
}

func isAnimatedWebP(data []byte) bool {
	const chunkAt, flagsAt, animation = 12, 20, 0x02
	return bytes.HasPrefix(data[chunkAt:], []byte("VP8X")) && data[flagsAt]&animation != 0
}

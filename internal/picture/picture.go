// Package picture makes an image small enough for a model to take.
//
// Images are untrusted: what one declares is checked, and the memory for it is
// reserved, before any pixel is decoded.
package picture

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	_ "image/gif" // Registers the format, as scale.go does for PNG and JPEG.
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

// Fit returns data within [MaxSide] and [MaxBytes], and describes the original.
// An image that fits already is returned untouched; of an animation that does
// not, the first frame is kept.
func Fit(ctx context.Context, spend budget.Budget, data []byte) (fitted, original Image, err error) {
	config, format, err := image.DecodeConfig(bytes.NewReader(data))
	if errors.Is(err, image.ErrFormat) {
		return fitted, original, ErrFormat
	}
	if err != nil {
		return fitted, original, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	original = Image{Data: data, MIMEType: "image/" + format, Width: config.Width, Height: config.Height}
	pixels, cost := int64(config.Width)*int64(config.Height), pixelCost(format, config, data)+scaleCost
	if pixels == 0 {
		return fitted, original, fmt.Errorf("%w: it has no pixels", ErrDamaged)
	}
	if pixels > decodeMemory/cost {
		return fitted, original, fmt.Errorf("%w: its %dx%d pixels exceed the limit of %d for an image of its kind",
			ErrTooLarge, config.Width, config.Height, decodeMemory/cost)
	}
	fits := max(config.Width, config.Height) <= MaxSide && len(data) <= MaxBytes
	if format == "webp" && isAnimatedWebP(data) {
		if !fits {
			return fitted, original, fmt.Errorf("%w: an animated WebP cannot be scaled, and exceeds the limit of %d pixels a side or %d bytes",
				ErrTooLarge, MaxSide, MaxBytes)
		}
		return original, original, nil
	}

	release, err := spend.Reserve(ctx, pixels*cost)
	if err != nil {
		return fitted, original, err
	}
	defer release()
	endTurn, err := spend.Turn(ctx)
	if err != nil {
		return fitted, original, err
	}
	defer endTurn()
	// One that fits is decoded too: a model's API rejects the whole conversation
	// that holds a broken image.
	decoded, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return fitted, original, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	if fits {
		return original, original, nil
	}
	fitted, err = shrink(ctx, decoded, format != "jpeg")
	return fitted, original, err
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

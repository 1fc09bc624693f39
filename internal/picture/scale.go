package picture

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/jpeg"
	"image/png"

	"golang.org/x/image/draw"
)

// jpegQuality keeps a screenshot's text legible.
const jpegQuality = 85

var errFull = errors.New("the encoded image is too long")

// shrinkCost returns the most bytes that [shrink] takes for an area of size: the
// halved copies, and the result.
func shrinkCost(size image.Point) int64 {
	const rgba = 4
	return scaleCost*int64(size.X)*int64(size.Y) + rgba*int64(min(size.X, MaxSide)*min(size.Y, MaxSide)) + 2*MaxBytes
}

// shrink encodes an area of src within the limits: as PNG if that is wanted and
// fits, else as JPEG, smaller and smaller.
func shrink(ctx context.Context, src image.Image, area image.Rectangle, preferPNG bool) (Image, error) {
	size := area.Size()
	longest := max(size.X, size.Y)
	for side := min(longest, MaxSide); ; side = side * 3 / 4 {
		if err := ctx.Err(); err != nil {
			return Image{}, err
		}
		fitted := Image{Width: max(1, size.X*side/longest), Height: max(1, size.Y*side/longest)}
		src = scale(src, area, image.Pt(fitted.Width, fitted.Height))
		area = src.Bounds()
		var out cappedBuffer
		if preferPNG && png.Encode(&out, src) == nil {
			fitted.Data, fitted.MIMEType = out.buf.Bytes(), "image/png"
			return fitted, nil
		}
		preferPNG, out = false, cappedBuffer{}
		if err := jpeg.Encode(&out, src, &jpeg.Options{Quality: jpegQuality}); !errors.Is(err, errFull) {
			fitted.Data, fitted.MIMEType = out.buf.Bytes(), "image/jpeg"
			return fitted, err
		}
	}
}

// scale returns an area of src at size, on white. It at most halves it in each step,
// so that every pixel counts; a one-step kernel would need 32 bytes for each.
func scale(src image.Image, area image.Rectangle, size image.Point) image.Image {
	for {
		from := area.Size()
		dst := image.NewRGBA(image.Rect(0, 0, max(size.X, (from.X+1)/2), max(size.Y, (from.Y+1)/2)))
		draw.Draw(dst, dst.Rect, image.White, image.Point{}, draw.Src)
		draw.ApproxBiLinear.Scale(dst, dst.Rect, src, area, draw.Over, nil)
		if dst.Rect.Size() == size {
			return dst
		}
		src, area = dst, dst.Rect
	}
}

// A cappedBuffer stops an encoder as soon as it passes [MaxBytes].
type cappedBuffer struct{ buf bytes.Buffer }

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if b.buf.Len()+len(p) > MaxBytes {
		return 0, errFull
	}
	return b.buf.Write(p)
}

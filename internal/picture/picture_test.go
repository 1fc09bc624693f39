package picture

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

// webP returns a lossless image of one colour: each of its five prefix codes has
// one symbol, so its pixels take no bits.
func webP(width, height uint32) []byte {
	size := (width - 1) | (height-1)<<14
	return append([]byte("RIFF\x16\x00\x00\x00WEBPVP8L\x0A\x00\x00\x00\x2F"),
		byte(size), byte(size>>8), byte(size>>16), byte(size>>24), 0x88, 0x88, 0x08, 0, 0)
}

func encoded(t *testing.T, encode func(io.Writer, image.Image) error, img image.Image) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := encode(&out, img); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func asJPEG(w io.Writer, img image.Image) error { return jpeg.Encode(w, img, nil) }
func asGIF(w io.Writer, img image.Image) error  { return gif.Encode(w, img, nil) }

func blank(width, height int) image.Image {
	return image.NewPaletted(image.Rect(0, 0, width, height), color.Palette{color.Black, color.White})
}

func noise(side int) image.Image {
	return &image.Gray{Pix: fixture.Random(1, side*side), Stride: side, Rect: image.Rect(0, 0, side, side)}
}

func TestFit(t *testing.T) {
	const animatedWebP = "RIFF\x16\x00\x00\x00WEBPVP8X\x0A\x00\x00\x00\x02\x00\x00\x00\x08\x00\x00\x08\x00\x00"
	for _, tt := range []struct {
		name string
		data []byte
		// want is empty for an image that must come back untouched.
		want string
		size image.Point
	}{
		{name: "PNG at the limit", data: encoded(t, png.Encode, blank(2000, 10))},
		{name: "small JPEG", data: encoded(t, asJPEG, blank(9, 9))},
		{name: "small GIF", data: encoded(t, asGIF, blank(9, 9))},
		{name: "small WebP", data: webP(9, 9)},
		{name: "small animated WebP", data: []byte(animatedWebP)},
		{"tall PNG", encoded(t, png.Encode, blank(90, 9000)), "png", image.Pt(90, 1600)},
		{"thin PNG", encoded(t, png.Encode, blank(9000, 1)), "png", image.Pt(1600, 1)},
		{"wide JPEG", encoded(t, asJPEG, blank(4000, 100)), "jpeg", image.Pt(1600, 100)},
		{"wide GIF", encoded(t, asGIF, blank(4000, 100)), "png", image.Pt(1600, 100)},
		{"wide WebP", webP(4000, 100), "png", image.Pt(1600, 100)},
		{"16:9 screen", encoded(t, png.Encode, blank(2560, 1440)), "png", image.Pt(2000, 1125)},
		{"too many bytes at full size", encoded(t, png.Encode, noise(1400)), "jpeg", image.Pt(1050, 1050)},
	} {
		t.Run(tt.name, func(t *testing.T) {
			view, err := Fit(t.Context(), budget.Unlimited, tt.data, 1)
			fitted, original := view.Image, view.Original
			if err != nil || !Supports(original.MIMEType) {
				t.Fatalf("Fit = %v, %v", original, err)
			}
			if tt.want == "" {
				if !bytes.Equal(fitted.Data, tt.data) {
					t.Errorf("%v became %v", original, fitted)
				}
				return
			}
			config, format, err := image.DecodeConfig(bytes.NewReader(fitted.Data))
			if err != nil || format != tt.want || fitted.MIMEType != "image/"+format || len(fitted.Data) > MaxBytes ||
				image.Pt(config.Width, config.Height) != tt.size || image.Pt(fitted.Width, fitted.Height) != tt.size {
				t.Errorf("got %v (%v), want %s of %v", fitted, err, tt.want, tt.size)
			}
		})
	}
}

func TestScaleKeepsThinLinesOnWhite(t *testing.T) {
	src := image.NewNRGBA(image.Rect(0, 0, 64, 64)) // Transparent.
	for y := range 64 {
		src.Set(0, y, color.Black)
	}
	got := scale(src, src.Rect, image.Pt(8, 8)).(*image.RGBA)
	if line, rest := got.RGBAAt(0, 4), got.RGBAAt(4, 4); line.R < 215 || line.R > 230 || rest != (color.RGBA{255, 255, 255, 255}) {
		t.Errorf("the line is %v and the rest %v, want an eighth of black, and white", line, rest)
	}
}

func TestRefusals(t *testing.T) {
	whole := encoded(t, png.Encode, noise(20))
	// A baseline frame of 8 by 8 becomes a progressive one of 5000 by 5000.
	progressive := bytes.Replace(encoded(t, asJPEG, blank(8, 8)),
		[]byte("\xFF\xC0\x00\x11\x08\x00\x08\x00\x08"), []byte("\xFF\xC2\x00\x11\x08\x13\x88\x13\x88"), 1)
	for name, tt := range map[string]struct {
		data []byte
		want error
	}{
		"text":             {[]byte("<svg/>"), ErrFormat},
		"cut header":       {whole[:20], ErrDamaged},
		"cut pixels":       {whole[:100], ErrDamaged},
		"no pixels":        {[]byte("GIF89a\x00\x00\x00\x00\x00\x00\x00"), ErrDamaged},
		"pixel bomb":       {webP(16384, 16384), ErrTooLarge},
		"costly to decode": {progressive, ErrTooLarge},
	} {
		if _, err := Fit(t.Context(), budget.Unlimited, tt.data, 1); !errors.Is(err, tt.want) {
			t.Errorf("%s: got %v, want %v", name, err, tt.want)
		}
	}
}

func TestPartsOverlapAndCoverTheImage(t *testing.T) {
	for _, size := range []image.Point{{1280, 14469}, {14469, 1280}, {1, 2001}, {1111, 2001}, {2560, 9000}, {900, 3040}, {900, 3041}} {
		var before image.Rectangle
		for part, parts := 1, 2; part <= parts; part++ {
			var area image.Rectangle
			area, parts, _ = cut(size, part)
			shared := area.Intersect(before).Size()
			if parts < 2 || part == 1 && area.Min != (image.Point{}) || part == parts && area.Max != size ||
				part > 1 && shared.X*shared.Y < 160*min(size.X, size.Y) {
				t.Errorf("%v: part %d of %d is %v, after %v", size, part, parts, area, before)
			}
			before = area
		}
	}
}

func TestFitKeepsToItsBudget(t *testing.T) {
	pool := budget.NewPool(budget.Limits{Memory: 1 << 20})
	lease := pool.Lease(t.Context())
	if _, err := Fit(t.Context(), lease, webP(9, 9), 1); err != nil || pool.Stats().Used != 0 {
		t.Errorf("a small image: %v, and %d bytes are still held", err, pool.Stats().Used)
	}
	if _, err := Fit(t.Context(), lease, webP(900, 900), 1); !errors.Is(err, ErrTooLarge) || !strings.Contains(err.Error(), "--max-memory") {
		t.Errorf("a large image: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Fit(ctx, lease, webP(9, 9), 1); !errors.Is(err, context.Canceled) {
		t.Errorf("for a caller who has left: %v", err)
	}
}

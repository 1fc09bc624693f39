package inflate

import (
	"bytes"
	"io"
	"math"
	"testing"

	"github.com/klauspost/compress/flate"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
)

// BenchmarkRead compares the Reader with klauspost's. With -cpu 1 it has no workers.
func BenchmarkRead(b *testing.B) {
	const size = 32 << 20
	for _, tt := range []struct {
		name         string
		content      []byte
		level, piece int
	}{
		{"log", logText(size), 5, whole},
		{"mixture", mixture(size / 2), 5, whole},
		{"base64", noise(size/4, 64), 5, whole},
		{"stored", noise(size, 256), 0, whole},
		{"zeros", make([]byte, size), 5, whole},
		{"giant block", noise(size/4, 16), flate.HuffmanOnly, whole},
		{"tiny fixed blocks", logText(size / 16), 5, 100},
		{"tiny dynamic blocks", logText(size / 8), 5, 1000},
	} {
		stream, buf := deflate(tt.content, tt.level, tt.piece), make([]byte, 64<<10)
		run := func(name string, open func(io.Reader) io.ReadCloser) {
			b.Run(tt.name+"/"+name, func(b *testing.B) {
				b.SetBytes(int64(len(tt.content)))
				for b.Loop() {
					r := open(bytes.NewReader(stream))
					if _, err := io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{r}, buf); err != nil {
						b.Fatal(err)
					}
					r.Close()
				}
			})
		}
		run("klauspost", flate.NewReader)
		run("ours", func(src io.Reader) io.ReadCloser {
			r, _ := NewReader(b.Context(), budget.Unlimited, src, Options{AheadUntil: math.MaxInt64})
			return r
		})
	}
}

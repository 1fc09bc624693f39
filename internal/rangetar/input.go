package rangetar

import (
	"archive/tar"
	"bytes"
	"context"
	"io"
)

const (
	// maxSkip is the most data that is read and dropped to get to the next header.
	// Beyond it the archive is opened again there, which an uncompressed one does
	// without fetching what lies between.
	maxSkip = 16 << 20
	// maxPadding is far more than any writer adds after the last member.
	maxPadding = 1 << 20
	// farthest is past any archive, and leaves sums far from overflow.
	farthest = 1 << 60
)

// An input is the archive as archive/tar reads it. It keeps the error of its
// Bytes, so that a failed fetch is not taken for a damaged archive.
type input struct {
	ctx     context.Context
	archive Bytes
	stream  io.ReadCloser // At pos, if not nil.
	pos     int64
	err     error

	// While dry is set, reads give zeros and seeks only count.
	dry bool
}

func (in *input) Read(p []byte) (n int, err error) {
	if in.dry {
		if in.pos > farthest {
			return 0, io.EOF
		}
		clear(p)
		in.pos += int64(len(p))
		return len(p), nil
	}
	if in.stream == nil {
		var stream io.ReadCloser
		if stream, in.err = in.archive.Open(in.ctx, in.pos, farthest); in.err != nil {
			return 0, in.err
		}
		in.stream = stream
	}
	n, err = in.stream.Read(p)
	if in.pos += int64(n); err != io.EOF {
		in.err = err
	}
	return n, err
}

// Seek is used by archive/tar, relative to the current offset, to pass over data.
func (in *input) Seek(offset int64, whence int) (int64, error) {
	if !in.dry || whence != io.SeekCurrent {
		return -1, nil // archive/tar then reads instead.
	}
	in.pos += min(offset, farthest)
	return in.pos, nil
}

// memberEnd returns where the header after r's current member starts, and leaves
// r of no further use. For a sparse file only r knows how much data is stored. So
// it is made to pass over the member without input, and then reads the two blocks
// of zeros that end an archive.
func (in *input) memberEnd(r *tar.Reader) int64 {
	data := in.pos
	in.dry = true
	_, _ = r.Next()
	end := in.pos - 2*blockSize
	in.dry, in.pos = false, data
	return min(end, farthest)
}

// moveTo advances to end, and reports whether the archive is that long.
func (in *input) moveTo(end int64) (reached bool, _ error) {
	if end-in.pos > maxSkip {
		in.close()
		in.pos = end - 1
	}
	_, _ = io.CopyN(io.Discard, in, end-in.pos)
	return in.pos == end, in.err
}

// ending reads what follows the end of the members. That also takes a compressed
// archive to its end, where its checksum is verified.
func (in *input) ending() (Ending, error) {
	buf := make([]byte, 32<<10)
	for range maxPadding / len(buf) {
		n, err := io.ReadFull(in, buf)
		if len(bytes.TrimLeft(buf[:n], "\x00")) > 0 {
			return Trailing, nil
		}
		if err != nil {
			break
		}
	}
	return Complete, in.err
}

func (in *input) close() {
	if in.stream != nil {
		in.stream.Close()
		in.stream = nil
	}
}

package inflate

import (
	"bytes"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/klauspost/compress/flate"
	"go.uber.org/goleak"

	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func logText(n int) []byte { return fixture.LogBytes(1, n) }

// noise returns n bytes, each of them one of so many values.
func noise(n, values int) []byte {
	random, data := rand.New(rand.NewPCG(uint64(n), 1)), make([]byte, n)
	for i := range data {
		data[i] = byte(random.IntN(values))
	}
	return data
}

// mixture has stretches of text, noise, and runs of every short period.
func mixture(n int) []byte {
	random, text := rand.New(rand.NewPCG(2, 2)), logText(n)
	var data []byte
	for len(data) < n {
		size := 1 + random.IntN(1<<random.IntN(16))
		switch random.IntN(4) {
		case 0:
			data = append(data, noise(size, 1+random.IntN(256))...)
		case 1:
			data = append(data, bytes.Repeat(noise(1+random.IntN(70), 256), 1+size/64)...)
		default:
			data = append(data, text[len(data):min(len(data)+size, len(text))]...)
		}
	}
	return data
}

// deflate compresses content, with a flush after each piece of the given size.
func deflate(content []byte, level, piece int) []byte {
	var stream bytes.Buffer
	w, _ := flate.NewWriter(&stream, level)
	for ; len(content) > piece; content = content[piece:] {
		_, _ = w.Write(content[:piece])
		_ = w.Flush()
	}
	_, _ = w.Write(content)
	_ = w.Close()
	return stream.Bytes()
}

const whole = math.MaxInt

// A ledger is a Budget that lends so many parts, and counts what is out.
type ledger struct {
	parts               int64
	bytes, turns, loans atomic.Int64
	beforeTurn          func(context.Context)
}

func (l *ledger) take(n int64) func() {
	l.bytes.Add(n)
	return func() { l.bytes.Add(-n) }
}

func (l *ledger) Reserve(_ context.Context, n int64) (func(), error) { return l.take(n), nil }

func (l *ledger) Borrow(n int64) (func(), bool) {
	if l.bytes.Load()+n > readerBytes+l.parts*partBytes {
		return nil, false
	}
	l.loans.Add(1)
	return l.take(n), true
}

func (l *ledger) Turn(ctx context.Context) (func(), error) {
	if l.beforeTurn != nil {
		l.beforeTurn(ctx)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	l.turns.Add(1)
	return func() { l.turns.Add(-1) }, nil
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// A way is one of running a Reader.
type way struct {
	name      string
	parts     int64
	partInput int64
	// patient lets the workers finish before the Reader takes more input.
	patient bool
}

var (
	alone   = way{"alone", 0, partInput, false}
	patient = way{"patient", 9, 24 << 10, true}
	ways    = []way{alone, patient, {"racing", 9, 8 << 10, false}, {"one part", 1, 16 << 10, false}, {"as shipped", 9, partInput, false}}
)

// open returns a Reader, of which it checks at the end that it gave everything back.
func (w way) open(t *testing.T, src io.Reader, opts Options) (r *Reader, l *ledger) {
	t.Helper()
	l = &ledger{parts: w.parts}
	if opts.AheadUntil == 0 {
		opts.AheadUntil = math.MaxInt64
	}
	r, err := NewReader(t.Context(), l, readerFunc(func(p []byte) (int, error) {
		if w.patient {
			r.crew.done.Wait()
		}
		if (w.patient || w.parts == 0) && l.turns.Load() != 0 {
			t.Error("a turn is held while waiting for input")
		}
		return src.Read(p)
	}), opts)
	if err != nil {
		t.Fatal(err)
	}
	r.crew.size, r.partInput = 2, w.partInput
	t.Cleanup(func() {
		r.Close()
		if l.bytes.Load() != 0 || l.turns.Load() != 0 {
			t.Errorf("%d bytes and %d turns were not given back", l.bytes.Load(), l.turns.Load())
		}
	})
	return r, l
}

// A place is a Checkpoint that can be compared.
type place struct {
	in, out int64
	bit     uint8
	window  uint32
}

// An outcome is what a decoder made of a stream.
type outcome struct {
	content []byte
	places  []place
	rest    []byte
	err     error
	// helped counts the places that workers found.
	helped int
}

func (o *outcome) note(c Checkpoint) {
	o.places = append(o.places, place{c.In, c.Out, c.Bit, crc32.ChecksumIEEE(c.Window)})
}

func reference(stream []byte) (o outcome) {
	end := int64(0)
	o.content, o.err = io.ReadAll(flate.NewReaderOpts(bytes.NewReader(stream), flate.WithEobCallback(func(c flate.InflateCheckpoint) {
		if end = c.CompressedOffset + int64(c.BitOffset+7)/8; !c.Final {
			o.note(Checkpoint{c.CompressedOffset, c.BitOffset, c.UncompressedOffset, c.Window})
		}
	})))
	o.rest = stream[end:]
	return o
}

func (w way) decode(t *testing.T, stream []byte) (o outcome) {
	t.Helper()
	var r *Reader
	r, _ = w.open(t, bytes.NewReader(stream), Options{OnBlock: func(c Checkpoint) {
		if o.note(c); r.adopted {
			o.helped++
		}
	}})
	defer r.Close()
	if o.content, o.err = io.ReadAll(r); o.err == nil {
		o.rest, o.err = io.ReadAll(r.Rest())
	}
	return o
}

// check decodes stream, sound or not, and compares all that comes out with want.
func (w way) check(t *testing.T, stream []byte, want outcome) outcome {
	t.Helper()
	got := w.decode(t, stream)
	if errors.Is(want.err, io.ErrUnexpectedEOF) || errors.Is(want.err, flate.CorruptInputError(len(stream))) {
		// The reference looks ahead, so it gives up a few symbols before a cut. A fault
		// in the last byte may be called a cut too.
		if !errors.Is(got.err, ErrCutShort) && !errors.Is(got.err, ErrCorrupt) || !bytes.HasPrefix(got.content, want.content) {
			t.Fatalf("%s: got %d bytes and %v, want at least %d and a failure", w.name, len(got.content), got.err, len(want.content))
		}
		return got
	}
	switch {
	case want.err == nil && got.err != nil, want.err != nil && !errors.Is(got.err, ErrCorrupt):
		t.Fatalf("%s: got the error %v, want %v", w.name, got.err, want.err)
	case !bytes.Equal(got.content, want.content):
		t.Fatalf("%s: got %d bytes, which differ from the %d wanted", w.name, len(got.content), len(want.content))
	case !slices.Equal(got.places, want.places):
		t.Fatalf("%s: got %d checkpoints, which differ from the %d wanted", w.name, len(got.places), len(want.places))
	case want.err == nil && !bytes.Equal(got.rest, want.rest):
		t.Fatalf("%s: got %d bytes after the stream, which differ from the %d wanted", w.name, len(got.rest), len(want.rest))
	}
	return got
}

// checkSound checks a stream of the given content in all ways, and returns the patient one's outcome.
func checkSound(t *testing.T, stream, content []byte) (o outcome) {
	t.Helper()
	stream = append(slices.Clip(stream), "what follows"...)
	want := reference(stream)
	if want.err != nil || !bytes.Equal(want.content, content) {
		t.Fatalf("the stream is not sound: %v", want.err)
	}
	for _, w := range ways {
		if got := w.check(t, stream, want); w == patient {
			o = got
		}
	}
	return o
}

package inflate

import (
	"bytes"
	stdflate "compress/flate"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/flate"
)

func TestStreamsFromGo(t *testing.T) {
	for name, content := range map[string][]byte{
		"empty": nil, "log": logText(1 << 20), "mixture": mixture(1 << 20), "zeros": make([]byte, 1<<20),
		"noise": noise(200<<10, 256), "hex": noise(200<<10, 16), "base64": noise(200<<10, 64),
	} {
		for _, level := range []int{flate.HuffmanOnly, flate.NoCompression, 1, 5, 9} {
			t.Run(fmt.Sprint(name, " at level ", level), func(t *testing.T) {
				checkSound(t, deflate(content, level, whole), content)
			})
		}
		t.Run(name+" in tiny blocks", func(t *testing.T) {
			content := content[:len(content)/8]
			checkSound(t, deflate(content, 5, 70), content)
			checkSound(t, deflate(content, 5, 700), content)
		})
		t.Run(name+" from the standard library", func(t *testing.T) {
			var stream bytes.Buffer
			w, _ := stdflate.NewWriter(&stream, 4)
			_, _ = w.Write(content)
			_ = w.Close()
			checkSound(t, stream.Bytes(), content)
		})
	}
}

func TestWorkersFindMostBlocks(t *testing.T) {
	stream := deflate(logText(4<<20), 5, 16<<10)
	if got := patient.check(t, stream, reference(stream)); got.helped < len(got.places)*3/4 {
		t.Errorf("workers found %d of %d blocks", got.helped, len(got.places))
	}
}

// Such a part has more tokens than a worker has room for.
func TestPartsFullOfTokens(t *testing.T) {
	stream := deflate(noise(5<<20, 200), flate.HuffmanOnly, 32<<10)
	if got := (way{"full size", 9, partInput, true}).check(t, stream, reference(stream)); got.helped == 0 {
		t.Error("no worker helped")
	}
}

func TestFalseBlocksInStoredData(t *testing.T) {
	// The stored blocks hold a sound stream, which a worker decodes without a fault.
	text := logText(1 << 20)
	decoy := deflate(text, 5, 4<<10)
	var stream, content []byte
	for piece := range slices.Chunk(decoy, 9<<10) {
		for level, data := range [][]byte{flate.NoCompression: piece, flate.BestSpeed: text[:80<<10]} {
			blocks := bytes.NewBuffer(stream)
			w, _ := flate.NewWriter(blocks, level)
			_, _ = w.Write(data)
			_ = w.Flush()
			stream, content = blocks.Bytes(), append(content, data...)
		}
	}
	checkSound(t, append(stream, deflate(nil, 5, whole)...), content)
}

func TestGuessingPausesWhereItIsOfNoUse(t *testing.T) {
	// The encoder keeps one block going for as long as its codes fit.
	giant := deflate(noise(4<<20, 16), flate.HuffmanOnly, whole)
	if blocks := len(reference(giant).places); blocks > 2 {
		t.Fatalf("the giant block is %d blocks", blocks)
	}
	for name, stream := range map[string][]byte{"giant": giant, "stored": deflate(noise(2<<20, 256), 0, whole)} {
		r, l := way{name, 9, 8 << 10, true}.open(t, bytes.NewReader(stream), Options{})
		if _, err := io.Copy(io.Discard, r); err != nil {
			t.Fatal(err)
		}
		if parts := int64(len(stream)) / r.partInput; l.loans.Load() > parts/8 {
			t.Errorf("%s: %d of %d parts went to workers", name, l.loans.Load(), parts)
		}
	}
}

func TestResumesFromEachCheckpoint(t *testing.T) {
	content := mixture(1 << 20)
	stream := deflate(content, 6, whole)
	var checkpoints []Checkpoint
	r, _ := alone.open(t, bytes.NewReader(stream), Options{OnBlock: func(c Checkpoint) {
		c.Window = bytes.Clone(c.Window)
		checkpoints = append(checkpoints, c)
	}})
	if _, err := io.Copy(io.Discard, r); err != nil || !slices.ContainsFunc(checkpoints, func(c Checkpoint) bool { return c.Bit != 0 }) {
		t.Fatalf("no checkpoint within a byte; error %v", err)
	}
	places := reference(stream).places
	for i, from := range checkpoints {
		var got outcome
		r, _ := ways[i%len(ways)].open(t, bytes.NewReader(stream[from.In:]), Options{From: from, OnBlock: got.note})
		rest, err := io.ReadAll(r)
		if r.Close(); err != nil || !bytes.Equal(rest, content[from.Out:]) || !slices.Equal(got.places, places[i+1:]) {
			t.Fatalf("from %d: got %d bytes, %d checkpoints and %v", from.Out, len(rest), len(got.places), err)
		}
	}
}

func TestInputByTheByte(t *testing.T) {
	content := mixture(100 << 10)
	r, _ := alone.open(t, iotest.OneByteReader(iotest.DataErrReader(bytes.NewReader(deflate(content, 6, 9000)))), Options{})
	if err := iotest.TestReader(r, content); err != nil {
		t.Error(err)
	}
}

func TestStreamsInARow(t *testing.T) {
	contents := [][]byte{logText(1 << 20), nil, []byte("short"), mixture(300 << 10), logText(2 << 20)}
	var input []byte
	var ends []int64
	for _, content := range contents {
		input = append(append(input, deflate(content, 5, 32<<10)...), '|')
		ends = append(ends, int64(len(input)))
	}
	for _, w := range ways {
		var last Checkpoint
		r, _ := w.open(t, bytes.NewReader(input), Options{OnBlock: func(c Checkpoint) { last = c }})
		for i, content := range contents {
			got, err := io.ReadAll(r)
			b, _ := r.Rest().ReadByte()
			if err != nil || !bytes.Equal(got, content) || b != '|' || r.Rest().Offset() != ends[i] {
				t.Fatalf("%s, stream %d: got %d bytes and %v, then %q up to %d", w.name, i, len(got), err, b, r.Rest().Offset())
			}
			r.Restart()
		}
		if before := int64(len(slices.Concat(contents...))) - last.Out; before < 0 || before > 32<<10 {
			t.Errorf("%s: the last checkpoint is %d bytes before the end", w.name, before)
		}
	}
}

func TestAMatchCannotReachIntoTheStreamBefore(t *testing.T) {
	text := logText(8 << 10)
	second := bytes.NewBuffer(deflate(text, 9, whole))
	w, _ := flate.NewWriterDict(second, 9, text)
	_, _ = w.Write(text)
	_ = w.Close()
	r, _ := alone.open(t, second, Options{})
	if _, err := io.ReadAll(r); err != nil {
		t.Fatal(err)
	}
	r.Restart()
	if _, err := io.ReadAll(r); !errors.Is(err, errDistance) {
		t.Errorf("got %v", err)
	}
}

func TestCutsAndFailedSources(t *testing.T) {
	content := mixture(600 << 10)
	stream := deflate(content, 5, 10<<10)
	random := rand.New(rand.NewPCG(3, 3))
	for i := range 60 {
		w, cut := ways[i%len(ways)], stream[:random.IntN(len(stream))>>(i%3*6)]
		got := w.check(t, cut, reference(cut))
		if !errors.Is(got.err, ErrCutShort) || !bytes.HasPrefix(content, got.content) {
			t.Fatalf("%s, cut at %d: got %d bytes and %v", w.name, len(cut), len(got.content), got.err)
		}
		// This error is what a dropped connection gives.
		r, _ := w.open(t, io.MultiReader(bytes.NewReader(cut), iotest.ErrReader(io.ErrUnexpectedEOF)), Options{})
		before, err := io.ReadAll(r)
		if r.Close(); !errors.Is(err, io.ErrUnexpectedEOF) || !bytes.Equal(before, got.content) {
			t.Fatalf("%s, failed at %d: got %d bytes and %v, want %d", w.name, len(cut), len(before), err, len(got.content))
		}
	}
}

func TestDamagedStreams(t *testing.T) {
	sound := deflate(mixture(400<<10), 5, 2<<10)
	places := reference(sound).places
	random := rand.New(rand.NewPCG(4, 4))
	refused := 0
	for i := range 100 {
		// Damage shows best in a header.
		stream := bytes.Clone(sound)
		stream[min(int(places[random.IntN(len(places))].in)+random.IntN(60), len(stream)-1)] ^= 1 << random.IntN(8)
		if got := ways[i%len(ways)].check(t, stream, reference(stream)); got.err != nil {
			refused++
		}
	}
	if refused < 25 {
		t.Errorf("only %d streams were refused", refused)
	}
}

func TestReadsAheadOnlyAsFarAsAllowed(t *testing.T) {
	const until = 100 << 10
	src := bytes.NewReader(deflate(logText(2<<20), 5, 8<<10))
	var in int64
	r, l := patient.open(t, src, Options{AheadUntil: until, OnBlock: func(c Checkpoint) { in = c.In }})
	for err := error(nil); err == nil; _, err = r.Read(make([]byte, 4<<10)) {
		if read := src.Size() - int64(src.Len()); read > max(until, in+12<<10) || read > 3*in+patient.partInput {
			t.Fatalf("it has read %d bytes to decode %d", read, in)
		}
	}
	if l.loans.Load() == 0 {
		t.Error("it never read ahead")
	}
}

func isWorker() bool { return bytes.Contains(debug.Stack(), []byte("(*crew).work")) }

// startWorkers reads until there are parts ahead.
func startWorkers(t *testing.T, w way, beforeTurn func(context.Context)) *Reader {
	t.Helper()
	r, l := w.open(t, bytes.NewReader(deflate(logText(2<<20), 5, 8<<10)), Options{})
	l.beforeTurn = beforeTurn
	for len(r.ahead) == 0 {
		if _, err := r.Read(make([]byte, 4<<10)); err != nil {
			t.Fatal(err)
		}
	}
	return r
}

func TestWorkersThatGetNoTurnHoldNothingUp(t *testing.T) {
	starved := make(chan struct{})
	starve := sync.OnceFunc(func() { close(starved) })
	r := startWorkers(t, way{"starved", 9, 8 << 10, false}, func(ctx context.Context) {
		if isWorker() {
			starve()
			<-ctx.Done()
		}
	})
	<-starved
	if _, err := io.Copy(io.Discard, r); err != nil {
		t.Error(err)
	}
}

func TestAWorkersPanicIsAnError(t *testing.T) {
	r := startWorkers(t, patient, func(context.Context) {
		if isWorker() {
			panic("on purpose")
		}
	})
	if _, err := io.Copy(io.Discard, r); err == nil || !strings.Contains(err.Error(), "on purpose") {
		t.Errorf("got %v", err)
	}
}

func TestCancelAndClose(t *testing.T) {
	r := startWorkers(t, ways[2], func(context.Context) {})
	r.cancel()
	if _, err := io.Copy(io.Discard, r); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: %v", err)
	}
	r.Close()
	if n, err := r.Read(make([]byte, 1)); n != 0 || err == nil || errors.Is(err, io.EOF) {
		t.Errorf("after Close: %d, %v", n, err)
	}
}

func TestTheBudgetIsAskedForAllMemory(t *testing.T) {
	if size := reflect.TypeFor[buffers]().Size(); size > readerBytes {
		t.Errorf("a Reader takes %d bytes and reserves %d", size, readerBytes)
	}
	if size := reflect.TypeFor[workspace]().Size(); size > partBytes {
		t.Errorf("a part takes %d bytes and borrows %d", size, partBytes)
	}
}

func FuzzReader(f *testing.F) {
	for _, content := range [][]byte{nil, logText(12 << 10), mixture(6 << 10)[:6<<10], noise(3<<10, 16)} {
		for _, piece := range []int{40, 900, whole} {
			f.Add(deflate(content, 5, piece), uint16(300))
		}
	}
	f.Add([]byte("\xdc \x00\x00"), uint16(0)) // It ends with an empty code.
	f.Fuzz(func(t *testing.T, stream []byte, size uint16) {
		want := reference(stream)
		alone.check(t, stream, want)
		way{"patient", 9, 8 + int64(size), true}.check(t, stream, want)
	})
}

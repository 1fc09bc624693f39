package main

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"regexp"
	"slices"

	"github.com/klauspost/compress/flate"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

const (
	logPath = "job.log"

	// runnerLevel is GitLab Runner's default compression.
	runnerLevel = 5

	// lastBlock is an empty deflate block that ends a stream.
	lastBlock = "\x01\x00\x00\xff\xff"
)

// A bigLog is a segment of text, repeated. A segment is far longer than deflate's
// window, so the log costs a reader as much as any other, and us little to make.
type bigLog struct {
	text     []byte
	deflated []byte // Whole blocks, none of them the last.
	segments int
	kind     string
}

func (b *bench) newLog(segments int) *bigLog {
	return repeatText("log", fixture.LogBytes(b.seed, b.segmentBytes), segments)
}

// sourcesLog is real text, which deflates far less than a log: Go's sources, joined.
func (b *bench) sourcesLog() (*bigLog, error) {
	sources, err := b.goSources()
	if err != nil {
		return nil, err
	}
	size := 32 * b.unit
	var text []byte
	for i := 0; len(text) < size; i++ {
		_, content := sources.file(i % sources.choices)
		text = append(text, content...)
	}
	text[size-1] = '\n'
	return repeatText("file of Go's sources", text[:size], 4), nil
}

func repeatText(kind string, text []byte, segments int) *bigLog {
	l := &bigLog{kind: kind, text: text, segments: segments}
	// The level is valid and a bytes.Buffer takes all, so nothing here can fail.
	var deflated bytes.Buffer
	w, _ := flate.NewWriter(&deflated, runnerLevel)
	_, _ = w.Write(l.text)
	_ = w.Flush()
	l.deflated = deflated.Bytes()
	return l
}

func (l *bigLog) size() int64         { return int64(len(l.text)) * int64(l.segments) }
func (l *bigLog) deflatedSize() int64 { return int64(len(l.deflated)) * int64(l.segments) }
func (l *bigLog) String() string      { return binarySize(l.size()) + " " + l.kind }

func (l *bigLog) digest() (d digest) {
	for range l.segments {
		d.crc = crc32.Update(d.crc, crc32.IEEETable, l.text)
	}
	d.size = l.size()
	return d
}

// zip returns an archive that holds the log alone, with the given method.
func (l *bigLog) zip(method uint16) (bucket.Object, error) {
	segment, last := l.text, ""
	if method == zip.Deflate {
		segment, last = l.deflated, lastBlock
	}
	archive := &repeating{segment: segment, middle: int64(len(segment)) * int64(l.segments)}
	zw := zip.NewWriter(archive)
	entry, err := zw.CreateRaw(&zip.FileHeader{
		Name: logPath, Method: method, CRC32: l.digest().crc, Flags: 0x8, // The sizes follow the data.
		CompressedSize64: uint64(archive.middle) + uint64(len(last)), UncompressedSize64: uint64(l.size()),
	})
	if err != nil {
		return nil, err
	}
	if err := zw.Flush(); err != nil {
		return nil, err
	}
	archive.head, archive.tail, archive.unwritten = archive.tail, nil, archive.middle
	for range l.segments {
		if _, err := entry.Write(segment); err != nil {
			return nil, err
		}
	}
	if _, err := io.WriteString(entry, last); err != nil {
		return nil, err
	}
	if err := zw.Close(); err != nil {
		return nil, err
	}
	return archive.object(), nil
}

// repeating is head, then segment over and over for middle bytes, then tail.
type repeating struct {
	head, segment, tail []byte
	middle, unwritten   int64
}

func (r *repeating) object() bucket.Object {
	return io.NewSectionReader(r, 0, int64(len(r.head)+len(r.tail))+r.middle)
}

// Write drops what is still unwritten of the middle, and adds the rest to tail.
func (r *repeating) Write(p []byte) (int, error) {
	dropped := min(r.unwritten, int64(len(p)))
	r.unwritten, r.tail = r.unwritten-dropped, append(r.tail, p[dropped:]...)
	return len(p), nil
}

// ReadAt must be kept within bounds by its caller.
func (r *repeating) ReadAt(p []byte, off int64) (int, error) {
	for rest := p; len(rest) > 0; {
		var from []byte
		if inMiddle := off - int64(len(r.head)); inMiddle < 0 {
			from = r.head[off:]
		} else if inMiddle < r.middle {
			from = r.segment[inMiddle%int64(len(r.segment)):]
		} else {
			from = r.tail[inMiddle-r.middle:]
		}
		n := copy(rest, from)
		rest, off = rest[n:], off+int64(n)
	}
	return len(p), nil
}

// gzip returns the same stream as a gzip file.
func (l *bigLog) gzip() bucket.Object {
	const header = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03"
	tail := binary.LittleEndian.AppendUint32([]byte(lastBlock), l.digest().crc)
	tail = binary.LittleEndian.AppendUint32(tail, uint32(l.size()))
	return (&repeating{head: []byte(header), segment: l.deflated, middle: l.deflatedSize(), tail: tail}).object()
}

// pass is the least work to go through the whole log of a new archive.
func (l *bigLog) pass() work { return work{trips: 2, fetched: l.deflatedSize()} }

func (l *bigLog) tail() query {
	const lines = 100
	return query{Verb: tail, Path: logPath, Limit: lines, want: digestOf(fixture.LastLines(l.text, lines))}
}

// windows returns reads in the last tenth of the log, another in each run.
func (b *bench) windows(l *bigLog, length int64) func(run int) query {
	const part = 10
	random := b.random()
	text := &repeating{segment: l.text, middle: l.size()}
	queries := make([]query, b.runs)
	for run := range queries {
		offset, content := l.size()-length-random.Int64N(l.size()/part), make([]byte, length)
		_, _ = text.ReadAt(content, offset) // It cannot fail.
		queries[run] = query{Verb: read, Path: logPath, Offset: offset, Length: length, want: digestOf(content)}
	}
	return func(run int) query { return queries[run] }
}

// lineWindows returns reads of 100 lines in the last tenth of the log, others in each run.
func (b *bench) lineWindows(l *bigLog) func(run int) query {
	const n, part = 100, 10
	random, segment := b.random(), slices.Collect(bytes.Lines(l.text))
	total := len(segment) * l.segments
	queries := make([]query, b.runs)
	for run := range queries {
		first := total - n - random.IntN(total/part)
		queries[run] = query{Verb: lines, Path: logPath, Offset: int64(first), Length: n}
		for i := range n {
			_, _ = queries[run].want.Write(segment[(first+i)%len(segment)])
		}
	}
	return func(run int) query { return queries[run] }
}

func (l *bigLog) search(pattern string) (query, error) {
	q := query{Verb: search, Pattern: pattern}
	err := l.grep(pattern, func(number int64, line string) { writeMatch(&q.want, logPath, number, line) })
	return q, err
}

// grep takes its answer from package regexp, run over one segment.
func (l *bigLog) grep(pattern string, found func(number int64, line string)) error {
	var numbers []int64
	var matching []string
	err := grep(bytes.NewReader(l.text), regexp.MustCompile(pattern), func(number int64, line string) {
		numbers, matching = append(numbers, number), append(matching, line)
	})
	perSegment := int64(bytes.Count(l.text, []byte("\n")))
	for segment := range int64(l.segments) {
		for i, line := range matching {
			found(segment*perSegment+numbers[i], line)
		}
	}
	return err
}

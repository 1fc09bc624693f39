package joblog

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode/utf8"
)

const (
	// MaxLine is the most bytes of the log that make one line. A longer line is
	// wrapped, so that none of it is lost and memory stays constant.
	MaxLine = 256 << 10

	// heldLines is how many lines of other streams may come between a line and its
	// continuation. After more, the continuation is a line of its own.
	heldLines = 32

	// headerLen is the length of the header that a runner with timestamps puts
	// before each line: "2026-01-02T03:04:05.678901Z 01O+".
	headerLen = 32

	readSize = 64 << 10

	// keptBuffer is the largest buffer that is used again for a later line.
	keptBuffer = 8 << 10
)

// A stream names a writer of the log: two hex digits, and O or E. It is zero in
// a log without timestamps.
type stream [3]byte

func (s stream) isRunner() bool { return s[0] == '0' && s[1] == '0' }

// A rawLine is a line as its writer wrote it, without the line feed.
type rawLine struct {
	stream stream
	data   []byte
}

// A joiner drops the runner's headers, and undoes the line breaks that it added.
type joiner struct {
	in  *bufio.Reader
	err error

	started, stamped bool
	midLine          bool   // the last read stopped short of a line feed
	stream           stream // of the last read

	held         [heldLines + 2]rawLine // a ring, with room for a new line and the one given out
	first, count int
	heldBytes    int
	wrapped      int64
}

// next returns a line that lasts until the next call, or nil after the last.
func (j *joiner) next() *rawLine {
	for j.err == nil && j.count <= heldLines && (j.heldBytes <= MaxLine || j.count == 1) {
		j.read()
	}
	if j.count == 0 {
		return nil
	}
	line := j.at(0)
	j.first, j.count, j.heldBytes = (j.first+1)%len(j.held), j.count-1, j.heldBytes-len(line.data)
	if before := j.at(len(j.held) - 2); cap(before.data) > keptBuffer {
		before.data = nil
	}
	return line
}

func (j *joiner) at(i int) *rawLine { return &j.held[(j.first+i)%len(j.held)] }

// read takes in one physical line, or as much of it as the buffer holds.
func (j *joiner) read() {
	data, err := j.in.ReadSlice('\n')
	continues := j.midLine
	if j.midLine = errors.Is(err, bufio.ErrBufferFull); !j.midLine {
		j.err = err
	}
	if len(data) == 0 {
		return
	}
	if !j.started { // GitLab too decides once, from the first line.
		j.started, j.stamped = true, hasHeader(data)
	}
	if !continues {
		if j.stream = (stream{}); j.stamped && hasHeader(data) {
			j.stream, continues, data = stream(data[28:31]), data[31] == '+', data[headerLen:]
		}
	}
	data = bytes.TrimSuffix(data, []byte("\n"))
	j.heldBytes += len(data)
	for i := j.count - 1; continues && i >= 0; i-- {
		if line := j.at(i); line.stream == j.stream {
			if len(line.data)+len(data) <= MaxLine {
				line.data = append(line.data, data...)
				return
			}
			// Let the line finish its last character.
			for n := 1; n < utf8.UTFMax && len(data) > 0 && !utf8.RuneStart(data[0]); n++ {
				line.data, data = append(line.data, data[0]), data[1:]
			}
			j.wrapped++
			break
		}
	}
	line := j.at(j.count)
	line.stream, line.data = j.stream, append(line.data[:0], data...)
	j.count++
}

// failure returns why the log was not read to its end, or nil.
func (j *joiner) failure() error {
	if j.err == io.EOF {
		return nil
	}
	return j.err
}

func hasHeader(line []byte) bool {
	return len(line) >= headerLen && line[4] == '-' && line[7] == '-' && line[10] == 'T' && line[13] == ':' &&
		line[26] == 'Z' && line[27] == ' ' && (line[30] == 'O' || line[30] == 'E') && (line[31] == ' ' || line[31] == '+')
}

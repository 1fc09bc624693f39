package cli

import (
	"bufio"
	"math"
	"strconv"

	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// A style is one of GNU grep's default colours.
type style string

const (
	plain          style = ""
	pathStyle      style = "\x1b[35m\x1b[K"
	numberStyle    style = "\x1b[32m\x1b[K"
	separatorStyle style = "\x1b[36m\x1b[K"
	hitStyle       style = "\x1b[01;31m\x1b[K"

	endStyle = "\x1b[m\x1b[K"
)

// clippedMark follows a line of which only the part around the hit is shown.
const clippedMark = " [line clipped]"

// A matchPrinter writes matches in grep's format. Each comes with its own full
// context, so the printer merges those that overlap.
type matchPrinter struct {
	stdout Output
	// buffer keeps the first write error for flush to return.
	buffer *bufio.Writer
	colour bool
	// separate puts "--" between lines that are not neighbours.
	separate bool

	// path and line are those printed last. line is 0 before the first.
	path string
	line int64
	// after waits for the next match, which may be one of its lines.
	after []*pb.Line
}

func newMatchPrinter(stdout Output) *matchPrinter {
	return &matchPrinter{stdout: stdout, buffer: bufio.NewWriterSize(stdout, outputBuffer)}
}

func (p *matchPrinter) flush() error { return p.buffer.Flush() }

// finish prints the last match's context.
func (p *matchPrinter) finish() error {
	p.printContext(p.path, p.after, math.MaxInt64)
	return p.flush()
}

func (p *matchPrinter) printPath(match *pb.Match) {
	p.print(pathStyle, match.GetPath())
	p.endLine()
}

func (p *matchPrinter) printMatch(match *pb.Match) {
	path, line, text := match.GetPath(), match.GetLine(), match.GetText()
	if path == p.path {
		p.printContext(path, p.after, line)
	} else {
		p.printContext(p.path, p.after, math.MaxInt64)
	}
	p.printContext(path, match.GetBefore(), line)
	p.after = match.GetAfter()

	p.startLine(path, line, ":")
	done := 0
	for _, span := range match.GetSpans() {
		if start, end := int(span.GetStart()), int(span.GetEnd()); done <= start && start < end && end <= len(text) {
			p.print(plain, text[done:start])
			p.print(hitStyle, text[start:end])
			done = end
		}
	}
	p.print(plain, text[done:])
	if match.GetClipped() {
		p.print(separatorStyle, clippedMark)
	}
	p.endLine()
}

// printContext prints those of lines that are new and come before the line end.
func (p *matchPrinter) printContext(path string, lines []*pb.Line, end int64) {
	for _, line := range lines {
		if n := line.GetNumber(); n < end && (path != p.path || n > p.line) {
			p.startLine(path, n, "-")
			p.print(plain, line.GetText())
			p.endLine()
		}
	}
}

func (p *matchPrinter) startLine(path string, line int64, separator string) {
	if p.separate && p.line != 0 && (path != p.path || line != p.line+1) {
		p.print(separatorStyle, "--")
		p.endLine()
	}
	p.path, p.line = path, line
	p.print(pathStyle, path)
	p.print(separatorStyle, separator)
	p.print(numberStyle, strconv.FormatInt(line, 10))
	p.print(separatorStyle, separator)
}

func (p *matchPrinter) print(s style, text string) {
	text = p.stdout.show(text)
	if p.colour && s != plain {
		text = string(s) + text + endStyle
	}
	_, _ = p.buffer.WriteString(text)
}

func (p *matchPrinter) endLine() { _ = p.buffer.WriteByte('\n') }

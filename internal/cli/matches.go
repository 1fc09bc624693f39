package cli

import (
	"iter"
	"math"
	"strconv"

	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// clippedMark follows a line of which only the part around the hit is shown.
const clippedMark = " [line clipped]"

// A matchPrinter writes matches in grep's format. Each comes with its own full
// context, so the printer merges those that overlap.
type matchPrinter struct {
	*printer
	// separate puts "--" between lines that are not neighbours.
	separate bool
	// hitsOnly prints each hit on a line of its own, and no context.
	hitsOnly         bool
	noPath, noNumber bool

	// path and line are those printed last. line is 0 before the first.
	path string
	line int64
	// after waits for the next match, which may be one of its lines.
	after []*pb.Line
}

// finish prints the last match's context.
func (p *matchPrinter) finish() error {
	p.printContext(p.path, p.after, math.MaxInt64)
	return p.flush()
}

func (p *matchPrinter) printPath(path string) {
	p.print(pathStyle, path)
	p.endLine()
}

func (p *matchPrinter) printCount(count *pb.FileCount) {
	p.printField(p.noPath, pathStyle, count.GetPath(), ":")
	p.print(plain, strconv.FormatInt(count.GetLines(), 10))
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

	p.moveTo(path, line)
	if p.hitsOnly {
		for start, end := range hits(match) {
			p.startLine(":")
			p.print(hitStyle, text[start:end])
			p.endLine()
		}
		return
	}
	p.startLine(":")
	done := 0
	for start, end := range hits(match) {
		p.print(plain, text[done:start])
		p.print(hitStyle, text[start:end])
		done = end
	}
	p.print(plain, text[done:])
	if match.GetClipped() {
		p.print(separatorStyle, clippedMark)
	}
	p.endLine()
}

// hits yields the start and end of each hit in the match's text.
func hits(match *pb.Match) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		done := 0
		for _, span := range match.GetSpans() {
			if start, end := int(span.GetStart()), int(span.GetEnd()); done <= start && start < end && end <= len(match.GetText()) {
				if done = end; !yield(start, end) {
					return
				}
			}
		}
	}
}

// printContext prints those of lines that are new and come before the line end.
func (p *matchPrinter) printContext(path string, lines []*pb.Line, end int64) {
	for _, line := range lines {
		if n := line.GetNumber(); n < end && (path != p.path || n > p.line) {
			if p.moveTo(path, n); !p.hitsOnly {
				p.startLine("-")
				p.print(plain, line.GetText())
				p.endLine()
			}
		}
	}
}

// moveTo makes a line the current one. It may be so already, if it is shown in excerpts.
func (p *matchPrinter) moveTo(path string, line int64) {
	if p.separate && p.line != 0 && (path != p.path || line > p.line+1) {
		p.print(separatorStyle, "--")
		p.endLine()
	}
	p.path, p.line = path, line
}

func (p *matchPrinter) startLine(separator string) {
	p.printField(p.noPath, pathStyle, p.path, separator)
	p.printField(p.noNumber, numberStyle, strconv.FormatInt(p.line, 10), separator)
}

func (p *matchPrinter) printField(omitted bool, s style, text, separator string) {
	if !omitted {
		p.print(s, text)
		p.print(separatorStyle, separator)
	}
}

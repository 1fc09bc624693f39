package cli

import (
	"bufio"
	"fmt"
	"os"
	"slices"

	"github.com/alecthomas/kong"
)

// A style is the escape sequence that starts a colour.
type style string

// The first five are GNU grep's defaults.
const (
	plain          style = ""
	pathStyle      style = "\x1b[35m\x1b[K"
	numberStyle    style = "\x1b[32m\x1b[K"
	separatorStyle style = "\x1b[36m\x1b[K"
	hitStyle       style = "\x1b[01;31m\x1b[K"

	headingStyle style = "\x1b[1m"
	faintStyle   style = "\x1b[2m"
	failedStyle  style = "\x1b[1;31m"
	passedStyle  style = "\x1b[32m"
	warningStyle style = "\x1b[33m"

	endStyle = "\x1b[m\x1b[K"
)

// A colourMode says when output is coloured. The zero value means "auto".
type colourMode string

var colourModes = []string{"auto", "always", "never"}

// Decode is called by kong. As in grep, the flag alone means "auto".
func (m *colourMode) Decode(ctx *kong.DecodeContext) error {
	switch next := ctx.Scan.Peek(); {
	case slices.Contains(colourModes, next.String()):
		*m = colourMode(ctx.Scan.Pop().String())
	case next.Type == kong.FlagValueToken:
		return fmt.Errorf("expected always, never or auto, but got %q", next)
	}
	return nil
}

type colourFlag struct {
	Color colourMode `aliases:"colour" placeholder:"WHEN" help:"Colour the output: always, never, or auto (on a terminal, unless NO_COLOR is set)."`
}

// printer returns a printer to out that keeps to the flag.
func (f colourFlag) printer(out Output) *printer {
	return &printer{
		buffer: bufio.NewWriterSize(out, outputBuffer), escapes: out.Terminal,
		colour: f.Color == "always" || f.Color != "never" && out.capable() && os.Getenv("NO_COLOR") == "",
	}
}

// report is printer for output that people read, even at the end of a pipe.
func (f colourFlag) report(out Output) *printer {
	p := f.printer(out)
	p.escapes = true
	return p
}

// A printer writes text from jobs and archives, whose only control codes on a
// terminal are its own.
type printer struct {
	// buffer keeps the first write error for flush to return.
	buffer          *bufio.Writer
	colour, escapes bool
}

func (p *printer) print(s style, text string) {
	if p.escapes {
		text = escape(text)
	}
	if p.colour && s != plain {
		text = string(s) + text + endStyle
	}
	_, _ = p.buffer.WriteString(text)
}

func (p *printer) printf(s style, format string, args ...any) {
	p.print(s, fmt.Sprintf(format, args...))
}

func (p *printer) println(s style, text string) {
	p.print(s, text)
	p.endLine()
}

func (p *printer) endLine() { _ = p.buffer.WriteByte('\n') }

// output is for writing to the same buffer without styles.
func (p *printer) output() Output { return Output{Writer: p.buffer, Terminal: p.escapes} }

// failure returns the first error in writing, without flushing.
func (p *printer) failure() error {
	_, err := p.buffer.Write(nil)
	return err
}

func (p *printer) flush() error { return p.buffer.Flush() }

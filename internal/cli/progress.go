package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	// redrawTime looks smooth, and costs a slow terminal nothing.
	redrawTime = 100 * time.Millisecond
	// barWidth keeps the whole line within 70 columns, so that it does not wrap.
	barWidth = 20
)

// A progress draws on one line of a terminal how much has been written to it.
type progress struct {
	terminal     io.Writer
	start, drawn time.Time
	// total is not positive while it is unknown.
	done, total int64
}

func newProgress(terminal io.Writer) *progress {
	return &progress{terminal: terminal, start: time.Now()}
}

func (p *progress) expect(size int64) { p.total = size }

func (p *progress) Write(data []byte) (int, error) {
	p.done += int64(len(data))
	if time.Since(p.drawn) >= redrawTime {
		p.draw("")
	}
	return len(data), nil
}

// clear makes way for a line of other text.
func (p *progress) clear() { _, _ = io.WriteString(p.terminal, "\r\x1b[K") }

// finish leaves the last state on the screen.
func (p *progress) finish() {
	if p.done > 0 {
		p.draw("\n")
	}
}

func (p *progress) draw(end string) {
	p.drawn = time.Now()
	line := humanize.IBytes(uint64(p.done))
	if p.total > 0 {
		share := min(1, float64(p.done)/float64(p.total))
		line = fmt.Sprintf("%3d%% [%-*s] %s of %s",
			int(100*share), barWidth, strings.Repeat("=", int(barWidth*share)), line, humanize.IBytes(uint64(p.total)))
	}
	rate := float64(p.done) / max(p.drawn.Sub(p.start), time.Millisecond).Seconds()
	// A terminal that has gone is no reason to stop the download.
	_, _ = fmt.Fprintf(p.terminal, "\r%s, %s/s\x1b[K%s", line, humanize.IBytes(uint64(rate)), end)
}

package main

import (
	"bytes"
	"fmt"
	"html"
	"slices"
	"time"
)

// A headline is one block of the chart.
type headline struct {
	title   string
	results results
}

const (
	chartWidth, margin       = 720, 12
	barsLeft, longestBar     = 160, 410
	titleHeight, rowHeight   = 36, 20
	barHeight, captionHeight = 14, 24

	// These have a contrast of about 4 to 1 on both white and near-black pages.
	textColour, ourColour = "#737d89", "#2f7fe0"
)

// chart draws the median times of the baselines and of MCP, as SVG.
func chart(headlines []headline) []byte {
	var body bytes.Buffer
	text := func(x, y int, attributes, content string) {
		fmt.Fprintf(&body, "<text x=\"%d\" y=\"%d\" %s>%s</text>\n", x, y, attributes, html.EscapeString(content))
	}
	y := 0
	for _, h := range headlines {
		y += titleHeight
		text(margin, y-10, `font-size="14" font-weight="600"`, h.title)
		shown := slices.DeleteFunc(slices.Clone(h.results), func(r result) bool {
			return !slices.Contains([]string{workhorse, pages, wholeDownload, viaMCP}, r.name)
		})
		var slowest time.Duration
		for _, r := range shown {
			slowest = max(slowest, r.time())
		}
		for _, r := range shown {
			name, label, paint, opacity := r.name, millis(r.time())+" ms", "", 0.5
			if r.name == viaMCP {
				name, paint, opacity = "artifact-mcp", `fill="`+ourColour+`" font-weight="600"`, 1
				label += ", " + ratio(speedUp(r, shown.of(workhorse)))
			}
			width := max(2, int(longestBar*r.time()/slowest))
			text(barsLeft-8, y+barHeight-2, `text-anchor="end" `+paint, name)
			fmt.Fprintf(&body, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"2\" opacity=\"%g\" %s/>\n", barsLeft, y, width, barHeight, opacity, paint)
			text(barsLeft+width+8, y+barHeight-2, paint, label)
			y += rowHeight
		}
	}
	y += captionHeight
	text(margin, y, `font-size="12"`, "Median time on a model of a cloud bucket. Each block has its own scale. Ratios are to Workhorse's method.")
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img" fill="%s" font-size="13" font-family="system-ui, 'Segoe UI', Helvetica, Arial, sans-serif">
<title>Time to read from a remote zip archive; shorter is better</title>
%s</svg>
`, chartWidth, y+margin, textColour, &body)
}

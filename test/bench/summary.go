package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	summaryHead = "Work|Way|ms|Against|Its ms|Speed|Requests|Peak, MiB|Goal"

	// resultsHeading is the last line of a page that is written by hand.
	resultsHeading = "## Results"
)

// A summaryRow names the row of a step that matters most. An empty title is the step's name.
type summaryRow struct{ title, way string }

func (st step) summarised(title, way string) step {
	st.summary = summaryRow{title, way}
	return st
}

// summarise adds a row to the summary, with its goal against the baseline.
func (r *report) summarise(title string, row, baseline result, goals []goal) {
	var against, itsTime, speed, verdict string
	if baseline.name != row.name {
		against, itsTime, speed = baseline.name, millis(baseline.time()), ratio(speedUp(row, baseline))
	}
	for _, g := range goals {
		if g.row == row.name && g.relative {
			verdict = outcome(g.text, g.met(row, baseline))
		}
	}
	r.summarised = append(r.summarised,
		[]string{title, row.name, millis(row.time()), against, itsTime, speed, count(median(row.requests)), mebibytes(slices.Max(row.peaks)), verdict})
}

func (r *report) summary(opts options) string {
	var text strings.Builder
	fmt.Fprintln(&text, conditions(opts))
	table{summaryHead, r.summarised}.write(&text)
	return text.String()
}

// updateDoc replaces all that follows the results' heading, and the chart of the same name.
func updateDoc(path, summary string, svg []byte) error {
	page, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	method, _, found := strings.Cut(string(page), resultsHeading+"\n")
	if !found {
		return fmt.Errorf("%s has no line %q", path, resultsHeading)
	}
	if err := os.WriteFile(path, []byte(method+resultsHeading+"\n\n"+summary), 0o644); err != nil {
		return err
	}
	return os.WriteFile(strings.TrimSuffix(path, filepath.Ext(path))+".svg", svg, 0o644)
}

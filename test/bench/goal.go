package main

import (
	"fmt"
	"slices"
	"time"
)

// A goal is a promise about one row. Those on time take the median; those on
// requests, bytes and memory hold for every run.
type goal struct {
	row, text string
	met       func(r, baseline result) bool
	// relative is set if it compares the row with the baseline.
	relative bool
}

func faster(row string, times float64) goal {
	return goal{row: row, text: fmt.Sprintf("%gx", times), met: func(r, baseline result) bool { return speedUp(r, baseline) >= times }, relative: true}
}

func quickerThan(row string, limit time.Duration) goal {
	return goal{row: row, text: fmt.Sprintf("under %d ms", limit.Milliseconds()), met: func(r, _ result) bool { return r.time() < limit }}
}

func requestsAtMost(row string, n int64) goal {
	text := fmt.Sprintf("at most %d requests", n)
	if n < 2 {
		text = [...]string{"no request", "one request"}[n]
	}
	return goal{row: row, text: text, met: func(r, _ result) bool { return slices.Max(r.requests) <= n }}
}

func fetchesUnder(row string, limit int64) goal {
	return goal{row: row, text: "fetches under " + binarySize(limit), met: func(r, _ result) bool { return slices.Max(r.fetched) < limit }}
}

func peakUnder(row string, limit int64) goal {
	return goal{row: row, text: "memory under " + binarySize(limit), met: func(r, _ result) bool {
		peak := slices.Max(r.peaks)
		return peak > 0 && peak < limit
	}}
}

func speedUp(r, baseline result) float64 { return float64(baseline.time()) / float64(r.time()) }

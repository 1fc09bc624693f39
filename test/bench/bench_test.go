package main

import (
	"archive/zip"
	"encoding/xml"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	runAsChild()
	os.Exit(m.Run())
}

// The run itself fails if any way's answer differs.
func TestQuickRun(t *testing.T) {
	var out strings.Builder
	doc := filepath.Join(t.TempDir(), "speed.md")
	if err := os.WriteFile(doc, []byte("Method\n## Results\nstale"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := run(t.Context(), options{only: "^(log|startup)$", runs: 1, seed: 2, quick: true, doc: doc}, &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"seed 2", workhorse, pages, wholeDownload, "| MCP |", "| gRPC |", "| CLI |", "one request: met", "### Summary"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the report lacks %q:\n%s", want, &out)
		}
	}
	if page, _ := os.ReadFile(doc); !strings.HasPrefix(string(page), "Method\n## Results\n") || strings.Contains(string(page), "stale") ||
		!strings.Contains(string(page), "| First tail of a deflated 10 MiB log | MCP |") {
		t.Errorf("the page is:\n%s", page)
	}
	drawn, err := os.ReadFile(strings.TrimSuffix(doc, "md") + "svg")
	if err != nil {
		t.Fatal(err)
	}
	var chart struct {
		Bars []struct{} `xml:"rect"`
	}
	if err := xml.Unmarshal(drawn, &chart); err != nil || len(chart.Bars) != 7 {
		t.Errorf("the chart has %d bars (%v), want 4 for the tail and 3 for the window", len(chart.Bars), err)
	}
}

func quickBench(t *testing.T) *bench {
	t.Helper()
	b, err := newBench(t.Context(), options{runs: 1, quick: true}, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.close)
	return b
}

func TestScenarios(t *testing.T) {
	b := quickBench(t)
	f := b.warmUp

	t.Run("baselines make the requests of their methods", func(t *testing.T) {
		ways := []way{baseline(workhorse), baseline(pages), baseline(wholeDownload)}
		all, err := b.play(f.zip, b.coldStep(f, ways), b.anotherStep(f, ways), b.againStep(f, ways))
		if err != nil {
			t.Fatal(err)
		}
		for step, want := range [][]int64{{4, 5, 1}, {4, 2, 1}, {4, 1, 1}} {
			for i, r := range all[step] {
				if r.requests[0] != want[i] {
					t.Errorf("step %d: %s made %d requests, want %d", step, r.name, r.requests[0], want[i])
				}
			}
		}
	})

	t.Run("a wrong answer fails", func(t *testing.T) {
		liar := way{name: "liar", start: func(*bench) (*reader, error) {
			return &reader{close: func() error { return nil }, ask: func(t *trial, _ job, _ query) error {
				_, err := io.WriteString(t, "something else")
				return err
			}}, nil
		}}
		for _, q := range []query{f.read(1), {Verb: list, Limit: 5}} {
			_, err := b.play(f.zip, step{ways: []way{baseline(pages), liar}, query: same(q)})
			if err == nil || !strings.Contains(err.Error(), "liar: wrong answer") {
				t.Errorf("%+v gave %v", q, err)
			}
		}
	})

	t.Run("a stored log past 4 GiB is a valid archive", func(t *testing.T) {
		log := b.newLog(4<<30/b.segmentBytes + 1)
		archive, err := log.zip(zip.Store)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := b.play(archive, step{ways: []way{grpcWay()}, query: same(log.tail())}); err != nil {
			t.Error(err)
		}
	})
}

func TestVerdicts(t *testing.T) {
	row := func(name string, d time.Duration) result {
		return result{name: name, times: []time.Duration{d, 3 * d, 2 * d}, requests: []int64{1, 1, 2}, fetched: []int64{1500}, peaks: []int64{0}}
	}
	var out strings.Builder
	r := report{out: &out}
	r.times("a|b", results{row("base", 30*time.Millisecond), row("ours", 10*time.Millisecond)}, 0,
		faster("ours", 3), faster("ours", 3.1), requestsAtMost("ours", 1), peakUnder("ours", 1<<20))
	r.section("Title")
	r.footer()
	for _, want := range []string{
		`| a\|b | base | 60.0 (30.0–90.0) |  | 1 | 1.50 kB | – |  |`,
		"| 3.00x |", "3x: met; 3.1x: **missed**; one request: **missed**; memory under 1 MiB: **missed**", "1 of 4 met",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the report lacks %q:\n%s", want, &out)
		}
	}
}

package main

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The heads of the report's tables. The cells after the name of a way are figures.
const (
	timesHead   = "Work|Way|ms (range)|Limit, ms|Speed|Requests|Fetched|Peak, MiB|Goal"
	ratesHead   = "Work|Way|Reads/s (range)|p99, ms|Speed|Requests per read|Peak, MiB|Goal"
	figuresHead = "Figure|Of|Value|Goal"
)

// A report prints Markdown, a section at a time.
type report struct {
	out       io.Writer
	headlines []headline

	tables []table // Of the section to come.
	goals  int
	missed []string
}

type table struct {
	head string
	rows [][]string
}

func (r *report) header(opts options, m machine) {
	memory, _ := strconv.ParseInt(strings.TrimSuffix(procField("/proc/meminfo", "MemTotal"), " kB"), 10, 64)
	fmt.Fprintf(r.out, "%s, %d cores, %.0f GiB; %s %s/%s; seed %d; up to %d runs a row.\n",
		cmp.Or(procField("/proc/cpuinfo", "model name"), "Unknown processor"), runtime.GOMAXPROCS(0), float64(memory)/(1<<20),
		runtime.Version(), runtime.GOOS, runtime.GOARCH, opts.seed, opts.runs)
	if opts.quick {
		fmt.Fprintln(r.out, "**Quick run: the inputs are too small for the goals to mean anything.**")
	}
	fmt.Fprintf(r.out, `
- The bucket waits %d ms before each first byte and sends %d MB/s per request. GitLab's stand-in adds no delay.
- Cold is an archive new to a running process. MCP is the Go SDK's client on stdio, with GitLab's check and the client's
  decoding included; "undecoded" stops at the answer's last byte. CLI is a new process on a job's URL, from start to exit.
- Figures are medians; a row with no range had one run. Speed compares a row with the first of its block.
- Limit is round trips, plus bytes at loopback's %s/s, plus inflation at %s/s a core.
- Requests and Fetched are counted by the bucket, with what a socket buffered of an abandoned answer.
- Peak is the serving process's resident memory, with all that it cached in earlier runs on that archive.
`, cloudDelay.Milliseconds(), cloudRate/1_000_000, megabytes(int64(m.loopback)), megabytes(int64(m.inflate)))
}

func (r *report) add(head string, cells ...string) {
	i := slices.IndexFunc(r.tables, func(t table) bool { return t.head == head })
	if i < 0 {
		i, r.tables = len(r.tables), append(r.tables, table{head: head})
	}
	r.tables[i].rows = append(r.tables[i].rows, cells)
}

// times adds a block of rows that each time one call. A limit of 0 is left out.
func (r *report) times(work string, rs results, limit time.Duration, goals ...goal) {
	for i, row := range rs {
		name, least := "", ""
		if i == 0 {
			name = work
			if limit > 0 {
				least = millis(limit)
			}
		}
		r.add(timesHead, name, row.name, spread(row.time(), slices.Min(row.times), slices.Max(row.times), millis), least, speed(rs, i),
			count(median(row.requests)), megabytes(median(row.fetched)), mebibytes(slices.Max(row.peaks)), r.judge(work, row, rs[0], goals))
	}
}

// rates adds a block of rows that each time a number of reads.
func (r *report) rates(work string, rs results, reads int, p99 map[string]time.Duration, goals ...goal) {
	perSecond := func(d time.Duration) string { return number(float64(reads) / d.Seconds()) }
	for i, row := range rs {
		name := ""
		if i == 0 {
			name = work
		}
		r.add(ratesHead, name, row.name, spread(row.time(), slices.Max(row.times), slices.Min(row.times), perSecond), millis(p99[row.name]), speed(rs, i),
			number(float64(median(row.requests))/float64(reads)), mebibytes(slices.Max(row.peaks)), r.judge(work, row, rs[0], goals))
	}
}

// figure adds a value that was derived from others, and its goal unless that is "".
func (r *report) figure(name, of, value, goal string, met bool) {
	if goal != "" {
		goal = r.verdict(name+", "+of, goal, met)
	}
	r.add(figuresHead, name, of, value, goal)
}

func spread(middle, from, to time.Duration, format func(time.Duration) string) string {
	if from == to {
		return format(middle)
	}
	return fmt.Sprintf("%s (%s–%s)", format(middle), format(from), format(to))
}

func speed(rs results, i int) string {
	if i == 0 {
		return ""
	}
	return ratio(speedUp(rs[i], rs[0]))
}

func (r *report) judge(work string, row, baseline result, goals []goal) string {
	var verdicts []string
	for _, g := range goals {
		if g.row == row.name {
			verdicts = append(verdicts, r.verdict(work+", "+row.name, g.text, g.met(row, baseline)))
		}
	}
	return strings.Join(verdicts, "; ")
}

func (r *report) verdict(subject, goal string, met bool) string {
	r.goals++
	if met {
		return goal + ": met"
	}
	r.missed = append(r.missed, subject+": "+goal)
	return goal + ": **missed**"
}

// section prints the rows added since the last one, less the columns that are empty.
func (r *report) section(title string) {
	fmt.Fprintf(r.out, "\n### %s\n", title)
	for _, t := range r.tables {
		head := strings.Split(t.head, "|")
		rule := slices.Repeat([]string{"--:"}, len(head))
		rule[0], rule[1], rule[len(rule)-1] = "---", "---", "---"
		fmt.Fprintln(r.out)
		for _, row := range append([][]string{head, rule}, t.rows...) {
			for column, cell := range row {
				if slices.ContainsFunc(t.rows, func(row []string) bool { return row[column] != "" }) {
					fmt.Fprintf(r.out, "| %s ", strings.ReplaceAll(cell, "|", `\|`))
				}
			}
			fmt.Fprintln(r.out, "|")
		}
	}
	r.tables = nil
}

func (r *report) footer() {
	fmt.Fprintf(r.out, "\n### Goals\n\n%d of %d met.\n", r.goals-len(r.missed), r.goals)
	if len(r.missed) > 0 {
		fmt.Fprintf(r.out, "Missed:\n\n- %s\n", strings.Join(r.missed, "\n- "))
	}
}

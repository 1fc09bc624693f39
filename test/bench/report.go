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

// The heads of the report's tables.
const (
	timesHead   = "Work|Way|ms (range)|Network, ms|Speed|Requests|Fetched|Peak, MiB|Goal"
	ratesHead   = "Work|Way|Reads/s (range)|p99, ms|Speed|Requests per read|Peak, MiB"
	figuresHead = "Figure|Of|Value|Goal"
)

// A report prints Markdown, a section at a time.
type report struct {
	out        io.Writer
	headlines  []headline
	summarised [][]string

	tables []table // Of the section to come.
	goals  int
	missed []string
}

type table struct {
	head string
	rows [][]string
}

// conditions describes the machine and the run.
func conditions(opts options) string {
	memory, _ := strconv.ParseInt(strings.TrimSuffix(procField("/proc/meminfo", "MemTotal"), " kB"), 10, 64)
	text := fmt.Sprintf("%s, %d cores, %.0f GiB; %s %s/%s; seed %d; medians of up to %d runs.\n",
		cmp.Or(procField("/proc/cpuinfo", "model name"), "Unknown processor"), runtime.GOMAXPROCS(0), float64(memory)/(1<<20),
		runtime.Version(), runtime.GOOS, runtime.GOARCH, opts.seed, opts.runs)
	if opts.quick {
		text += "**Quick run: the inputs are too small for the goals to mean anything.**\n"
	}
	return text
}

func (r *report) header(opts options, m machine) {
	fmt.Fprintf(r.out, `%s
- docs/performance.md has the method. A row with no range had one run. Speed compares a row with the first of its block.
- "Undecoded" stops at the answer's last byte, before the client decodes it.
- Network is the least time for the round trips and the bytes; loopback carries %s/s.
- Requests and Fetched are counted by the bucket, with what a socket buffered of an abandoned answer.
`, conditions(opts), megabytes(int64(m.loopback)))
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
func (r *report) rates(work string, rs results, reads int, p99 map[string]time.Duration) {
	perSecond := func(d time.Duration) string { return number(float64(reads) / d.Seconds()) }
	for i, row := range rs {
		name := ""
		if i == 0 {
			name = work
		}
		r.add(ratesHead, name, row.name, spread(row.time(), slices.Max(row.times), slices.Min(row.times), perSecond), millis(p99[row.name]), speed(rs, i),
			number(float64(median(row.requests))/float64(reads)), mebibytes(slices.Max(row.peaks)))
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
	if !met {
		r.missed = append(r.missed, subject+": "+goal)
	}
	return outcome(goal, met)
}

func outcome(goal string, met bool) string {
	if met {
		return goal + ": met"
	}
	return goal + ": **missed**"
}

// section prints the rows added since the last one.
func (r *report) section(title string) {
	fmt.Fprintf(r.out, "\n### %s\n", title)
	for _, t := range r.tables {
		fmt.Fprintln(r.out)
		t.write(r.out)
	}
	r.tables = nil
}

// write leaves out the columns that are empty.
func (t table) write(w io.Writer) {
	head := strings.Split(t.head, "|")
	rule := slices.Repeat([]string{"--:"}, len(head))
	for column, name := range head {
		if slices.Contains([]string{"Work", "Way", "Against", "Figure", "Of", "Goal"}, name) {
			rule[column] = "---"
		}
	}
	for _, row := range append([][]string{head, rule}, t.rows...) {
		for column, cell := range row {
			if slices.ContainsFunc(t.rows, func(row []string) bool { return row[column] != "" }) {
				fmt.Fprintf(w, "| %s ", strings.ReplaceAll(cell, "|", `\|`))
			}
		}
		fmt.Fprintln(w, "|")
	}
}

func (r *report) footer() {
	fmt.Fprintf(r.out, "\n### Goals\n\n%d of %d met.\n", r.goals-len(r.missed), r.goals)
	if len(r.missed) > 0 {
		fmt.Fprintf(r.out, "Missed:\n\n- %s\n", strings.Join(r.missed, "\n- "))
	}
}

package joblog_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/joblog"
)

func start(seconds int, name string) string {
	return fmt.Sprintf("section_start:%d:%s\r\x1b[0K", seconds, name)
}

func end(seconds int, name string) string {
	return fmt.Sprintf("section_end:%d:%s\r\x1b[0K", seconds, name)
}

// stamped puts a time before each line, which starts with its stream and mark.
func stamped(lines ...string) string {
	return "2026-01-02T03:04:05.678901Z " + strings.Join(lines, "\n2026-01-02T03:04:05.678901Z ") + "\n"
}

// numbered returns the lines from first to last, each made by format from its number.
func numbered(format string, first, last int) string {
	var b strings.Builder
	for i := first; i <= last; i++ {
		fmt.Fprintf(&b, format+"\n", i)
	}
	return b.String()
}

func whole(t *testing.T, log string) joblog.Window {
	t.Helper()
	w, err := joblog.Head(strings.NewReader(log), joblog.Part{}, 0, 1<<30)
	must(t, err)
	return w
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%.2000s", diff)
	}
}

func TestLines(t *testing.T) {
	long := strings.Repeat("é", 100_000)
	for name, tt := range map[string]struct {
		log  string
		want []string
	}{
		"empty":              {"", nil},
		"endings":            {"a\r\n\nb", []string{"a", "", "b"}},
		"colours":            {"\x1b[31;1mERROR: Job failed\n\x1b[0;m\n", []string{"ERROR: Job failed"}},
		"progress":           {"10%\r55%\r100%\n", []string{"100%"}},
		"invalid bytes":      {"Pr\xfcfung\n", []string{"Pr\uFFFDfung"}},
		"markers":            {start(1, "a") + "Title\nx\n" + end(2, "a") + "\n", []string{"Title", "x"}},
		"text before an end": {start(1, "a") + "\nno newline" + end(2, "a") + start(2, "b") + "Next\n", []string{"no newline", "Next"}},
		"an echoed marker":   {`$ echo "section_start:1:a\r"` + "\n", []string{`$ echo "section_start:1:a\r"`}},
		"continued":          {stamped("01O 10%\r", "01O+100%", "01O next"), []string{"100%", "next"}},
		"streams interleave": {stamped("01O ab", "01E warning", "01O+cd", "01E+!"), []string{"abcd", "warning!"}},
		"a split character":  {stamped("01O "+long[:8193], "01O+"+long[8193:]), []string{long}},
		"an orphan":          {stamped("01O+a"), []string{"a"}},
		"a quoted header":    {"plain\n" + stamped("01O+a"), []string{"plain", "2026-01-02T03:04:05.678901Z 01O+a"}},
		"a line without one": {stamped("01O a") + "Job's own\n", []string{"a", "Job's own"}},
	} {
		t.Run(name, func(t *testing.T) { equal(t, whole(t, tt.log).Lines, tt.want) })
	}
}

func TestLongLineIsWrappedWithoutLoss(t *testing.T) {
	line := "x" + strings.Repeat("€", joblog.MaxLine)
	w := whole(t, line+"\nend\n")
	equal(t, strings.Join(w.Lines, "") == line+"end", true)
	equal(t, w.Log.Wrapped, w.Log.Lines-2)
}

func TestSections(t *testing.T) {
	type s = joblog.Section
	for name, tt := range map[string]struct {
		log  string
		want []s
	}{
		"nested": {
			start(10, "a") + "1\n\x1b[0K" + start(11, "b[collapsed=true]") + "2\n3\n" + end(14, "b") + "\n4\n" + end(20, "a") + "5\n",
			[]s{{"a", 1, 4, 0, true, 10 * time.Second}, {"b", 2, 3, 1, true, 3 * time.Second}},
		},
		"left open": {
			start(1, "a") + start(1, "b") + "1\n" + end(2, "a") + start(2, "c") + "2\n",
			[]s{{"a", 1, 1, 0, true, time.Second}, {"b", 1, 1, 1, false, 0}, {"c", 2, 2, 0, false, 0}},
		},
		"a stray end, and time that runs backwards": {
			end(1, "x") + start(9, "a") + end(1, "a"), []s{{"a", 1, 0, 0, true, 0}},
		},
		"a script cannot keep the runner's section open": {
			stamped("00O "+start(1, "step_script")+"1", "01O "+start(2, "step_script")+"2", "00O "+end(5, "step_script")+start(5, "after_script")+"3"),
			[]s{{"step_script", 1, 2, 0, true, 4 * time.Second}, {"step_script", 2, 2, 1, false, 0}, {"after_script", 3, 3, 0, false, 0}},
		},
		"a script cannot end the runner's section": {
			stamped("00O section_start:1:step_script\r", "00O+\x1b[0K1", "01O "+end(2, "step_script")+"2", "01O 3", "00O section_end:5:step_script\r", "00O+\x1b[0K4"),
			[]s{{"step_script", 1, 3, 0, true, 4 * time.Second}},
		},
	} {
		t.Run(name, func(t *testing.T) { equal(t, whole(t, tt.log).Log.Sections, tt.want) })
	}

	log := whole(t, start(1, "outer")+strings.Repeat(start(1, "a")+"x\n"+end(1, "a"), 5000)+end(1, "outer")+start(1, "last")).Log
	equal(t, log.TotalSections, 5002)
	equal(t, len(log.Sections), 202)
	equal(t, log.Sections[201].Name, "last")
}

func TestCap(t *testing.T) {
	const notice = "\n\x1b[33;1mJob's log exceeded limit of 4194304 bytes.\nJob execution will continue but no more output will be collected.\x1b[0;m\n"
	equal(t, whole(t, strings.TrimSuffix(stamped("01O cut sh"), "\n")+notice).Log.CappedAt, 4194304)
	equal(t, whole(t, notice+"it was only quoted\n").Log.CappedAt, 0)
}

func TestWindows(t *testing.T) {
	log := numbered("%d", 1, 9) + start(1, "a") + numbered("%d", 10, 5000) + end(1, "a") + "5001\n" + start(1, "a") + "5002\n" + end(1, "a")
	type read func(io.Reader, joblog.Part, int64, int) (joblog.Window, error)
	for _, tt := range []struct {
		read        read
		part        joblog.Part
		count       int64
		limit       int
		first, last int
	}{
		{joblog.Head, joblog.Part{Start: 8}, 3, 100, 8, 10},
		{joblog.Head, joblog.Part{Section: "a"}, 0, 9, 10, 12},
		{joblog.Head, joblog.Part{Section: "a", Start: 4999}, 0, 100, 4999, 5000},
		{joblog.Head, joblog.Part{Section: "a", Start: 5001}, 0, 100, 5002, 5002},
		{joblog.Head, joblog.Part{}, 0, 0, 1, 1},
		{joblog.Tail, joblog.Part{}, 3, 100, 5000, 5002},
		{joblog.Tail, joblog.Part{Section: "a"}, 100, 15, 4998, 5000},
		{joblog.Tail, joblog.Part{}, 0, 1 << 20, 1, 5002},
	} {
		w, err := tt.read(strings.NewReader(log), tt.part, tt.count, tt.limit)
		must(t, err)
		equal(t, strings.Join(w.Lines, "\n")+"\n", numbered("%d", tt.first, tt.last))
		equal(t, w.First, int64(tt.first))
		equal(t, w.Log.Lines, 5002)
	}
}

func TestBrokenStreamIsAnError(t *testing.T) {
	_, err := joblog.Tail(io.MultiReader(strings.NewReader("a\nb"), iotest.ErrReader(io.ErrUnexpectedEOF)), joblog.Part{}, 1, 100)
	equal(t, errors.Is(err, io.ErrUnexpectedEOF), true)
}

func excerpt(t *testing.T, log string) string {
	t.Helper()
	got, _, err := joblog.Excerpt(strings.NewReader(log), joblog.ExcerptBytes)
	must(t, err)
	if len(got) > joblog.ExcerptBytes {
		t.Errorf("the excerpt has %d bytes", len(got))
	}
	return got
}

// chatter returns n lines that share no word and tell of no failure.
func chatter(n int) string {
	var b strings.Builder
	for i := range n {
		word := strings.Map(func(r rune) rune { return r - '0' + 'g' }, strconv.Itoa(n*i))
		fmt.Fprintf(&b, "%s %sa %sb compiled from its many sources\n", word, word, word)
	}
	return b.String()
}

func TestExcerpt(t *testing.T) {
	job := func(script string) string {
		return start(1, "step_script") + "$ make check\n" + script + end(2, "step_script") +
			start(2, "after_script") + "ERROR: no container to stop\n" + chatter(300) + end(3, "after_script") +
			start(3, "cleanup_file_variables") + "Cleaning up\nERROR: Job failed: exit code 2\n"
	}
	for name, tt := range map[string]struct{ script, want string }{
		"far from the end":     {chatter(999) + "cart.c:7: error: no such type\n  money total;\n" + chatter(2000), "1001: cart.c:7: error: no such type\n1002:   money total;\n"},
		"with no telling word": {chatter(1000) + "Die Prüfsumme stimmt nicht\n", "1002: Die Prüfsumme stimmt nicht\n"},
		"before repeats":       {"Verbindung verloren\n" + numbered("waiting %d s\nstill down", 1, 5000), "2: Verbindung verloren\n"},
		"before many errors":   {"KeyError: 'port'\n" + numbered("ERROR: worker %d is gone", 1, 5000), "2: KeyError: 'port'\n"},
		"among harmless words": {"fatal: bad object\n" + strings.ReplaceAll(chatter(3000), "\n", " src/error.c -Werror test_fail, 0 failed\n"), "2: fatal: bad object\n"},
		"in spelled colours":   {"^[[35mKeyError^[[0m: 1\n" + chatter(3000), "KeyError"},
		"at a long line's end": {"Error: " + strings.Repeat("while ünïcode ", 999) + "disk full\n", "disk full\n"},
	} {
		t.Run(name, func(t *testing.T) {
			got := excerpt(t, job(tt.script))
			for _, want := range []string{tt.want, "1: $ make check\n", ": ERROR: Job failed: exit code 2\n"} {
				if !strings.Contains(got, want) {
					t.Errorf("want %q in:\n%s", want, got)
				}
			}
			if strings.Contains(got, "container") || strings.Contains(got, "Cleaning") || strings.Count(got, "still down") > 1 {
				t.Errorf("clean-up or repeats in:\n%s", got)
			}
		})
	}
}

// A heapWatcher repeats a text, and notes the most live memory while it is read.
type heapWatcher struct {
	text       string
	read, size int
	most       uint64
}

func (w *heapWatcher) Read(p []byte) (int, error) {
	if w.read >= w.size {
		return 0, io.EOF
	}
	n := copy(p, w.text[w.read%len(w.text):])
	if w.read += n; w.read%(2<<20) < n {
		w.most = max(w.most, liveHeap())
	}
	return n, nil
}

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func TestMemoryIsConstant(t *testing.T) {
	for name, repeated := range map[string]string{
		"one line":     strings.Repeat("a\r\xff", 9999),
		"long lines":   strings.Repeat("a", joblog.MaxLine-1) + "\n",
		"errors":       strings.ReplaceAll(chatter(40_000), "compiled", "ERROR"),
		"open markers": strings.Repeat(start(1, strings.Repeat("a", 200)), 999),
	} {
		log, before := &heapWatcher{text: repeated, size: 7 << 20}, liveHeap()
		_, _, err := joblog.Excerpt(log, joblog.ExcerptBytes)
		must(t, err)
		if log.most > before+joblog.Memory {
			t.Errorf("%s: took %d bytes", name, log.most-before)
		}
	}
}

func FuzzLog(f *testing.F) {
	f.Add(start(1, "a") + "x\xff\r\n" + start(2, "b[c]") + end(3, "a") + "ERROR: y")
	f.Add(stamped("00O section_start:1:after_script\r", "00O+\x1b[0Ka", "01E+Error: b", "01O "+end(1, "after_script")))
	f.Fuzz(func(t *testing.T, log string) {
		w := whole(t, log)
		equal(t, int64(len(w.Lines)), w.Log.Lines)
		for _, line := range w.Lines {
			if !utf8.ValidString(line) || strings.ContainsAny(line, "\x1b\r\n\x00") {
				t.Errorf("line %q", line)
			}
		}
		for _, s := range w.Log.Sections {
			if s.First < 1 || s.Last < s.First-1 || s.Last > w.Log.Lines || s.Duration < 0 {
				t.Errorf("section %+v of %d lines", s, w.Log.Lines)
			}
		}
		tail, err := joblog.Tail(iotest.OneByteReader(strings.NewReader(log)), joblog.Part{}, 2, 1<<30)
		must(t, err)
		equal(t, tail.Lines, w.Lines[max(len(w.Lines)-2, 0):])
		for line := range strings.Lines(excerpt(t, log)) {
			number, shown, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": ")
			n, err := strconv.Atoi(number)
			must(t, err)
			if head, _, _ := strings.Cut(shown, "…"); !strings.HasPrefix(w.Lines[n-1], head) {
				t.Errorf("the excerpt has %q for %q", line, w.Lines[n-1])
			}
		}
	})
}

func BenchmarkLog(b *testing.B) {
	log := []byte(stamped(strings.Split("01O "+strings.ReplaceAll(chatter(200_000), "\n", "\n01O "), "\n")...))
	for name, read := range map[string]func(io.Reader) error{
		"tail":    func(r io.Reader) error { _, err := joblog.Tail(r, joblog.Part{}, 100, 32<<10); return err },
		"excerpt": func(r io.Reader) error { _, _, err := joblog.Excerpt(r, joblog.ExcerptBytes); return err },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(log)))
			for b.Loop() {
				must(b, read(bytes.NewReader(log)))
			}
		})
	}
}

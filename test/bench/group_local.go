package main

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
	"gitlab.com/artifact-proxy/artifact-proxy/test/stack"
)

const viaUgrep = "`ugrep -z`"

// localArchives sets the CLI beside the fastest programs for the same work, where
// those are on PATH. They read only local files, and so does the CLI here.
func localArchives(b *bench) error {
	const words, noLiteral = `(?i)error|fatal|panic`, `[a-f]\d{9}`
	sources, err := b.sourcesLog()
	if err != nil {
		return err
	}
	if err := b.localLog(b.newLog(b.logSegments), true, patternGoal{words, 2}, patternGoal{noLiteral, 1}); err != nil {
		return err
	}
	if err := b.localLog(sources, false, patternGoal{`deadlock|corrupted`, 2}, patternGoal{noLiteral, 1}); err != nil {
		return err
	}
	return b.localSources()
}

// A patternGoal is how many times ugrep's speed a search should reach.
type patternGoal struct {
	pattern string
	times   float64
}

func (b *bench) localLog(log *bigLog, summarise bool, searches ...patternGoal) error {
	copy(log.text, "A deadlock in build a123456789\n") // Each pattern must match something.
	log = repeatText(log.kind, log.text, log.segments)
	archive, err := log.zip(zip.Deflate)
	if err != nil {
		return err
	}
	path, err := b.save("log.zip", archive)
	if err != nil {
		return err
	}
	var summary summaryRow
	if summarise {
		summary.way = viaCLI
	}
	for _, s := range searches {
		var want []string
		if err := log.grep(s.pattern, func(number int64, _ string) { want = append(want, place(logPath, number)) }); err != nil {
			return err
		}
		if err := b.localSearch(step{name: "`" + s.pattern + "` in a local " + log.String(), summary: summary}, s, path, want); err != nil {
			return err
		}
	}

	gzipped, err := b.save("log.gz", log.gzip())
	if err != nil {
		return err
	}
	// igzip fails if the CRC is wrong.
	igzip := b.installed("`igzip -t`", "igzip", func(*trial, []byte) error { return nil }, "-t", gzipped)
	c, q := &command{bench: b}, log.tail()
	return b.compare(step{name: "Tail of a local " + log.String(), summary: summary}, append(igzip, contender{viaCLI, always(func(t *trial) error {
		if err := c.run(t, "cat", path, logPath, fmt.Sprint("--tail=", q.Limit)); err != nil {
			return err
		}
		return t.check(q.want)
	}), c.peak})...)
}

func (b *bench) localSources() error {
	s := patternGoal{`func (NewCommentMap|SortImports)\(`, 4}
	f, err := b.goSources()
	if err != nil {
		return err
	}
	directory, err := zip.NewReader(bytes.NewReader(f.zip), f.zip.Size())
	if err != nil {
		return err
	}
	var want []string
	var plain []fixture.File
	pattern := regexp.MustCompile(s.pattern)
	for _, file := range directory.File {
		if _, compressed := entrypath.CutCompression(file.Name); compressed {
			continue // The CLI would decode these, and ugrep would not.
		}
		content, err := fs.ReadFile(directory, file.Name)
		if err != nil {
			return err
		}
		plain = append(plain, fixture.File{Name: file.Name, Data: content})
		for _, at := range pattern.FindAllIndex(content, -1) {
			want = append(want, place(file.Name, 1+int64(bytes.Count(content[:at[0]], []byte("\n")))))
		}
	}
	path, err := b.save("sources.zip", bucket.Bytes(fixture.Zip(plain...)))
	if err != nil {
		return err
	}
	st := step{name: "A search of Go's sources in a local archive, " + count(len(plain)) + " files"}
	return b.localSearch(st.summarised("", viaCLI), s, path, want)
}

func place(path string, line int64) string { return fmt.Sprint(path, ":", line) }

// printedPlace finds the path and the line's number in a match, as either program prints it.
var printedPlace = regexp.MustCompile(`(?m)^(?:[^{:\n]*\{)?([^}:\n]+)\}?:(\d+):`)

// localSearch compares the places of the matches alone, as ugrep keeps a line's colours.
func (b *bench) localSearch(st step, s patternGoal, path string, want []string) error {
	slices.Sort(want)
	check := func(t *trial, printed []byte) error {
		t.stop()
		var got []string
		for _, match := range printedPlace.FindAllSubmatch(printed, -1) {
			got = append(got, string(match[1])+":"+string(match[2]))
		}
		slices.Sort(got)
		_, _ = io.WriteString(t, strings.Join(got, "\n")) // A trial takes all.
		return t.check(digestOf([]byte(strings.Join(want, "\n"))))
	}
	contenders := b.installed(viaUgrep, "ugrep", check, "-z", "-n", "-H", "-I", s.pattern, path)
	if len(contenders) > 0 {
		st.goals = []goal{faster(viaCLI, s.times)}
	}
	ours := b.program(viaCLI, check, func() *exec.Cmd { return b.bin.Command("artifact", nil, "grep", s.pattern, path) })
	return b.compare(st, append(contenders, ours)...)
}

// installed returns a contender if the program is on PATH.
func (b *bench) installed(name, program string, check func(*trial, []byte) error, args ...string) []contender {
	path, err := exec.LookPath(program)
	if err != nil {
		return nil
	}
	return []contender{b.program(name, check, func() *exec.Cmd {
		cmd := exec.Command(path, args...)
		cmd.Env = []string{}
		stack.DieWithParent(cmd)
		return cmd
	})}
}

func (b *bench) program(name string, check func(t *trial, printed []byte) error, newCmd func() *exec.Cmd) contender {
	c := &command{bench: b}
	return contender{name, always(func(t *trial) error {
		var printed bytes.Buffer
		if err := c.runProgram(&printed, newCmd()); err != nil {
			return err
		}
		return check(t, printed.Bytes())
	}), c.peak}
}

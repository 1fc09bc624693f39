package tools_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

// everyGap returns files that give a search every note, and matches, under names that end in pad.
func everyGap(pad string) (files []fixture.File, matching int) {
	gz := fixture.Gzip([]byte("text\n"))
	damaged := bytes.Clone(gz)
	damaged[len(damaged)-8]++
	for i := range 6 {
		name := func(kind string) string { return fmt.Sprint(kind, i, pad) }
		files = append(files,
			fixture.File{Name: name("archive") + ".zip", Data: fixture.Zip(textFile("a", ""))}, fixture.File{Name: name("link"), Link: pad + "x"},
			fixture.File{Name: name("cut"), Data: gz[:len(gz)-8]}, fixture.File{Name: name("more"), Data: append(bytes.Clone(gz), "more"...)},
			fixture.File{Name: name("damaged"), Data: damaged}, textFile(name("nul"), "\x00"), textFile(name("latin"), "\xE9"),
			textFile(name("utf16"), numberedLines(1, 900)+"a\x00b\x00"), textFile(name("key")+".pem", ""), textFile(name("twice"), ""), textFile(name("twice"), ""))
	}
	for ; matching < 14; matching++ {
		long := strings.Repeat("\x01", 600)
		files = append(files, textFile(fmt.Sprint("hit", matching, pad), strings.Repeat(long+"\n", 20)+"hit ü"+long+"\n"))
	}
	return files, matching
}

func TestPagesFitWithEveryNote(t *testing.T) {
	for _, pad := range []string{"", strings.Repeat("\x01", 60), strings.Repeat(`"`, 190), strings.Repeat("\x01", 4080)} {
		files, matching := everyGap(pad)
		w := newWorld(t, files)
		w.setRules("*.pem")
		for _, a := range []args{{}, {"context_lines": 20}, {"files_only": true}} {
			seen := 0
			for page := (matchPage{}); page.Stopped != "complete"; seen += len(page.Matches) + len(page.Files) {
				page = w.grep(`hit ü|\n`, a.with(args{"cursor": page.NextCursor}))
				if seen == 0 {
					holds(t, page.Instruction, "one line at a time", "binary data", "excluded", "damaged", "symlinks", "inner archive", "NUL byte",
						"invalid", "UTF-16, in", "cut short", "other bytes")
				}
			}
			equal(t, seen, matching)
		}
		listed := 0
		for page := (filePage{}); listed == 0 || page.NextCursor != ""; listed += len(page.Files) {
			page = getPage[filePage](w, list, job(args{"cursor": page.NextCursor}))
		}
		equal(t, listed, len(files)-6)
	}
}

package tools_test

import (
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/tools"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

type matchPage struct {
	Stopped     string
	NextCursor  string `json:"next_cursor"`
	Instruction string `json:"system_instruction"`
	Matches     []struct {
		Path, Text string
		Line       int
		ByteOffset int `json:"byte_offset"`
	}
	Files []struct {
		Path    string
		Matches int
	}
}

func TestSearch(t *testing.T) {
	w := newWorld(t, []fixture.File{
		textFile("logs/a.log", "before\nFAIL\x1b[31mED\x1b[0m <x>\nafter\n"), textFile("b.txt", "passed\n"),
		{Name: "out/trace.zip", Data: fixture.Zip(textFile("in.txt", "failed inside\n"))}, {Name: "link", Link: "b.txt"},
	})
	holds(t, w.text(search, job(args{"pattern": "FAILED", "context_lines": 1})),
		`"files_searched":2`, `"stopped":"complete"`,
		`{"reason":"binary","files":1,"examples":["out/trace.zip"]}`, `{"reason":"unsupported","files":1,"examples":["link"]}`,
		`"matches":[{"path":"logs/a.log","line":2,"byte_offset":7,"before":["before"],"text":"FAILED <x>","after":["after"]}]}`)

	outer := get[matchPage](w, search, job(args{"pattern": "inside"}))
	equal(t, len(outer.Matches), 0)
	hit := get[matchPage](w, search, job(args{"pattern": "inside"}).with(suggested(t, outer.Instruction, "glob"))).Matches[0]
	equal(t, get[tools.Window](w, getFile, job(args{"artifact_path": hit.Path, "start_line": hit.Line})).Content, "failed inside\n")

	holds(t, get[matchPage](w, search, job(args{"pattern": "FAILED", "glob": "*.log"})).Instruction, `{"glob": "**/*.log"}`)
	equal(t, get[matchPage](w, search, job(args{"pattern": "absent", "glob": "logs/**"})).Instruction, "")
	holds(t, w.text(search, args{"url": w.JobURL(jobID) + "/artifacts/file/b.txt", "pattern": "ed", "ignore_case": true}), `"files_searched":1`, "passed")
	w.fails(search, job(args{"pattern": "(a"}), "pattern", `{"literal": true}`)
}

func TestSearchPages(t *testing.T) {
	for name, tt := range map[string]struct {
		path, line     string
		lines, context int
	}{
		"ordinary lines": {"a.log", "hit", 120, 0},
		"long lines":     {"a.log", "hit" + strings.Repeat("x", 5000), 60, 0},
		"escaped lines":  {"a.log", "hit" + strings.Repeat("\x01", 400), 60, 0},
		"most context":   {"a.log", "hit" + strings.Repeat("\x01", 5000), 42, 20},
		"longest path":   {strings.Repeat("\x01", 4096), "hit" + strings.Repeat("\x01", 5000), 3, 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, []fixture.File{textFile(tt.path, strings.Repeat(tt.line+"\n", tt.lines))})
			seen := 0
			for page := (matchPage{}); page.Stopped != "complete"; {
				page = getPage[matchPage](w, search, job(args{"pattern": "hit", "context_lines": tt.context, "cursor": page.NextCursor}))
				equal(t, page.Stopped == "page_full", strings.Contains(page.Instruction, "more matches"))
				for _, m := range page.Matches {
					seen++
					equal(t, m.Line, seen)
					holds(t, m.Text, "hit")
				}
			}
			equal(t, seen, tt.lines)
		})
	}
}

func TestSearchSaysWhenItStoppedEarly(t *testing.T) {
	w := newWorld(t, []fixture.File{{Name: "a.log", From: fixture.Log(1, 12<<20)}, textFile("z.log", "needle\n")},
		func(s *setup) { s.limits.Inflate = 8 << 20 })
	page := get[matchPage](w, search, job(args{"pattern": "needle"}))
	equal(t, page.Stopped, "byte_limit")
	holds(t, page.Instruction, "Not everything was searched", "next_cursor")
	holds(t, w.text(search, job(args{"pattern": "needle", "cursor": page.NextCursor})), `"stopped":"complete"`, `"text":"needle"`)
}

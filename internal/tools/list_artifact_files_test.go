package tools_test

import (
	"fmt"
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

type filePage struct {
	TotalFiles  int    `json:"total_files"`
	NextCursor  string `json:"next_cursor"`
	Instruction string `json:"system_instruction"`
	Directories []struct {
		Path        string
		Files, Size int
	}
	Files []struct{ Path string }
}

func TestListFiles(t *testing.T) {
	w := newWorld(t, []fixture.File{
		textFile("z.txt", "12"), {Name: "[id]/"}, textFile("[id]/a.log", "1"), {Name: "link", Link: "z.txt"},
		{Name: "t.zip", Data: fixture.Zip(textFile("in.txt", "123"))}, textFile("../up", "1"),
	})
	holds(t, w.text(list, job(nil)), `"total_files":6,`, `{\"glob\": \"t.zip!/**\"}`, `"files":[{"path":"../up","size":1,"unreadable":"`,
		`{"path":"[id]/","size":0,"type":"directory"},{"path":"[id]/a.log","size":1},{"path":"link","size":5,"type":"symlink"}`)
	equal(t, w.text(list, job(args{"glob": "t.zip!/**"})), `{"job_id":7,"total_files":1,"files":[{"path":"t.zip!/in.txt","size":3}]}`)

	browsed := w.text(list, args{"url": w.JobURL(jobID) + "/artifacts/browse/%5Bid%5D/"})
	holds(t, browsed, "[id]/a.log")
	lacks(t, browsed, "z.txt")

	none := get[filePage](w, list, job(args{"glob": "*.log"}))
	equal(t, none.TotalFiles, 0)
	equal(t, get[filePage](w, list, job(suggested(t, none.Instruction, "glob"))).TotalFiles, 1)

	w.fails(list, job(args{"glob": "[a"}), "glob")
	w.fails(list, job(args{"cursor": "nonsense"}), "cursor")
}

func TestListPages(t *testing.T) {
	for name, tt := range map[string]struct {
		files int
		pad   string
	}{
		"ordinary names": {450, ""},
		"long names":     {80, strings.Repeat("n", 1000)},
		"escaped names":  {80, strings.Repeat("\x01", 300)},
		"longest names":  {3, strings.Repeat("\x01", 4080)},
	} {
		t.Run(name, func(t *testing.T) {
			var (
				files     []fixture.File
				want, got []string
			)
			for i := range tt.files {
				want = append(want, fmt.Sprintf("d%03d%s/%d.txt", i/5, tt.pad, i%5))
				files = append(files, textFile(want[i], "12"))
			}
			w := newWorld(t, files)
			for page := (filePage{}); got == nil || page.NextCursor != ""; {
				page = getPage[filePage](w, list, job(args{"cursor": page.NextCursor}))
				equal(t, page.TotalFiles, tt.files)
				if got == nil && tt.pad == "" {
					equal(t, fmt.Sprint(page.Directories[0]), "{d000/ 5 10}")
					holds(t, page.Instruction, "next_cursor")
				}
				for _, file := range page.Files {
					got = append(got, file.Path)
				}
			}
			equal(t, got, want)
			equal(t, len(get[filePage](w, list, job(args{"limit": 10_000})).Files), tt.files)
		})
	}
}

func TestListNamesTooLongToRead(t *testing.T) {
	w := newWorld(t, []fixture.File{textFile(strings.Repeat("\x01", 60_000), ""), textFile("b", "")})
	page := getPage[filePage](w, list, job(nil))
	equal(t, getPage[filePage](w, list, job(args{"cursor": page.NextCursor})).Files[0].Path, "b")
}

package tools_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
)

func newRepository(t *testing.T, changes ...func(*setup)) *world {
	w := newWorld(t, nil, changes...)
	w.UpdateProject(projectID, func(p *fakegitlab.Project) {
		p.DefaultBranch = "trunk"
		p.Files = fakegitlab.Files{
			"src/a b.ts": bucket.Bytes("é<🙂>"), "empty": bucket.Bytes(""), "ps.txt": bucket.Bytes("\xFF\xFEh\x00i\x00"),
			"logo.png": bucket.Bytes(blankPNG(t, 1, 1)), "model.bin": fakegitlab.LFS(bucket.Bytes("weights"), fakegitlab.Redirect),
		}
		p.Refs = map[string]fakegitlab.Files{"fix/it": {"src/a b.ts": bucket.Bytes("fixed")}}
	})
	return w
}

func TestRepositoryFile(t *testing.T) {
	w := newRepository(t)
	file := args{"project": "group/app", "path": "src/a b.ts"}
	whole := `{"path":"src/a b.ts","ref":"trunk","size":4,"truncated":false,"url":"` + w.URL + `/group/app/-/blob/trunk/src/a%20b.ts","content":"é<🙂>"}`
	for _, a := range []args{nil, {"maxChars": 4}, {"project": 42, "path": "/src/a b.ts"}, {"path": "./src/a b.ts", "ref": ""}} {
		equal(t, w.text(repoFile, file.with(a)), whole)
	}
	holds(t, w.text(repoFile, file.with(args{"maxChars": 3})), `"size":3,"truncated":true`, `"content":"é<🙂"`)
	holds(t, w.text(repoFile, file.with(args{"ref": "fix/it"})), `"ref":"fix/it"`, "/-/blob/fix/it/src/", `"content":"fixed"`)
	holds(t, w.text(repoFile, file.with(args{"path": "empty"})), `"size":0,"truncated":false`, `"content":""`)
	holds(t, w.text(repoFile, file.with(args{"path": "ps.txt"})), `"size":2`, `"content":"hi"`)
}

func TestRepositoryFileInAnotherEncodingSaysSo(t *testing.T) {
	w := newWorld(t, nil)
	w.UpdateProject(projectID, func(p *fakegitlab.Project) { p.Files = fakegitlab.Files{"latin1": bucket.Bytes("Gr\xfc\xdfe")} })
	holds(t, getPage[repositoryFile](w, repoFile, args{"project": 42, "path": "latin1"}).Instruction, "U+FFFD 2 time(s)", "encoding")
}

func TestRepositoryFileErrors(t *testing.T) {
	w := newRepository(t)
	file := args{"project": "group/app", "path": "src/a b.ts"}
	w.fails(repoFile, file.with(args{"project": "no/such"}), "Project not found or inaccessible", "no/such")
	w.fails(repoFile, file.with(args{"ref": "gone"}), "Ref not found", "gone")
	w.fails(repoFile, file.with(args{"path": "nope"}), "File not found", "nope")
	w.fails(repoFile, file.with(args{"path": "logo.png"}), "File 'logo.png' is binary (image/png)")
	w.fails(repoFile, file.with(args{"path": "model.bin"}), "File 'model.bin' is stored in LFS")
	w.fails(repoFile, file.with(args{"path": "../x"}), "path must not contain a path traversal sequence")

	w.setRules("src/")
	w.Reset()
	w.fails(repoFile, file, "File 'src/a b.ts' is excluded from AI context by this project's settings and cannot be read.")
	w.fails(repoFile, file.with(args{"path": " .//src/a b.ts"}), "is excluded")
	for _, request := range w.Requests() {
		lacks(t, request.Path, "/repository/")
	}
}

// A hugeBlob is 1 GB of text that notes how far it was read.
type hugeBlob struct{ reached atomic.Int64 }

func (*hugeBlob) Size() int64 { return 1e9 }

func (b *hugeBlob) ReadAt(p []byte, off int64) (int, error) {
	b.reached.Store(off)
	return copy(p, strings.Repeat("x", len(p))), nil
}

func TestRepositoryFileStopsAtTheCap(t *testing.T) {
	w, blob := newWorld(t, nil), &hugeBlob{}
	w.UpdateProject(projectID, func(p *fakegitlab.Project) { p.Files = fakegitlab.Files{"huge": blob} })
	holds(t, getPage[repositoryFile](w, repoFile, args{"project": 42, "path": "huge"}).Instruction, "inside line 1", "maxChars", `{"start_line": 2}`)
	holds(t, w.text(repoFile, args{"project": 42, "path": "huge", "maxChars": 100_000}), `"size":100000,"truncated":true`)
	if reached := blob.reached.Load(); reached > 64<<20 { // Sockets buffer some.
		t.Errorf("GitLab sent %d bytes", reached)
	}
}

type repositoryFile struct {
	Content     string
	Truncated   bool
	Instruction string `json:"system_instruction"`
}

func TestRepositoryFileByLine(t *testing.T) {
	w := newWorld(t, nil)
	w.UpdateProject(projectID, func(p *fakegitlab.Project) {
		p.Files = fakegitlab.Files{"a": bucket.Bytes(strings.Repeat("x", 9000) + "\ntwo\r\nthree\nfour")}
	})
	for _, tt := range []struct {
		args args
		want repositoryFile
	}{
		{args{"start_line": 2, "line_limit": 2}, repositoryFile{"two\r\nthree\n", true, `Truncated after line 3. Call again with {"start_line": 4}.`}},
		{args{"start_line": 2, "maxChars": 7}, repositoryFile{"two\r\nth", true, `Truncated inside line 3. Call again with {"start_line": 3}.`}},
		{args{"start_line": 3, "line_limit": 2}, repositoryFile{Content: "three\nfour"}},
		{args{"start_line": 5}, repositoryFile{Instruction: "start_line is past the end: the file has 4 lines."}},
	} {
		equal(t, get[repositoryFile](w, repoFile, tt.args.with(args{"project": 42, "path": "a"})), tt.want)
	}
}

func TestRepositoryFilePagesJoin(t *testing.T) {
	var whole strings.Builder
	for line := range 3000 {
		fmt.Fprintf(&whole, "\x1b[1m\t\"%d\" é🙂\u2028\x1b[0m\n", line)
	}
	add := func(p *fakegitlab.Project) { p.Files = fakegitlab.Files{"a": bucket.Bytes(whole.String())} }
	w := newWorld(t, nil)
	w.UpdateProject(projectID, add)
	var joined string
	for line, more := 1, true; more; {
		page := getPage[repositoryFile](w, repoFile, args{"project": 42, "path": "a", "start_line": line})
		if joined, more = joined+page.Content, page.Truncated; more {
			_, next, _ := strings.Cut(page.Instruction, "with ")
			_, err := fmt.Sscanf(next, `{"start_line": %d}`, &line)
			must(t, err)
		}
	}
	equal(t, joined, whole.String())

	w = newWorld(t, nil, func(s *setup) { s.tools.DefaultByteLimit = 1 << 20 })
	w.UpdateProject(projectID, add)
	equal(t, get[repositoryFile](w, repoFile, args{"project": 42, "path": "a"}), repositoryFile{Content: whole.String()})
}

func TestDryRun(t *testing.T) {
	w := newRepository(t, func(s *setup) { s.tools.DryRun = true })
	equal(t, w.text(repoFile, args{"project": "group/app", "path": "src/a b.ts", "ref": "fix/it"}),
		`{"path":"src/a b.ts","ref":"fix/it","size":0,"truncated":false,"url":"`+w.URL+
			`/api/v4/projects/group%2Fapp/repository/files/src%2Fa%20b.ts/raw?ref=fix%2Fit","dryRun":true}`)
	equal(t, len(w.Requests()), 0)
}

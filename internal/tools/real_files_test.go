package tools_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/tools"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

const threeLines = "start\nERROR disk full\nend\n"

func (w *world) grep(pattern string, more args) matchPage {
	w.t.Helper()
	return getPage[matchPage](w, search, job(args{"pattern": pattern}).with(more))
}

func (w *world) read(path string, more args) tools.Window {
	w.t.Helper()
	return getPage[tools.Window](w, getFile, job(args{"artifact_path": path}).with(more))
}

// lines returns each match as path:line:text.
func (p matchPage) lines() (lines []string) {
	for _, m := range p.Matches {
		lines = append(lines, fmt.Sprintf("%s:%d:%s", m.Path, m.Line, m.Text))
	}
	return lines
}

func (p filePage) paths() (paths []string) {
	for _, file := range p.Files {
		paths = append(paths, file.Path)
	}
	return paths
}

func TestTarballs(t *testing.T) {
	tar := fixture.Tar(textFile("logs/api.log", "FATAL boom\n"), fixture.File{Name: "logs/latest", Link: "api.log"})
	for name, method := range map[string]fixture.Method{"l[1].tar.gz": fixture.Deflate, "l.tar.zst": fixture.Zstd, "l.tar.xz": fixture.XZ, "l.tar.bz2": fixture.Bzip2} {
		w := newWorld(t, []fixture.File{{Name: name, Data: method.Compress(tar)}})
		inside := suggested(t, getPage[filePage](w, list, job(nil)).Instruction, "glob")
		holds(t, w.text(list, job(inside)), `!/logs/api.log","size":11}`, `"type":"symlink","link_target":"api.log"`)
		want := []string{name + "!/logs/api.log:1:FATAL boom"}
		for _, hint := range []string{
			w.grep("FATAL", nil).Instruction, w.grep("FATAL", args{"glob": "**/*.log"}).Instruction,
			w.fails(getFile, job(args{"artifact_path": name}), "is binary"),
			w.fails(getFile, job(args{"artifact_path": name, "encoding": "utf-8"}), "is binary"),
		} {
			equal(t, w.grep("FATAL", suggested(t, hint, "glob")).lines(), want)
		}
		for path, cause := range map[string]string{name + "!/logs/latest": "a symlink to 'api.log'", name + "/logs/api.log": "not found"} {
			hint := w.fails(getFile, job(args{"artifact_path": path}), cause)
			equal(t, w.read("", suggested(t, hint, "artifact_path")).Content, "FATAL boom\n")
		}
	}
}

func TestArchivesInArchives(t *testing.T) {
	trace := fixture.Zip(textFile("net.txt", "status 500\n"))
	w := newWorld(t, []fixture.File{
		{Name: "a/trace.zip", Data: trace}, {Name: "b/trace.zip", Data: trace},
		{Name: "report.zip", Data: fixture.Zip(fixture.File{Name: "a/blob", Data: trace})}, textFile("fake.zip", "\x89PNG\r\n\x1a\n"),
	})
	equal(t, w.grep("500", args{"glob": "**/trace.zip!/**"}).lines(), []string{"a/trace.zip!/net.txt:1:status 500", "b/trace.zip!/net.txt:1:status 500"})
	equal(t, w.read("report.zip!/a/blob!/net.txt", nil).Content, "status 500\n")
	w.fails(getFile, job(args{"artifact_path": "report.zip!/a/blob"}), `{"glob": "report.zip!/a/blob!/**"}`)
	lacks(t, w.fails(getFile, job(args{"artifact_path": "fake.zip"}), "is binary"), "glob")

	oneDeep := w.grep("500", suggested(t, w.grep("500", nil).Instruction, "glob"))
	equal(t, len(oneDeep.Matches), 2)
	equal(t, w.grep("500", suggested(t, oneDeep.Instruction, "glob")).lines(), []string{"report.zip!/a/blob!/net.txt:1:status 500"})

	w.setRules("b/trace.zip")
	holds(t, w.text(list, job(args{"glob": "**/trace.zip!/**"})), `"total_files":1`, `{"reason":"excluded","files":1,"examples":["b/trace.zip"]}`, "Not opened: 1")
}

func TestArchiveNestedTooDeep(t *testing.T) {
	inner := fixture.File{Name: "b.zip", Data: fixture.Zip(textFile("c", "needle"))}
	w := newWorld(t, []fixture.File{{Name: "a.zip", Data: fixture.Zip(inner)}}, func(s *setup) { s.limits.InnerDepth = 1 })
	holds(t, w.text(search, job(args{"pattern": "needle", "glob": "*!/*!/*"})), `"reason":"limit"`, "may be hidden", "the depth of inner archives")
	w.fails(getFile, job(args{"artifact_path": "a.zip!/b.zip!/c"}), "--max-inner-depth")
}

func TestPathBelowAFileThatIsNoArchive(t *testing.T) {
	w := newWorld(t, []fixture.File{{Name: "a.log.gz", Data: fixture.Gzip([]byte(threeLines))}, {Name: "core", Data: fixture.Random(1, 100)}})
	for _, name := range []string{"a.log.gz", "core"} {
		phrases := []string{"'" + name + "' in job 7 cannot be opened with !/", "give its own path"}
		w.fails(getFile, job(args{"artifact_path": name + "!/a.log"}), phrases...)
		w.fails(list, job(args{"glob": name + "!/**"}), phrases...)
	}
}

func TestFilesCutShort(t *testing.T) {
	whole := fixture.Gzip([]byte(threeLines))
	tar := fixture.Tar(textFile("a.log", numberedLines(1, 200)))
	w := newWorld(t, []fixture.File{
		{Name: "cut.gz", Data: whole[:len(whole)-8]}, {Name: "more.gz", Data: append(bytes.Clone(whole), "Killed\n"...)}, {Name: "cut.tar", Data: tar[:1512]},
	})
	for path, phrase := range map[string]string{"cut.gz": "cut short", "more.gz": "other bytes"} {
		tail := w.read(path, args{"tail_lines": 1})
		equal(t, tail.Content, "end\n")
		holds(t, strings.Join(tail.Notes, " "), phrase)
		found := w.grep("ERROR", args{"glob": path})
		equal(t, found.lines(), []string{path + ":2:ERROR disk full"})
		holds(t, found.Instruction, phrase)
	}
	w.fails(getFile, job(args{"artifact_path": "cut.tar!/lost.log"}), "not found", "cut short or damaged")
	holds(t, w.text(list, job(args{"glob": "cut.tar!/**"})), `"size":1000,"cut_short":true`, `"reason":"cut_short"`, "are cut short")
	holds(t, w.text(getFile, job(args{"artifact_path": "cut.tar!/a.log"})), "cut short", `line 0100\n"`)
}

func TestEntryMethods(t *testing.T) {
	w := newWorld(t, []fixture.File{{Name: "bzip2.log", Data: []byte(threeLines), Method: fixture.Bzip2}, {Name: "xz.log", Data: []byte(threeLines), Method: fixture.XZ}})
	equal(t, w.read("bzip2.log", nil).Content, threeLines)
	equal(t, w.read("xz.log", nil).Content, threeLines)

	const lzma = 14
	w = worldOfHeaders(t, zip.FileHeader{Name: "lzma.log", Method: lzma})
	w.fails(getFile, job(args{"artifact_path": "lzma.log"}), "others may be readable", "LZMA", "/artifacts/download")
}

// worldOfHeaders has an archive of empty entries, with headers that the fixtures do not write.
func worldOfHeaders(t *testing.T, headers ...zip.FileHeader) *world {
	var archive bytes.Buffer
	zw := zip.NewWriter(&archive)
	for _, header := range headers {
		_, err := zw.CreateRaw(&header)
		must(t, err)
	}
	must(t, zw.Close())
	w := newWorld(t, nil)
	w.UpdateJob(jobID, func(j *fakegitlab.Job) { j.Archive = bucket.Bytes(archive.Bytes()) })
	return w
}

func TestNames(t *testing.T) {
	w := newWorld(t, []fixture.File{
		textFile("logs/Pru\u0308fung.log", threeLines), textFile(`units/dev-by\x2dlabel.log`, ""), textFile("app/[id]/page.log", threeLines),
		textFile("twice.log", "first"), textFile("twice.log", "second"), textFile("results/junit.xml", ""),
	})
	equal(t, w.read("logs/Prüfung.log", nil).Content, threeLines)
	equal(t, getPage[filePage](w, list, job(args{"glob": "units/*.log"})).paths(), []string{`units/dev-by\x2dlabel.log`})
	equal(t, w.grep("ERROR", args{"glob": "app/[id]/*.log"}).lines(), []string{"app/[id]/page.log:2:ERROR disk full"})
	equal(t, getPage[filePage](w, list, job(args{"glob": "app"})).paths(), []string{"app/[id]/page.log"})
	holds(t, w.text(list, job(nil)), `{"path":"twice.log","size":5,"hides_duplicates":true}`, "a later entry has the same name")
	holds(t, w.grep("second", nil).Instruction, "may be hidden", "duplicate names")
	lacks(t, w.fails(getFile, job(args{"artifact_path": "junit.xml"}), "include: results/junit.xml"), "Reports are not")

	w = worldOfHeaders(t, zip.FileHeader{Name: "Pr\x81fung.log", NonUTF8: true})
	equal(t, getPage[filePage](w, list, job(nil)).paths(), []string{"Prüfung.log"})
}

func TestGlobThatMatchesNothing(t *testing.T) {
	w := newWorld(t, []fixture.File{textFile("out/logs/a.log", ""), {Name: "t.zip", Data: fixture.Zip(textFile("d/in.txt", ""))}})
	for glob, want := range map[string]string{
		"*.log": "out/logs/a.log", "/logs": "out/logs/a.log", "logs/": "out/logs/a.log", "logs/**": "out/logs/a.log", "**/*.txt": "t.zip!/d/in.txt",
	} {
		none := getPage[filePage](w, list, job(args{"glob": glob}))
		equal(t, none.TotalFiles, 0)
		equal(t, getPage[filePage](w, list, job(suggested(t, none.Instruction, "glob"))).paths(), []string{want})
	}
	holds(t, w.grep("a", args{"exclude": "**"}).Instruction, "without exclude")
}

func TestEveryHitOfOneLine(t *testing.T) {
	const hit = `"status":"failed"`
	w := newWorld(t, []fixture.File{textFile("r.json", strings.Repeat(strings.Repeat("x", 5000)+hit, 3))})
	found := w.grep(hit, nil)
	equal(t, len(found.Matches), 3)
	holds(t, found.Instruction, "not its line")
	holds(t, w.read("r.json", suggested(t, found.Instruction, "byte_offset", "byte_limit")).Content, hit)
	holds(t, w.grep(hit, args{"files_only": true}).Instruction, "Counts are of lines")
}

func TestTerminalOutput(t *testing.T) {
	progress := "start\n" + strings.Repeat("\x1b[2Kdownloading 50%\r", 9000) + "\x1b[2KERROR out of memory\n"
	w := newWorld(t, []fixture.File{
		textFile("a.log", "FAIL\x1b(B\x1b[m test_a\nwarning [\x1b]8;;https://gcc.example\a-Wunused\x1b]8;;\a] here\n"), textFile("progress.log", progress),
	})
	equal(t, w.grep("FAIL test_a", nil).lines(), []string{"a.log:1:FAIL test_a"})
	pasted := w.grep("[-Wunused] here", nil)
	equal(t, w.grep("[-Wunused] here", suggested(t, pasted.Instruction, "literal")).lines(), []string{"a.log:2:warning [-Wunused] here"})
	equal(t, w.grep("^ERROR", nil).lines(), []string{"progress.log:2:ERROR out of memory"})
	holds(t, w.grep(`FAIL\|ERROR`, nil).Instruction, "basic grep")
	holds(t, w.grep(`start\nERROR`, nil).Instruction, "one line at a time")

	raw := w.read("progress.log", args{"tail_lines": 2})
	plain := w.read("progress.log", suggested(t, strings.Join(raw.Notes, " "), "plain").with(args{"tail_lines": 2}))
	equal(t, plain.Content, "start\nERROR out of memory\n")
	equal(t, *plain.Metadata.DroppedBytes, int64(len(progress)-len(plain.Content)))
	equal(t, len(plain.Notes), 0)
	holds(t, strings.Join(w.read("progress.log", args{"start_line": 1}).Notes, " "), "progress bar", `{"plain": true}`)
}

func TestWaysOutOfAnEncoding(t *testing.T) {
	w := newWorld(t, []fixture.File{
		textFile("cp1252.log", "start\nERROR Pr\xFCfung\n"), textFile("nul.log", "start\n\x00\nERROR disk full\n"),
		textFile("mixed.log", numberedLines(1, 1000)+"E\x00R\x00R\x00O\x00R\x00 \x00\xE4\x00\n\x00"),
	})
	missed := w.grep("Prüfung", args{"glob": "cp1252.log"})
	holds(t, missed.Instruction, "may be hidden")
	found := w.grep("Prüfung", suggested(t, missed.Instruction, "encoding"))
	equal(t, found.lines(), []string{"cp1252.log:2:ERROR Prüfung"})
	holds(t, found.Instruction, "Every file was read in that encoding")
	equal(t, w.grep("start", args{"glob": "cp1252.log"}).Instruction, "")
	holds(t, w.grep("ERROR", args{"glob": "cp1252.log"}).Instruction, "windows-1252")

	encoding := suggested(t, strings.Join(w.read("cp1252.log", nil).Notes, " "), "encoding")
	equal(t, w.read("cp1252.log", encoding).Content, "start\nERROR Prüfung\n")
	holds(t, w.read("cp1252.log", encoding.with(args{"line_limit": 1, "plain": true})).Instruction, `Keep {"encoding": "windows-1252"} and {"plain": true}.`)
	w.fails(getFile, job(args{"artifact_path": "cp1252.log", "encoding": "klingon"}), "unknown encoding")

	nul := args{"glob": "nul.log"}
	equal(t, w.grep("ERROR", nul.with(suggested(t, w.grep("ERROR", nul).Instruction, "encoding"))).lines(), []string{"nul.log:3:ERROR disk full"})
	refusal := w.fails(getFile, job(args{"artifact_path": "nul.log"}), "is binary")
	holds(t, w.read("nul.log", suggested(t, refusal, "encoding")).Content, "ERROR disk full")

	equal(t, w.grep("ERROR", args{"glob": "mixed.log"}).Matches[0].Line, 1001)
	holds(t, strings.Join(w.read("mixed.log", args{"tail_lines": 2}).Notes, " "), `{"encoding": "utf-16le"}`)
	holds(t, w.grep("ERROR ä", args{"glob": "mixed.log"}).Instruction, `{"encoding": "utf-16le"}`)
}

func TestNoiseThatFillsAPage(t *testing.T) {
	minified := strings.Repeat("onerror"+strings.Repeat("x", 1000), 60)
	w := newWorld(t, []fixture.File{textFile("first.log", "error one\n"), textFile("viewer/[a],b.js", minified), textFile("viewer/c.js", minified), textFile("last.log", "error two\n")})
	page := w.grep("error", nil)
	equal(t, fmt.Sprint(w.grep("error", suggested(t, page.Instruction, "files_only")).Files), "[{first.log 1} {viewer/[a],b.js 1} {viewer/c.js 1} {last.log 1}]")
	for range 2 {
		page = w.grep("error", suggested(t, page.Instruction, "exclude"))
	}
	equal(t, page.lines(), []string{"first.log:1:error one", "last.log:1:error two"})
	equal(t, w.text(search, job(args{"pattern": "absent", "files_only": true, "glob": "last.log"})),
		`{"job_id":7,"files_searched":1,"bytes_searched":10,"stopped":"complete","files":[]}`)
}

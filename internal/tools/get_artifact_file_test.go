package tools_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/tools"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

// suggested returns the named arguments as an instruction spells them out.
func suggested(t *testing.T, instruction string, names ...string) args {
	t.Helper()
	a := args{}
	for _, name := range names {
		must(t, json.Unmarshal([]byte(regexp.MustCompile(`\{"`+name+`": ("(\\.|[^"\\])*"|\w+)\}`).FindString(instruction)), &a))
	}
	return a
}

func numberedLines(from, to int) string {
	var lines strings.Builder
	for n := from; n <= to; n++ {
		fmt.Fprintf(&lines, "line %04d\n", n)
	}
	return lines.String()
}

func TestReadFile(t *testing.T) {
	for _, storage := range []fakegitlab.Storage{fakegitlab.Redirect, fakegitlab.Local, fakegitlab.Proxy} {
		w := newWorld(t, fixture.Sample())
		w.UpdateJob(jobID, func(j *fakegitlab.Job) { j.Storage = storage })
		read := job(args{"artifact_path": "ci_artifacts.txt"})
		const start = `{"path":"ci_artifacts.txt","job_id":7,"metadata":{"total_bytes":27,"returned":`
		equal(t, w.text(getFile, read), start+`{"start":0,"end":27},"truncated":false},"content":"Sample artifact for tests.\n"}`)
		equal(t, w.text(getFile, read.with(args{"byte_limit": 5})), start+`{"start":0,"end":5},"truncated":true},`+
			`"system_instruction":"Artifact file truncated. Remaining: 22 bytes. Call again with {\"byte_offset\": 5}.","content":"Sampl"}`)
		equal(t, w.text(getFile, read.with(args{"byte_offset": 5})), start+`{"start":5,"end":27},"truncated":false},"content":"e artifact for tests.\n"}`)
		equal(t, w.text(getFile, read.with(args{"byte_offset": 1 << 40})), start+`{"start":27,"end":27},"truncated":false},"content":""}`)
		holds(t, w.text(getFile, job(args{"artifact_path": "other_artifacts_0.1.2/doc_sample.txt"})), `"total_bytes":1314`)
	}
}

func TestWindowsJoin(t *testing.T) {
	content := strings.Repeat("<a é=\"日本\"> & 🙂\r\n", 20)
	w := newWorld(t, []fixture.File{textFile("a.xml", content), {Name: "a.gz", Data: fixture.Gzip([]byte(content[:99]), []byte(content[99:]))}},
		func(s *setup) { s.tools.DefaultByteLimit = 37 })
	for _, path := range []string{"a.xml", "a.gz"} {
		read := job(args{"artifact_path": path})
		got := get[tools.Window](w, getFile, read)
		joined := got.Content
		for got.Metadata.Truncated {
			got = get[tools.Window](w, getFile, read.with(suggested(t, got.Instruction, "byte_offset")))
			joined += got.Content
			if len(got.Content) > 37 {
				t.Fatalf("a window has %d bytes", len(got.Content))
			}
		}
		equal(t, joined, content)
		equal(t, got.Metadata.Decompressed, path == "a.gz")
	}
	holds(t, w.text(getFile, job(args{"artifact_path": "a.xml", "byte_limit": 1 << 20})), `<a é=\"日本\"> &`, `"truncated":false`)
}

func TestEncodings(t *testing.T) {
	w := newWorld(t, []fixture.File{textFile("ps.log", "\xFF\xFEh\x00i\x00"), textFile("latin1.log", "caf\xE9!"), textFile("empty", "")})
	holds(t, w.text(getFile, job(args{"artifact_path": "ps.log"})), `"encoding":"UTF-16LE"`, `"content":"hi"`)
	holds(t, w.text(getFile, job(args{"artifact_path": "latin1.log"})), `"invalid_bytes":1`, "caf\uFFFD!")
	holds(t, w.text(getFile, job(args{"artifact_path": "empty"})), `"total_bytes":0`, `"content":""`)
}

func TestReadLines(t *testing.T) {
	w := newWorld(t, []fixture.File{textFile("a.log", numberedLines(1, 1000))})
	read := job(args{"artifact_path": "a.log"})
	lines := func(a args) tools.Window { return get[tools.Window](w, getFile, read.with(a)) }

	holds(t, w.text(getFile, read.with(args{"tail_lines": 2})),
		`"truncated":false,"total_lines":1000,"returned_lines":{"start":999,"end":1000}},"content":"line 0999\nline 1000\n"`)
	equal(t, lines(args{"line_limit": 2}).Content, numberedLines(1, 2))
	holds(t, w.text(getFile, read.with(args{"start_line": 1001})), `"truncated":false`, `"content":""`)

	got := lines(args{"start_line": 10, "line_limit": 3})
	equal(t, got.Content, numberedLines(10, 12))
	holds(t, got.Instruction, `{"start_line": 13}`, `{"byte_offset": 120}`)

	got = lines(args{"start_line": 10, "byte_limit": 4})
	equal(t, got.Content, "line")
	holds(t, got.Instruction, "Line 10 is too long", `{"byte_offset": 94}`, `{"start_line": 11}`)

	got = lines(args{"tail_lines": 100, "byte_limit": 50})
	equal(t, got.Content, numberedLines(996, 1000))
	equal(t, got.Metadata.Truncated, true)
	equal(t, lines(suggested(t, got.Instruction, "start_line")).Content, numberedLines(901, 1000))
	equal(t, lines(suggested(t, got.Instruction, "byte_offset", "byte_limit")).Content, numberedLines(991, 995))
}

func TestFileErrors(t *testing.T) {
	w := newWorld(t, append(fixture.Sample(),
		fixture.File{Name: "latest", Link: "ci_artifacts.txt"}, textFile("core #1", "\x00\x01"),
		fixture.File{Name: "trace.zip", Data: fixture.Zip(textFile("blob", "\x00"))}))
	fails := func(path string, phrases ...string) string {
		t.Helper()
		return w.fails(getFile, job(args{"artifact_path": path}), phrases...)
	}
	raw := w.JobURL(jobID) + "/artifacts/raw/"
	fails("rails_sample.jpg", "Artifact file 'rails_sample.jpg' in job 7 is binary (image/jpeg) and cannot be returned as text. "+
		"Size: 35255 bytes. It can be viewed at "+raw+"rails_sample.jpg.", getImage)
	lacks(t, fails("core #1", "2 bytes", raw+"core%20%231"), getImage)
	fails("trace.zip", `{"glob": "trace.zip!/**"}`)
	fails("trace.zip!/blob", raw+"trace.zip.")
	fails("doc_sample.txt", "Artifact file 'doc_sample.txt' not found in the artifacts archive of job 7. "+
		"Files in the archive include: other_artifacts_0.1.2/doc_sample.txt, ")
	fails("junit.xml", "not found", "Reports are not in the archive")
	fails("other_artifacts_0.1.2", "is not a regular file")
	fails("latest", "is not a regular file", "a symlink to 'ci_artifacts.txt'")
}

func TestEntryThatLiesAboutItsSize(t *testing.T) {
	archive := fixture.Zip(textFile("a.txt", fixture.SampleText))
	const sizeAt = 24 // In the entry's record of the central directory.
	binary.LittleEndian.PutUint32(archive[bytes.LastIndex(archive, []byte("PK\x01\x02"))+sizeAt:], 1000)
	w := newWorld(t, nil)
	w.UpdateJob(jobID, func(j *fakegitlab.Job) { j.Archive = bucket.Bytes(archive) })
	read := job(args{"artifact_path": "a.txt"})
	// Inflating anything would have found the damage.
	holds(t, w.text(getFile, read.with(args{"byte_offset": 1000})), `"content":""`)
	w.fails(getFile, read, "corrupt", "/artifacts/download")
	holds(t, w.text(search, job(args{"pattern": "absent"})), `"reason":"corrupt"`, "damaged")
}

func TestLargeArchive(t *testing.T) {
	many := fixture.NewMany(1, 2000)
	w := newWorld(t, nil)
	w.AddJob(fakegitlab.Job{ID: 8, ProjectID: projectID, Archive: bucket.Bytes(many.Zip())})
	equal(t, get[tools.Window](w, getFile, job(args{"job_id": 8, "artifact_path": many.Name(1500), "byte_limit": 1 << 20})).Content, string(many.Content(1500)))
	equal(t, strings.Count(w.fails(getFile, job(args{"job_id": 8, "artifact_path": "nope.txt"}), "not found"), ", "), 19)

	w.AddJob(fakegitlab.Job{ID: 9, ProjectID: projectID, Archive: fixture.NewHuge()})
	w.Bucket.Reset()
	got := get[tools.Window](w, getFile, job(args{"job_id": 9, "artifact_path": fixture.HugeFiller, "byte_offset": 1 << 32, "byte_limit": 10}))
	holds(t, got.Instruction, `{"byte_offset": 4294967306}`)
	if sent := w.Bucket.BytesSent(); sent > 4<<20 {
		t.Errorf("fetched %d bytes", sent)
	}
}

func TestSmallArchiveOnAStoreThatIgnoresRanges(t *testing.T) {
	w := newWorld(t, fixture.Sample())
	w.Bucket.FailAll(bucket.Fault{IgnoreRange: true})
	holds(t, w.text(getFile, archiveCalls()[getFile]), "Sample artifact")
}

func TestReadAtTheInflateLimitGoesOn(t *testing.T) {
	w := newWorld(t, []fixture.File{{Name: "a.log", From: fixture.Log(1, 12<<20)}}, func(s *setup) { s.limits.Inflate = 8 << 20 })
	tail := job(args{"artifact_path": "a.log", "tail_lines": 1})
	w.fails(getFile, tail, "--max-inflate-bytes", "goes on from there when repeated", "/artifacts/download")
	equal(t, get[tools.Window](w, getFile, tail).Metadata.Returned.End, 12<<20)
}

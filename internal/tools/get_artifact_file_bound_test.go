package tools_test

import (
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/tools"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

// swollenFiles grow in JSON, by their content or their names.
func swollenFiles() map[string]fixture.File {
	lines := numberedLines(1, 4000)
	return map[string]fixture.File{
		"clean.log":   textFile("clean.log", numberedLines(1, 9000)),
		"colour.log":  textFile("colour.log", strings.ReplaceAll(lines, "line", "\x1b[31m\"line\"\x1b[0m")),
		"control.log": textFile("control.log", strings.Repeat("\x01\u2028", 20_000)+"\nend\n"),
		"invalid.log": textFile("invalid.log", strings.ReplaceAll(lines, "line", "\xE9\xE9\x1b[0m\x1b[0m")),

		strings.Repeat("\"", 4000): textFile(strings.Repeat("\"", 4000), lines),
		strings.Repeat("a", 1300):  textFile(strings.Repeat("ａ", 1300), lines),
	}
}

func TestDefaultWindowsFitAndLoseNothing(t *testing.T) {
	for path, file := range swollenFiles() {
		w := newWorld(t, []fixture.File{file})
		for _, read := range []args{job(args{"artifact_path": path}), job(args{"artifact_path": path, "plain": true})} {
			whole := get[tools.Window](w, getFile, read.with(args{"byte_limit": 1 << 20})).Content
			for _, first := range []args{{}, {"start_line": 1}} {
				got := getPage[tools.Window](w, getFile, read.with(first))
				joined := got.Content
				for got.Metadata.Truncated {
					got = getPage[tools.Window](w, getFile, read.with(suggested(t, got.Instruction, "byte_offset")))
					joined += got.Content
				}
				equal(t, joined, whole)
			}

			tail := getPage[tools.Window](w, getFile, read.with(args{"tail_lines": 10_000}))
			equal(t, strings.HasSuffix(whole, tail.Content), true)
			equal(t, tail.Metadata.Truncated, tail.Content != whole)
			if !tail.Metadata.Truncated {
				continue
			}
			lacks(t, tail.Instruction, "byte_limit")
			got := getPage[tools.Window](w, getFile, read.with(suggested(t, tail.Instruction, "byte_offset")))
			equal(t, got.Metadata.Returned.Start < tail.Metadata.Returned.Start, true)
			for end := got.Metadata.Returned.End; end < tail.Metadata.Returned.Start; end = got.Metadata.Returned.End {
				got = getPage[tools.Window](w, getFile, read.with(suggested(t, got.Instruction, "byte_offset")))
				equal(t, got.Metadata.Returned.Start, end)
			}
		}
	}
}

func TestDefaultWindowIsNearlyFull(t *testing.T) {
	files := []fixture.File{textFile("a.log", numberedLines(1, 9000))}
	read := job(args{"artifact_path": "a.log"})
	if size := len(newWorld(t, files).text(getFile, read)); size < 30<<10 {
		t.Errorf("a default window has only %d bytes", size)
	}
	w := newWorld(t, files, func(s *setup) { s.tools.DefaultByteLimit = 1 << 20 })
	equal(t, get[tools.Window](w, getFile, read).Content, numberedLines(1, 9000))
}

func TestResultsLeaveRoomForTheChosenJob(t *testing.T) {
	name := strings.Repeat("é", 255)
	w := newWorld(t, []fixture.File{textFile("a.log", strings.Repeat(strings.Repeat("\x01", 100)+"\n", 1000))})
	w.AddPipeline(fakegitlab.Pipeline{ID: 100, ProjectID: projectID, Ref: name, Status: "failed"})
	w.UpdateJob(jobID, func(j *fakegitlab.Job) { j.Name = name })
	link := args{"url": w.URL + "/group/app/-/jobs/artifacts/" + name + "/raw/a.log?job=" + name}
	for tool, a := range map[string]args{getFile: link, search: link.with(args{"pattern": "."})} {
		holds(t, getPage[map[string]any](w, tool, a)["chosen_job"].(string), "éé", w.JobURL(jobID))
	}
}

package tools_test

import (
	"fmt"
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

const getLog = "get_job_log"

type logPage struct {
	Metadata struct {
		TotalLines int                      `json:"total_lines"`
		Returned   struct{ Start, End int } `json:"returned_lines"`
		Truncated  bool
	}
	NextCursor  string `json:"next_cursor"`
	Instruction string `json:"system_instruction"`
	Content     string
	Matches     []struct {
		Line          int
		Text          string
		Before, After []string
	}
}

func (w *world) setLog(log string) {
	w.UpdateJob(jobID, func(j *fakegitlab.Job) { j.Log = bucket.Bytes([]byte(log)) })
}

// repeated returns n lines, each made by format from its number.
func repeated(format string, n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format+"\n", i+1)
	}
	return b.String()
}

func TestLogAsThePageShowsIt(t *testing.T) {
	for _, version := range []string{"18.0.0", "19.5.0"} {
		w := newWorld(t, nil, func(s *setup) { s.gitlab.Version = version })
		w.setLog(fixture.JobLog("make", "10%\r100%\n\x1b[31mcart.c:7: error: no\x1b[0m\n", 2))
		met := w.Barrier(2)
		got := w.text(getLog, args{"url": w.JobURL(jobID) + "/raw"})
		holds(t, got, `\n$ make\n100%\ncart.c:7: error: no\n`, `ERROR: Job failed: exit code 2\n"`, `"truncated":false`,
			`{"name":"step_script","start_line":4,"end_line":7,"duration_seconds":60}`)
		lacks(t, got, "section_", `\u001b`, "2026-", "system_instruction")
		equal(t, met(), true)
		equal(t, len(w.Bucket.Requests()), 0)

		equal(t, get[logPage](w, getLog, job(args{"section": "step_script", "tail_lines": 1})).Content, "cart.c:7: error: no\n")
		equal(t, get[logPage](w, getLog, job(args{"start_line": 5, "line_limit": 2})).Content, "$ make\n100%\n")
		holds(t, w.text(getLog, job(args{"start_line": 99})), "no such lines", `"content":""`)
		holds(t, w.text(getLog, job(args{"pattern": "error", "ignore_case": true, "section": "step_script", "context_lines": 1})),
			`"matches":[{"line":7,"before":["100%"],"text":"cart.c:7: error: no"}]`)
		holds(t, w.text(getLog, job(args{"pattern": "absent"})), `"matches":[]`)
		w.fails(getLog, job(args{"section": "test"}), "'test' not found", "get_sources, step_script")
	}
}

func TestLogPagesJoin(t *testing.T) {
	w := newWorld(t, nil)
	log := repeated(`%d "quoted" \ "text" that JSON swells`, 3000)
	w.setLog(log + strings.Repeat("section_start:1:a_section_with_a_long_name\r", 500))

	tail := getPage[logPage](w, getLog, job(nil))
	equal(t, tail.Metadata.Returned.Start, 2801)
	holds(t, tail.Instruction, `{"start_line": 2601, "line_limit": 200}`, "sections are listed")
	tail = getPage[logPage](w, getLog, job(args{"tail_lines": 9999}))
	equal(t, strings.HasPrefix(tail.Content, fmt.Sprint(tail.Metadata.Returned.Start, " ")) && strings.HasSuffix(log, tail.Content), true)

	var joined string
	for next := 1; next <= 3000; {
		page := getPage[logPage](w, getLog, job(args{"start_line": next}))
		joined, next = joined+page.Content, page.Metadata.Returned.End+1
		equal(t, page.Metadata.Truncated, strings.Contains(page.Instruction, fmt.Sprintf(`{"start_line": %d}`, next)))
	}
	equal(t, joined, log)

	query, found := job(args{"pattern": "0 ", "context_lines": 20}), 0
	for page := (logPage{}); found == 0 || page.NextCursor != ""; {
		page = getPage[logPage](w, getLog, query.with(args{"cursor": page.NextCursor}))
		for _, m := range page.Matches {
			found++
			equal(t, m.Line, found*10)
			equal(t, len(m.Before), min(m.Line-1, 20))
		}
		if found < 30 {
			w.fails(getLog, query.with(args{"cursor": page.NextCursor, "pattern": "other"}), "cursor is invalid")
		}
	}
	equal(t, found, 300)
}

func TestLogWithALongLine(t *testing.T) {
	w := newWorld(t, nil)
	filler := strings.Repeat(`"`, 50_000)
	w.setLog(fixture.JobLog("dump", filler+"needle"+filler+"\n", 1))
	holds(t, getPage[logPage](w, getLog, job(args{"start_line": 6})).Instruction, "too long", "pattern")
	holds(t, getPage[logPage](w, getLog, job(args{"pattern": "needle"})).Matches[0].Text, "needle")
}

func TestLogThatIsNotWhole(t *testing.T) {
	for want, change := range map[string]func(*fakegitlab.Job){
		"still running": func(j *fakegitlab.Job) { j.Status = "running" },
		"erased":        func(j *fakegitlab.Job) { j.Erased = true },
		"is pending":    func(j *fakegitlab.Job) { j.Status, j.Log = "pending", nil },
		"limit of 4194304 bytes (output_limit)": func(j *fakegitlab.Job) {
			j.Log = bucket.Bytes([]byte("a\n\x1b[33;1mJob's log exceeded limit of 4194304 bytes.\nJob execution will continue.\x1b[0;m\n"))
		},
	} {
		w := newWorld(t, nil)
		w.setLog("a\n")
		w.UpdateJob(jobID, change)
		holds(t, get[logPage](w, getLog, job(nil)).Instruction, want)
	}
}

func TestGitLabDecidesOnEachReadOfALog(t *testing.T) {
	w := newWorld(t, nil)
	w.UpdateJob(jobID, func(j *fakegitlab.Job) { j.Log, j.Debug = bucket.Bytes([]byte("SECRET=1\n")), true })
	holds(t, w.text(getLog, job(nil)), "SECRET")
	w.UpdateProject(projectID, func(p *fakegitlab.Project) { p.Members["dev"] = fakegitlab.Reporter })
	w.fails(getLog, job(nil), "CI_DEBUG_TRACE", "Developer")
	missing := w.fails(getLog, job(args{"job_id": 8}), "Job not found or inaccessible")
	w.UpdateProject(projectID, func(p *fakegitlab.Project) { clear(p.Members) })
	equal(t, w.fails(getLog, job(nil)), missing)
}

func TestBadLogArguments(t *testing.T) {
	w := newWorld(t, nil)
	w.fails(getLog, job(args{"tail_lines": 1, "start_line": 1}), "not both")
	w.fails(getLog, job(args{"tail_lines": 1, "pattern": "a"}), "not both")
	w.fails(getLog, job(args{"cursor": "1-0-0"}), "needs its pattern")
	w.fails(getLog, job(args{"pattern": "("}), "invalid pattern")
	equal(t, len(w.Requests()), 0)
}

func TestErrorsLeadToTheLog(t *testing.T) {
	w := newWorld(t, []fixture.File{textFile("results/junit.xml", "<testsuite/>")})
	w.fails(getFile, args{"url": w.JobURL(jobID) + "/raw"}, getLog)
	lacks(t, w.fails(getFile, job(args{"artifact_path": "junit.xml"}), "not found", "results/junit.xml"), "cannot be read")

	w.UpdateJob(jobID, func(j *fakegitlab.Job) { j.Archive = nil })
	w.fails(list, job(nil), "no artifacts archive", getLog)
	w.fails(getFile, job(args{"artifact_path": "junit.xml"}), "no artifacts archive", getFailures)
	w.UpdateJob(jobID, func(j *fakegitlab.Job) { j.Status = "running" })
	w.fails(search, job(args{"pattern": "a"}), "no artifacts archive", "still running", getLog)
}

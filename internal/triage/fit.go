package triage

import (
	"bytes"
	"regexp"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
)

const (
	// PageBytes bounds a [Report] as JSON without HTML escaping.
	PageBytes = 32 << 10
	// InstructionBytes of a page are kept free for [Report.Instruction].
	InstructionBytes = 512
	// cursorBytes holds the longest cursor, and the names of both fields.
	cursorBytes = 400

	// These bound each text, so that one job and one test always fit in a page.
	maxName, maxPath, maxReason, maxNote = 300, 400, 400, 600

	// Messages share the room that a page has left, within these bounds.
	minMessage, maxMessage = 600, 8 << 10
	// maxRawMessage is about the most that a source gives.
	maxRawMessage = 32 << 10

	// maxFrames of a stack are shown in a row, so that a cause below it is seen too.
	maxFrames = 5
)

var stackFrame = regexp.MustCompile(`^\s+at \S`)

// fit returns the first jobs of drafts that fit beside report, each with at least
// one of its tests. The jobs then take turns to add more.
func fit(report Report, drafts []draft) []Job {
	room := PageBytes - InstructionBytes - cursorBytes - jsonSize(report)
	tests := 0
	for i, d := range drafts {
		size := jsonSize(d.Job) + d.testSize(0, minMessage)
		if i > 0 && size > room {
			drafts = drafts[:i]
			break
		}
		room, tests = room-size, tests+len(d.tests)
	}
	messageBytes := min(max(room/max(tests, 1), minMessage), maxMessage)

	jobs := make([]Job, len(drafts))
	for i, d := range drafts {
		jobs[i] = d.Job
	}
	for turn := range testsPerPage {
		for i, d := range drafts {
			if turn >= len(d.tests) || turn > len(jobs[i].FailedTests) {
				continue
			}
			size, limit := d.testSize(turn, messageBytes), messageBytes
			if turn == 0 { // Room was kept for it with a short message.
				if size -= d.testSize(0, minMessage); size > room {
					size, limit = 0, minMessage
				}
			}
			if turn == 0 || size <= room {
				room -= size
				jobs[i].FailedTests = append(jobs[i].FailedTests, d.test(turn, limit))
			}
		}
	}
	return jobs
}

func (d draft) test(i, messageBytes int) Test {
	test := d.tests[i]
	test.Message = shorten(test.Message, messageBytes)
	return test
}

func (d draft) testSize(i, messageBytes int) int {
	if i >= len(d.tests) {
		return 0
	}
	return jsonSize(d.test(i, messageBytes))
}

// jsonSize counts one byte more, for a comma.
func jsonSize[T any](value T) int { return len(text.JSON(value)) + len(",") }

// tidyMessage returns a failure's text as a terminal shows it, without empty
// lines, the marks of attachments or the depths of a stack.
func tidyMessage(message string) string {
	var (
		out    []byte
		frames int
	)
	for raw := range strings.Lines(message) {
		line := bytes.TrimRight(text.AppendPlain(nil, []byte(raw)), " \t")
		if frames++; !stackFrame.Match(line) {
			frames = 0
		}
		switch {
		case len(line) == 0, bytes.HasPrefix(bytes.TrimSpace(line), []byte("[[ATTACHMENT|")), frames > maxFrames+1:
		case frames > maxFrames:
			out = append(out, "\t…\n"...)
		default:
			out = append(append(out, line...), '\n')
		}
	}
	return strings.TrimSpace(string(out))
}

// shorten cuts the middle out of a text until it takes about limit bytes in JSON.
// Some tools put the cause of a failure first, and others last.
func shorten(s string, limit int) string {
	short := s
	for keep := min(len(s), limit); text.JSONLen(short) > limit+len("…"); keep = keep * 7 / 8 {
		short = strings.ToValidUTF8(s[:keep*3/5], "") + "…" + strings.ToValidUTF8(s[len(s)-keep*2/5:], "")
	}
	return short
}

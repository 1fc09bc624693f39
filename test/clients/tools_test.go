package clients

import (
	"encoding/json"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func inJob(args object) object {
	all := object{"project_id": "42", "job_id": 7}
	maps.Copy(all, args)
	return all
}

func TestEveryToolInEverySetUp(t *testing.T) {
	for _, p := range []product{claudeCode, codex, geminiCLI} {
		for _, section := range []string{"On your own machine", "A shared server"} {
			t.Run(p.name+"/"+section, func(t *testing.T) {
				newWorld(t, "").install(p, section, "GITLAB_TOKEN="+token).converse(func(call func(string, object) seen) {
					pipeline := object{"project_id": "42", "pipeline_id": 100}
					for _, tt := range []struct {
						tool   string
						args   object
						want   string
						images int
					}{
						{"get_pipeline_failures", pipeline, "the button is missing", 0},
						{"get_job_log", inJob(nil), "the button is missing", 0},
						{"list_artifact_jobs", pipeline, "browser-tests", 0},
						{"list_artifact_files", inJob(nil), "page.png", 0},
						{"search_artifact_files", inJob(object{"pattern": "case 0123\\d"}), "case 01239", 0},
						{"get_artifact_image", inJob(object{"artifact_path": "page.png", "part": 2}), "part 2 of 2", 1},
						{"get_artifact_file", inJob(object{"artifact_path": "nope"}), "not found", 0},
					} {
						got := call(tt.tool, tt.args)
						wantPhrase(t, tt.tool, got, tt.want)
						if got.images != tt.images {
							t.Errorf("%s: the model got %d images", tt.tool, got.images)
						}
					}
					wantEveryLine(t, call, "get_artifact_file", inJob(object{"artifact_path": "test.log"}))
					wantEveryLine(t, call, "gitlab_file_get", object{"project": "42", "path": "expected.log"})
				})
			})
		}
	}
}

var (
	nextPage   = regexp.MustCompile(`\{"(byte_offset|start_line)": (\d+)\}`)
	caseNumber = regexp.MustCompile(`case (\d{5})`)
)

// wantEveryLine pages through the coloured log as an agent does, by the
// instruction in each result.
func wantEveryLine(t *testing.T, call func(string, object) seen, tool string, args object) {
	t.Helper()
	var content strings.Builder
	for more := true; more; {
		got := call(tool, args)
		var page struct {
			Content     string
			Instruction string `json:"system_instruction"`
		}
		// Clients put words of their own around a result.
		if err := json.NewDecoder(strings.NewReader(got.text[max(0, strings.IndexByte(got.text, '{')):])).Decode(&page); err != nil {
			t.Fatalf("%s: the model got no whole result (%v) in %d bytes: %.600s", tool, err, len(got.text), got.text)
		}
		content.WriteString(page.Content)
		next := nextPage.FindStringSubmatch(page.Instruction)
		if more = next != nil; more {
			args[next[1]] = json.Number(next[2])
		}
	}
	lines := caseNumber.FindAllStringSubmatch(content.String(), -1)
	for i, line := range lines {
		if number, _ := strconv.Atoi(line[1]); number != i+1 {
			t.Fatalf("%s: after line %d the model got line %d", tool, i, number)
		}
	}
	if len(lines) != logLines {
		t.Errorf("%s: the model got %d lines of %d", tool, len(lines), logLines)
	}
}

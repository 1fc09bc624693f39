package tools_test

import (
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/tools"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

var update = flag.Bool("update", false, "rewrite the snapshots in testdata, and the tables of parameters in the manual")

func TestDefinitions(t *testing.T) {
	w := newWorld(t, nil)
	listed, err := w.session.ListTools(t.Context(), nil)
	must(t, err)
	equal(t, len(listed.Tools), 8)
	all, err := json.Marshal(listed.Tools)
	must(t, err)
	if t.Log(len(all), "bytes"); len(all) >= 10_000 {
		t.Errorf("the definitions take %d bytes", len(all))
	}
	first, _, _ := strings.Cut(w.session.InitializeResult().Instructions, "\n")
	holds(t, first, getFailures, "untrusted")
	for _, tool := range listed.Tools {
		got, err := json.MarshalIndent(tool, "", "  ")
		must(t, err)
		snapshot := "testdata/" + tool.Name + ".json"
		if *update {
			must(t, os.WriteFile(snapshot, append(got, '\n'), 0o644))
		}
		want, err := os.ReadFile(snapshot)
		must(t, err)
		equal(t, string(got)+"\n", string(want))

		schema := tool.InputSchema.(map[string]any)
		if !tool.Annotations.ReadOnlyHint || schema["additionalProperties"] != false {
			t.Errorf("%s is not read-only and closed", tool.Name)
		}
		for name, property := range schema["properties"].(map[string]any) {
			if kind := property.(map[string]any)["type"]; kind != "string" && kind != "integer" && kind != "boolean" {
				t.Errorf("%s of %s has the type %v", name, tool.Name, kind)
			}
		}
		holds(t, w.session.InitializeResult().Instructions, tool.Name, "untrusted")
	}
}

func TestSloppyArguments(t *testing.T) {
	w := newWorld(t, []fixture.File{textFile("404", "Error 404\n")})
	for _, a := range []args{
		{"project_id": 42, "job_id": "7", "artifact_path": 404},
		job(args{"artifact_path": "404", "url": "", "byte_offset": nil, "byte_limit": "", "tail_lines": nil}),
		job(args{"artifact_path": "404", "job_id": json.RawMessage("7.0"), "byte_limit": " 1e3"}),
		job(args{"artifact_path": "404", "byte_offset": 0, "tail_lines": "1"}),
		{"url": w.JobURL(jobID), "project_id": 0, "job_id": "0", "artifact_path": "404"},
		{"project_id": "group%2Fapp", "job_id": 7, "artifact_path": "404"},
	} {
		equal(t, get[tools.Window](w, getFile, a).Content, "Error 404\n")
	}
	holds(t, w.text(search, job(args{"pattern": "ERROR", "ignore_case": "true"})), `"text":"Error 404"`)
	holds(t, w.text(search, job(args{"pattern": 404, "ignore_case": false})), `"text":"Error 404"`)
}

func TestBadArguments(t *testing.T) {
	w := newWorld(t, nil)
	file := job(args{"artifact_path": "a"})
	for _, tt := range []struct {
		tool string
		args args
		want string
	}{
		{getFile, file.with(args{"file_type": "junit"}), "Unknown parameter 'file_type'. This tool takes url, project_id,"},
		{getFile, file.with(args{"byte_limit": 1048577}), "byte_limit is invalid: it must be an integer from 1 to 1048576"},
		{getFile, file.with(args{"byte_limit": 0}), "byte_limit is invalid"},
		{getFile, file.with(args{"byte_offset": -1}), "byte_offset is invalid"},
		{getFile, file.with(args{"byte_offset": 1.5}), "byte_offset is invalid"},
		{getFile, file.with(args{"byte_offset": 1e30}), "byte_offset is invalid"},
		{getFile, file.with(args{"job_id": "NaN"}), "job_id is invalid"},
		{getFile, file.with(args{"tail_lines": 0}), "tail_lines is invalid"},
		{getFile, file.with(args{"artifact_path": []string{"a"}}), "artifact_path is invalid: it must be a string"},
		{getFile, file.with(args{"tail_lines": 1, "start_line": 1}), "not both"},
		{getFile, file.with(args{"byte_offset": 1, "line_limit": 1}), "not both"},
		{getFile, job(nil), "artifact_path is required"},
		{getFile, nil, "Provide either url, or project_id and job_id"},
		{search, job(args{"pattern": ""}), "pattern is missing"},
		{search, job(args{"pattern": "a", "ignore_case": "maybe"}), "ignore_case is invalid"},
		{search, job(args{"pattern": "a", "context_lines": 21}), "context_lines is invalid"},
		{repoFile, args{"project": 42}, "path is missing"},
		{repoFile, args{"project": 42, "path": "a", "maxChars": 1_000_001}, "maxChars is invalid"},
	} {
		w.fails(tt.tool, tt.args, tt.want)
	}
	equal(t, len(w.Requests()), 0)
}

package gitlab_test

import (
	"io"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/gitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
)

func TestRawFile(t *testing.T) {
	gl, c := start(t, fakegitlab.Options{})
	const name, branch = "src/a b+c?#é.html", "fix/a&b+c"
	gl.UpdateProject(42, func(p *fakegitlab.Project) {
		p.Files = fakegitlab.Files{name: bucket.Bytes("<html>old")}
		p.Refs = map[string]fakegitlab.Files{branch: {name: bucket.Bytes("new")}}
	})
	for _, project := range []string{"42", "group/app", "old/app"} {
		for ref, want := range map[string]string{"": "<html>old", branch: "new"} {
			gl.Reset()
			body, err := c.RawFile(t.Context(), dev, project, name, ref)
			if err != nil {
				t.Fatal(err)
			}
			got, err := io.ReadAll(body)
			body.Close()
			if string(got) != want || err != nil {
				t.Errorf("%s at %q = %q, %v; want %q", project, ref, got, err, want)
			}
			sent := gl.URL + gl.Requests()[0].Path
			if ref != "" {
				sent += "?" + gl.Requests()[0].Query.Encode()
			}
			if told, err := c.RawFileURL(project, name, ref); told != sent {
				t.Errorf("RawFileURL = %q, %v; but the request was %q", told, err, sent)
			}
		}
	}

	for _, tt := range []struct {
		project, path, ref string
		want               error
		phrase             string
	}{
		{"group/nope", name, "", gitlab.ErrProjectNotFound, `"group/nope"`},
		{"42", name, "nope", gitlab.ErrRefNotFound, `"nope"`},
		{"42", "nope.txt", "", gitlab.ErrFileNotFound, `"nope.txt" on the default branch`},
		{"42", "..", "", gitlab.ErrBadRequest, "segment"},
	} {
		_, err := c.RawFile(t.Context(), dev, tt.project, tt.path, tt.ref)
		wantError(t, err, tt.want, tt.phrase)
	}
}

package clients

import (
	"bytes"
	"cmp"
	"fmt"
	"image"
	"image/png"
	"net"
	"os"
	"strings"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
	"gitlab.com/artifact-proxy/artifact-proxy/test/stack"
)

const (
	token = "glpat-clients"
	// clientID is the docs' placeholder, so that their set-ups run as they are.
	clientID = "APPLICATION_ID"
	logLines = 2500
)

// A world is a GitLab with one failed job, and a shared server in front of it.
type world struct {
	t        *testing.T
	modules  string
	bin      stack.Binaries
	gitlab   *fakegitlab.Server
	endpoint string
}

// colouredLog grows by a third in JSON. Its lines are numbered, to show a gap.
func colouredLog() []byte {
	var log bytes.Buffer
	for line := 1; line <= logLines; line++ {
		fmt.Fprintf(&log, "\x1b[32m✓\x1b[0m \x1b[2m\"case %05d\"\x1b[0m <ok>\n", line)
	}
	return log.Bytes()
}

// newWorld puts both behind the nginx program, unless that is "".
func newWorld(t *testing.T, nginxProgram string) *world {
	modules, set := os.LookupEnv("ARTIFACT_PROXY_TEST_CLIENTS")
	if !set {
		t.Skip("ARTIFACT_PROXY_TEST_CLIENTS is not set")
	}
	interfaces, err := net.Interfaces()
	check(t, err)
	for _, each := range interfaces {
		// Some kernels put tunnel devices into every namespace, down.
		if each.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp {
			t.Fatalf("the clients call home, and could through %s: run this in a network namespace with only loopback", each.Name)
		}
	}
	bin, err := stack.Build(t.Context())
	check(t, err)

	var screenshot bytes.Buffer
	check(t, png.Encode(&screenshot, image.NewGray(image.Rect(0, 0, 800, 3000))))
	nginx, err := stack.NewNginx()
	check(t, err)
	var options fakegitlab.Options
	if nginxProgram != "" {
		options.ExternalURL = "http://" + nginx.Address
	}
	gl := fakegitlab.New(options)
	t.Cleanup(gl.Close)
	gl.AddToken(fakegitlab.Token{Secret: token, User: "dev"})
	gl.AddProject(fakegitlab.Project{
		ID: 42, Path: "group/app", Members: fakegitlab.Members{"dev": fakegitlab.Developer}, Files: fakegitlab.Files{"expected.log": bucket.Bytes(colouredLog())},
	})
	gl.AddPipeline(fakegitlab.Pipeline{ID: 100, ProjectID: 42, Status: "failed"})
	gl.AddJob(fakegitlab.Job{
		ID: 7, ProjectID: 42, PipelineID: 100, Name: "browser-tests", Status: "failed",
		Log:     bucket.Bytes("$ npm test\nError: the button is missing\nERROR: Job failed: exit code 1\n"),
		Archive: bucket.Bytes(fixture.Zip(fixture.File{Name: "test.log", Data: colouredLog()}, fixture.File{Name: "page.png", Data: screenshot.Bytes()})),
	})

	server, err := bin.Serve("artifact-mcp", nil, "--gitlab-url="+cmp.Or(options.ExternalURL, gl.URL), "--oauth-client-id="+clientID)
	check(t, err)
	t.Cleanup(func() {
		check(t, server.Stop())
		if t.Failed() {
			t.Logf("the shared server's log:\n%.3000s", server.Log())
		}
	})
	w := &world{t: t, modules: modules, bin: bin, gitlab: gl, endpoint: "http://" + server.Address + "/mcp"}
	if nginxProgram != "" {
		check(t, nginx.Start(nginxProgram, t.TempDir(), gl.URL, server, t.Output()))
		t.Cleanup(func() { check(t, nginx.Stop()) })
		w.endpoint = options.ExternalURL + "/-/artifact-mcp"
	}
	return w
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantPhrase(t *testing.T, what string, got seen, phrase string) {
	t.Helper()
	if !strings.Contains(got.text, phrase) {
		t.Errorf("%s: the model got no %q in: %.1000s", what, phrase, got.text)
	}
}

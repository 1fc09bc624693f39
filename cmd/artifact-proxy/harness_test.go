package main

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"google.golang.org/grpc"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/authz"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/client"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/flags"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/wiring"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

const (
	secret  = "the-shared-secret"
	content = "hello\n"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse[T any](args ...string) *T {
	parsed := new(T)
	must(kong.Must(parsed, flags.Options(name, "")...).Parse(args))
	return parsed
}

// A program is the command, running in this process over a bucket of one archive.
type program struct {
	bucket           *bucket.Server
	address, metrics string
	listening        chan struct{}
	// terminate stands for SIGTERM, and wait returns how the command ended.
	terminate func()
	wait      func() error
}

// start takes the last --listen among args, if there is one.
func start(t *testing.T, args ...string) *program {
	t.Helper()
	t.Setenv("ARTIFACT_PROXY_TOKEN", secret)
	t.Setenv("GOMEMLIMIT", "off")
	ctx, cancel := context.WithCancel(context.Background())
	d := &program{bucket: bucket.New(bucket.Options{}), listening: make(chan struct{}), terminate: cancel}
	t.Cleanup(d.bucket.Close)
	d.bucket.Put("a.zip", bucket.Bytes(archive()))

	cmd := parse[command](append([]string{"--listen=127.0.0.1:0", "--metrics-listen=127.0.0.1:0", "--allow", d.bucket.URL}, args...)...)
	ended := make(chan error, 1)
	go func() { ended <- cmd.run(ctx, slog.New(slog.NewJSONHandler(d, nil))) }()
	select {
	case err := <-ended:
		t.Fatal(err)
	case <-d.listening:
	}
	d.wait = sync.OnceValue(func() error { return <-ended })
	t.Cleanup(func() {
		cancel()
		if err := d.wait(); err != nil {
			t.Error(err)
		}
	})
	return d
}

func archive() []byte { return fixture.Zip(fixture.File{Name: "private.txt", Data: []byte(content)}) }

// Write takes one line of the log.
func (d *program) Write(p []byte) (int, error) {
	var line struct{ Msg, Address string }
	err := json.Unmarshal(p, &line)
	switch line.Msg {
	case "serving metrics":
		d.metrics = line.Address
	case "listening":
		d.address = line.Address
		close(d.listening)
	}
	return len(p), err
}

// dial connects as a front-end with the given flags would.
func (d *program) dial(t *testing.T, args []string, opts ...grpc.DialOption) *client.Client {
	c := must(wiring.Client(*parse[flags.Proxy](append(args, "--proxy", d.address)...), wiring.Embedded{}, opts...))
	t.Cleanup(func() { c.Close() })
	return c
}

// read fetches the archive's file, and fails the test if its bytes are wrong.
func read(ctx context.Context, t *testing.T, c *client.Client, url string) error {
	t.Helper()
	var got strings.Builder
	err := c.Copy(ctx, &got, authz.Own(url), client.CopyQuery{Path: "private.txt"})
	if err == nil && got.String() != content {
		t.Errorf("read %q, want %q", got.String(), content)
	}
	return err
}

func (d *program) get(path string) (status int, body string) {
	resp, err := http.Get("http://" + d.metrics + path)
	if err != nil {
		return 0, err.Error()
	}
	defer resp.Body.Close()
	return resp.StatusCode, string(must(io.ReadAll(resp.Body)))
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting until", what)
		}
	}
}

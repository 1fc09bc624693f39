// Command demo goes from a red pipeline to its causes, through the real
// artifact-mcp and artifact-proxy. GitLab and its bucket are stand-ins, the
// pipeline is generated, and everything stays on loopback.
//
//	go run ./test/demo          # print the calls, their results and their cost
//	go run ./test/demo --serve  # then stay up for any MCP client
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/stack"
)

func main() {
	serve := flag.Bool("serve", false, "stay up for any MCP client, until interrupted")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	fmt.Fprintln(os.Stderr, "Building the commands, which takes a minute or two the first time...")
	err := run(ctx, os.Stdout, *serve)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

type demo struct {
	out         io.Writer
	gitlab      *fakegitlab.Server
	stack       *stack.Stack
	archiveSize int64
	exchanges   []exchange
}

func run(ctx context.Context, out io.Writer, serve bool) (err error) {
	d, err := start(ctx, out)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.close()) }()

	d.printf("Three jobs have failed. One left only its log, one a test report, and one a %s archive. Why did they fail?\n", size(d.archiveSize))
	job, err := d.findCauses(ctx)
	if err != nil {
		return err
	}
	d.printTotals("All three causes, in one call")
	if err := d.lookCloser(ctx, job); err != nil {
		return err
	}
	if d.printTotals("With a search and a screenshot"); !serve {
		return nil
	}

	d.printf("\nServing until interrupted. Point an MCP client at\n\n")
	d.printf("  URL     %s\n  header  Authorization: Bearer %s\n\n", d.stack.Endpoint(), token)
	d.printf("and ask it why %s failed. Or, from a shell:\n\n", d.pipelineURL())
	d.printf("  GITLAB_URL=%s GITLAB_TOKEN=%s go run ./cmd/artifact ls %s 'test-results/**'\n", d.gitlab.URL, token, job.URL)
	<-ctx.Done()
	return nil
}

func start(ctx context.Context, out io.Writer) (*demo, error) {
	bin, err := stack.Build(ctx)
	if err != nil {
		return nil, err
	}
	d := &demo{out: out, gitlab: fakegitlab.New(fakegitlab.Options{})}
	if d.archiveSize, err = addPipeline(d.gitlab); err == nil {
		d.stack, err = bin.Start(ctx, stack.Config{
			GitLabURL: d.gitlab.URL, Token: token, HTTP: true, Allow: []string{d.gitlab.Bucket.URL},
		})
	}
	if err != nil {
		d.gitlab.Close()
		return nil, err
	}
	return d, nil
}

func (d *demo) close() error {
	defer d.gitlab.Close()
	return d.stack.Close()
}

func (d *demo) pipelineURL() string {
	return fmt.Sprintf("%s/%s/-/pipelines/%d", d.gitlab.URL, projectPath, pipelineID)
}

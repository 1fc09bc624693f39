package main

import (
	"cmp"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"time"
)

const (
	viaCLI        = "CLI"
	viaProxiedCLI = "CLI, --proxy"

	// peakInterval is how often a command's memory is looked at. The figure that
	// Linux gives at its exit is no use: it includes the parent's.
	peakInterval = 5 * time.Millisecond
)

// cliWay runs artifact on a job's URL, from start to exit. It is always cold.
func cliWay() way {
	return way{name: viaCLI, start: func(b *bench) (*reader, error) {
		c := &command{bench: b}
		return &reader{ask: c.ask, peak: c.peak, close: func() error { return nil }}, nil
	}}
}

// proxiedCLIWay shares the caches of artifact-proxy, whose memory it reports.
func proxiedCLIWay() way {
	return way{name: viaProxiedCLI, start: func(b *bench) (*reader, error) {
		proxy, err := b.startProxy()
		if err != nil {
			return nil, err
		}
		c := &command{bench: b, flags: []string{"--proxy=" + proxy.Address}}
		return &reader{ask: c.ask, peak: processPeak(proxy), close: proxy.Stop}, nil
	}}
}

// A command runs artifact, one process at a time.
type command struct {
	*bench
	flags    []string
	lastPeak int64
}

func (c *command) peak() int64 { return c.lastPeak }

// ask cannot limit a list, so its glob must.
func (c *command) ask(t *trial, j job, q query) error {
	args := []string{"cat", j.webURL, q.Path}
	switch {
	case q.Verb == list:
		args[0] = "ls"
	case q.Verb == search:
		args = []string{"grep", q.Pattern, j.webURL}
	case q.Verb == tail:
		args = append(args, fmt.Sprint("--tail=", q.Limit))
	case q.Length > 0:
		args = append(args, fmt.Sprint("--offset=", q.Offset), fmt.Sprint("--length=", q.Length))
	}
	return c.run(t, args...)
}

func (c *command) run(stdout io.Writer, args ...string) error {
	return c.runProgram(stdout, c.bin.Command("artifact", c.gitlabEnv(), append(args, c.flags...)...))
}

func (c *command) runProgram(stdout io.Writer, cmd *exec.Cmd) error {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}

	c.lastPeak = 0
	done := make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for ticks := time.Tick(peakInterval); ; {
			select {
			case <-done:
				return
			case <-ticks:
				c.lastPeak = max(c.lastPeak, peakRSS(cmd.Process.Pid))
			}
		}
	})
	err = copyAll(stdout, out)
	close(done)
	watcher.Wait()
	if err = cmp.Or(err, cmd.Wait()); err != nil {
		return fmt.Errorf("%s: %w: %s", cmd, err, &stderr)
	}
	return nil
}

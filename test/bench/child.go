package main

import (
	"bufio"
	"io"
	"log"
	"os"
	"os/exec"
	"sync"

	"gitlab.com/artifact-proxy/artifact-proxy/test/stack"
)

// roleVariable makes this program a baseline's server. In a process of its own, a
// baseline has a peak memory, and pays for one hop to its caller as we do.
const roleVariable = "ARTIFACT_PROXY_BENCH_ROLE"

// runAsChild returns only if this process has no role.
func runAsChild() {
	var err error
	switch role := os.Getenv(roleVariable); role {
	case "":
		return
	case typedHandler:
		err = serveTyped(os.Args[1])
	default:
		err = serveBaseline(role)
	}
	if err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}

// A child is a process that answers in lines, and ends when its input does.
type child struct {
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

// longestLine holds a 1 MiB window twice, escaped.
const longestLine = 4 << 20

func startChild(cmd *exec.Cmd) (*child, error) {
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &child{cmd, in, bufio.NewReaderSize(out, longestLine)}, cmd.Start()
}

func startSelf(role string, args ...string) (*child, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, args...)
	cmd.Env, cmd.Stderr = []string{roleVariable + "=" + role}, os.Stderr
	stack.DieWithParent(cmd)
	return startChild(cmd)
}

func (c *child) peak() int64 { return peakRSS(c.cmd.Process.Pid) }

func (c *child) close() error {
	c.in.Close()
	return c.cmd.Wait()
}

type copyBuffer [256 << 10]byte

var copyBuffers = sync.Pool{New: func() any { return new(copyBuffer) }}

// copyAll is io.Copy without a new buffer for each call, which would weigh on
// small reads.
func copyAll(w io.Writer, r io.Reader) error {
	buffer := copyBuffers.Get().(*copyBuffer)
	defer copyBuffers.Put(buffer)
	_, err := io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{r}, buffer[:])
	return err
}

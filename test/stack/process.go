package stack

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// patience bounds the wait for a process to start or to end. It is longer than
// the servers' own drain.
const patience = time.Minute

// A Process is a running artifact-proxy or artifact-mcp.
type Process struct {
	// Address is where it listens, in the form of --listen. It is empty on stdio.
	Address string

	cmd     *exec.Cmd
	log     *log
	metrics string
	ended   chan struct{}
	err     error // set before ended is closed
}

// Serve starts the named server, and returns once it listens. It gets a free port
// on loopback unless args hold a --listen.
func (b Binaries) Serve(name string, env []string, args ...string) (*Process, error) {
	p, err := start(b.server(name, env, append([]string{"--listen=127.0.0.1:0"}, args...)))
	if err != nil {
		return nil, err
	}
	p.Address, err = p.await(p.log.listening)
	return p, err
}

func (b Binaries) server(name string, env, args []string) *exec.Cmd {
	return b.Command(name, env, append([]string{"--log-format=json", "--metrics-listen=127.0.0.1:0"}, args...)...)
}

func start(cmd *exec.Cmd) (p *Process, err error) {
	p = &Process{cmd: cmd, ended: make(chan struct{}), log: &log{listening: make(chan string, 1), metrics: make(chan string, 1)}}
	cmd.Stderr = p.log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		p.err = cmd.Wait()
		close(p.ended)
	}()
	p.metrics, err = p.await(p.log.metrics)
	return p, err
}

// await returns an address from the log, or else leaves no process behind.
func (p *Process) await(address <-chan string) (string, error) {
	select {
	case got := <-address:
		return got, nil
	case <-p.ended:
	case <-time.After(patience):
		p.Kill()
	}
	return "", fmt.Errorf("%s did not start:\n%s", filepath.Base(p.cmd.Path), p.Log())
}

// Pid returns the process's id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Log returns all that the process has written to standard error.
func (p *Process) Log() string {
	p.log.mu.Lock()
	defer p.log.mu.Unlock()
	return string(p.log.text)
}

// Probe returns the answer to /metrics, /healthz or /readyz.
func (p *Process) Probe(path string) (status int, body string, err error) {
	resp, err := http.Get("http://" + p.metrics + path)
	if err != nil {
		return 0, "", err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	return resp.StatusCode, string(data), err
}

// PeakRSS returns the most bytes that the live process has had in memory. It
// needs Linux.
func (p *Process) PeakRSS() (int64, error) { return p.memory("VmHWM:") }

// RSS returns the bytes that the process has in memory now. It needs Linux.
func (p *Process) RSS() (int64, error) { return p.memory("VmRSS:") }

func (p *Process) memory(field string) (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid()))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), field)
	kib, _, _ := strings.Cut(rest, "kB")
	n, err := strconv.ParseInt(strings.TrimSpace(kib), 10, 64)
	return n << 10, err
}

// Stop sends SIGTERM and waits. It fails if the process did not end cleanly, now
// or earlier, as after a crash or a data race.
func (p *Process) Stop() error {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // It may have ended already.
	return p.Wait()
}

// Wait waits for the process to end, and kills one that does not.
func (p *Process) Wait() error {
	select {
	case <-p.ended:
	case <-time.After(patience):
		p.Kill()
	}
	if p.err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(p.cmd.Path), p.err, p.Log())
	}
	return nil
}

// Kill ends the process at once, as a crash would.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // It may have ended already.
	<-p.ended
}

// A log keeps a server's standard error, and finds its addresses there.
type log struct {
	listening, metrics chan string

	mu      sync.Mutex
	text    []byte
	scanned int
}

func (l *log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text = append(l.text, p...)
	for {
		line, _, whole := bytes.Cut(l.text[l.scanned:], []byte("\n"))
		if !whole {
			return len(p), nil
		}
		l.scanned += len(line) + 1
		var record struct{ Msg, Address string }
		if !bytes.Contains(line, []byte(`"address"`)) || json.Unmarshal(line, &record) != nil {
			continue
		}
		switch record.Msg {
		case "listening":
			l.listening <- record.Address
		case "serving metrics":
			l.metrics <- record.Address
		}
	}
}

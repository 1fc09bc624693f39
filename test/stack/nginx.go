package stack

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// An Nginx stands where GitLab's own does, with the packaged snippet included.
type Nginx struct {
	// Address is free when [NewNginx] returns, so that GitLab can be told it first.
	Address string
	cmd     *exec.Cmd
}

// NewNginx chooses an address on loopback.
func NewNginx() (*Nginx, error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	return &Nginx{Address: free.Addr().String()}, free.Close()
}

// Start runs program in dir, in front of GitLab and artifact-mcp, and returns once
// it listens. The working directory must be that of a package in test/.
func (n *Nginx) Start(program, dir, gitlabURL string, mcp *Process, log io.Writer) error {
	snippet, err := os.ReadFile("../../deploy/nginx/artifact-mcp.conf")
	if err != nil {
		return err
	}
	config := filepath.Join(dir, "nginx.conf")
	err = os.WriteFile(config, fmt.Appendf(nil, `daemon off; master_process off; pid pid; events {}
		http {
			access_log off;
			client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
			server { listen %s; client_max_body_size 0; location / { proxy_pass %s; } %s }
		}`, n.Address, gitlabURL, strings.ReplaceAll(string(snippet), "127.0.0.1:8750", mcp.Address)), 0o600)
	if err != nil {
		return err
	}
	n.cmd = exec.Command(program, "-p", dir, "-e", "stderr", "-c", config)
	n.cmd.Stderr = log
	DieWithParent(n.cmd)
	if err := n.cmd.Start(); err != nil {
		return err
	}
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if conn, err := net.Dial("tcp", n.Address); err == nil {
			return conn.Close()
		}
	}
	return errors.Join(errors.New("nginx did not start"), n.Stop())
}

// Stop ends a started nginx.
func (n *Nginx) Stop() error {
	return errors.Join(n.cmd.Process.Signal(syscall.SIGTERM), n.cmd.Wait())
}

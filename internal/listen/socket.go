package listen

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strings"
	"syscall"
)

// listenUnix makes a socket that is never open to more users than mode says.
// Closing the listener removes it.
func listenUnix(path string, mode fs.FileMode) (net.Listener, error) {
	if path == "" || strings.HasPrefix(path, "@") {
		return nil, errors.New("unix: needs the path of a file; an abstract socket has no permissions")
	}
	if err := removeStale(path); err != nil {
		return nil, err
	}
	restore := hideNewFiles()
	listener, err := net.Listen("unix", path)
	restore()
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, mode); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// removeStale removes a socket that a killed server left, and nothing else.
func removeStale(path string) error {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Mode().Type() != fs.ModeSocket:
		return fmt.Errorf("%s exists and is not a socket", path)
	}
	conn, err := net.Dial("unix", path)
	switch {
	case err == nil:
		conn.Close()
		return fmt.Errorf("%s is in use by another server", path)
	case errors.Is(err, syscall.ECONNREFUSED):
		return os.Remove(path)
	}
	return fmt.Errorf("%s may be in use: %w", path, err)
}

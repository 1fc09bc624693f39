//go:build unix

package listen

import (
	"io"
	"io/fs"
	"net"
	"os"
	"syscall"
	"testing"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/flags/flagstest"
)

func TestSocketMode(t *testing.T) {
	t.Chdir(t.TempDir())
	defer syscall.Umask(syscall.Umask(0))
	for want, args := range map[fs.FileMode][]string{0o600: nil, 0o660: {"--socket-mode=660"}} {
		parsed := flagstest.Parse(t, append(args, "--listen=unix:a.sock")...)
		listener, _, err := Open(parsed.Listen, parsed.Logger(io.Discard))
		if err != nil {
			t.Fatal(err)
		}
		if info, err := os.Stat("a.sock"); err != nil || info.Mode().Perm() != want {
			t.Errorf("socket = %v, %v; want mode %v", info, err, want)
		}
		listener.Close()
		if _, err := os.Lstat("a.sock"); err == nil {
			t.Error("the socket outlived its listener")
		}
	}
	if umask := syscall.Umask(0); umask != 0 {
		t.Errorf("the umask was left at %o", umask)
	}
}

func TestOnlyAStaleSocketIsReplaced(t *testing.T) {
	t.Chdir(t.TempDir())
	first, err := net.ListenUnix("unix", &net.UnixAddr{Name: "a.sock"})
	if err != nil {
		t.Fatal(err)
	}
	_, err = listenUnix("a.sock", 0o600)
	flagstest.WantError(t, err, "in use")

	first.SetUnlinkOnClose(false) // As if killed.
	first.Close()
	second, err := listenUnix("a.sock", 0o600)
	if err != nil {
		t.Fatal(err)
	}
	second.Close()
}

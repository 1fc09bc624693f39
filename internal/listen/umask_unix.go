//go:build unix

package listen

import "syscall"

// hideNewFiles makes the process's new files owner-only until restore is called.
func hideNewFiles() (restore func()) {
	previous := syscall.Umask(0o077)
	return func() { syscall.Umask(previous) }
}

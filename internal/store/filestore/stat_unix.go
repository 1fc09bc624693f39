//go:build unix

package filestore

import (
	"os"

	"golang.org/x/sys/unix"
)

func stat(file *os.File) (state, error) {
	var s unix.Stat_t
	err := unix.Fstat(int(file.Fd()), &s)
	return state{regular: s.Mode&unix.S_IFMT == unix.S_IFREG, size: s.Size, inode: s.Ino, modified: s.Mtim.Nano(), changed: s.Ctim.Nano()}, err
}

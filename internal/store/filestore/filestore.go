// Package filestore reads file:///path from within given directories.
package filestore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
)

// A Backend is a [store.Backend] for the file scheme.
type Backend struct {
	directories []string // Innermost first.
}

// New returns a Backend that reads the regular files below directories, which
// are absolute. A symlink is followed only if it is relative and stays within
// the innermost of them. They are opened on each call, and need not exist yet.
func New(directories []string) *Backend {
	return &Backend{directories: slices.SortedFunc(slices.Values(directories), func(a, b string) int { return len(b) - len(a) })}
}

// Get implements [store.Backend].
func (b *Backend) Get(_ context.Context, req store.Request) (*store.Reply, error) {
	file, err := b.open(filepath.FromSlash(req.URL.Path))
	if err != nil {
		return nil, err
	}
	opened, err := stat(file)
	if err == nil && !opened.regular {
		err = errNotRegular
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	length := max(min(req.Length, opened.size-req.Offset), 0)
	return &store.Reply{
		Body:   &body{section: io.NewSectionReader(file, req.Offset, length), file: file, opened: opened},
		Offset: req.Offset, Length: length, Size: opened.size,
		Tag:    fmt.Sprintf("%x-%x-%x", opened.inode, opened.modified, opened.changed),
		Recent: time.Since(time.Unix(0, opened.changed)) < store.SettleTime,
	}, nil
}

var errNotRegular = fmt.Errorf("%w: it is not a regular file", store.ErrInvalid)

func (b *Backend) open(path string) (*os.File, error) {
	for _, directory := range b.directories {
		name, err := filepath.Rel(directory, path)
		if err != nil || !filepath.IsLocal(name) {
			continue
		}
		root, err := os.OpenRoot(directory)
		if err != nil {
			return nil, fmt.Errorf("opening the directory %q: %w", directory, explain(err))
		}
		return openRegular(root, name)
	}
	return nil, fmt.Errorf("%w: the file is in no allowed directory", store.ErrNotAllowed)
}

// openRegular closes root.
func openRegular(root *os.Root, name string) (*os.File, error) {
	defer root.Close()
	// Merely opening a device or a FIFO can have effects.
	if info, err := root.Stat(name); err == nil && !info.Mode().IsRegular() {
		return nil, errNotRegular
	}
	// Without O_NONBLOCK, a FIFO put there since would wait for a writer.
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, explain(err)
	}
	return file, nil
}

func explain(err error) error {
	errno, fromSystem := errors.AsType[syscall.Errno](err)
	switch {
	case !fromSystem: // os.Root's own refusal has no exported name.
		return fmt.Errorf("%w: the path is not a directory, or has a symlink that is absolute or leaves the allowed directory", store.ErrNotAllowed)
	case errors.Is(errno, fs.ErrNotExist), errno == syscall.ENOTDIR:
		return fmt.Errorf("%w: %w", store.ErrNotFound, errno)
	case errors.Is(errno, fs.ErrPermission):
		return fmt.Errorf("%w: %w", store.ErrDenied, errno)
	case errno == syscall.ELOOP, errno == syscall.ENAMETOOLONG, errno == syscall.EINVAL:
		return fmt.Errorf("%w: %w", store.ErrInvalid, errno)
	}
	return errno
}

// A state is what tells one version of a file from another.
type state struct {
	regular bool
	size    int64
	inode   uint64
	// These are Unix nanoseconds. Tools such as cp -p set modified back, but
	// cannot set changed.
	modified, changed int64
}

// A body looks at its file after each read: unlike an object in a bucket, a
// file can be overwritten under a reader.
type body struct {
	section *io.SectionReader
	file    *os.File
	opened  state
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.section.Read(p)
	switch now, statErr := stat(b.file); {
	case statErr != nil:
		return 0, statErr
	case now != b.opened:
		return 0, fmt.Errorf("%w: it was written to while being read", store.ErrChanged)
	}
	return n, err
}

func (b *body) Close() error { return b.file.Close() }

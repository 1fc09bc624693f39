package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"

	"golang.org/x/term"
)

// A producer writes content to w. If it learns the size, it tells expect first.
type producer func(ctx context.Context, w io.Writer, expect func(size int64)) error

// descriptor matches the names of files that the shell has already opened.
// Replacing one would lose what it holds, as after ">>".
var descriptor = regexp.MustCompile(`^/(?:dev/stderr|(?:dev|proc/[^/]+)/fd/\d+)$`)

func isStdout(name string) bool { return name == "" || name == "-" || name == "/dev/stdout" }

// writeTo sends content to the file with the given name, or to standard output.
func (s *session) writeTo(ctx context.Context, name string, produce producer) error {
	if isStdout(name) {
		return produce(ctx, s.stdout, func(int64) {})
	}
	// Opening it proves the right to replace it, and changes nothing.
	existing, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return s.replace(ctx, name, nil, produce)
	}
	if err != nil {
		return err
	}
	info, err := existing.Stat()
	if err == nil && (!info.Mode().IsRegular() || descriptor.MatchString(name)) {
		return errors.Join(s.fill(ctx, existing, produce), existing.Close())
	}
	if err := errors.Join(err, existing.Close()); err != nil {
		return err
	}
	if name, err = filepath.EvalSymlinks(name); err != nil {
		return err
	}
	return s.replace(ctx, name, info, produce)
}

// catchSignals has Ctrl-C end the context in place of the process. It is only for
// work that has files to clean up.
func catchSignals(ctx context.Context) (context.Context, context.CancelFunc) {
	signals := slices.DeleteFunc([]os.Signal{os.Interrupt, syscall.SIGHUP}, signal.Ignored)
	return signal.NotifyContext(ctx, append(signals, syscall.SIGTERM)...)
}

// tempName names a file until it is whole.
func tempName() string { return ".artifact-" + rand.Text() }

// replace writes a temporary file beside name, and renames it when it is whole.
// old describes the file that it replaces, if any.
func (s *session) replace(ctx context.Context, name string, old fs.FileInfo, produce producer) error {
	ctx, stop := catchSignals(ctx)
	defer stop()

	mode := fs.FileMode(0o666)
	if old != nil {
		mode = old.Mode().Perm()
	}
	dir, _ := filepath.Split(name)
	temp, err := os.OpenFile(dir+tempName(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return fmt.Errorf("cannot create %s: %w", name, errors.Unwrap(err))
	}
	defer os.Remove(temp.Name())
	err = s.fill(ctx, temp, produce)
	if err == nil && old != nil {
		// The umask may have narrowed the mode, and a crash must leave one of the two.
		err = errors.Join(temp.Chmod(mode), temp.Sync())
	}
	if err := errors.Join(err, temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), name)
}

// fill writes content to file, with a progress bar if a person is watching.
func (s *session) fill(ctx context.Context, file *os.File, produce producer) error {
	if !s.stderr.capable() || term.IsTerminal(int(file.Fd())) {
		return produce(ctx, file, func(int64) {})
	}
	bar := newProgress(s.stderr)
	defer bar.finish()
	return produce(ctx, io.MultiWriter(file, bar), bar.expect)
}

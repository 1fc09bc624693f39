// Package rangezip reads files from a remote zip archive without downloading it.
//
// [ReadDirectory] fetches the central directory. A [File] fetches only the
// bytes that a read needs, and leaves checkpoints in an [Index] from which
// later reads resume. A File is itself a [Source], so a zip or gzip file inside
// an archive is read in the same way.
//
// Archives are untrusted: every size they declare is checked before anything is
// allocated, and no entry can reach past the start of the next.
//
// Stored, deflate and zstd entries can be read. Encrypted entries and other
// methods are listed only; multi-disk archives are refused. The format is
// https://pkware.cachefly.net/webdocs/casestudies/APPNOTE.TXT.
package rangezip

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// A Source is an archive's bytes. Its errors pass through this package as they are.
type Source interface {
	// OpenRange streams the bytes [off, off+n), which are within the source.
	OpenRange(ctx context.Context, off, n int64) (io.ReadCloser, error)
}

var (
	// ErrCorrupt marks an archive or entry that contradicts the format or itself.
	ErrCorrupt = errors.New("corrupt")
	// ErrUnsupported marks a valid archive or entry that cannot be read.
	ErrUnsupported = errors.New("unsupported")
	// ErrTooManyEntries reports a directory past [Limits.Entries].
	ErrTooManyEntries = errors.New("too many entries")
	// ErrDirectoryTooLarge reports one past [Limits.DirectoryBytes].
	ErrDirectoryTooLarge = errors.New("central directory too large")
)

func corruptArchive(format string, args ...any) error {
	return fmt.Errorf("%w archive: %s", ErrCorrupt, fmt.Sprintf(format, args...))
}

func corruptEntry(format string, args ...any) error {
	return fmt.Errorf("%w entry: %s", ErrCorrupt, fmt.Sprintf(format, args...))
}

// Fill reads len(buf) bytes of src from off.
func Fill(ctx context.Context, src Source, buf []byte, off int64) error {
	r, err := src.OpenRange(ctx, off, int64(len(buf)))
	if err != nil {
		return err
	}
	defer r.Close()
	_, err = io.ReadFull(r, buf)
	return err
}

package service

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/cache"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/entrypath"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/rangezip"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// A member is an entry of an open archive.
type member struct {
	rangezip.Entry
	archive *archive
	number  int
	path    string // As listed, so with the inner archive's prefix.
}

func (a *archive) member(number int) member {
	entry := a.Entry(number)
	return member{Entry: entry, archive: a, number: number, path: a.prefix + entry.Name}
}

func (m member) key() string { return m.archive.key + "/" + strconv.Itoa(m.number) }

func (m member) describe() *pb.Entry {
	types := [...]pb.EntryType{
		rangezip.TypeFile:      pb.EntryType_ENTRY_TYPE_FILE,
		rangezip.TypeDirectory: pb.EntryType_ENTRY_TYPE_DIRECTORY,
		rangezip.TypeSymlink:   pb.EntryType_ENTRY_TYPE_SYMLINK,
	}
	return &pb.Entry{Path: m.path, Size: m.Size, CompressedSize: m.CompressedSize, Crc32: m.CRC32, Type: types[m.Type], Unreadable: m.Unreadable()}
}

// blame names m in an error that is its own fault.
func (m member) blame(err error) error {
	if _, blamed := errors.AsType[*failure](err); blamed || !errors.Is(err, rangezip.ErrCorrupt) && !errors.Is(err, rangezip.ErrUnsupported) {
		return err
	}
	return fail(&pb.Failure{Reason: classify(err).detail.GetReason(), Path: m.path}, "%q: %w", m.path, err)
}

func (c *call) checkRules(path string) error {
	if c.rules.Excludes(path) {
		return fail(&pb.Failure{Reason: pb.Reason_REASON_EXCLUDED, Path: path}, "%q is covered by an exclusion rule", path)
	}
	return nil
}

// openPath opens the file that a caller named. The rules see the path before
// the archive is opened, and the entry's own name after, so that no other
// spelling gets round them.
func (c *call) openPath(ctx context.Context, path string) (member, *rangezip.File, error) {
	if err := entrypath.Validate(path); err != nil {
		return member{}, nil, invalid("path %v: %.200q", err, path)
	}
	if err := c.checkRules(path); err != nil {
		return member{}, nil, err
	}
	a, err := c.openArchive(ctx)
	if err != nil {
		return member{}, nil, err
	}
	budget := c.newBudget()
	a, name, err := c.descend(ctx, a, path, budget)
	if err != nil {
		return member{}, nil, err
	}
	number, ok := a.Lookup(name)
	if !ok {
		return member{}, nil, fail(&pb.Failure{Reason: pb.Reason_REASON_ENTRY_NOT_FOUND, Path: path, Suggestions: suggest(a, name)},
			"%q not found in the archive", path)
	}
	m := a.member(number)
	file, err := c.openFile(ctx, c.lease, m, budget)
	return m, file, err
}

// descend follows a path or glob into the inner archives that it starts with,
// and returns the innermost with the rest. An entry's own name may hold the
// separator, and then wins.
func (c *call) descend(ctx context.Context, a *archive, path string, budget *rangezip.Call) (*archive, string, error) {
	if !strings.Contains(path, entrypath.InnerSeparator) {
		return a, path, nil
	}
	if _, ok := a.Lookup(path); ok {
		return a, path, nil
	}
	for at := range len(path) {
		rest, ok := strings.CutPrefix(path[at:], entrypath.InnerSeparator)
		if !ok {
			continue
		}
		if number, ok := a.Lookup(path[:at]); ok && a.Entry(number).Type != rangezip.TypeDirectory {
			inner, err := c.openInner(ctx, a.member(number), budget)
			if err != nil {
				return nil, "", err
			}
			return c.descend(ctx, inner, rest, budget)
		}
	}
	return a, path, nil
}

// openFile opens m with its cached index, which lease then holds.
func (c *call) openFile(ctx context.Context, lease *cache.Lease, m member, budget *rangezip.Call) (*rangezip.File, error) {
	if err := c.checkRules(m.path); err != nil {
		return nil, err
	}
	if m.Type != rangezip.TypeFile {
		kind := map[rangezip.Type]string{rangezip.TypeDirectory: "directory", rangezip.TypeSymlink: "symbolic link"}[m.Type]
		return nil, fail(&pb.Failure{Reason: pb.Reason_REASON_NOT_A_FILE, Path: m.path}, "%q is a %s, not a regular file", m.path, kind)
	}
	index, err := c.loadIndex(ctx, lease, m.key())
	if err != nil {
		return nil, err
	}
	file, err := rangezip.Open(m.archive.bytes, m.Entry, index, budget)
	return file, m.blame(err)
}

// indexOverhead is a generous weight for an empty index.
const indexOverhead = 512

func (c *call) loadIndex(ctx context.Context, lease *cache.Lease, key string) (*rangezip.Index, error) {
	return load(ctx, c, lease, key, func(account cache.Account) (*rangezip.Index, error) {
		return rangezip.NewIndex(c.limits.Checkpoints, account.Adjust), account.Reserve(ctx, indexOverhead)
	})
}

// A content is a file as text reads and search see it: gunzipped if need be.
type content struct {
	*rangezip.File
	head         []byte
	decompressed bool
}

// openContent returns the content of file, which is m. want is as for [rangezip.File.Head].
func (c *call) openContent(ctx context.Context, lease *cache.Lease, m member, file *rangezip.File, want int64) (content, error) {
	head, err := file.Head(ctx, want)
	if err != nil || !rangezip.IsGzip(head) {
		return content{File: file, head: head}, err
	}
	index, err := c.loadIndex(ctx, lease, m.key()+"gzip")
	if err != nil {
		return content{}, err
	}
	file = file.Gunzip(index)
	head, err = file.Head(ctx, want)
	return content{File: file, head: head, decompressed: true}, err
}

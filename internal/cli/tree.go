package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

var (
	errUnsafeName  = errors.New("its name leads out of the directory")
	errIsDirectory = errors.New("a directory has its name")
)

// A tree is the directory into which entries are extracted. All goes through
// [os.Root], and nothing through a symbolic link, so an entry lies exactly as
// deep as its path says.
type tree struct {
	name  string
	force bool
	// chain holds the open directories, from the top down to that of the last entry.
	// Neighbouring entries then cost no walk from the top.
	chain []openDirectory
	// made holds the directories that did not exist, and described the archive's entries for any.
	made      map[string]bool
	described map[string]*pb.Entry
}

type openDirectory struct {
	*os.Root
	name string
}

// newTree touches nothing yet.
func newTree(name string, force bool) *tree {
	return &tree{name: name, force: force, made: map[string]bool{}, described: map[string]*pb.Entry{}}
}

// open makes the top directory, the first time.
func (t *tree) open() error {
	if t.chain != nil {
		return nil
	}
	if err := os.MkdirAll(t.name, 0o777); err != nil {
		return err
	}
	top, err := os.OpenRoot(t.name)
	if err == nil {
		t.chain = []openDirectory{{Root: top}}
	}
	return err
}

func (t *tree) close() { t.closeFrom(0) }

func (t *tree) closeFrom(depth int) {
	for _, dir := range t.chain[depth:] {
		dir.Close()
	}
	t.chain = t.chain[:depth]
}

// enter opens the directory with these segments, and makes those that are missing.
func (t *tree) enter(segments []string) (*os.Root, error) {
	shared := 0
	for shared < len(segments) && shared+1 < len(t.chain) && t.chain[shared+1].name == segments[shared] {
		shared++
	}
	t.closeFrom(shared + 1)
	for i := shared; i < len(segments); i++ {
		parent, name, whole := t.chain[i], segments[i], path.Join(segments[:i+1]...)
		switch err := parent.Mkdir(name, 0o777); {
		case err == nil:
			t.made[whole] = true
		case !errors.Is(err, fs.ErrExist):
			return nil, err
		default:
			if info, err := parent.Lstat(name); err != nil || !info.IsDir() {
				return nil, cmp.Or(err, fmt.Errorf("%s is a file or a symbolic link, not a directory", whole))
			}
		}
		dir, err := parent.OpenRoot(name)
		if err != nil {
			return nil, err
		}
		t.chain = append(t.chain, openDirectory{dir, name})
	}
	return t.chain[len(segments)].Root, nil
}

func segmentsOf(entry *pb.Entry) ([]string, error) {
	name := strings.TrimSuffix(entry.GetPath(), "/")
	if _, err := filepath.Localize(name); err != nil {
		return nil, errUnsafeName
	}
	return strings.Split(name, "/"), nil
}

// locate returns the directory of an entry, and its name there.
func (t *tree) locate(entry *pb.Entry) (dir *os.Root, name string, _ error) {
	segments, err := segmentsOf(entry)
	if err != nil {
		return nil, "", err
	}
	dir, err = t.enter(segments[:len(segments)-1])
	return dir, segments[len(segments)-1], err
}

// claim fails unless name is free or may be replaced.
func (t *tree) claim(dir *os.Root, name string) error {
	switch info, err := dir.Lstat(name); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.IsDir():
		return errIsDirectory
	case !t.force:
		return fs.ErrExist
	}
	return nil
}

func (t *tree) directory(entry *pb.Entry) error {
	segments, err := segmentsOf(entry)
	if err == nil {
		_, err = t.enter(segments)
		t.described[path.Join(segments...)] = entry
	}
	return err
}

// finishDirectories gives the new directories their modes and times, once nothing
// more is written in them. Those that existed are left as they were.
func (t *tree) finishDirectories() error {
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(t.described))) {
		if !t.made[name] {
			continue
		}
		entry := t.described[name]
		dir, base, err := t.locate(entry)
		if err != nil {
			return err
		}
		info, err := dir.Lstat(base)
		if err != nil {
			return err
		}
		if mode := info.Mode() &^ (fs.ModePerm &^ modeOf(entry, fs.ModePerm)); mode != info.Mode() {
			err = dir.Chmod(base, mode)
		}
		if err := cmp.Or(err, setTime(dir, base, entry)); err != nil {
			return err
		}
	}
	return nil
}

// A newFile is a file that is being written. It ends with keep or discard, before
// the tree is used again.
type newFile struct {
	*os.File
	dir        *os.Root
	temp, name string
	entry      *pb.Entry
}

// create starts a file. One that is already whole in memory, and replaces none,
// needs no temporary name.
func (t *tree) create(entry *pb.Entry, whole bool) (*newFile, error) {
	dir, name, err := t.locate(entry)
	if err != nil {
		return nil, err
	}
	open := func(temp string) (*newFile, error) {
		file, err := dir.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, modeOf(entry, 0o666))
		if err != nil {
			return nil, err
		}
		return &newFile{File: file, dir: dir, temp: temp, name: name, entry: entry}, nil
	}
	if whole {
		if file, err := open(name); !errors.Is(err, fs.ErrExist) {
			return file, err
		}
	}
	if err := t.claim(dir, name); err != nil {
		return nil, err
	}
	return open(tempName())
}

func (f *newFile) keep() error {
	err := cmp.Or(f.Close(), setTime(f.dir, f.temp, f.entry))
	if err == nil && f.temp != f.name {
		err = f.dir.Rename(f.temp, f.name)
	}
	if err != nil {
		_ = f.dir.Remove(f.temp) // The first error says more.
	}
	return err
}

func (f *newFile) discard() {
	f.Close()
	_ = f.dir.Remove(f.temp) // What led here says more.
}

// link makes a symbolic link, unless it could lead out of the tree.
func (t *tree) link(entry *pb.Entry) error {
	target := entry.GetLinkTarget()
	leadsOut := fmt.Errorf("it is a symbolic link to %s, which may lead out of the directory", target)
	if !staysInside(target, strings.Count(entry.GetPath(), "/")) {
		return leadsOut
	}
	dir, name, err := t.locate(entry)
	if err != nil {
		return err
	}
	// The way to the target may pass through a link that was there before.
	_, err = t.chain[0].Stat(path.Join(path.Dir(entry.GetPath()), target))
	if _, fromSystem := errors.AsType[syscall.Errno](err); err != nil && !fromSystem {
		return leadsOut
	}
	temp := tempName()
	if err := t.claim(dir, name); err != nil {
		return err
	}
	if err := dir.Symlink(filepath.FromSlash(target), temp); err != nil {
		return err
	}
	if err = dir.Rename(temp, name); err != nil {
		_ = dir.Remove(temp) // The first error says more.
	}
	return err
}

// staysInside reports whether target, seen from a directory that lies so deep,
// stays in the tree whatever links it passes through. So ".." may only lead it:
// after a name it would climb from wherever that name points.
func staysInside(target string, depth int) bool {
	if target = filepath.ToSlash(target); target == "" || path.IsAbs(target) || filepath.VolumeName(target) != "" {
		return false
	}
	for segment := range strings.SplitSeq(target, "/") {
		switch segment {
		case "..":
			if depth--; depth < 0 {
				return false
			}
		case "", ".":
		default:
			depth = 0
		}
	}
	return true
}

// modeOf returns an entry's permissions, which the umask narrows, as it does for tar.
func modeOf(entry *pb.Entry, absent fs.FileMode) fs.FileMode {
	return cmp.Or(fs.FileMode(entry.GetMode()).Perm(), absent)
}

func setTime(dir *os.Root, name string, entry *pb.Entry) error {
	if entry.GetModifiedUnix() == 0 {
		return nil
	}
	return dir.Chtimes(name, time.Time{}, time.Unix(entry.GetModifiedUnix(), 0))
}

func isDiskFault(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EROFS)
}

// cause strips a file's name, which may be a temporary one, from an error of package os.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		return linkErr.Err
	}
	return err
}

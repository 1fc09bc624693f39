//go:build unix

package filestore_test

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store/filestore"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/store/internal/storetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o600))
}

func probe(t *testing.T, backend *filestore.Backend, path string) (store.Version, error) {
	return storetest.Probe(t.Context(), storetest.Over("file", backend), (&url.URL{Scheme: "file", Path: path}).String())
}

func TestConfinement(t *testing.T) {
	top := t.TempDir()
	for _, name := range []string{"in/sub/a.zip", "in2/a.zip", "out/a.zip", "mounted/a.zip"} {
		write(t, filepath.Join(top, name), "content")
	}
	for link, target := range map[string]string{
		"near": "sub/a.zip", "up": "../out/a.zip", "updir": "../out", "absolute": top + "/out/a.zip",
		"dangling out": "../out/missing", "dangling": "missing", "loop": "loop", "mount": "../mounted",
	} {
		must(t, os.Symlink(target, filepath.Join(top, "in", link)))
	}
	must(t, unix.Mkfifo(top+"/in/fifo", 0o600))
	backend := filestore.New([]string{top + "/in", top + "/in/mount"})

	for want, names := range map[error][]string{
		nil:                 {"in/sub/a.zip", "in/near", "in/mount/a.zip"},
		store.ErrNotAllowed: {"out/a.zip", "in2/a.zip", "in/up", "in/updir/a.zip", "in/absolute", "in/dangling out"},
		store.ErrNotFound:   {"in/missing", "in/dangling", "in/sub/a.zip/b"},
		store.ErrInvalid:    {"in", "in/sub", "in/fifo", "in/loop", "in/a\x00b", "in/" + strings.Repeat("n", 300)},
	} {
		for _, name := range names {
			t.Run(name, func(t *testing.T) {
				if version, err := probe(t, backend, top+"/"+name); want != nil {
					storetest.WantError(t, err, want)
				} else if err != nil || version.Size != int64(len("content")) {
					t.Errorf("Probe = %+v, %v", version, err)
				}
			})
		}
	}
	_, err := probe(t, backend, top+"/in/fifo/a.zip")
	storetest.WantError(t, err, store.ErrNotFound)
}

func TestUnreadableFile(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root can read any file")
	}
	dir := t.TempDir()
	must(t, os.WriteFile(dir+"/a.zip", nil, 0))
	_, err := probe(t, filestore.New([]string{dir}), dir+"/a.zip")
	storetest.WantError(t, err, store.ErrDenied)
}

func TestDirectoryMadeLater(t *testing.T) {
	dir := t.TempDir() + "/later"
	backend := filestore.New([]string{dir})
	_, err := probe(t, backend, dir+"/a.zip")
	storetest.WantError(t, err, store.ErrNotFound, "directory")
	write(t, dir+"/a.zip", "content")
	_, err = probe(t, backend, dir+"/a.zip")
	must(t, err)
}

// Reproducible builds give every version of a file the same modification time.
func TestRewriteThatKeepsSizeAndTime(t *testing.T) {
	dir := t.TempDir()
	backend, path := filestore.New([]string{dir}), dir+"/a.zip"
	rewrite := func(content string) store.Version {
		write(t, path, content)
		must(t, os.Chtimes(path, time.Unix(1, 0), time.Unix(1, 0)))
		version, err := probe(t, backend, path)
		if err != nil || version.Trusted {
			t.Fatalf("Probe of a new file = %+v, %v", version, err)
		}
		return version
	}
	first := rewrite("old")
	time.Sleep(store.SettleTime)
	if settled, err := probe(t, backend, path); err != nil || !settled.Trusted || settled.Tag != first.Tag {
		t.Errorf("Probe of a settled file = %+v, %v", settled, err)
	}
	if second := rewrite("new"); second.Tag == first.Tag {
		t.Errorf("both versions have the tag %s", first.Tag)
	}
}

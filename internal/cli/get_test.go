//go:build unix

package cli

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

// hasTree asserts the contents of all files below dir, and the targets of its links.
func hasTree(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.IsDir():
			return err
		case entry.Type() == fs.ModeSymlink:
			target, err := os.Readlink(filepath.Join(dir, name))
			got[name] = "-> " + target
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		got[name] = string(content)
		return err
	}))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the directory differs (-want +got):\n%.2000s", diff)
	}
}

func TestGet(t *testing.T) {
	big := string(fixture.Random(1, 3<<20))
	zip := localZip(t,
		file("a/big", big), file("b/c/d.log", "d"), file("a/empty", ""), file("e.log", "e"), file("other", "o"),
		inner("logs.tgz", fixture.Deflate.Compress(fixture.Tar(file("./api.log", "api"), fixture.File{Name: "same.log", HardLink: "./api.log"}))),
	)
	dir := filepath.Join(t.TempDir(), "new", "out")
	run(t, "get", zip, "typo", "-o", dir).ends(t, exitFailure, "no file matches 'typo'")
	if _, err := os.Stat(dir); err == nil {
		t.Error("the directory was made for nothing")
	}
	run(t, "get", zip, "a", "**/*.log", "e.log", "logs.tgz!/**", "-o", dir).prints(t, "")
	want := map[string]string{"a/big": big, "a/empty": "", "b/c/d.log": "d", "e.log": "e", "logs.tgz!/api.log": "api", "logs.tgz!/same.log": "api"}
	hasTree(t, dir, want)

	for _, name := range []string{"a/big", "e.log"} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte("mine"), 0o600))
		want[name] = "mine"
	}
	run(t, "get", zip, "a/big", "e.log", "other", "-o", dir).ends(t, exitFailure, "skipped a/big: it exists", "skipped e.log", "--force")
	want["other"] = "o"
	hasTree(t, dir, want)
	runOnTerminal(t, "get", zip, "a/big", "e.log", "-o", dir, "--force").ends(t, 0, "100% [", "wrote 2 files (3.0 MiB)")
	want["a/big"], want["e.log"] = big, "e"
	hasTree(t, dir, want)
	run(t, "get", zip, "-o", filepath.Join(dir, "other")).ends(t, exitFailure, "not a directory")
}

func TestGetKeepsModesAndTimes(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o022))
	modified := time.Date(2020, 2, 3, 4, 5, 6, 0, time.UTC)
	entries := []struct {
		name         string
		stored, want fs.FileMode
	}{
		{"bin/", fs.ModeDir | 0o750, fs.ModeDir | 0o750},
		{"bin/tool", fs.ModeSetuid | 0o755, 0o755},
		{"key", 0o400, 0o400},
		{"open", 0o666, 0o644},
		{"void/", fs.ModeDir | 0o777, fs.ModeDir | 0o755},
	}
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, entry := range entries {
		header := &zip.FileHeader{Name: entry.name, Modified: modified}
		header.SetMode(entry.stored)
		_, err := w.CreateHeader(header)
		must(t, err)
	}
	must(t, w.Close())
	dir := t.TempDir()
	run(t, "get", save(t, archive.Bytes()), "-o", dir).prints(t, "")
	for _, entry := range entries {
		info, err := os.Stat(filepath.Join(dir, entry.name))
		must(t, err)
		if info.Mode() != entry.want || !info.ModTime().Equal(modified) {
			t.Errorf("%s: %v at %v, want %v at %v", entry.name, info.Mode(), info.ModTime(), entry.want, modified)
		}
	}
}

func TestGetStaysInItsDirectory(t *testing.T) {
	top := t.TempDir()
	dir, outside := filepath.Join(top, "out"), filepath.Join(top, "outside")
	must(t, os.Mkdir(dir, 0o700))
	must(t, os.Mkdir(outside, 0o700))
	must(t, os.WriteFile(filepath.Join(outside, "kept"), []byte("kept"), 0o600))
	must(t, os.Symlink("../outside", filepath.Join(dir, "mine")))
	must(t, os.Symlink("../outside/kept", filepath.Join(dir, "replaced")))
	link := func(name, target string) fixture.File { return fixture.File{Name: name, Link: target} }
	skipped := []fixture.File{
		file("../escaped", "x"), {Name: "../made/"}, file("mine/through", "x"),
		link("absolute", outside), link("up", "../outside"), link("d/far", "../../outside"),
		link("chain", "d/top/.."), link("d/top/deeper", "../.."), link("borrowed", "mine/kept"),
	}
	zip := localZip(t, append([]fixture.File{
		link("d/top", ".."), link("latest", "d/a"), link("dangling", "none"), file("d/a", "a"), file("replaced", "new"),
	}, skipped...)...)
	got := run(t, "get", zip, "-o", dir, "--force")
	for _, f := range skipped {
		got.ends(t, exitFailure, "skipped "+f.Name+":")
	}
	hasTree(t, top, map[string]string{
		"outside/kept": "kept", "out/mine": "-> ../outside", "out/replaced": "new",
		"out/d/a": "a", "out/d/top": "-> ..", "out/latest": "-> d/a", "out/dangling": "-> none",
	})
}

func TestGetLeavesNoPartialFile(t *testing.T) {
	tar := fixture.Tar(file("whole", "w"), file("half", strings.Repeat("h", 5000)))
	archive := fixture.Zip(
		fixture.File{Name: "big", Data: append(fixture.Random(1, 3<<20), "original"...), Method: fixture.Store},
		fixture.File{Name: "small", Data: []byte("original"), Method: fixture.Store},
		file("good", "g"), file("good/below", "b"), file(strings.Repeat("n", 300), "n"), inner("cut.tar", tar[:3000]),
	)
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "big"), []byte("old"), 0o600))
	run(t, "get", save(t, bytes.ReplaceAll(archive, []byte("original"), []byte("modified"))), "{big,small,good,n*}", "good/below", "cut.tar!/**", "-o", dir, "-f").
		ends(t, exitFailure, "skipped big:", "skipped small:", "skipped good/below:", "too long", "skipped cut.tar!/half: it is cut short")
	hasTree(t, dir, map[string]string{"big": "old", "good": "g", "cut.tar!/whole": "w"})
}

func TestGetInterrupted(t *testing.T) {
	store := bucket.New(bucket.Options{})
	defer store.Close()
	store.Put("huge.zip", fixture.NewHuge())
	dir := t.TempDir()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	store.SetFaults(func(int, *http.Request) bucket.Fault {
		if begun, _ := filepath.Glob(filepath.Join(dir, ".artifact-*")); begun != nil {
			interrupt()
		}
		return bucket.Fault{}
	})
	if got := runOn(ctx, false, "get", store.SignedURL("huge.zip"), "-o", dir); got != (result{status: exitInterrupted}) {
		t.Errorf("got %+v", got)
	}
	hasTree(t, dir, map[string]string{fixture.HugeBefore: fixture.HugeBefore + "\n"})
}

// The archive is shaped like one of Go's sources, and the directory like its src/net.
func TestGetSharesRequests(t *testing.T) {
	var files []fixture.File
	want := map[string]string{}
	for i := range 11_000 {
		name, content := fmt.Sprintf("src/pkg%02d/sub%02d/source_file_%05d.go", i/400, i/40%10, i), fixture.Random(uint64(i), 2800)
		if files = append(files, fixture.File{Name: name, Data: content, Method: fixture.Store}); i/400 == 12 {
			want[name] = string(content)
		}
	}
	store := bucket.New(bucket.Options{})
	defer store.Close()
	store.Put("src.zip", bucket.Bytes(fixture.Zip(files...)))
	dir := t.TempDir()
	runOnTerminal(t, "get", store.SignedURL("src.zip"), "src/pkg12", "-o", dir).ends(t, 0, "wrote 400 files")
	hasTree(t, dir, want)
	if requests, sent := len(store.Requests()), store.BytesSent(); requests > 20 || sent > 5<<20 {
		t.Errorf("%d requests for %d bytes", requests, sent)
	}
}

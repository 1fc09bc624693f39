package service

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

// makeTree fills the directory "tree" with what archivers treat specially.
const makeTree = `set -e
long=$(printf 'long-%.0s' $(seq 40))
mkdir -p "tree/$long/$long" tree/empty
echo deep > "tree/$long/$long/$long.txt"
echo umlaut > tree/Prüfung.log
: > tree/zero
mv log tree/big.log
ln tree/big.log tree/hard.log
ln -s "$long/$long/$long.txt" tree/link
chmod 755 tree/Prüfung.log
for i in $(seq 30); do printf 'island %s' $i | dd of=tree/sparse bs=64k seek=$i status=none; done
truncate -s 3M tree/sparse
`

func shell(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C.UTF-8"}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func TestWhatRealArchiversWrite(t *testing.T) {
	if os.Getenv("ARTIFACT_PROXY_TEST_ARCHIVERS") == "" {
		t.Skip("set ARTIFACT_PROXY_TEST_ARCHIVERS=1 with tar, bsdtar, gzip, zstd, xz, bzip2 and zip on PATH")
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "log"), fixture.LogBytes(1, 3<<20), 0o600); err != nil {
		t.Fatal(err)
	}
	shell(t, dir, makeTree)
	for _, command := range []string{
		"tar -c .", "tar -cSz .", "tar -cS --format=posix --zstd .", "tar -cS --format=posix --sparse-version=0.1 -J .", "tar -cj --format=oldgnu *",
		"tar -c -V label . | xz -T2 --block-size=500k --check=sha256", "tar -c . | xz -9 --check=crc32", "tar -c . | zstd --long=26", "tar -c . | pzstd -q -p2",
		"bsdtar -cf - .", "bsdtar -czf - --format=gnutar .", "bsdtar -cf - --format=zip .", "zip -qry -Z bzip2 ../z.zip . && cat ../z.zip",
	} {
		t.Run(command, func(t *testing.T) {
			shell(t, dir, "(cd tree && "+command+") > inner && rm -f outer.zip && zip -q outer.zip inner")
			outer, err := os.ReadFile(filepath.Join(dir, "outer.zip"))
			if err != nil {
				t.Fatal(err)
			}
			r := newRig(t)
			got := r.extract(&pb.ReadEntriesRequest{Source: r.put("a.zip", bucket.Bytes(outer)), Globs: []string{"inner!/**"}}, 0)
			tree := os.DirFS(filepath.Join(dir, "tree"))
			err = fs.WalkDir(tree, ".", func(name string, _ fs.DirEntry, err error) error {
				if name != "." && err == nil {
					err = compareWithTree(t, tree, name, got)
				}
				return err
			})
			if err != nil || len(got) > 0 {
				t.Errorf("%d entries too many, %v", len(got), err)
			}
		})
	}
}

// compareWithTree checks one file, and takes it out of got.
func compareWithTree(t *testing.T, tree fs.FS, name string, got map[string]*extracted) error {
	info, err := fs.Lstat(tree, name)
	if err != nil {
		return err
	}
	var data []byte
	path, target := "inner!/"+name, ""
	switch {
	case info.IsDir():
		path += "/"
	case info.Mode().IsRegular():
		data, err = fs.ReadFile(tree, name)
	default:
		target, err = fs.ReadLink(tree, name)
	}
	e := got[path]
	if delete(got, path); e == nil {
		t.Errorf("%s is missing", path)
	} else if e.failure != "" || !bytes.Equal(e.data, data) || e.GetLinkTarget() != target || e.GetMode() != uint32(info.Mode().Perm()) ||
		e.GetModifiedUnix() != info.ModTime().Unix() || strings.HasSuffix(path, "/") != (e.GetType() == pb.EntryType_ENTRY_TYPE_DIRECTORY) {
		t.Errorf("got %v with %d bytes, %s", e.Entry, len(e.data), e.failure)
	}
	return err
}

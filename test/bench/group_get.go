package main

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"

	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
)

// extraction writes all of Go's sources to disk.
func extraction(b *bench) error {
	f, err := b.goSources()
	if err != nil {
		return err
	}
	want, err := treeDigest(zip.NewReader(bytes.NewReader(f.zip), f.zip.Size()))
	if err != nil {
		return err
	}
	defer b.eraseJobs(b.lastJob)
	j := b.newJob(f.zip, fakegitlab.Redirect)
	into := func(extract func(dir string) error) func(int) func(*trial) error {
		return always(func(t *trial) error {
			dir, err := os.MkdirTemp(b.dir, "get")
			if err != nil {
				return err
			}
			defer os.RemoveAll(dir)
			err = extract(dir)
			t.stop()
			got, err := treeDigest(os.DirFS(dir), err)
			if err != nil {
				return err
			}
			return got.check(want)
		})
	}
	c := &command{bench: b}
	return b.compare(step{name: "`artifact get` of Go's sources, " + f.String(), least: work{trips: 2, fetched: f.zip.Size()}}.summarised("", viaCLI),
		contender{name: wholeDownload, prepare: into(func(dir string) error {
			var archive bytes.Buffer
			if err := download(b.http, j.signedURL, "", &archive); err != nil {
				return err
			}
			tree, err := zip.NewReader(bytes.NewReader(archive.Bytes()), int64(archive.Len()))
			if err != nil {
				return err
			}
			return os.CopyFS(dir, tree)
		})},
		contender{viaCLI, into(func(dir string) error { return c.run(io.Discard, "get", j.webURL, "-o", dir) }), c.peak})
}

// treeDigest covers the names and contents of a tree, unless making it failed.
func treeDigest(tree fs.FS, err error) (d digest, _ error) {
	if err != nil {
		return d, err
	}
	err = fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(tree, name)
		fmt.Fprintf(&d, "%s\n%s", name, content)
		return err
	})
	return d, err
}

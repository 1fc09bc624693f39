package main

import (
	"encoding/binary"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/store"
	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

// files is an archive of small text files.
type files struct {
	zip     bucket.Bytes
	entries int
	// file returns one of the first choices files.
	file    func(i int) (name string, content []byte)
	choices int
}

func (b *bench) newFiles(entries int) *files { return manyFiles(fixture.NewMany(b.seed, entries)) }

func manyFiles(many *fixture.Many) *files {
	return &files{
		zip: many.Zip(), entries: many.Len(), choices: many.Len(),
		file: func(i int) (string, []byte) { return many.Name(i), many.Content(i) },
	}
}

// goSources archives real files, and offers ordinary Go files of a usual size to read.
func (b *bench) goSources() (*files, error) {
	const smallest, largest = 1 << 10, 64 << 10
	if b.sources != nil {
		return b.sources, nil
	}
	root, err := exec.CommandContext(b.ctx, "go", "env", "GOROOT").Output()
	if err != nil {
		return nil, fmt.Errorf("finding the Go distribution: %w", err)
	}
	tree := os.DirFS(filepath.Join(strings.TrimSpace(string(root)), b.sourceDir))
	var all, choices []fixture.File
	err = fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := fs.ReadFile(tree, name)
		f := fixture.File{Name: name, Data: data}
		all = append(all, f)
		if strings.HasSuffix(name, ".go") && !strings.Contains(name, "testdata/") && len(data) >= smallest && len(data) <= largest {
			choices = append(choices, f)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	b.sources = &files{
		zip: fixture.Zip(all...), entries: len(all), choices: len(choices),
		file: func(i int) (string, []byte) { return choices[i].Name, choices[i].Data },
	}
	return b.sources, nil
}

func (f *files) String() string { return count(f.entries) + " files, " + megabytes(f.zip.Size()) }

func (f *files) read(i int) query {
	name, content := f.file(i)
	return query{Verb: read, Path: name, want: digestOf(content)}
}

// picks returns reads of f's files, in an order that the seed decides. It leaves
// out those near the end, which would come with the directory by luck.
func (b *bench) picks(f *files) func(n int) query {
	const unevenness = 0.9 // Files differ in size.
	choices := f.choices
	if !f.arrivesWhole() {
		choices = 1 + int(float64(choices)*unevenness*(1-store.FirstRead/float64(f.zip.Size())))
	}
	order := b.random().Perm(choices)
	return func(n int) query { return f.read(order[n%len(order)]) }
}

// arrivesWhole reports whether the first request can bring all of the archive.
func (f *files) arrivesWhole() bool { return f.zip.Size() <= store.FirstRead }

// directoryBytes reads the directory's size from the end of an archive with no comment.
func (f *files) directoryBytes() int64 {
	const (
		inEnd      = 22 - 12
		inZip64End = 22 + 20 + 56 - 40
	)
	if size := binary.LittleEndian.Uint32(f.zip[len(f.zip)-inEnd:]); size != 1<<32-1 {
		return int64(size)
	}
	return int64(binary.LittleEndian.Uint64(f.zip[len(f.zip)-inZip64End:]))
}

// coldRead is the least work to read a small file: the directory, and then the file.
func (f *files) coldRead() work {
	if f.arrivesWhole() {
		return work{trips: 1, fetched: f.zip.Size()}
	}
	return work{trips: 2, fetched: f.directoryBytes()}
}

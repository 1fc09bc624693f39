package main

import (
	"archive/zip"
	"bytes"
	"io"
	"slices"

	"github.com/klauspost/compress/flate"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

func laptop(b *bench) error {
	b.setLink(bucket.Laptop)
	defer b.eraseJobs(b.lastJob)
	few, small, medium := b.fewFiles(20*b.unit), b.fewFiles(b.unit), b.newFiles(b.mediumEntries)
	for _, f := range []*files{few, small, medium} {
		q := b.picks(f)(0)
		fewest, err := b.fewestBytes(f, q)
		if err != nil {
			return err
		}
		st := step{name: "Cold; " + f.String(), cold: true, query: same(q), yardstick: fewest, ways: []way{cliWay(), mcpWay(), baseline(workhorse)}}
		if f != small {
			st.goals = []goal{faster(viaCLI, 0.8)}
			st = st.summarised("On a laptop's line, one file of "+f.String(), viaCLI)
		}
		if _, err := b.play(f.zip, st); err != nil {
			return err
		}
	}
	return nil
}

// fewFiles is sixty small files and a video.
func (b *bench) fewFiles(videoBytes int) *files {
	const small = 60
	f := b.newFiles(small)
	var all []fixture.File
	for i := range small {
		name, content := f.file(i)
		all = append(all, fixture.File{Name: name, Data: content})
	}
	all = append(all, fixture.File{Name: "video.webm", Data: fixture.Random(b.seed, videoBytes), Method: fixture.Store})
	f.zip, f.entries = fixture.Zip(all...), len(all)
	return f
}

// fewestBytes fetches the last 64 KiB, the rest of the directory if any, and then the
// file, in turn. It is a bound: it starts no process, asks GitLab nothing and parses nothing.
func (b *bench) fewestBytes(f *files, q query) (*contender, error) {
	const end = 64 << 10
	directory, err := zip.NewReader(bytes.NewReader(f.zip), f.zip.Size())
	if err != nil {
		return nil, err
	}
	file := directory.File[slices.IndexFunc(directory.File, func(file *zip.File) bool { return file.Name == q.Path })]
	offset, err := file.DataOffset()
	if err != nil {
		return nil, err
	}
	ranges := []string{byteRange(f.zip.Size()-end, end)}
	if n := f.directoryBytes(); n > end {
		ranges = append(ranges, byteRange(f.zip.Size()-n, n-end))
	}
	ranges = append(ranges, byteRange(offset, int64(file.CompressedSize64)))
	url := b.newJob(f.zip, fakegitlab.Redirect).signedURL
	return &contender{name: "The fewest bytes", prepare: always(func(t *trial) error {
		var last bytes.Buffer
		for _, r := range ranges {
			last.Reset()
			if err := download(b.http, url, r, &last); err != nil {
				return err
			}
		}
		if _, err := io.Copy(t, flate.NewReader(&last)); err != nil {
			return err
		}
		return t.check(q.want)
	})}, nil
}

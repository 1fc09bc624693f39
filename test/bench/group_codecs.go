package main

import (
	"fmt"
	"slices"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

// codecs reads the tail of a compressed file of one stream, at one and ten times a size.
func codecs(b *bench) error {
	const lines = 100
	long := fixture.LogBytes(b.seed, 160*b.unit)
	for _, codec := range []struct {
		name, suffix string
		method       fixture.Method
		units        int // The slow codecs get less.
	}{
		{"gzip", ".gz", fixture.Deflate, 16}, {"zstd", ".zst", fixture.Zstd, 16}, {"xz", ".xz", fixture.XZ, 4}, {"bzip2", ".bz2", fixture.Bzip2, 4},
	} {
		var tails []results
		for _, size := range []int{codec.units * b.unit, 10 * codec.units * b.unit} {
			text := slices.Concat(long[:size-1], []byte("\n"))
			path := logPath + codec.suffix
			st := step{
				name: fmt.Sprintf("First tail of %s of log in a %s file", binarySize(int64(size)), codec.suffix), cold: true, ways: []way{mcpWay()},
				query: same(query{Verb: tail, Path: path, Limit: lines, want: digestOf(fixture.LastLines(text, lines))}),
			}
			if len(tails) > 0 {
				st.summary.way = viaMCP
			}
			all, err := b.play(holding(path, codec.method.Compress(text)), st)
			if err != nil {
				return err
			}
			tails = append(tails, all[0])
		}
		b.growth("ten times the "+codec.name, tails[0], tails[1])
	}
	return tarball(b, long)
}

// holding returns an archive that stores one file.
func holding(path string, data []byte) bucket.Bytes {
	return fixture.Zip(fixture.File{Name: path, Data: data, Method: fixture.Store})
}

func tarball(b *bench, text []byte) error {
	const path, members = "logs.tar.gz", 40
	var logs []fixture.File
	size := len(text) / members
	for i := range members {
		logs = append(logs, fixture.File{Name: fmt.Sprintf("logs/%d.log", i), Data: text[i*size:][:size]})
	}
	window := func(i int) query {
		log, offset := logs[members-1-i%members], size/2
		return query{Verb: read, Path: path + "!/" + log.Name, Offset: int64(offset), Length: smallWindow, want: digestOf(log.Data[offset:][:smallWindow])}
	}
	ways := []way{mcpWay(), grpcWay()}
	_, err := b.play(holding(path, fixture.Gzip(fixture.Tar(logs...))), step{
		name: fmt.Sprintf("First %s of a member of a .tar.gz of %s", binarySize(smallWindow), binarySize(int64(len(text)))),
		cold: true, ways: ways, query: same(window(0)), summary: summaryRow{way: viaMCP},
	}, step{
		name: "Then as much of another member", ways: ways, query: func(run int) query { return window(1 + run) },
		least: work{trips: 1}, summary: summaryRow{way: viaMCP},
	})
	return err
}

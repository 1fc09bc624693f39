package main

import (
	"archive/zip"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fixture"
)

func wholeFiles(b *bench) error {
	for _, read := range []func(*bench) error{wholeSmallFiles, wholeDeflatedLog, wholeStoredLog} {
		if err := read(b); err != nil {
			return err
		}
	}
	return nil
}

func wholeSmallFiles(b *bench) error {
	for _, size := range []int{1 << 10, fullWindow} {
		content := fixture.LogBytes(b.seed, size)
		for method, name := range []string{fixture.Deflate: "Deflated", fixture.Store: "Stored"} {
			// The filler keeps the file from arriving with the directory.
			archive := bucket.Bytes(fixture.Zip(
				fixture.File{Name: logPath, Data: content, Method: fixture.Method(method)},
				fixture.File{Name: "filler.zip", Data: b.warmUp.zip, Method: fixture.Store},
			))
			_, err := b.play(archive, step{
				name: name + ", " + binarySize(int64(size)), cold: true, least: work{trips: 2},
				query: same(query{Verb: read, Path: logPath, want: digestOf(content)}), ways: []way{baseline(workhorse), mcpWay(), grpcWay()},
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func wholeDeflatedLog(b *bench) error {
	log := b.newLog(b.logSegments)
	_, err := b.playLog(log, zip.Deflate, step{
		summary: summaryRow{"All of a deflated " + log.String(), viaCLI},
		name:    "Deflated, " + binarySize(log.size()), cold: true, least: log.pass(),
		query: same(query{Verb: read, Path: logPath, want: log.digest()}), ways: []way{baseline(workhorse), grpcWay(), cliWay()},
	})
	return err
}

func wholeStoredLog(b *bench) error {
	log := b.newLog(2 * b.logSegments)
	archive, err := log.zip(zip.Store)
	if err != nil {
		return err
	}
	const localHeader = 30 + int64(len(logPath))
	want := log.digest()
	defer b.eraseJobs(b.lastJob)
	url := b.newJob(archive, fakegitlab.Redirect).signedURL
	oneRequest := contender{name: "One request", prepare: always(func(t *trial) error {
		if err := download(b.http, url, byteRange(localHeader, log.size()), t); err != nil {
			return err
		}
		return t.check(want)
	})}
	_, err = b.play(archive, step{
		name: "Stored, " + binarySize(log.size()), cold: true, least: work{trips: 2, fetched: log.size()},
		query: same(query{Verb: read, Path: logPath, want: want}), yardstick: &oneRequest, ways: []way{grpcWay(), cliWay()},
		goals: []goal{faster(viaCLI, 4)}, summary: summaryRow{"All of a stored " + log.String(), viaCLI},
	})
	return err
}

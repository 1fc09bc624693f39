package main

import (
	"archive/zip"
	"bytes"
)

func searches(b *bench) error {
	if err := searchLog(b); err != nil {
		return err
	}
	return searchFiles(b)
}

// searchLog has no baseline: package regexp alone would take longer than all else here.
func searchLog(b *bench) error {
	const pattern, repeatGoal = `(?i)error|fatal|panic`, 1.5
	log := b.newLog(b.logSegments)
	archive, err := log.zip(zip.Deflate)
	if err != nil {
		return err
	}
	q, err := log.search(pattern)
	if err != nil {
		return err
	}
	all, err := b.play(archive, step{
		name: "`" + pattern + "` in a " + log.String(), cold: true, query: same(q), least: log.pass(),
		yardstick: log.yardstick(), ways: []way{mcpWay(), grpcWay(), cliWay()},
		goals: []goal{within(viaMCP, 1.25), peakUnder(viaMCP, logMemory)},
	}, step{
		name: "The same search again", query: same(q), ways: []way{mcpWay(), grpcWay()}, goals: []goal{peakUnder(viaMCP, logMemory)},
		least: work{trips: 1, fetched: log.deflatedSize(), inflated: log.size(), parallel: true},
	})
	if err != nil {
		return err
	}
	gain := speedUp(all[1].of(viaMCP), all[0].of(viaMCP))
	b.report.figure("Speed of the repeated search, against the first", viaMCP, ratio(gain), "1.5x", gain >= repeatGoal)
	return nil
}

func searchFiles(b *bench) error {
	const mostRequests = 64
	f := b.newFiles(b.mediumEntries)
	directory, err := zip.NewReader(bytes.NewReader(f.zip), f.zip.Size())
	if err != nil {
		return err
	}
	least := work{trips: 2, fetched: f.zip.Size(), parallel: true}
	for _, file := range directory.File {
		least.inflated += int64(file.UncompressedSize64)
	}
	_, err = b.play(f.zip, step{
		// A file's first line is its name, so this matches once in each directory.
		name: "Cold; all of " + f.String(), cold: true, query: same(query{Verb: search, Pattern: `/parser_27\.\w+$`}), least: least,
		ways: []way{baseline(wholeDownload), mcpWay(), grpcWay(), cliWay()}, goals: []goal{requestsAtMost(viaMCP, mostRequests)},
	})
	return err
}

package main

import "archive/zip"

func searches(b *bench) error {
	if err := searchLog(b); err != nil {
		return err
	}
	return searchFiles(b)
}

// searchLog has no baseline: package regexp alone would take longer than all else here.
func searchLog(b *bench) error {
	const pattern = `(?i)error|fatal|panic`
	log := b.newLog(b.logSegments)
	q, err := log.search(pattern)
	if err != nil {
		return err
	}
	goals := []goal{peakUnder(viaMCP, logMemory)}
	_, err = b.playLog(log, zip.Deflate, step{
		name: "`" + pattern + "` in a " + log.String(), cold: true, query: same(q), least: log.pass(),
		ways: []way{mcpWay(), grpcWay(), cliWay()}, goals: goals, summary: summaryRow{way: viaMCP},
	}, step{
		name: "The same search again", query: same(q), ways: []way{mcpWay(), grpcWay()}, goals: goals,
		least: work{trips: 1, fetched: log.deflatedSize()},
	})
	return err
}

func searchFiles(b *bench) error {
	const mostRequests = 64
	f := b.newFiles(b.mediumEntries)
	_, err := b.play(f.zip, step{
		// A file's first line is its name, so this matches once in each directory.
		name: "Cold; all of " + f.String(), cold: true, query: same(query{Verb: search, Pattern: `/parser_27\.\w+$`}), least: work{trips: 2, fetched: f.zip.Size()},
		summary: summaryRow{"A search of a new archive of " + f.String(), viaMCP},
		ways:    []way{baseline(wholeDownload), mcpWay(), grpcWay(), cliWay()}, goals: []goal{requestsAtMost(viaMCP, mostRequests)},
	})
	return err
}

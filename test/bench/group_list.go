package main

import (
	"path"
	"time"
)

func listings(b *bench) error {
	const page, pageTime = 200, 10 * time.Millisecond
	f := b.newFiles(b.largeEntries)
	directory := same(query{Verb: list, Path: path.Dir(b.picks(f)(0).Path) + "/*", Limit: page})
	ways := []way{baseline(pages), mcpWay(), grpcWay()}
	goals := []goal{quickerThan(viaGRPC, pageTime), requestsAtMost(viaGRPC, 0)}
	_, err := b.play(f.zip,
		step{
			name: "Cold; one directory of " + f.String(), cold: true, query: directory, least: work{trips: 1, fetched: f.directoryBytes()},
			ways:    []way{baseline(pages), baseline(wholeDownload), mcpWay(), grpcWay(), cliWay(), proxiedCLIWay()},
			summary: summaryRow{"Listing one directory of a new archive of " + f.String(), viaMCP},
		},
		step{name: "That directory again", query: directory, ways: []way{baseline(pages), mcpWay(), grpcWay(), proxiedCLIWay()}, goals: goals},
		step{name: "A page of all files", query: same(query{Verb: list, Limit: page}), ways: ways, goals: goals},
		step{name: "A page of `**/*.xml`", query: same(query{Verb: list, Path: "**/*.xml", Limit: page}), ways: ways, goals: goals},
	)
	return err
}

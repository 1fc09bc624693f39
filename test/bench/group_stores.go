package main

import (
	"archive/zip"
	"slices"

	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
)

// stores reads the same bucket through each back end, and through GitLab as with
// proxy_download.
func stores(b *bench) error {
	relayed := func(w way) way {
		w.name, w.storage = w.name+", served by GitLab", fakegitlab.Proxy
		return w
	}
	backEnds := []way{grpcReader{}.way("gRPC, signed URL"), grpcReader{scheme: "s3"}.way("gRPC, S3"), grpcReader{scheme: "gs"}.way("gRPC, GCS")}
	ways := slices.Concat([]way{baseline(workhorse)}, backEnds, []way{relayed(mcpWay())})
	medium := b.newFiles(b.mediumEntries)
	cold := b.coldStep(medium, append(ways, relayed(cliWay()))).summarised("One file from a new archive of "+medium.String(), relayed(mcpWay()).name)
	if _, err := b.play(medium.zip, cold, b.anotherStep(medium, ways)); err != nil {
		return err
	}
	large := b.newFiles(b.largeEntries)
	if _, err := b.play(large.zip, b.coldStep(large, ways)); err != nil {
		return err
	}
	log := b.newLog(b.logSegments)
	_, err := b.playLog(log, zip.Store, step{
		name: "All of a stored " + log.String(), cold: true, ways: backEnds, least: work{trips: 2, fetched: log.size()},
		query: same(query{Verb: read, Path: logPath, want: log.digest()}),
	})
	return err
}

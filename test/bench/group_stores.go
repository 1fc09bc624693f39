package main

import "gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"

// stores reads the same bucket through each back end, and through GitLab as with
// proxy_download.
func stores(b *bench) error {
	relayed := func(w way) way {
		w.name, w.storage = w.name+", served by GitLab", fakegitlab.Proxy
		return w
	}
	ways := []way{
		baseline(workhorse), grpcReader{}.way("gRPC, signed URL"), grpcReader{scheme: "s3"}.way("gRPC, S3"),
		grpcReader{scheme: "gs"}.way("gRPC, GCS"), relayed(mcpWay()),
	}
	medium := b.newFiles(b.mediumEntries)
	if _, err := b.play(medium.zip, b.coldStep(medium, append(ways, relayed(cliWay()))), b.anotherStep(medium, ways)); err != nil {
		return err
	}
	large := b.newFiles(b.largeEntries)
	_, err := b.play(large.zip, b.coldStep(large, ways))
	return err
}

package main

import "gitlab.com/artifact-proxy/artifact-proxy/test/bucket"

// tinyEntries make an archive that arrives with the first read.
const tinyEntries = 40

func coldWays() []way {
	return []way{baseline(workhorse), baseline(pages), baseline(wholeDownload), mcpWay(), grpcWay(), cliWay()}
}

// coldStep reads one file, the same in each run.
func (b *bench) coldStep(f *files, ways []way, goals ...goal) step {
	return step{name: "Cold; " + f.String(), cold: true, ways: ways, query: same(b.picks(f)(0)), least: f.coldRead(), goals: goals}
}

// anotherStep follows coldStep, and reads a new file in each run.
func (b *bench) anotherStep(f *files, ways []way, goals ...goal) step {
	pick := b.picks(f)
	return step{name: "Another file of it", ways: ways, query: func(run int) query { return pick(1 + run) }, least: work{trips: 1}, goals: goals}
}

// againStep follows coldStep, and reads its file.
func (b *bench) againStep(f *files, ways []way, goals ...goal) step {
	return step{name: "The same file again", ways: ways, query: same(b.picks(f)(0)), goals: goals}
}

func warmWays() []way {
	return []way{baseline(workhorse), baseline(pages), mcpWay(), grpcWay(), proxiedCLIWay()}
}

func smallFiles(b *bench) error {
	tiny := b.newFiles(tinyEntries)
	if _, err := b.play(tiny.zip, b.coldStep(tiny, coldWays(), faster(viaMCP, 3.4)).summarised("One file from a new archive of "+tiny.String(), viaMCP)); err != nil {
		return err
	}

	medium := b.newFiles(b.mediumEntries)
	cold := b.coldStep(medium, append(coldWays(), proxiedCLIWay()), faster(viaMCP, 2))
	cold.headline = "One file from a new archive of " + medium.String()
	another := b.anotherStep(medium, warmWays(), faster(viaMCP, 4), requestsAtMost(viaMCP, 1))
	another.headline = "Another file from that archive"
	again := b.againStep(medium, warmWays(), requestsAtMost(viaMCP, 0)).summarised("", viaMCP)
	if _, err := b.play(medium.zip, cold.summarised(cold.headline, viaMCP), another.summarised(another.headline, viaMCP), again); err != nil {
		return err
	}

	large := b.newFiles(b.largeEntries)
	cold = b.coldStep(large, coldWays(), faster(viaMCP, 4))
	cold.headline = "One file from a new archive of " + large.String()
	if _, err := b.play(large.zip, cold.summarised(cold.headline, viaMCP)); err != nil {
		return err
	}

	sources, err := b.goSources()
	if err != nil {
		return err
	}
	cold = b.coldStep(sources, coldWays())
	cold.name = "Cold; Go's sources, " + sources.String()
	_, err = b.play(sources.zip, cold, b.anotherStep(sources, []way{baseline(workhorse), baseline(pages), mcpWay(), grpcWay()}))
	return err
}

// smallFilesUndelayed shows what each way costs in CPU.
func smallFilesUndelayed(b *bench) error {
	b.setLink(bucket.Link{})
	ways := []way{baseline(workhorse), baseline(pages), mcpWay(), grpcWay()}
	medium := b.newFiles(b.mediumEntries)
	if _, err := b.play(medium.zip, b.coldStep(medium, coldWays()), b.anotherStep(medium, ways), b.againStep(medium, ways)); err != nil {
		return err
	}
	large := b.newFiles(b.largeEntries)
	_, err := b.play(large.zip, b.coldStep(large, coldWays()))
	return err
}

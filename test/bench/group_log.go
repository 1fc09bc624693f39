package main

import "archive/zip"

const (
	// logMemory is what the service may hold while it works on one large log.
	logMemory = 256 << 20

	// windowBytes bounds what any window of a log may fetch, once it has been passed over.
	windowBytes = 2 << 20

	smallWindow, fullWindow = 32 << 10, 1 << 20
)

func logWindows(b *bench) error {
	log := b.newLog(b.logSegments)
	archive, err := log.zip(zip.Deflate)
	if err != nil {
		return err
	}
	first := step{
		name: "First tail of a deflated " + log.String(), headline: "The last lines of a deflated " + log.String() + ", the first time",
		cold: true, query: same(log.tail()), least: log.pass(), yardstick: log.yardstick(),
		ways:  []way{baseline(workhorse), baseline(pages), baseline(wholeDownload), mcpWay(), rawMCPWay(), grpcWay(), cliWay()},
		goals: []goal{within(viaMCP, 1.15), peakUnder(viaMCP, logMemory)},
	}
	// The baselines stop at the window's end.
	ways := []way{baseline(workhorse), baseline(pages), mcpWay(), grpcWay()}
	goals := []goal{faster(viaMCP, 50), requestsAtMost(viaMCP, 1), fetchesUnder(viaMCP, windowBytes), peakUnder(viaMCP, logMemory)}
	small := b.windowStep(log, smallWindow, ways, goals...)
	small.headline = "Then a " + binarySize(smallWindow) + " window near its end"
	full := b.windowStep(log, fullWindow, append(ways, rawMCPWay()), append(goals, faster(viaRawMCP, 50))...)
	all, err := b.play(archive, first, small, full)
	if err != nil {
		return err
	}
	b.report.figure("Speed of the first tail, against "+workhorse, viaMCP, ratio(speedUp(all[0].of(viaMCP), all[0].of(workhorse))), "", false)
	return nil
}

func (b *bench) windowStep(log *bigLog, length int64, ways []way, goals ...goal) step {
	return step{
		name: "Then " + binarySize(length) + " in its last tenth", ways: ways, query: b.windows(log, length), goals: goals,
		least: work{trips: 1, fetched: length * log.deflatedSize() / log.size(), inflated: length},
	}
}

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
	first := firstTail(log, []way{baseline(workhorse), baseline(pages), baseline(wholeDownload), mcpWay(), grpcWay(), cliWay()},
		faster(viaMCP, 3), peakUnder(viaMCP, logMemory))
	first.headline = "The last lines of a deflated " + log.String() + ", the first time"
	// The baselines stop at the window's end.
	ways := []way{baseline(workhorse), baseline(pages), mcpWay(), grpcWay()}
	goals := []goal{requestsAtMost(viaMCP, 1), fetchesUnder(viaMCP, windowBytes), peakUnder(viaMCP, logMemory)}
	small := b.windowStep(log, smallWindow, ways, append(goals, faster(viaMCP, 50))...).summarised("", viaMCP)
	small.headline = "Then a " + binarySize(smallWindow) + " window near its end"
	ways = []way{baseline(workhorse), mcpWay()}
	byLine := step{name: "Then 100 lines by number, in its last tenth", ways: ways, query: b.lineWindows(log), least: work{trips: 1}, goals: goals}
	full := b.windowStep(log, fullWindow, append(ways, rawMCPWay(), grpcWay()), goals...)
	coldByLine := step{name: "Cold; those lines", cold: true, ways: ways, query: byLine.query, least: log.pass()}
	if _, err := b.playLog(log, zip.Deflate, first.summarised("", viaMCP), small, byLine.summarised("", viaMCP), full, coldByLine); err != nil {
		return err
	}

	sources, err := b.sourcesLog()
	if err != nil {
		return err
	}
	_, err = b.playLog(sources, zip.Deflate, firstTail(sources, ways).summarised("", viaMCP), b.windowStep(sources, smallWindow, []way{baseline(workhorse), grpcWay()}))
	return err
}

// playLog plays steps on an archive of log alone.
func (b *bench) playLog(log *bigLog, method uint16, steps ...step) ([]results, error) {
	archive, err := log.zip(method)
	if err != nil {
		return nil, err
	}
	return b.play(archive, steps...)
}

func firstTail(log *bigLog, ways []way, goals ...goal) step {
	return step{name: "First tail of a deflated " + log.String(), cold: true, ways: ways, query: same(log.tail()), least: log.pass(), goals: goals}
}

func (b *bench) windowStep(log *bigLog, length int64, ways []way, goals ...goal) step {
	return step{
		name: "Then " + binarySize(length) + " in its last tenth", ways: ways, query: b.windows(log, length), goals: goals,
		least: work{trips: 1, fetched: length * log.deflatedSize() / log.size()},
	}
}

package main

import (
	"archive/zip"
	"bytes"
	"fmt"
	"runtime"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/byterange"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/catalog"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/rangezip"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/service"
)

// aboutTenfold is what ten times the input may cost.
const aboutTenfold = 12

// growth reports what MCP's time and memory grew by. Memory is that after the
// first run, when the process has seen one archive.
func (b *bench) growth(what string, before, after results) {
	from, to := before.of(viaMCP), after.of(viaMCP)
	goal := fmt.Sprintf("at most %dx", aboutTenfold)
	slower := speedUp(from, to)
	b.report.figure("Time, "+what, viaMCP, ratio(slower), goal, slower <= aboutTenfold)
	if from.peaks[0] > 0 {
		larger := float64(to.peaks[0]) / float64(from.peaks[0])
		b.report.figure("Memory, "+what, viaMCP, ratio(larger), goal, larger <= aboutTenfold)
	}
}

func tenfoldEntries(b *bench) error {
	var before results
	for _, entries := range []int{b.largeEntries / 10, b.largeEntries, b.largeEntries * 10} {
		f := b.newFiles(entries)
		cold := b.coldStep(f, []way{baseline(workhorse), mcpWay(), grpcWay()}, peakUnder(viaMCP, 2*budget.DefaultLimits().Memory))
		if entries > b.largeEntries {
			cold = cold.summarised("One file from a new archive of "+f.String(), viaMCP)
		}
		all, err := b.play(f.zip, cold)
		if err != nil {
			return err
		}
		if before != nil {
			b.growth(count(entries/10)+" to "+count(entries)+" entries", before, all[0])
		}
		before = all[0]
	}
	return indexMemory(b)
}

// indexMemory weighs each parsed directory on this program's own heap.
func indexMemory(b *bench) error {
	const name, mostBytes = "Index memory per entry, less its name", 64
	f := b.newFiles(b.largeEntries)
	var names int64
	for i := range f.entries {
		path, _ := f.file(i)
		names += int64(len(path))
	}
	perEntry := func(size int64) float64 { return float64(size-names) / float64(f.entries) }

	theirs, err := heapOf(func() (*openZip, error) {
		directory, err := zip.NewReader(bytes.NewReader(f.zip), f.zip.Size())
		if err != nil {
			return nil, err
		}
		return &openZip{files: directory.File, byName: indexByName(directory)}, nil
	})
	if err != nil {
		return err
	}
	b.report.figure(name, pages, number(perEntry(theirs))+" B", "", false)

	ours, err := heapOf(func() (*catalog.Table, error) {
		limits := service.DefaultLimits()
		directory, err := rangezip.ReadDirectory(b.ctx, &byterange.Overlay{Data: f.zip}, f.zip.Size(),
			catalog.Limits{Entries: limits.Entries, DirectoryBytes: limits.DirectoryBytes}, budget.Weightless)
		if err == nil {
			directory.Sorted() // A listing adds this.
		}
		return directory, err
	})
	if err != nil {
		return err
	}
	b.report.figure(name, "Ours", number(perEntry(ours))+" B", fmt.Sprintf("under %d B", mostBytes), perEntry(ours) < mostBytes)
	runtime.KeepAlive(f)
	return nil
}

// heapOf returns the memory that is freed by dropping what build returns.
func heapOf[T any](build func() (*T, error)) (int64, error) {
	live := func() int64 {
		runtime.GC()
		runtime.GC() // Pools empty in two steps.
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	built, err := build()
	with := live()
	runtime.KeepAlive(built)
	return with - live(), err
}

func tenfoldBytes(b *bench) error {
	within := peakUnder(viaMCP, budget.DefaultLimits().Memory)
	ways := []way{mcpWay()}
	small, large := b.newLog(b.logSegments), b.newLog(10*b.logSegments)
	var tails []results
	for _, log := range []*bigLog{small, large} {
		first := firstTail(log, ways, within)
		if log == large {
			first.summary.way = viaMCP
		}
		all, err := b.playLog(log, zip.Deflate, first,
			b.windowStep(log, smallWindow, ways, requestsAtMost(viaMCP, 1), fetchesUnder(viaMCP, windowBytes), within))
		if err != nil {
			return err
		}
		tails = append(tails, all[0])
	}
	b.growth(binarySize(small.size())+" to "+binarySize(large.size()), tails[0], tails[1])

	_, err := b.playLog(large, zip.Store, step{name: "First tail of a stored " + large.String(), cold: true, ways: ways, query: same(large.tail()), least: work{trips: 1}, goals: []goal{within}})
	return err
}

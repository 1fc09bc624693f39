package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
)

const mostCallers = 256

// throughput reads random small files of an archive whose directory is cached:
// first files that were not read before, and then the same ones again.
func throughput(b *bench) (err error) {
	b.setLink(bucket.Link{})
	f := b.newFiles(b.largeEntries)
	s := b.newScenario(f.zip)
	defer func() { err = errors.Join(err, s.close()) }()
	ways := []way{baseline(pages), grpcWay(), readTextWay(), mcpWay()}

	pick, picked := b.picks(f), 0
	next := func(n int) []query {
		batch := make([]query, n)
		for i := range batch {
			batch[i], picked = pick(picked), picked+1
		}
		return batch
	}
	// The first read loads the directory, and the others open the connections.
	first, opening := next(1), next(mostCallers)
	if err := s.prime(first[0], ways...); err != nil {
		return err
	}
	for _, w := range ways {
		if _, err := s.readers[w.name].crowd(mostCallers, opening); err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
	}

	for _, callers := range []int{1, 16, mostCallers} {
		batches := make([][]query, b.runs)
		for run := range batches {
			batches[run] = next(b.reads)
		}
		ran := map[string]int{} // A slow way repeats only the batches that it got to.
		for _, files := range []string{"new files", "files read before"} {
			latencies := map[string][]time.Duration{}
			var contenders []contender
			for _, w := range ways {
				r := s.readers[w.name]
				contenders = append(contenders, contender{w.name, func(run int) func(*trial) error {
					return func(t *trial) error {
						times, err := r.crowd(callers, batches[run%cmp.Or(ran[w.name], b.runs)])
						t.stop()
						latencies[w.name] = append(latencies[w.name], times...)
						return err
					}
				}, r.peak})
			}
			rs, err := b.measure(contenders...)
			if err != nil {
				return err
			}
			p99 := map[string]time.Duration{}
			for _, r := range rs {
				times := slices.Sorted(slices.Values(latencies[r.name]))
				p99[r.name], ran[r.name] = times[len(times)*99/100], len(r.times)
			}
			b.report.rates(fmt.Sprintf("%d at once; %s", callers, files), rs, b.reads, p99)
		}
	}
	return nil
}

// crowd shares queries among callers, checks each answer and returns its time.
func (r *reader) crowd(callers int, queries []query) ([]time.Duration, error) {
	times, errs := make([]time.Duration, len(queries)), make([]error, callers)
	var taken atomic.Int64
	var all sync.WaitGroup
	for caller := range callers {
		all.Go(func() {
			for errs[caller] == nil {
				i := int(taken.Add(1)) - 1
				if i >= len(queries) {
					return
				}
				t := startTrial()
				err := r.ask(t, r.job, queries[i])
				t.stop()
				if err == nil {
					err = t.check(queries[i].want)
				}
				times[i], errs[caller] = t.elapsed, err
			}
		})
	}
	all.Wait()
	return times, cmp.Or(errs...)
}

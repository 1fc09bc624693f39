package main

import (
	"cmp"
	"errors"
	"fmt"

	"gitlab.com/artifact-proxy/artifact-proxy/test/bucket"
	"gitlab.com/artifact-proxy/artifact-proxy/test/fakegitlab"
)

// A way is a means to get answers from an archive: a baseline, or one of ours.
type way struct {
	name    string
	start   func(*bench) (*reader, error)
	storage fakegitlab.Storage
}

// A reader is a running way.
type reader struct {
	ask   func(*trial, job, query) error
	peak  func() int64
	close func() error

	// job is the last one that it was given.
	job job
}

// A step is one piece of work on an archive, and so one block of rows.
type step struct {
	name string
	// cold gives each run a new job. Otherwise each way keeps its last one, and a
	// way that has had none first answers the first query untimed.
	cold bool
	// yardstick, if set, is the baseline. Otherwise the first way is.
	yardstick *contender
	ways      []way
	query     func(run int) query
	least     work
	goals     []goal
	// headline, if set, is the step's title in the chart.
	headline string
	// summary, if set, puts one of its rows in the summary.
	summary summaryRow
}

// A scenario holds the readers of one archive. Each has a process of its own,
// which keeps its caches from step to step.
type scenario struct {
	*bench
	archive  bucket.Object
	readers  map[string]*reader
	answers  map[query]digest
	priorJob int64
}

func (b *bench) newScenario(archive bucket.Object) *scenario {
	return &scenario{bench: b, archive: archive, readers: map[string]*reader{}, answers: map[query]digest{}, priorJob: b.lastJob}
}

func (s *scenario) close() (err error) {
	for _, r := range s.readers {
		err = errors.Join(err, r.close())
	}
	s.eraseJobs(s.priorJob)
	return err
}

// play measures and reports steps, and returns the results of each.
func (b *bench) play(archive bucket.Object, steps ...step) (all []results, err error) {
	s := b.newScenario(archive)
	defer func() { err = errors.Join(err, s.close()) }()
	for _, st := range steps {
		rs, err := s.step(st)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", st.name, err)
		}
		b.record(st, rs)
		all = append(all, rs)
	}
	return all, nil
}

// compare measures and reports contenders that need no scenario. Of st it uses what
// describes the block.
func (b *bench) compare(st step, contenders ...contender) error {
	rs, err := b.measure(contenders...)
	if err != nil {
		return fmt.Errorf("%s: %w", st.name, err)
	}
	b.record(st, rs)
	return nil
}

func (b *bench) record(st step, rs results) {
	b.report.times(st.name, rs, b.limit(st.least), st.goals...)
	if st.headline != "" {
		b.report.headlines = append(b.report.headlines, headline{st.headline, rs})
	}
	if st.summary.way != "" {
		b.report.summarise(cmp.Or(st.summary.title, st.name), rs.of(st.summary.way), rs[0], st.goals)
	}
}

func (s *scenario) step(st step) (results, error) {
	var contenders []contender
	if st.yardstick != nil {
		contenders = append(contenders, *st.yardstick)
	}
	for _, w := range st.ways {
		if !st.cold && s.readers[w.name] == nil {
			if err := s.prime(st.query(0), w); err != nil {
				return nil, err
			}
		}
		r, err := s.reader(w)
		if err != nil {
			return nil, err
		}
		contenders = append(contenders, contender{w.name, func(run int) func(*trial) error {
			if st.cold {
				r.job = s.newJob(s.archive, w.storage)
			}
			q := st.query(run)
			return func(t *trial) error {
				if err := r.ask(t, r.job, q); err != nil {
					return err
				}
				return s.check(q, t.digest)
			}
		}, r.peak})
	}
	return s.measure(contenders...)
}

// check compares an answer with the known one, or else with the first way's.
func (s *scenario) check(q query, got digest) error {
	if q.want != (digest{}) {
		return got.check(q.want)
	}
	if _, asked := s.answers[q]; !asked {
		s.answers[q] = got
	}
	return got.check(s.answers[q])
}

// reader starts w on first use, and opens its connections by reading another archive.
func (s *scenario) reader(w way) (*reader, error) {
	if r := s.readers[w.name]; r != nil {
		return r, nil
	}
	r, err := w.start(s.bench)
	if err != nil {
		return nil, fmt.Errorf("starting %s: %w", w.name, err)
	}
	s.readers[w.name] = r
	if err := r.ask(startTrial(), s.newJob(s.warmUp.zip, w.storage), s.warmUp.read(0)); err != nil {
		return nil, fmt.Errorf("warming up %s: %w", w.name, err)
	}
	r.job = s.newJob(s.archive, w.storage)
	return r, nil
}

// prime has each way answer q about its job, untimed.
func (s *scenario) prime(q query, ways ...way) error {
	for _, w := range ways {
		r, err := s.reader(w)
		if err == nil {
			err = r.ask(startTrial(), r.job, q)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

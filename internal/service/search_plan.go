package service

import (
	"context"
	"runtime"

	"golang.org/x/sync/semaphore"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/rangezip"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

const (
	// Neighbouring files are fetched in one range of at most batchBytes, across
	// gaps that take less time to download than to ask around.
	batchBytes = 1 << 20
	batchGap   = 128 << 10
	// These bound a task's work, so that all cores get some.
	batchContent = 16 << 20
	batchFiles   = 4096

	// A search starts with few tasks, since it may well end in the first, and
	// adds one for each that it finishes.
	firstTasks = 4
	maxTasks   = 16

	// A search of up to smallSearch bytes of content needs no turn and little memory.
	smallSearch       = 16 << 20
	smallSearchMemory = 8 << 20
	largeSearchMemory = 40 << 20

	// maxWorkers match more than any number of inflaters can feed them.
	maxWorkers = 8
	// findingsMemory is what a task may have found and not yet reported.
	findingsMemory = 512 << 10
)

// A plan cuts a search into tasks and starts each when there is room for it.
// Room is given in order, so the task being reported never waits for a later one.
type plan struct {
	*search
	tasks chan *task
	err   error // Valid once tasks is closed.

	turns  *semaphore.Weighted
	memory *semaphore.Weighted

	// Used by the planning goroutine.
	content   int64
	allowance int64
	// Used by the reporting goroutine.
	heldBack int64
}

func (s *search) startPlan(ctx context.Context) (*plan, error) {
	if err := s.lease.Reserve(ctx, smallSearchMemory); err != nil {
		return nil, err
	}
	p := &plan{
		search: s, tasks: make(chan *task, maxTasks), allowance: smallSearchMemory, heldBack: maxTasks - firstTasks,
		turns: semaphore.NewWeighted(maxTasks), memory: semaphore.NewWeighted(largeSearchMemory),
	}
	p.turns.TryAcquire(p.heldBack)
	p.memory.TryAcquire(largeSearchMemory - p.allowance)
	s.running.Go(func() {
		defer close(p.tasks)
		p.err = guard(func() error { return p.run(ctx) })
	})
	return p, nil
}

func (p *plan) finished(t *task) {
	extra := min(p.heldBack, 1)
	p.heldBack -= extra
	p.turns.Release(1 + extra)
	p.memory.Release(t.memory)
}

func (p *plan) run(ctx context.Context) error {
	t := p.newTask()
	for number := p.start.entry; number < p.archive.Len(); number++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		if !p.glob.matches(p.archive.Name(number)) {
			continue
		}
		m := p.archive.member(number)
		if m.Type == rangezip.TypeDirectory {
			continue
		}
		skip := p.skipReason(m)
		if !t.hasRoomFor(m, skip) {
			if err := p.launch(ctx, t); err != nil {
				return err
			}
			t = p.newTask()
		}
		t.add(m, skip)
	}
	return p.launch(ctx, t)
}

// skipReason says why m is not to be read at all, if so.
func (p *plan) skipReason(m member) pb.SkipReason {
	switch {
	case m.Type != rangezip.TypeFile, m.Unreadable() != "":
		return pb.SkipReason_SKIP_REASON_UNSUPPORTED
	case p.rules.Excludes(m.path):
		return pb.SkipReason_SKIP_REASON_EXCLUDED
	}
	return pb.SkipReason_SKIP_REASON_UNSPECIFIED
}

func (p *plan) newTask() *task {
	return &task{search: p.search, workers: 1, findings: make(chan []finding)}
}

func (t *task) hasRoomFor(m member, skip pb.SkipReason) bool {
	if len(t.files) == batchFiles {
		return false
	}
	return skip != pb.SkipReason_SKIP_REASON_UNSPECIFIED || t.end == 0 ||
		m.Start-t.end <= batchGap && m.End-t.start <= batchBytes && t.content+m.Size <= batchContent
}

func (t *task) add(m member, skip pb.SkipReason) {
	t.files = append(t.files, plannedFile{number: m.number, skip: skip})
	if skip != pb.SkipReason_SKIP_REASON_UNSPECIFIED {
		return
	}
	if t.end == 0 {
		t.start = m.Start
	}
	t.end = m.End
	t.content += m.Size
	if m.Size > batchContent {
		t.workers = min(runtime.GOMAXPROCS(0), maxWorkers)
	}
	if m.Size > rangezip.SmallFile {
		t.memory = max(t.memory, text.SearchMemory(t.workers))
	} else {
		t.memory = max(t.memory, m.Size)
	}
}

func (p *plan) launch(ctx context.Context, t *task) error {
	if p.content += t.content; p.content > smallSearch && p.allowance == smallSearchMemory {
		if err := p.becomeLarge(ctx); err != nil {
			return err
		}
	}
	t.memory = min(t.memory+t.batchLen()+passMemory+findingsMemory, p.allowance)
	if err := p.turns.Acquire(ctx, 1); err != nil {
		return err
	}
	if err := p.memory.Acquire(ctx, t.memory); err != nil {
		return err
	}
	p.running.Go(func() {
		defer close(t.findings)
		t.err = guard(func() error { return t.run(ctx) })
	})
	p.tasks <- t // It has room for every task that has a turn.
	return nil
}

// becomeLarge waits for one of the service's turns at a large search. They are
// few, so that such searches leave processors and memory for everyone else.
func (p *plan) becomeLarge(ctx context.Context) error {
	leave, err := p.searches.enter(ctx, p.limits.Wait, "large searches (--max-searches)")
	if err != nil {
		return err
	}
	p.atEnd(leave)
	more := min(largeSearchMemory, p.limits.Memory/4) - p.allowance
	if err := p.lease.Reserve(ctx, more); err != nil {
		return err
	}
	p.allowance += more
	p.memory.Release(more)
	return nil
}

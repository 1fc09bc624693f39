package sweep

import (
	"context"
	"sync"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/archive"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/fault"
)

const (
	// These bound a task's work, so that all cores get some.
	batchContent = 16 << 20
	batchSteps   = 2048
	// Each of these may have cost a request, so they are reported sooner.
	probedSteps = 64
	// stepMemory is a generous weight for a step in a task.
	stepMemory = 512

	// A sweep starts with few tasks, since it may well end in the first, and adds
	// one for each that it finishes.
	firstTasks = 4
	maxTasks   = 16
)

// A planner cuts a walk into tasks, and starts each when there is room for it.
type planner[T any] struct {
	selection *archive.Selection
	start     Start
	job       Job[T]

	tasks   chan *task[T]
	err     error // Valid once tasks is closed.
	running sync.WaitGroup
	// room holds a token for each task that may be started.
	room chan struct{}

	// These are used by the planning goroutine.
	next    *task[T]
	visited bool
	// This is used by the reporting goroutine.
	heldBack int
}

func newPlanner[T any](selection *archive.Selection, start Start, job Job[T]) *planner[T] {
	p := &planner[T]{
		selection: selection, start: start, job: job,
		tasks: make(chan *task[T], maxTasks), room: make(chan struct{}, maxTasks), heldBack: maxTasks - firstTasks,
	}
	for range firstTasks {
		p.room <- struct{}{}
	}
	p.next = newTask[T](selection.Funds())
	return p
}

func (p *planner[T]) finished(t *task[T]) {
	close(t.reported)
	p.room <- struct{}{}
	if p.heldBack > 0 {
		p.heldBack--
		p.room <- struct{}{}
	}
}

func (p *planner[T]) run(ctx context.Context) error {
	err := p.selection.Walk(ctx, p.start.Trail, p)
	if err == nil && len(p.next.steps) > 0 {
		return p.launch(ctx)
	}
	return err
}

// Visit implements [archive.Visitor].
func (p *planner[T]) Visit(ctx context.Context, step archive.Step) error {
	memory, reads := p.job.Memory(step)
	if !p.next.hasRoomFor(step, reads) {
		if err := p.launch(ctx); err != nil {
			return err
		}
	}
	p.next.add(step, memory, reads)
	resumes := !p.visited && p.start.Inside
	p.visited = true
	if resumes && reads {
		p.next.end = p.next.start // Its first bytes are not wanted.
		p.next.streams = true
	}
	if p.next.streams || step.Kind == archive.Probed && len(p.next.steps) >= probedSteps {
		return p.launch(ctx)
	}
	return nil
}

// Leave implements [archive.Visitor]. The archive is held until a task has been
// reported that follows all its steps.
func (p *planner[T]) Leave(ctx context.Context, release func(), urgent bool) {
	last := p.next
	last.afterwards = append(last.afterwards, release)
	// A failure is the context's, or is reported with the task.
	if p.launch(ctx) == nil && urgent {
		_ = last.awaitReport(ctx)
	}
}

// launch starts the task that is being filled.
func (p *planner[T]) launch(ctx context.Context) error {
	select {
	case <-p.room:
	case <-ctx.Done():
		return ctx.Err()
	}
	t := p.next
	p.next = newTask[T](p.selection.Funds())
	t.Lease = p.selection.Funds().Lease.Fork()
	p.tasks <- t // It has room for every task that has a token.

	// Bytes that are best read in order are fetched here, and any others by the task.
	serial := t.reads && t.first.Serial()
	t.err = fault.Guard(func() error {
		_, err := t.Reserve(ctx, t.memory())
		if err == nil && serial {
			err = t.fetch(ctx)
		}
		return err
	})
	if t.err != nil {
		close(t.out.ready)
		return t.err
	}
	p.running.Go(func() {
		defer close(t.out.ready)
		t.err = fault.Guard(func() error {
			if !serial && !t.streams {
				if err := t.fetch(ctx); err != nil {
					return err
				}
			}
			return t.run(ctx, p.job)
		})
	})
	if serial && t.streams {
		return t.awaitReport(ctx)
	}
	return nil
}

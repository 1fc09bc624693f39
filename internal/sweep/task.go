package sweep

import (
	"context"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/archive"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
)

// maxPending is the weight of the results that a task holds before it waits for
// them to be reported.
const maxPending = 256 << 10

// A task reads a run of neighbouring files, or streams one large one.
//
// It is the [budget.Budget] of its reads. Until it is the one being reported it only
// borrows, so the tasks behind that one can never keep it from its memory.
type task[T any] struct {
	*budget.Lease // Nil until it is launched.

	funds archive.Funds

	steps []archive.Step
	// These describe the steps that are read.
	reads      bool
	first      archive.Step
	start, end int64 // The span of their archive that holds them.
	content    int64
	most       int64 // The memory of the most demanding.
	streams    bool  // There is one, which is not fetched whole.
	batch      archive.Batch

	afterwards []func() // Called once it and all before it have finished.

	front, reported chan struct{} // Closed when its reporting starts, and ends.
	out             Output[T]
	err             error // Valid once out.ready is closed.
}

func newTask[T any](call archive.Funds) *task[T] {
	t := &task[T]{front: make(chan struct{}), reported: make(chan struct{})}
	// Each task has its own allowance, so that one that runs ahead cannot use up
	// that of the one being reported.
	t.funds, t.out.ready = archive.Funds{Allowance: call.Allowance.Another(t), Passing: true}, make(chan []T)
	return t
}

// Reserve implements [budget.Budget].
func (t *task[T]) Reserve(ctx context.Context, n int64) (release func(), err error) {
	select {
	case <-t.front:
	default:
		if release, ok := t.Borrow(n); ok {
			return release, nil
		}
		select {
		case <-t.front:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return t.Lease.Reserve(ctx, n)
}

// awaitReport waits until t has been reported and released.
func (t *task[T]) awaitReport(ctx context.Context) error {
	select {
	case <-t.reported:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t *task[T]) release() {
	if t.Lease != nil {
		t.Release()
	}
	for _, release := range t.afterwards {
		release()
	}
}

func (t *task[T]) hasRoomFor(step archive.Step, reads bool) bool {
	if len(t.steps) == batchSteps {
		return false
	}
	if !reads || !t.reads {
		return true
	}
	start, end := step.Span()
	return step.Beside(t.first) && start-t.end <= archive.BatchGap && end-t.start <= archive.BatchBytes && t.content+step.Size <= batchContent
}

func (t *task[T]) add(step archive.Step, memory int64, reads bool) {
	t.steps = append(t.steps, step)
	if !reads {
		return
	}
	start, end := step.Span()
	if !t.reads {
		t.reads, t.first, t.start = true, step, start
	}
	t.streams = end-start > archive.BatchBytes
	t.end = min(max(t.end, end), t.start+archive.BatchBytes)
	t.content += step.Size
	t.most = max(t.most, memory+step.Memory())
}

func (t *task[T]) memory() int64 {
	return t.end - t.start + t.most + int64(len(t.steps))*stepMemory + 2*min(maxPending, min(t.content, maxPending)*maxGrowth)
}

// maxGrowth is how many times its size the results of a small file can weigh.
const maxGrowth = 64

// fetch gets t's span. A damaged outer entry is not the fault of these files, and
// ends the sweep.
func (t *task[T]) fetch(ctx context.Context) (err error) {
	if t.end > t.start {
		t.batch, err = t.first.Prefetch(ctx, t.start, t.end)
	}
	return err
}

func (t *task[T]) run(ctx context.Context, job Job[T]) (err error) {
	for _, step := range t.steps {
		if t.reads && step.Beside(t.first) {
			step = step.From(t.batch)
		}
		if err = t.do(ctx, job, step); err != nil {
			break
		}
	}
	if flushErr := t.out.flush(ctx); err == nil {
		err = flushErr
	}
	return err
}

func (t *task[T]) do(ctx context.Context, job Job[T], step archive.Step) error {
	funds := t.funds
	funds.Lease = t.Part()
	defer funds.Lease.Release()
	return job.Do(ctx, step, funds, &t.out)
}

// An Output takes the results of one task's steps.
type Output[T any] struct {
	ready   chan []T
	pending []T
	weight  int64
}

// Put queues a result that holds about weight bytes, and waits for the report if
// much is queued.
func (o *Output[T]) Put(ctx context.Context, result T, weight int64) error {
	o.pending = append(o.pending, result)
	if o.weight += weight; o.weight < maxPending {
		return nil
	}
	return o.flush(ctx)
}

// Offer hands the queued results over if the report is waiting for them, so that a
// long file is reported as it goes.
func (o *Output[T]) Offer() {
	select {
	case o.ready <- o.pending:
		o.pending, o.weight = nil, 0
	default:
	}
}

func (o *Output[T]) flush(ctx context.Context) error {
	if len(o.pending) == 0 {
		return nil
	}
	select {
	case o.ready <- o.pending:
		o.pending, o.weight = nil, 0
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

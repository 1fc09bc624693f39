// Package sweep reads many files of an archive in few requests and on several
// goroutines, and reports what comes of them in the order in which they are stored.
//
// One goroutine walks the selection and cuts it into tasks, a goroutine for each task
// fetches and reads its files, and the caller's own goroutine reports task by task.
package sweep

import (
	"context"
	"sync"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/archive"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/fault"
)

// A Job is what a sweep does with each step. T is what comes of that.
type Job[T any] interface {
	// Memory returns what Do takes for a step beyond [archive.Member.Memory], and
	// reports whether it reads the step's bytes at all.
	Memory(step archive.Step) (n int64, reads bool)
	// Do works on one step. It is called from several goroutines. Its error ends the
	// sweep, after all that was put out before it has been reported.
	Do(ctx context.Context, step archive.Step, funds archive.Funds, out *Output[T]) error
	// Report takes the next results. Its error ends the sweep.
	Report(results []T) error
}

// A Start is where a sweep begins.
type Start struct {
	Trail archive.Trail
	// Inside is set if the job goes on in the middle of the file there.
	Inside bool
}

// Run does job for each step of selection. All its goroutines have ended when it returns.
func Run[T any](ctx context.Context, selection *archive.Selection, start Start, job Job[T]) error {
	ctx, cancel := context.WithCancel(ctx)
	p := newPlanner(selection, start, job)
	var planning sync.WaitGroup
	planning.Go(func() {
		defer close(p.tasks)
		p.err = fault.Guard(func() error { return p.run(ctx) })
	})
	var reporting *task[T]
	defer func() {
		cancel()
		planning.Wait()
		p.running.Wait()
		if reporting != nil {
			reporting.release()
		}
		for t := range p.tasks {
			t.release()
		}
		p.next.release()
	}()
	for reporting = range p.tasks {
		if err := report(reporting, job); err != nil {
			return err
		}
		reporting.release()
		p.finished(reporting)
		reporting = nil
	}
	return p.err
}

func report[T any](t *task[T], job Job[T]) error {
	close(t.front)
	for results := range t.out.ready {
		if err := job.Report(results); err != nil {
			return err
		}
	}
	return t.err
}

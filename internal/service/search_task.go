package service

import (
	"cmp"
	"context"
	"errors"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/cache"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/rangezip"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
	pb "gitlab.com/artifact-proxy/artifact-proxy/proto/artifactproxy/v1"
)

// A task searches a run of neighbouring files, or one large one.
type task struct {
	*search
	files      []plannedFile
	start, end int64 // The span of the archive that holds those to be read.
	content    int64
	workers    int
	memory     int64

	findings chan []finding
	err      error // Valid once findings is closed.

	pending       []finding
	pendingWeight int64
}

type plannedFile struct {
	number int
	skip   pb.SkipReason
}

// A finding is progress in a file, or the end of it.
type finding struct {
	number int
	text.Progress
	done bool
	skip pb.SkipReason
}

// scannedPerWeight stops a task that finds nothing some 256 MiB ahead of the report.
const scannedPerWeight = 1024

var errFirstMatch = errors.New("the file has a match")

// batchLen returns how much t fetches at once: nothing for a large file, which
// is streamed and may turn out to be binary.
func (t *task) batchLen() int64 {
	if t.end-t.start > batchBytes {
		return 0
	}
	return t.end - t.start
}

func (t *task) run(ctx context.Context) (err error) {
	view := *t.archive
	if n := t.batchLen(); n > 0 {
		// A damaged outer entry is not this batch's files' fault, and fails the call.
		if view.bytes, err = rangezip.Prefetch(ctx, view.bytes, t.start, n); err != nil {
			return err
		}
	}
	lease := t.cache.NewLease()
	defer lease.Release()
	// Each task has its own budget, so that one that runs ahead cannot use up that
	// of the one being reported. The report enforces the sum.
	budget := t.newBudget()
	for _, file := range t.files {
		var err error
		if file.skip == pb.SkipReason_SKIP_REASON_UNSPECIFIED {
			file.skip, err = t.searchFile(ctx, lease, view.member(file.number), budget)
		}
		switch {
		case errors.Is(err, rangezip.ErrCorrupt):
			file.skip = pb.SkipReason_SKIP_REASON_CORRUPT
		case errors.Is(err, rangezip.ErrUnsupported):
			file.skip = pb.SkipReason_SKIP_REASON_UNSUPPORTED
		case err != nil && !errors.Is(err, errFirstMatch):
			_ = t.flush(ctx) // What was found stands; err says why there is no more.
			return err
		}
		if err := t.note(ctx, finding{number: file.number, done: true, skip: file.skip}); err != nil {
			return err
		}
	}
	return t.flush(ctx)
}

func (t *task) searchFile(ctx context.Context, lease *cache.Lease, m member, budget *rangezip.Call) (skip pb.SkipReason, err error) {
	var file *rangezip.File
	if m.Size <= rangezip.SmallFile {
		// Caching every small file that a search reads would only evict what people read.
		file, err = rangezip.Open(m.archive.bytes, m.Entry, rangezip.NewIndex(0, func(int64) bool { return false }), budget)
	} else {
		file, err = t.openFile(ctx, lease, m, budget)
	}
	if err != nil {
		return skip, err
	}
	content, err := t.openContent(ctx, lease, m, file, 0)
	if err != nil {
		return skip, err
	}
	if class, _ := text.Classify(content.head, text.Encoding{}); class != text.Text {
		return pb.SkipReason_SKIP_REASON_BINARY, nil
	}
	var from text.Position
	if m.number == t.search.start.entry {
		from = t.search.start.Position
	}
	emit := func(progress text.Progress) error {
		if progress.SplitLine {
			skip = pb.SkipReason_SKIP_REASON_LONG_LINE
		}
		if t.req.GetFirstMatchOnly() && len(progress.Matches) > 0 {
			progress.Matches = progress.Matches[:1]
			return cmp.Or(t.note(ctx, finding{number: m.number, Progress: progress}), errFirstMatch)
		}
		return t.note(ctx, finding{number: m.number, Progress: progress})
	}
	if m.Size <= rangezip.SmallFile && !content.decompressed {
		err = t.pattern.SearchBytes(ctx, content.head, text.Input{From: from}, emit)
	} else {
		err = t.tracking(m.path, content.File, func() error { return t.stream(ctx, content, from, emit) })
	}
	if errors.Is(err, text.ErrBadPosition) {
		err = errBadCursor
	}
	return skip, err
}

func (t *task) stream(ctx context.Context, content content, from text.Position, emit func(text.Progress) error) error {
	const all = 1 << 60
	r, err := content.Open(ctx, min(from.Offset, all), all)
	if err != nil {
		return err
	}
	defer r.Close()
	input := text.Input{Head: content.head, From: from, Workers: t.workers, Budget: callBudget{budget.Unlimited, t.call}}
	return t.pattern.Search(ctx, r, input, func(progress text.Progress) error {
		if err := emit(progress); err != nil {
			return err
		}
		// A long file is reported as it goes, if the report is waiting for it.
		select {
		case t.findings <- t.pending:
			t.pending, t.pendingWeight = nil, 0
		default:
		}
		return nil
	})
}

// A callBudget takes memory from a call's lease.
type callBudget struct {
	budget.Budget
	call *call
}

func (b callBudget) Reserve(ctx context.Context, n int64) (func(), error) {
	return b.call.reserve(ctx, n)
}

// note queues f, and waits for the report if much is queued.
func (t *task) note(ctx context.Context, f finding) error {
	t.pending = append(t.pending, f)
	t.pendingWeight += f.Scanned / scannedPerWeight
	for i := range f.Matches {
		t.pendingWeight += matchBytes("", &f.Matches[i])
	}
	if t.pendingWeight < findingsMemory/2 {
		return nil
	}
	return t.flush(ctx)
}

func (t *task) flush(ctx context.Context) error {
	select {
	case t.findings <- t.pending:
		t.pending, t.pendingWeight = nil, 0
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

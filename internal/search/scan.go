package search

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/archive"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/catalog"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/seekable"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/sweep"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
)

const (
	// A file above parallelSize is matched on several goroutines, and maxWorkers
	// match more than any number of inflaters can feed them.
	parallelSize = 16 << 20
	maxWorkers   = 8
	// compressedGrowth is a usual ratio, by which a compressed file's size is guessed.
	compressedGrowth = 8
	// plainCopies of a small file are made at most, to match it as a person sees it.
	plainCopies = 3
	// scannedPerWeight stops a task that finds nothing some 256 MiB ahead of the report.
	scannedPerWeight = 1024
)

var errEnough = errors.New("the file has given all that is wanted")

// A finding is progress in a file, or the end of a step.
type finding struct {
	step *archive.Step
	text.Progress
	// lines is how many of the file's lines have been selected, these included.
	lines int64

	// These are set at the end. Without a cause the file was searched.
	done, wantsCount bool
	cause            error
	damage           seekable.Damage
}

// A scanner searches the files that a sweep comes to.
type scanner struct {
	query   Query
	pattern *text.Pattern
	from    Place
}

// Memory implements [sweep.Job].
func (s *scanner) Memory(step archive.Step) (n int64, reads bool) {
	return plainCopies * min(step.Size, seekable.Small), step.Type() == catalog.TypeFile && step.MayRead()
}

// Do implements [sweep.Job].
func (s *scanner) Do(ctx context.Context, step archive.Step, funds archive.Funds, out *sweep.Output[finding]) error {
	end := finding{step: &step, done: true, cause: step.Err, damage: step.Damage}
	switch {
	case step.Kind != archive.Selected:
	case step.Type() == catalog.TypeDirectory:
		return nil
	case step.Type() == catalog.TypeSymlink:
		end.cause = &archive.NotAFileError{IsLink: true}
	default:
		f := fileScan{scanner: s, step: &step, out: out}
		end.damage, end.cause = f.run(ctx, funds)
		if _, binary := errors.AsType[*archive.BinaryError](end.cause); end.cause != nil && !binary && !archive.IsOwnFault(end.cause) {
			return end.cause
		}
		end.lines, end.wantsCount = f.lines, s.query.Mode == text.CountOnly && (f.lines > 0 || s.query.CountAll && end.cause == nil)
	}
	return out.Put(ctx, end, 0)
}

// A fileScan is the search of one file.
type fileScan struct {
	*scanner
	step  *archive.Step
	out   *sweep.Output[finding]
	lines int64
}

func (f *fileScan) run(ctx context.Context, funds archive.Funds) (seekable.Damage, error) {
	file, err := f.step.OpenText(ctx, funds, f.query.Encoding, 0)
	if err != nil {
		return seekable.Undamaged, err
	}
	input := text.Input{Head: file.Start, Encoding: f.query.Encoding, Budget: funds.Allowance.Budget}
	if f.from.Position != (text.Position{}) && slices.Equal(f.step.Trail(), f.from.Trail) {
		input.From, f.lines = f.from.Position, f.from.Lines
	}
	if file.IsSmall() {
		err = f.pattern.SearchBytes(ctx, file.Start, input, func(p text.Progress) error { return f.emit(ctx, p) })
	} else {
		err = f.stream(ctx, file, input)
	}
	if errors.Is(err, errEnough) {
		return seekable.Undamaged, nil
	}
	damage, _ := file.Damage()
	return damage, f.step.Blame(err)
}

func (f *fileScan) stream(ctx context.Context, file archive.File, input text.Input) error {
	size := f.step.Size
	if file.Decompressed {
		size *= compressedGrowth
	}
	if input.Workers = 1; size > parallelSize {
		input.Workers = min(runtime.GOMAXPROCS(0), maxWorkers)
	}
	release, err := input.Budget.Reserve(ctx, text.SearchMemory(input.Workers))
	if err != nil {
		return err
	}
	defer release()
	r, err := file.Open(ctx, input.From.Offset, seekable.Rest)
	if err != nil {
		return err
	}
	defer r.Close()
	return f.pattern.Search(ctx, r, input, func(p text.Progress) error {
		defer f.out.Offer()
		return f.emit(ctx, p)
	})
}

// emit puts out what is wanted of p, and fails with errEnough if no more is.
func (f *fileScan) emit(ctx context.Context, p text.Progress) error {
	most, enough := f.query.MaxPerFile, false
	if f.query.OneMatchPerLine {
		p.Matches = slices.DeleteFunc(p.Matches, func(m text.Match) bool { return m.Continued })
	}
	weight := p.Scanned / scannedPerWeight
	for i := range p.Matches {
		if m := &p.Matches[i]; !m.Continued {
			if enough = most > 0 && f.lines >= most; enough {
				p.Matches = p.Matches[:i]
				break
			}
			f.lines++
		}
		weight += matchBytes("", &p.Matches[i])
	}
	if f.lines += p.Count; most > 0 && f.lines >= most {
		f.lines, enough = most, enough || !p.Next.Matched
	}
	err := f.out.Put(ctx, finding{step: f.step, Progress: p, lines: f.lines}, weight)
	if enough {
		return cmp.Or(err, errEnough)
	}
	return err
}

package text

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"
)

// searchBudget records what is spent.
type searchBudget struct {
	refusal error

	mu              sync.Mutex
	held, peak      int64
	turns, allTurns int64
}

func (b *searchBudget) add(counter *int64, n int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	*counter += n
	b.peak = max(b.peak, b.held)
}

func (b *searchBudget) Reserve(_ context.Context, n int64) (func(), error) {
	if b.refusal != nil {
		return nil, b.refusal
	}
	b.add(&b.held, n)
	return func() { b.add(&b.held, -n) }, nil
}

func (b *searchBudget) Borrow(n int64) (func(), bool) {
	release, err := b.Reserve(context.Background(), n)
	return release, err == nil
}

func (b *searchBudget) Turn(context.Context) (func(), error) {
	b.add(&b.turns, 1)
	b.add(&b.allTurns, 1)
	return func() { b.add(&b.turns, -1) }, nil
}

func TestSearchHoldsATurnOnlyWhileItComputes(t *testing.T) {
	line := strings.Repeat("a", 12_000) + "\n"
	content := []byte(strings.Repeat("b\n", 1000) + line)
	p := searchCompile(t, Query{Patterns: patterns(`b|[^b]{900}[^a]`)})
	p.sizes = blockSizes{block: 2048, line: 8192, overlap: 64}
	for _, inMemory := range []bool{false, true} {
		spent, steps := new(searchBudget), int64(0)
		emit := func(Progress) error {
			if steps++; spent.turns != 0 {
				t.Errorf("emits with %d turns held", spent.turns)
			}
			return nil
		}
		var err error
		if in := (Input{Budget: spent}); inMemory {
			err = p.SearchBytes(t.Context(), content, in, emit)
		} else {
			err = p.Search(t.Context(), bytes.NewReader(content), in, emit)
		}
		// The slow line alone takes several turns.
		if err != nil || spent.turns != 0 || spent.held != 0 || spent.allTurns < steps+2 {
			t.Errorf("took %d turns in %d steps, kept %d and %d bytes, and ended with %v", spent.allTurns, steps, spent.turns, spent.held, err)
		}
	}
}

func TestSlowPatternGetsOnInsideALongLine(t *testing.T) {
	p, line := searchCompile(t, Query{Patterns: patterns(`b[a-z]{1000}[a-y]{1000}`)}), strings.Repeat("a", maxExactLine/4)
	err := p.Search(t.Context(), strings.NewReader(line), Input{}, func(p Progress) error {
		if !p.SplitLine || !p.Next.InLine || p.Next.Offset == 0 {
			t.Errorf("the first step is %+v", p)
		}
		return errSearchStopped
	})
	if !errors.Is(err, errSearchStopped) {
		t.Error(err)
	}
}

func TestSearchStopsWithoutMemory(t *testing.T) {
	refusal := errors.New("no memory")
	in := Input{Budget: &searchBudget{refusal: refusal}}
	content := "hit\n" + strings.Repeat(".", 2*searchBlockSize)
	var next Position
	err := searchCompile(t, Query{Patterns: patterns("hit")}).Search(t.Context(), strings.NewReader(content), in, func(p Progress) error {
		next = p.Next
		return nil
	})
	if want := (Position{Offset: 4, Lines: 1}); !errors.Is(err, refusal) || next != want {
		t.Errorf("stopped at %+v with %v, want %+v and the refusal", next, err, want)
	}
}

// searchExpiringContext ends once it has been consulted often enough.
type searchExpiringContext struct {
	context.Context
	looks int
}

func (c *searchExpiringContext) Err() error {
	if c.looks--; c.looks < 0 {
		return context.DeadlineExceeded
	}
	return nil
}

func TestSearchNoticesItsContextInsideALine(t *testing.T) {
	p := searchCompile(t, Query{Patterns: patterns(`[^b]{900}$`)})
	ctx := &searchExpiringContext{t.Context(), 8}
	err := p.SearchBytes(ctx, bytes.Repeat([]byte("a"), 1<<20), Input{}, func(p Progress) error {
		t.Errorf("emitted %+v", p)
		return nil
	})
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("error = %v, want the context's", err)
	}
}

func TestSearchLeavesNoGoroutine(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r := strings.NewReader(strings.Repeat("some text\n", searchBlockSize))
	err := searchCompile(t, Query{Patterns: patterns(`\w{9}`)}).Search(ctx, r, Input{Workers: 4}, func(Progress) error {
		cancel()
		return nil
	})
	if !errors.Is(err, context.Canceled) || r.Len() == 0 {
		t.Errorf("error = %v with %d bytes unread, want an early cancellation", err, r.Len())
	}
}

func TestSearchBytesDoesNotAllocateWithoutAMatch(t *testing.T) {
	p, content := searchCompile(t, Query{Patterns: patterns("error|panic"), Before: 3, After: 3}), searchLog(2000, 3)
	allocs := testing.AllocsPerRun(1000, func() {
		if err := p.SearchBytes(t.Context(), content, Input{}, searchDiscard); err != nil {
			t.Fatal(err)
		}
	})
	if allocs > 0 {
		t.Errorf("%v allocations for each file", allocs)
	}
}

func TestDFAIsBuiltOnlyForMuchWorkAndSparesRegexp(t *testing.T) {
	content := append(searchLog(4*dfaAfter, 50), "\xff\xe2\x82 e\x00123456789\r\n1%\rf123456789\n"...)
	for _, pattern := range []string{`[a-f]\d{9}`, `(?i)^\W+E\d+$`, `\w{20}|.[ab]\d{7}\b`} {
		q := Query{Patterns: patterns(pattern)}
		p := searchCompile(t, q)
		if searchAll(t, searchInMemory(p, searchFile{content: content[:dfaAfter/2]})); p.dfa.built.Load() != nil {
			t.Errorf("%s: a small search built a DFA", pattern)
		}
		f := searchFile{content: content}
		if searchCompare(t, q, f, maxExactLine, searchAll(t, searchInMemory(p, f))); p.dfa.built.Load() == nil {
			t.Fatalf("%s: a large search built no DFA", pattern)
		}
		p.dfa.untilDue.Store(dfaAfter)
		if searchAll(t, searchInMemory(p, f)); p.dfa.untilDue.Load() < dfaAfter-100 {
			t.Errorf("%s: regexp still rejected %d bytes", pattern, dfaAfter-p.dfa.untilDue.Load())
		}
	}
}

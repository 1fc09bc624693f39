package search

import (
	"errors"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/archive"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/seekable"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/text"
)

const (
	// A result costs resultBytes of [Page.Bytes] beyond its text, and a line of
	// context contextLineBytes.
	resultBytes      = 64
	contextLineBytes = 32
	// spanBytes is what a span weighs. A whole line can have very many.
	spanBytes = 16
	// sendBytes of results are sent at once.
	sendBytes = 256 << 10
)

// A report accepts findings in order, until its page is full.
type report struct {
	page Page
	send func(Results) error

	at      Place
	summary Summary
	found   bool

	// The file in progress has been counted if inFile is set, and its gaps are in noted.
	inFile bool
	noted  map[archive.GapKind]bool

	results, bytes int64 // Accepted in this page.
	unsent         Results
	unsentWeight   int64
}

// Report implements sweep.Job.
func (r *report) Report(findings []finding) error {
	for i := range findings {
		add := r.addProgress
		if findings[i].done {
			add = r.addEnd
		}
		if err := add(&findings[i]); err != nil {
			return err
		}
	}
	return r.flush(1)
}

// flush sends what is unsent, if it weighs at least least.
func (r *report) flush(least int64) error {
	if r.unsentWeight < least {
		return nil
	}
	return r.send(r.takeUnsent())
}

func (r *report) takeUnsent() Results {
	unsent := r.unsent
	r.unsent, r.unsentWeight = Results{}, 0
	return unsent
}

// accept counts a result against the page. Stopping only at one that does not fit
// means that a cursor is never for nothing.
func (r *report) accept(cost int64) error {
	if r.page.Results > 0 && r.results == r.page.Results || r.page.Bytes > 0 && r.results > 0 && r.bytes+cost > r.page.Bytes {
		return ErrPageFull
	}
	r.results, r.bytes = r.results+1, r.bytes+cost
	r.unsent.Bytes += cost
	r.unsentWeight += cost
	return nil
}

func (r *report) countFile() {
	if !r.inFile {
		r.inFile = true
		r.summary.Files++
	}
}

func (r *report) addProgress(f *finding) error {
	if r.page.Scanned > 0 && r.summary.Bytes >= r.page.Scanned {
		return seekable.ErrInflateLimit
	}
	trail := f.step.Trail()
	for i := range f.Matches {
		m := &f.Matches[i]
		if err := r.accept(matchBytes(f.step.Path, m)); err != nil {
			return err
		}
		r.enter(f)
		r.unsent.Matches = append(r.unsent.Matches, Match{Path: f.step.Path, Match: *m})
		r.unsentWeight += int64(len(m.Spans)) * spanBytes
		if r.at.Trail, r.at.Position, r.found = trail, m.Next, true; !m.Continued {
			r.at.Lines++
		}
		if err := r.flush(sendBytes); err != nil {
			return err
		}
	}
	r.enter(f)
	r.summary.Bytes += f.Scanned
	r.at, r.found = Place{Trail: trail, Position: f.Next, Lines: f.lines}, r.found || f.Count > 0
	return nil
}

// enter counts the file and the gaps of f as soon as any of f is accepted. The next
// page starts further on, and may not meet them.
func (r *report) enter(f *finding) {
	r.countFile()
	r.note(f.step.Path, archive.GapLongLine, f.SplitLine)
	r.note(f.step.Path, archive.GapInvalidBytes, f.InvalidBytes)
	r.note(f.step.Path, archive.GapUTF16, f.NULs)
}

// note counts a gap of the file in progress once, if it has it.
func (r *report) note(path string, kind archive.GapKind, has bool) {
	if has && !r.noted[kind] {
		if r.noted == nil {
			r.noted = map[archive.GapKind]bool{}
		}
		r.noted[kind] = true
		r.summary.Gaps.Add(path, kind)
	}
}

func (r *report) addEnd(f *finding) error {
	step, gaps := f.step, &r.summary.Gaps
	if f.wantsCount {
		if err := r.accept(resultBytes + int64(len(step.Path))); err != nil {
			return err
		}
		r.unsent.Counts = append(r.unsent.Counts, Count{Path: step.Path, Lines: f.lines})
	}
	switch binary, isBinary := errors.AsType[*archive.BinaryError](f.cause); {
	case step.Kind == archive.Passed:
		gaps.AddArchive(*step)
	case isBinary && binary.IsArchive && step.Entered:
	case isBinary:
		gaps.Add(step.Path, archive.GapBinary)
		if binary.IsArchive {
			gaps.AddArchive(*step)
		} else if binary.OnlyNUL {
			gaps.Add(step.Path, archive.GapNUL)
		}
	case f.cause != nil:
		gaps.AddFailure(step.Path, f.cause)
	case step.Kind == archive.Selected:
		r.countFile()
	}
	gaps.AddDamage(step.Path, f.damage)
	r.at, r.inFile, r.noted = Place{Trail: step.Next()}, false, nil
	return r.flush(sendBytes)
}

// matchBytes returns what match costs of [Page.Bytes].
func matchBytes(path string, match *text.Match) int64 {
	n := resultBytes + len(path) + len(match.Text)
	for _, lines := range [...][]text.Line{match.Before, match.After} {
		for _, line := range lines {
			n += contextLineBytes + len(line.Text)
		}
	}
	return int64(n)
}

package text

import (
	"context"
	"fmt"
	"io"
	"runtime/debug"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
)

// Input describes the file that a [Pattern] searches.
type Input struct {
	Head     []byte // the file's first bytes, for its byte-order mark
	Encoding Encoding
	From     Position
	Workers  int // the most goroutines that match at once; at least one is used

	// Budget, if set, gives the turns on which blocks are scanned, and the memory
	// that a long line needs beyond [SearchMemory]. Its error ends the search.
	Budget budget.Budget
}

// SearchMemory returns the most that the buffers of a [Pattern.Search] hold
// without asking [Input.Budget].
func SearchMemory(workers int) int64 {
	const (
		hitSize = 40
		// A block's bytes, and its hits. At worst each byte decodes to three: in the
		// filter's view, in a decoded line, and in that line's text.
		perBlock = searchBlockSize + maxBlockHits*hitSize + 3*3*searchBlockSize
	)
	return int64(max(workers, 1)+1)*perBlock + searchBlockSize
}

// Search reports the selected lines of r, which starts at in.From.Offset. Lines
// end at line feeds, and are matched as a person sees them: decoded, and without
// escape sequences, NULs or carriage returns at their ends. Within a line, a run
// of carriage returns counts as one, and ^ and $ match beside it.
//
// Search calls r and emit on the calling goroutine only, and holds no turn there
// meanwhile. It emits in order, once for each block at least, and returns emit's
// error unchanged. If r fails, it reports the matches in the whole lines before
// the failure, with such context as there is, and returns r's error unchanged.
func (p *Pattern) Search(ctx context.Context, r io.Reader, in Input, emit func(Progress) error) error {
	if err := in.From.check(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	reporter, mark := p.newReporter(ctx, &in)
	s := &streamSearch{
		reporter: reporter,
		emit:     emit,
		source:   r,
		workers:  max(in.Workers, 1),
		offset:   reporter.at.Offset,
	}
	s.long.Pattern = p
	defer func() {
		cancel()
		for _, scan := range s.scans {
			<-scan.done
			p.blocks.Put(scan.block)
		}
		s.long.release()
	}()
	s.fill(make([]byte, mark))
	return s.run(ctx)
}

// SearchBytes is [Pattern.Search] for a whole file in memory, of at most 1 MiB.
// It ignores in.Head and in.Workers. It starts no goroutine, and allocates next
// to nothing unless a line matches.
func (p *Pattern) SearchBytes(ctx context.Context, content []byte, in Input, emit func(Progress) error) error {
	if in.From.check() != nil || in.From.InLine || in.From.searched() > int64(len(content)) {
		return ErrBadPosition
	}
	in.Head = content
	r, _ := p.newReporter(ctx, &in)
	b := p.blocks.Get().(*block)
	defer func() {
		b.data, b.line.raw, b.line.runs = nil, nil, visibleRuns{}
		p.blocks.Put(b)
	}()
	for {
		if err := ctx.Err(); err != nil {
			return err
		}
		rest := content[r.at.Offset:]
		end := len(rest)
		if end > p.sizes.block {
			if end = r.enc.lastLineEnd(rest[:p.sizes.block]); end < 0 {
				end = r.enc.lineEndIn(rest, 0)
			}
		}
		var err error
		if end > p.sizes.block {
			err = r.reportLongLine(rest[:end], end == len(rest), emit)
		} else {
			b.load(&r, rest[:end], r.at.Offset)
			b.last = end == len(rest)
			err = r.report(b, emit)
		}
		if err != nil || end == len(rest) {
			return err
		}
	}
}

// A streamSearch reads blocks, has other goroutines scan them meanwhile, and
// reports them in order.
type streamSearch struct {
	reporter
	emit    emitFunc
	source  io.Reader
	readErr error // why source gives no more
	workers int

	carry  []byte // read, but in no block yet; less than a block
	offset int64  // of carry in the file
	scans  []*blockScan
	long   longLine
}

// A blockScan is a block on its way through a goroutine.
type blockScan struct {
	block    *block
	done     chan struct{}
	err      error
	panicked string
}

func (s *streamSearch) run(ctx context.Context) error {
	if s.at.InLine {
		if err := s.searchLongLine(ctx); err != nil {
			return err
		}
	}
	for {
		if err := ctx.Err(); err != nil {
			return err
		}
		b := s.readBlock()
		if b.last || len(b.data) > 0 {
			last := b.last
			if err := s.startScan(b); err != nil {
				return err
			}
			if last {
				return s.reportScans(0)
			}
			continue
		}
		s.pattern.blocks.Put(b)
		if err := s.reportScans(0); err != nil {
			return err
		}
		if s.readErr != nil {
			if err := s.finish(s.emit); err != nil {
				return err
			}
			return s.readErr
		}
		if err := s.searchLongLine(ctx); err != nil {
			return err
		}
	}
}

// fill reads until p is full or readErr is set. Unlike io.ReadFull, it keeps the
// end of the source apart from the source's own io.ErrUnexpectedEOF.
func (s *streamSearch) fill(p []byte) (n int) {
	for n < len(p) && s.readErr == nil {
		var read int
		read, s.readErr = s.source.Read(p[n:])
		n += read
	}
	return n
}

func (s *streamSearch) atEOF() bool {
	return s.readErr == io.EOF
}

// readBlock returns the next whole lines. There are none if the source has
// failed or the next line is longer than a block.
func (s *streamSearch) readBlock() *block {
	b := s.pattern.blocks.Get().(*block)
	if b.buf == nil {
		b.buf = make([]byte, s.pattern.sizes.block)
	}
	n := copy(b.buf, s.carry)
	n += s.fill(b.buf[n:])
	end := n
	if !s.atEOF() {
		end = s.enc.lineStartIn(b.buf, n)
	}
	b.load(&s.reporter, b.buf[:end], s.offset)
	b.last = s.atEOF()
	s.carry = append(s.carry[:0], b.buf[end:n]...)
	s.offset += int64(end)
	return b
}

// startScan hands b to a goroutine as soon as fewer than workers have a block.
func (s *streamSearch) startScan(b *block) error {
	if err := s.reportScans(s.workers - 1); err != nil {
		s.pattern.blocks.Put(b)
		return err
	}
	scan := &blockScan{block: b, done: make(chan struct{})}
	s.scans = append(s.scans, scan)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				scan.panicked = fmt.Sprintf("%v\n%s", cause, debug.Stack())
			}
			b.work.rest()
			close(scan.done)
		}()
		scan.err = b.scan()
	}()
	return nil
}

// reportScans reports the finished scans that are next in order, and waits for
// others until at most leave remain.
func (s *streamSearch) reportScans(leave int) error {
	for len(s.scans) > 0 {
		scan := s.scans[0]
		select {
		case <-scan.done:
		default:
			if len(s.scans) <= leave {
				return nil
			}
			<-scan.done
		}
		if scan.panicked != "" {
			panic(scan.panicked) // Here the caller can recover from it.
		}
		if scan.err != nil {
			return scan.err
		}
		if err := s.report(scan.block, s.emit); err != nil {
			return err
		}
		s.scans = s.scans[1:]
		s.pattern.blocks.Put(scan.block)
	}
	return nil
}

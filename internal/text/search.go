package text

import (
	"context"
	"fmt"
	"io"
	"runtime/debug"
)

// Input describes the stream that [Pattern.Search] reads.
type Input struct {
	Head    []byte // the file's first bytes, for [EncodingOf]
	From    Position
	Workers int // the most goroutines that match at once; at least one is used

	// Reserve, if set, is asked for the memory that a long line needs beyond
	// [SearchMemory]. Its error ends the search.
	Reserve func(n int64) (release func(), err error)
}

// SearchMemory returns the most that the buffers of a [Pattern.Search] hold
// without a call to [Input.Reserve].
func SearchMemory(workers int) int64 {
	const (
		hitSize = 32
		// A block's bytes, its UTF-16 decoded, a line of invalid bytes replaced, and its hits.
		perBlock = searchBlockSize + searchBlockSize*3/2 + searchBlockSize*3 + maxBlockHits*hitSize
	)
	return int64(max(workers, 1)+1)*perBlock + searchBlockSize
}

// Search reports each line that matches in r, which starts at in.From.Offset.
// Lines are matched as plain text: decoded, and without colour codes or their
// line ending.
//
// Search calls r, emit and in.Reserve on the calling goroutine only. It emits in
// order, once for each block at least, and returns emit's error unchanged. If r
// fails, it reports the matches in the whole lines before the failure, with such
// context as there is, and returns r's error unchanged.
func (p *Pattern) Search(ctx context.Context, r io.Reader, in Input, emit func(Progress) error) error {
	if err := in.From.check(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	reporter, mark := p.newReporter(in.Head, in.From)
	s := &streamSearch{
		reporter: reporter,
		emit:     emit,
		source:   r,
		workers:  max(in.Workers, 1),
		offset:   reporter.at.Offset,
		searched: in.From.searched(),
		long:     longLine{reserve: in.Reserve},
	}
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
// It starts no goroutine, and allocates next to nothing unless a line matches.
func (p *Pattern) SearchBytes(ctx context.Context, content []byte, from Position, emit func(Progress) error) error {
	if from.check() != nil || from.InLine || from.searched() > int64(len(content)) {
		return ErrBadPosition
	}
	r, _ := p.newReporter(content, from)
	b := p.blocks.Get().(*block)
	defer func() {
		b.data = nil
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
				end = lineEndIn(r.enc, rest, 0)
			}
		}
		b.load(r.enc, rest[:end], r.at.Offset, from.searched())
		b.last = end == len(rest)
		if err := r.report(ctx, b, emit); err != nil || b.last {
			return err
		}
	}
}

// A streamSearch reads blocks, has other goroutines scan them meanwhile, and
// reports them in order.
type streamSearch struct {
	reporter
	emit     emitFunc
	source   io.Reader
	readErr  error // why source gives no more
	workers  int
	searched int64 // lines before this offset are only context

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
			if err := s.startScan(ctx, b); err != nil {
				return err
			}
			if last {
				return s.reportScans(ctx, 0)
			}
			continue
		}
		s.pattern.blocks.Put(b)
		if err := s.reportScans(ctx, 0); err != nil {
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
	return s.readErr == io.EOF //nolint:errorlint // A wrapped io.EOF is a failure.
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
		end = lineStartIn(s.enc, b.buf, n)
	}
	b.load(s.enc, b.buf[:end], s.offset, s.searched)
	b.last = s.atEOF()
	s.carry = append(s.carry[:0], b.buf[end:n]...)
	s.offset += int64(end)
	return b
}

// startScan hands b to a goroutine as soon as fewer than workers have a block.
func (s *streamSearch) startScan(ctx context.Context, b *block) error {
	if err := s.reportScans(ctx, s.workers-1); err != nil {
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
			close(scan.done)
		}()
		scan.err = s.pattern.scan(ctx, s.enc, b)
	}()
	return nil
}

// reportScans reports the finished scans that are next in order, and waits for
// others until at most leave remain.
func (s *streamSearch) reportScans(ctx context.Context, leave int) error {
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
		if err := s.report(ctx, scan.block, s.emit); err != nil {
			return err
		}
		s.scans = s.scans[1:]
		s.pattern.blocks.Put(scan.block)
	}
	return nil
}

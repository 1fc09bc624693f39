// Package extract streams whole entries of an archive, exactly as they were archived.
package extract

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/archive"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/catalog"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/seekable"
	"gitlab.com/artifact-proxy/artifact-proxy/internal/sweep"
)

const (
	// ChunkSize makes the cost of a message negligible, and fits the CPU's cache.
	ChunkSize = 256 << 10
	// pieceBytes is what a piece weighs beyond its path and its data.
	pieceBytes = 128
)

var (
	errCutShort = errors.New("it is cut short, so files may be missing from it")
	errTrailing = errors.New("other bytes follow the files that could be read from it")
)

// A Place is where an extraction goes on.
type Place struct {
	Trail archive.Trail
	// Offset is how much of the file there has been sent.
	Offset int64
}

// A Piece is a part of one entry.
type Piece struct {
	// Member is set in an entry's first piece. Its Link is that of any symbolic link.
	Member *archive.Member
	Data   []byte
	Last   bool
	// Failure says, in a last piece, why the entry could not be read or is not whole.
	Failure error
	// Next resumes after this piece.
	Next Place
}

func (p Piece) weight() int64 {
	n := pieceBytes + int64(len(p.Data))
	if p.Member != nil {
		n += int64(len(p.Member.Path) + len(p.Member.Link))
	}
	return n
}

// Run hands the pieces of selection from a place on to send, about [ChunkSize] at a time.
func Run(ctx context.Context, selection *archive.Selection, from Place, send func([]Piece) error) error {
	return sweep.Run(ctx, selection, sweep.Start{Trail: from.Trail, Inside: from.Offset > 0}, &job{from: from, send: send})
}

// Chunks hands the bytes [off, off+n) of content to send, in chunks that are valid
// until send succeeds. resumes says that the caller has had all before off, so that the
// end must be verified.
func Chunks(ctx context.Context, content *seekable.Content, off, n int64, resumes bool, send func([]byte) error) error {
	if content.IsSmall() {
		all, err := content.Head(ctx, 0)
		if err != nil {
			return err
		}
		for chunk := range slices.Chunk(all[off:off+n], ChunkSize) {
			if err := send(chunk); err != nil {
				return err
			}
		}
		return nil
	}
	open := content.OpenRange
	if resumes {
		open = content.Resume
	}
	r, err := open(ctx, off, n)
	if err != nil {
		return err
	}
	defer r.Close()
	for buf := make([]byte, min(n, ChunkSize)); n > 0; n -= ChunkSize {
		chunk := buf[:min(n, ChunkSize)]
		if _, err := io.ReadFull(r, chunk); err != nil {
			return err
		}
		if err := send(chunk); err != nil {
			return err
		}
	}
	return nil
}

type job struct {
	from Place
	send func([]Piece) error
}

// Memory implements [sweep.Job].
func (*job) Memory(step archive.Step) (n int64, reads bool) {
	return min(step.Size, seekable.Small), step.Type() != catalog.TypeDirectory && step.MayRead()
}

// Do implements [sweep.Job].
func (j *job) Do(ctx context.Context, step archive.Step, funds archive.Funds, out *sweep.Output[Piece]) (err error) {
	// The last piece is held back until it is known how the entry ends.
	piece := Piece{Member: &step.Member}
	switch {
	case step.Kind == archive.Passed, step.Kind == archive.Probed,
		step.Kind == archive.Selected && step.Type() == catalog.TypeDirectory && (step.Name == "" || step.Has(catalog.Hidden)):
		return nil
	case step.Kind == archive.Unopened:
		err = step.Err
	case step.Kind == archive.Damaged && step.Damage == seekable.CutShort:
		piece.Failure = errCutShort
	case step.Kind == archive.Damaged:
		piece.Failure = errTrailing
	case step.Type() == catalog.TypeSymlink:
		step.Link, err = step.LinkTarget(ctx, funds)
	case step.Type() == catalog.TypeFile:
		err = step.Blame(j.readFile(ctx, step, funds, &piece, out))
	}
	if archive.IsOwnFault(err) {
		piece.Data, piece.Failure = nil, errors.Unwrap(step.Blame(err))
	} else if err != nil {
		return err
	}
	piece.Last, piece.Next = true, Place{Trail: step.Next()}
	return out.Put(ctx, piece, piece.weight())
}

// readFile puts out all pieces of a file but the last, which it leaves in piece.
func (j *job) readFile(ctx context.Context, step archive.Step, funds archive.Funds, piece *Piece, out *sweep.Output[Piece]) error {
	at := Place{Trail: step.Trail()}
	if j.from.Offset > 0 && slices.Equal(at.Trail, j.from.Trail) {
		at.Offset, piece.Member = min(j.from.Offset, step.Size), nil
	}
	content, err := step.Open(ctx, funds)
	if err != nil {
		return err
	}
	return Chunks(ctx, content, at.Offset, step.Size-at.Offset, true, func(chunk []byte) error {
		if !content.IsSmall() {
			chunk = bytes.Clone(chunk) // The piece is queued, and the buffer used again.
		}
		if piece.Data, at.Offset = chunk, at.Offset+int64(len(chunk)); at.Offset == step.Size {
			return nil
		}
		full := *piece
		full.Next, *piece = at, Piece{}
		return out.Put(ctx, full, full.weight())
	})
}

// Report implements [sweep.Job].
func (j *job) Report(pieces []Piece) error {
	if len(pieces) == 0 {
		return nil
	}
	return j.send(pieces)
}

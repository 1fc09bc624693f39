package budget

import (
	"context"
	"io"
)

// InTurns returns a reader of r for a parser that computes between its reads. It
// holds a turn from each read to the next, and none while it waits for r. Call
// done when the parser has returned.
func InTurns(ctx context.Context, b Budget, r io.Reader) (reader io.Reader, done func()) {
	t := &turnReader{r: r, turn: func() (func(), error) { return b.Turn(ctx) }}
	return t, t.endTurn
}

type turnReader struct {
	r       io.Reader
	turn    func() (release func(), err error)
	release func() // nil while no turn is held
}

func (t *turnReader) Read(p []byte) (int, error) {
	t.endTurn()
	n, err := t.r.Read(p)
	if n == 0 {
		return 0, err
	}
	release, turnErr := t.turn()
	if turnErr != nil {
		return 0, turnErr
	}
	t.release = release
	return n, err
}

func (t *turnReader) endTurn() {
	if t.release != nil {
		t.release()
		t.release = nil
	}
}

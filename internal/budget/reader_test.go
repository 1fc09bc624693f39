package budget

import (
	"context"
	"io"
	"strings"
	"testing"
)

// turnCounter is a Budget that counts the turns held, and a reader that wants none to be.
type turnCounter struct {
	Budget
	io.Reader
	t    *testing.T
	held int
}

func (c *turnCounter) Turn(context.Context) (func(), error) {
	c.held++
	return func() { c.held-- }, nil
}

func (c *turnCounter) Read(p []byte) (int, error) {
	if c.held != 0 {
		c.t.Error("waited for input with a turn held")
	}
	return c.Reader.Read(p)
}

func TestInTurns(t *testing.T) {
	c := &turnCounter{Reader: strings.NewReader("abc"), t: t}
	r, done := InTurns(t.Context(), c, c)
	for range 2 {
		if n, err := r.Read(make([]byte, 1)); n != 1 || err != nil || c.held != 1 {
			t.Errorf("read %d bytes with %d turns held: %v", n, c.held, err)
		}
	}
	if done(); c.held != 0 {
		t.Error("a turn was kept")
	}
}

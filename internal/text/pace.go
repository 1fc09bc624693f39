package text

import (
	"context"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
)

const (
	// stepsPerLook spaces the looks at the context and the clock by a millisecond
	// or so. A step is about one instruction of a pattern tried on one character.
	stepsPerLook = 1 << 17

	// turnLength is how long others wait for a turn that a slow pattern holds.
	turnLength = 5 * time.Millisecond
)

// A pace holds a turn on a processor while one goroutine computes, and gives it
// up now and then.
type pace struct {
	ctx     context.Context
	budget  budget.Budget
	release func() // nil while no turn is held
	since   time.Time
	steps   int // since the last look
}

func orUnlimited(b budget.Budget) budget.Budget {
	if b == nil {
		return budget.Unlimited
	}
	return b
}

// spend returns, with a turn held, when the caller may take more steps. It fails
// only when the context has ended.
func (p *pace) spend(steps int) error {
	if p.steps += steps; p.steps < stepsPerLook && p.release != nil {
		return nil
	}
	return p.look(steps)
}

func (p *pace) look(steps int) error {
	p.steps = steps
	if err := p.ctx.Err(); err != nil || p.release != nil && time.Since(p.since) < turnLength {
		return err
	}
	p.rest()
	release, err := p.budget.Turn(p.ctx)
	if err == nil {
		p.release, p.since = release, time.Now()
	}
	return err
}

// rest gives up the turn. It must come before anything that may wait.
func (p *pace) rest() {
	if p.release != nil {
		p.release()
		p.release = nil
	}
}

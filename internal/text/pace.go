package text

import (
	"context"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
)

// stepsPerTurn bounds the work done on one turn, and so without a look at the
// context, to some tens of milliseconds. A step is about one instruction of a
// pattern tried on one character.
const stepsPerTurn = 1 << 21

// A pace holds a turn on a processor while one goroutine computes, and gives it
// up now and then.
type pace struct {
	ctx     context.Context
	budget  budget.Budget
	release func() // nil while no turn is held
	steps   int    // taken on this turn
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
	if p.steps += steps; p.steps < stepsPerTurn && p.release != nil {
		return nil
	}
	return p.nextTurn(steps)
}

func (p *pace) nextTurn(steps int) error {
	p.rest()
	if err := p.ctx.Err(); err != nil {
		return err
	}
	release, err := p.budget.Turn(p.ctx)
	if err == nil {
		p.release, p.steps = release, steps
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

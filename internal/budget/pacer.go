package budget

import "context"

// stepsPerTurn makes the cost of a turn negligible beside the cheapest steps,
// such as matching a name.
const stepsPerTurn = 256

// A Pacer takes turns for one goroutine's loop of small steps.
type Pacer struct {
	Budget Budget

	release func()
	steps   int
}

// Step is called before each step. It takes a turn if p has none, and now and
// then lets others have theirs.
func (p *Pacer) Step(ctx context.Context) (err error) {
	if p.steps++; p.release != nil && p.steps < stepsPerTurn {
		return ctx.Err()
	}
	p.Pause()
	release, err := p.Budget.Turn(ctx)
	if err == nil {
		p.release, p.steps = release, 0
	}
	return err
}

// Pause gives the turn back. It is called before any wait, and at the loop's end.
func (p *Pacer) Pause() {
	if p.release != nil {
		p.release()
		p.release = nil
	}
}

package upkeep

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/sqlbusrt/sqlbusrt/services/store"
)

const (
	stepTarget = 20 * time.Millisecond
	// A row may be a camera's frame, so steps start small.
	leastRows, mostRows = 2, 200_000
)

// stepper does one step of a chore, on about so many rows.
type stepper func(ctx context.Context, rows int) (store.Step, error)

// chore steps while there is more to do, and then rests.
type chore struct {
	step stepper
	rest time.Duration
	rows int
	due  time.Time
	// What fewer rows would not shorten. Counting it would shrink steps to nothing on a distant or busy server.
	overhead time.Duration
	complaint
}

// attend takes a step if one is due.
func (c *chore) attend(ctx context.Context, turn func(context.Context) func()) {
	if ctx.Err() != nil || time.Now().Before(c.due) {
		return
	}
	done := turn(ctx)
	step, err := c.step(ctx, c.rows)
	done()
	c.report(ctx, err)
	if c.due = time.Now(); err != nil || !step.More {
		c.due = c.due.Add(c.rest)
	}
	if err == nil && step.Work > 0 {
		c.resize(step.Work)
	}
}

// resize moves a step's rows towards those that take stepTarget, by at most a factor of two.
func (c *chore) resize(took time.Duration) {
	if c.rows <= leastRows || took < c.overhead {
		c.overhead = took
	}
	factor := min(max(float64(stepTarget)/float64(max(took-c.overhead, 1)), 0.5), 2)
	c.rows = min(max(int(float64(c.rows)*factor+0.5), leastRows), mostRows)
}

// complaint logs an error once, until it changes or passes.
type complaint struct{ last string }

func (c *complaint) report(ctx context.Context, err error) {
	switch {
	case err == nil:
		c.last = ""
	case ctx.Err() != nil, errors.Is(err, store.ErrBusy), errors.Is(err, store.ErrNoTable), err.Error() == c.last:
	case errors.Is(err, store.ErrNoColumn):
		c.last = err.Error()
		slog.Warn("an index in [[topic]] indexes waits for its column", "error", err)
	default:
		c.last = err.Error()
		slog.Warn("upkeep failed, and will try again", "error", err)
	}
}

package suite

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/ktrace"
	"github.com/sqlbusrt/sqlbusrt/bench/load"
	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/bench/rig"
	"github.com/sqlbusrt/sqlbusrt/bench/worker"
	"github.com/sqlbusrt/sqlbusrt/rt"
)

const noLoad = "none"

// Status is how a run stands.
type Status struct {
	// Doing names the race, and the peer and round if there are several.
	Doing string
	Left  time.Duration
	// Progress is nil until the round has samples to show.
	Progress *worker.Progress
}

// Runner runs suites on a rig.
type Runner struct {
	// Trace, unless nil, is stopped by the first time above BreakAt.
	Trace *ktrace.Trace
	// Show is called a few times a second.
	Show func(Status)

	options Options
	rig     *rig.Rig
	heats   []heat
	run     *result.Run
	left    time.Duration // after the present turn
	brokeAt time.Time
	token   string
}

// NewRunner checks that the suites can run, and will add what they measure to run.
func NewRunner(o Options, r *rig.Rig, run *result.Run) (*Runner, error) {
	heats, notes, err := plan(&o, r)
	if err != nil {
		return nil, err
	}
	runner := &Runner{options: o, rig: r, heats: heats, run: run, token: rand.Text()}
	run.Notes, run.Grants = append(run.Notes, notes...), map[string]rt.Grant{}
	run.Setup = result.Setup{Duration: o.Duration, Load: o.Load, LoadCommands: load.Commands(o.Load), Link: r.Link, Size: o.Size, Wait: o.Wait}
	for _, h := range heats {
		run.Setup.Rounds = max(run.Setup.Rounds, h.rounds)
		for _, c := range h.contestants {
			runner.left += time.Duration(h.rounds) * h.turnTime(&c, o.Load != noLoad)
		}
	}
	return runner, nil
}

// Left is about how long the rest will take.
func (r *Runner) Left() time.Duration { return r.left }

// Run measures until all is done or ctx ends. A contestant that fails is noted and drops out, and the rest go on.
// It returns the number of failures.
func (r *Runner) Run(ctx context.Context) (failures int) {
	for i := range r.heats {
		failures += r.runHeat(ctx, &r.heats[i])
	}
	r.run.Interrupted = ctx.Err() != nil
	return failures
}

func (r *Runner) runHeat(ctx context.Context, h *heat) (failures int) {
	totals := make([][]*result.Measurement, len(h.contestants))
	failed := make([]bool, len(h.contestants))
	for round := range h.rounds {
		for i := range h.contestants {
			// The order rotates, so that nobody always runs in the same one's wake.
			i = (i + round) % len(h.contestants)
			t := &turn{Runner: r, heat: h, contestant: &h.contestants[i], round: round}
			if r.left -= h.turnTime(t.contestant, r.options.Load != noLoad); failed[i] || ctx.Err() != nil {
				continue
			}
			measured, err := t.take(ctx)
			if totals[i] = addRound(totals[i], measured); err != nil {
				failed[i], failures, r.run.Failed = true, failures+1, r.run.Failed || t.peer == ""
				r.note(fmt.Sprintf("%s failed: %v", t.title(), err))
			}
		}
	}
	r.run.Measurements = append(r.run.Measurements, slices.Concat(totals...)...)
	return failures
}

func addRound(total, round []*result.Measurement) []*result.Measurement {
	for _, m := range round {
		if i := slices.IndexFunc(total, func(t *result.Measurement) bool { return t.Name == m.Name }); i >= 0 {
			total[i].Append(m)
		} else if m.Count+m.Lost+m.Missed > 0 {
			total = append(total, m)
		}
	}
	return total
}

func (r *Runner) note(text string) {
	if !slices.Contains(r.run.Notes, text) {
		r.run.Notes = append(r.run.Notes, text)
	}
}

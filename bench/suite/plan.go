package suite

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/perf"
	"github.com/sqlbusrt/sqlbusrt/bench/rig"
)

const (
	mostRounds    = 5
	shortestRound = time.Second

	// About what a turn takes beyond its measuring.
	workerSetup   = 400 * time.Millisecond
	recorderSetup = 2 * time.Second
	loadSetup     = time.Second

	// Two pollers under SCHED_FIFO leave a machine with two CPUs almost nothing.
	longestStarvation = time.Minute
)

// Options are the choices of one run.
type Options struct {
	Suites   []Suite
	Duration time.Duration
	Load     string
	Peers    bool
	// Rate replaces each paced race's own, unless it is 0.
	Rate       float64
	BackToBack bool
	Size       int
	Wait       string // one of perf.Waits
	MayIdle    bool
	// Priority replaces that of the measuring ends, unless it is nil.
	Priority *int
	// CPUs are those of the suite wakeup.
	CPUs    []int
	BreakAt time.Duration
}

// heat is a race as it is run here.
type heat struct {
	race
	rounds         int
	length, period time.Duration
	costs          []time.Duration // see worker.Task
}

// plan settles each race's contestants and times, and says which peers are left out.
func plan(o *Options, r *rig.Rig) (heats []heat, notes []string, err error) {
	var missing map[string]string
	if o.Peers {
		missing = missingPrograms(o.Suites)
	}
	for _, s := range o.Suites {
		for _, race := range s.races {
			h := heat{race: race}
			h.contestants = slices.DeleteFunc(slices.Clone(race.contestants), func(c contestant) bool {
				if c.peer == "" || !o.Peers {
					return c.peer != ""
				}
				why := c.obstacle(o, r, missing)
				if why != "" {
					notes = append(notes, fmt.Sprintf("the peer %s was left out of %s: %s", c.peer, race.name, why))
				}
				return why != ""
			})
			if err := h.settle(o, r); err != nil {
				return nil, nil, fmt.Errorf("%s: %w", h.name, err)
			}
			heats = append(heats, h)
		}
	}
	return heats, notes, nil
}

// obstacle says why a peer cannot take part, if it cannot.
func (c *contestant) obstacle(o *Options, r *rig.Rig, missing map[string]string) string {
	switch {
	case c.largest > 0 && o.Size > c.largest:
		return fmt.Sprintf("it takes at most %d bytes at a time", c.largest)
	case c.slowest > 0 && o.Rate > 0 && !o.BackToBack && o.Rate*c.slowest.Seconds() < 1:
		return fmt.Sprintf("it needs a sample at least every %v", c.slowest)
	case r.Other != nil && c.runsFar() && r.Other.Missing[c.program] != "":
		return "on the other machine, " + r.Other.Missing[c.program]
	}
	return missing[c.program]
}

// runsFar reports whether the peer's program is needed at the other end too.
func (c *contestant) runsFar() bool {
	return !slices.ContainsFunc(c.ends, func(e end) bool { return e.at == nearAny || e.at == everyCPU })
}

func (h *heat) settle(o *Options, r *rig.Rig) error {
	total := o.Duration
	if h.bulk {
		total = min(total, longestBulk)
	}
	if h.fixedRate {
		h.period = time.Duration(float64(time.Second) / h.rate)
		total = max(total, h.period)
	} else if h.rate > 0 && (!h.answered || !o.BackToBack) {
		h.period = time.Duration(float64(time.Second) / cmp.Or(o.Rate, h.rate))
	}
	if h.rounds = 1; len(h.contestants) > 1 {
		h.rounds = min(max(int(total/max(shortestRound, h.round, h.period)), 1), mostRounds)
	}
	if h.length = total / time.Duration(h.rounds); h.length < h.period {
		return fmt.Errorf("--duration %v is shorter than the time between two samples, %v", o.Duration, h.period)
	}
	if h.choosesWait {
		h.wait = o.Wait
	}
	if h.wait == perf.Poll {
		h.priority = pollingPriority
	}
	if o.Priority != nil {
		h.priority = *o.Priority
	}
	switch cpus := len(rig.CPUs()); {
	case h.contestants[0].recorder:
		_, err := rig.FindSQLBus()
		return err
	case h.wait != perf.Poll:
	case r.Other == nil && r.Far.CPU == r.Near.CPU:
		return errors.New("--wait poll needs a CPU for each end, and there is only one")
	case h.priority > 0 && h.length > longestStarvation && (cpus == 1 || cpus == 2 && r.Other == nil):
		return fmt.Errorf("--wait poll would take every CPU of this machine: measure for at most %v, or use --priority 0", longestStarvation)
	}
	return nil
}

// turnTime is about how long one contestant's round takes.
func (h *heat) turnTime(c *contestant, loaded bool) time.Duration {
	total := h.length + workerSetup
	if c.recorder {
		total += recorderSetup
	}
	if loaded {
		total += loadSetup
	}
	return total
}

package query

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
	"github.com/sqlbusrt/sqlbusrt/rt"
	"github.com/sqlbusrt/sqlbusrt/services/mariadb"
	"github.com/sqlbusrt/sqlbusrt/services/query/schedule"
	"github.com/sqlbusrt/sqlbusrt/services/query/worker"
	"github.com/sqlbusrt/sqlbusrt/services/state"
)

const (
	mostLanes = 8
	// A query without a declared cost is timed this often, or for this long, after runs that warm it up.
	warmUps, trials, trialTime = 2, 7, time.Second
	// What the service itself adds to each run.
	overhead = 100 * time.Microsecond
	// A late run may go on for another deadline's length, or at least this long: a new connection would cost more.
	leastOverrun = 50 * time.Millisecond
	// This many runs in a row over the reserved cost are no longer noise.
	tolerated = 5
)

// newLanes returns pools of one connection, which only hard queries use. There is one for every two CPUs, since each
// may keep a CPU of the database busy.
func newLanes(e *engine, shared schedule.Options) (lanes []*pool) {
	for range min(max(shared.CPUs/2, 1), mostLanes) {
		p := newPool(e, schedule.Options{
			Connections: 1, CPUs: 1, Memory: shared.MinMemory, MinMemory: shared.MinMemory, MaxMemory: shared.MinMemory, EDF: true,
		})
		if e.config.Database.DSN == "" && e.config.RT.Query.Priority > 0 {
			p.onConnect = func(thread int) io.Closer { return mariadb.Favour(state.Dir(e.config.Dir), thread) }
		}
		lanes = append(lanes, p)
	}
	return lanes
}

// runHard keeps the reservation true. A query that has outgrown it gets a larger one, or if there is no room runs among
// the ordinary ones until it fits again: in its lane it would take the others' time, and the database's CPU.
func (p *publication) runHard(ctx context.Context, release time.Duration) *result {
	running, cancel := context.WithTimeoutCause(ctx, release+p.timing.Deadline+max(p.timing.Deadline, leastOverrun)-rt.Now(), errMissed)
	defer cancel()
	r := p.newRun(release, cmp.Or(p.lane, p.shared))
	kept := r.collect(running, worker.ChunkBytes)
	if r.took == 0 {
		return kept
	}
	if p.overruns = append(p.overruns, r.took); p.lane != nil && r.took <= p.demand.Cost {
		p.overruns = p.overruns[:0]
	} else if len(p.overruns) == tolerated {
		p.place(schedule.Demand{Cost: padded(slices.Min(p.overruns)) + overhead, Window: p.demand.Window})
		p.overruns = p.overruns[:0]
	}
	return kept
}

func padded(measured time.Duration) time.Duration { return measured * 5 / 4 }

func refusal(format string, args ...any) error {
	return &sqlwire.Failure{Reason: sqlwire.Refused, Message: "not admitted as hard: " + fmt.Sprintf(format, args...)}
}

// reserve finds a lane with room for the publication, which keeps it until it ends.
func (p *publication) reserve(ctx context.Context) error {
	demand := schedule.Demand{Cost: cmp.Or(p.plan.cost, p.timing.Cost), Window: min(p.timing.Deadline, p.timing.Every)}
	source := "declared"
	if demand.Cost < demand.Window {
		measured, err := p.measure(ctx, demand.Cost == 0)
		if err != nil {
			return err
		}
		// A declared cost that the trials belie would cost the lane's other queries their deadlines.
		if measured > demand.Cost {
			demand.Cost, source = measured, "measured"
		}
	}
	demand.Cost += overhead
	lane, peak := p.place(demand)
	if lane == nil {
		return refusal("with a %s cost of %v within each %v, the hard queries would need %.0f%% of the capacity that they may have",
			source, demand.Cost.Round(10*time.Microsecond), demand.Window, 100*peak)
	}
	// The lane's connection is made, and the statement prepared, before any deadline counts.
	p.runHard(ctx, rt.Now())
	return nil
}

// measure times the query among the others that are running. For a cost it takes the second longest run, since the
// longest is often the machine's doing, and adds a quarter. For a check of a cost it takes the shortest.
func (p *publication) measure(ctx context.Context, forCost bool) (time.Duration, error) {
	var times []time.Duration
	for i, start := 0, rt.Now(); i < warmUps+trials && (len(times) < 2 || rt.Now()-start < trialTime); i++ {
		timing := sqlwire.Timing{Deadline: p.timing.Deadline}
		r := p.newRun(rt.Now(), p.shared)
		r.timing = &timing
		trial, cancel := context.WithTimeoutCause(ctx, max(2*timing.Deadline, trialTime), errMissed)
		failure := r.collect(trial, worker.ChunkBytes).Failure
		cancel()
		switch {
		case failure.Reason == sqlwire.Missed:
			return 0, refusal("a trial run took far longer than the deadline of %v", timing.Deadline)
		case failure.Message != "":
			return 0, &failure
		case i >= warmUps || rt.Now()-start > trialTime/2:
			times = append(times, r.took)
		}
	}
	if slices.Sort(times); !forCost {
		return times[0], nil
	}
	return padded(times[max(len(times)-2, 0)]), nil
}

// place takes the lane that the demand leaves least loaded, unless that would be too much.
func (p *publication) place(demand schedule.Demand) (best *pool, least float64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lane = nil
	for _, l := range p.lanes {
		if peak := schedule.Peak(append(p.demandsOn(l), demand)); best == nil || peak < least {
			best, least = l, peak
		}
	}
	if least > 1 {
		return nil, least
	}
	p.lane, p.demand = best, demand
	return best, least
}

// demandsOn needs the engine's lock.
func (e *engine) demandsOn(l *pool) (demands []schedule.Demand) {
	for _, p := range e.publications {
		if p.lane == l {
			demands = append(demands, p.demand)
		}
	}
	return demands
}

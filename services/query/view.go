package query

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
	"github.com/sqlbusrt/sqlbusrt/rt"
	"github.com/sqlbusrt/sqlbusrt/services/progress"
	"github.com/sqlbusrt/sqlbusrt/services/query/control"
	"github.com/sqlbusrt/sqlbusrt/services/query/schedule"
)

const (
	// Nothing tells of a change that does not come through insert or `sqlbus sql`, nor of the passing of now().
	defaultViewAge = time.Second
	halfLife       = 5 * time.Second
	// The ratio of accesses to updates above which a view is refreshed at once goes from the inverse of this, on an
	// idle recorder, to this on a full one.
	thresholdRange = 8
	// A view whose decayed count of accesses is below this has been forgotten.
	forgotten = 0.1
)

// view is a declared query whose result is kept, and refreshed either as soon as it is outdated or when it is next
// asked for.
type view struct {
	*engine
	configs.Declared

	mu                sync.Mutex
	plan              *plan           // nil until it has been asked for
	scope             *progress.Scope // nil until it has run
	version           int64           // counts the updates
	last, running     *refresh
	accesses, updates float64 // decayed up to decayed
	decayed           time.Duration
	tally             control.View
}

// refresh is one run of a view.
type refresh struct {
	version int64
	began   time.Duration
	done    chan struct{}
	result  *result
}

func (v *view) decay() {
	now := rt.Now()
	factor := math.Exp2(-float64(now-v.decayed) / float64(halfLife))
	v.accesses, v.updates, v.decayed = v.accesses*factor, v.updates*factor, now
}

func (v *view) onRows(topic string) {
	v.mu.Lock()
	concerned := v.scope == nil || v.scope.All || slices.Contains(v.scope.Topics, topic)
	v.mu.Unlock()
	if concerned {
		v.outdate()
	}
}

func (v *view) outdate() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.decay()
	v.version, v.updates = v.version+1, v.updates+1
	v.refreshIfHot()
}

func (v *view) refreshIfHot() {
	if v.running == nil && v.last != nil && v.last.version < v.version && v.hot() {
		v.start(sqlwire.Timing{})
	}
}

func (v *view) hot() bool {
	if q := &v.config.Query; !q.Uses(configs.MechanismAtOnce) || !q.Uses(configs.MechanismOnDemand) {
		return q.Uses(configs.MechanismAtOnce)
	}
	var load float64
	v.shared.do(func(s *schedule.Scheduler, now time.Duration) { load = s.Load(now) })
	return v.accesses > forgotten && v.accesses >= v.updates*math.Pow(thresholdRange, 2*load-1)
}

func (v *view) start(timing sqlwire.Timing) {
	f := &refresh{version: v.version, began: rt.Now(), done: make(chan struct{})}
	r := &run{engine: v.engine, plan: v.plan, timing: &timing, release: f.began, pool: v.shared}
	v.running, v.tally.Refreshes = f, v.tally.Refreshes+1
	go func() {
		f.result = r.collect(v.ctx, largestResult)
		v.mu.Lock()
		defer v.mu.Unlock()
		if v.running, v.last = nil, nil; f.result.Failure.Message == "" {
			v.last, v.scope = f, &r.reach.Scope
		}
		close(f.done)
		v.refreshIfHot()
	}()
}

// read returns a result with every commit that came before the request, or else one within its greatest age.
func (v *view) read(ctx context.Context, p *plan, timing *sqlwire.Timing, release time.Duration) (*result, error) {
	reach, err := v.reach(ctx, p)
	if err == nil {
		err = v.awaitFresh(ctx, reach.Scope, timing, release)
	}
	if err != nil {
		return nil, err
	}
	oldest := release - cmp.Or(v.MaxAge.Duration, defaultViewAge)
	if !timing.Fresh {
		asking, cancel := context.WithTimeout(ctx, freshWait)
		if v.progress.CatchUp(asking) != nil {
			oldest = release
		}
		cancel()
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.decay()
	v.plan, v.accesses, v.tally.Accesses = p, v.accesses+1, v.tally.Accesses+1
	version, asked := v.version, rt.Now()
	serves := func(f *refresh) bool {
		if f == nil || f.began < oldest || f.began >= asked {
			return f != nil && f.began >= asked
		}
		if timing.Fresh {
			return f.result.basis.complete >= release-timing.MaxAge
		}
		return f.version >= version
	}
	for f := v.last; ; {
		if serves(f) {
			return f.result, nil
		}
		if v.running == nil {
			v.start(sqlwire.Timing{Deadline: max(0, min(timing.Deadline, release+timing.Deadline-rt.Now()))})
		}
		f = v.running
		v.mu.Unlock()
		select {
		case <-f.done:
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
		if v.mu.Lock(); err != nil {
			return nil, err
		}
	}
}

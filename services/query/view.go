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
	deadline          time.Duration   // its last reader's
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
	wanted  int // by so many readers, and by the view itself if it is hot
	stop    context.CancelFunc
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
		v.start(v.deadline).wanted++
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

func (v *view) start(deadline time.Duration) *refresh {
	ctx, stop := context.WithCancel(v.ctx)
	f := &refresh{version: v.version, began: rt.Now(), done: make(chan struct{}), stop: stop}
	r := &run{engine: v.engine, plan: v.plan, timing: &sqlwire.Timing{Deadline: deadline}, release: f.began, pool: v.shared}
	v.running, v.tally.Refreshes = f, v.tally.Refreshes+1
	go func() {
		defer stop()
		result := r.collect(ctx, largestResult)
		v.mu.Lock()
		defer v.mu.Unlock()
		if f.result = result; v.running == f {
			if v.running, v.last = nil, nil; result.Failure.Message == "" {
				v.last, v.scope = f, &r.reach.Scope
			}
			v.refreshIfHot()
		}
		close(f.done)
	}()
	return f
}

// read returns a result with every commit that came before the request, or else one within its greatest age.
func (v *view) read(ctx context.Context, p *plan, timing *sqlwire.Timing, release time.Duration) (*result, error) {
	reach, err := v.reach(ctx, p, false)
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
		switch {
		case f == nil || f.began < oldest:
			return false
		case f.began >= asked:
			return true
		case timing.Fresh:
			return f.result.basis.complete >= release-timing.MaxAge
		}
		return f.version >= version
	}
	f := v.last
	for v.deadline = timing.Deadline; err == nil && !serves(f); {
		if f = v.running; f == nil {
			f = v.start(max(0, min(timing.Deadline, release+timing.Deadline-rt.Now())))
		}
		err = v.await(ctx, f)
	}
	if err != nil {
		return nil, err
	}
	return f.result, nil
}

// await gives the lock up meanwhile. It stops a refresh that nobody wants any more.
func (v *view) await(ctx context.Context, f *refresh) (err error) {
	f.wanted++
	v.mu.Unlock()
	select {
	case <-f.done:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	v.mu.Lock()
	if f.wanted--; f.wanted == 0 && v.running == f {
		f.stop()
		v.running = nil
	}
	return err
}

package query

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/services/latest"
	"github.com/sqlbusrt/sqlbusrt/services/progress"
	"github.com/sqlbusrt/sqlbusrt/services/query/schedule"
	"github.com/sqlbusrt/sqlbusrt/services/query/worker"
	"github.com/sqlbusrt/sqlbusrt/services/state"
	"github.com/sqlbusrt/sqlbusrt/services/store/guard"
)

// engine is what all sessions share.
type engine struct {
	ctx      context.Context
	config   *configs.Config
	worker   *worker.Client
	latest   *latest.Client
	progress *progress.Watcher
	shared   *pool
	lanes    []*pool
	streams  permits
	views    map[string]*view
	alarms   alarms

	// The lock is never held across a wait, nor while the bus's is taken.
	mu           sync.Mutex
	plans        plans
	lookups      map[guard.Table]*lookup
	changes      uint64 // that the administrator has told of
	costs        schedule.Costs
	sendingUntil time.Duration // see pace
	runs         map[*run]struct{}
	publications map[string]*publication
}

func newEngine(ctx context.Context, c *configs.Config) *engine {
	dir, q := state.Dir(c.Dir), &c.Query
	e := &engine{
		ctx: ctx, config: c, worker: worker.NewClient(dir), latest: latest.NewClient(dir), streams: make(permits, mostStreams),
		lookups: map[guard.Table]*lookup{},
		views:   map[string]*view{}, runs: map[*run]struct{}{}, publications: map[string]*publication{},
	}
	options := schedule.Options{
		Connections: q.Connections, CPUs: runtime.NumCPU(),
		Memory: int64(q.Memory), MinMemory: int64(q.MinMemory), MaxMemory: int64(q.MaxMemory),
		EDF: q.Uses(configs.MechanismEDF), Admission: q.Uses(configs.MechanismAdmission), PMM: q.Uses(configs.MechanismMemory),
		Adaptation: q.Uses(configs.MechanismAdaptation), Preemption: q.Uses(configs.MechanismPreemption),
	}
	e.shared, e.lanes = newPool(e, options), newLanes(e, options)
	for _, declared := range q.Declared {
		if declared.View {
			e.views[declared.Name] = &view{engine: e, Declared: declared}
		}
	}
	e.progress = progress.NewWatcher(e.onRows)
	go e.progress.Follow(ctx, dir)
	go e.clearTheWay()
	return e
}

// onRows hears that rows of a topic have been committed.
func (e *engine) onRows(topic string) {
	e.mu.Lock()
	for _, p := range e.publications {
		if p.timing.On == topic {
			p.trigger()
		}
	}
	e.mu.Unlock()
	for _, v := range e.views {
		v.onRows(topic)
	}
}

// onChange hears that the administrator may have changed any table.
func (e *engine) onChange() {
	e.mu.Lock()
	e.changes++
	e.mu.Unlock()
	for _, v := range e.views {
		v.outdate()
	}
}

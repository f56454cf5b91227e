package query

import (
	"context"

	"github.com/sqlbusrt/sqlbusrt/services/progress"
	"github.com/sqlbusrt/sqlbusrt/services/store"
	"github.com/sqlbusrt/sqlbusrt/services/store/guard"
)

const mostLookups = 16384

// reach is what a statement reads.
type reach struct {
	progress.Scope
	newest []int64 // of each topic, when its table was located
	views  bool    // some of its tables are SQL views, which may stand for any others
}

// lookup is one question to the worker about a table. It is guarded by the engine's lock.
type lookup struct {
	epoch  uint64
	done   chan struct{}
	source *store.Source // until it is done, what the one before found
	err    error
}

// reach makes do with what it knew before a change of the tables if it is hurried, since the worker is not real-time.
func (e *engine) reach(ctx context.Context, p *plan, hurried bool) (r reach, err error) {
	for _, table := range p.Tables {
		l, source := e.lookUp(table)
		if source == nil || !hurried {
			select {
			case <-l.done:
			case <-ctx.Done():
				return r, context.Cause(ctx)
			}
			if source = l.source; l.err != nil {
				return r, l.err
			}
		}
		if r.views, r.All = r.views || source.View, r.All || source.Topic == ""; source.Topic != "" {
			r.Topics, r.newest = append(r.Topics, source.Topic), append(r.newest, source.Newest)
		}
	}
	return r, nil
}

func (e *engine) lookUp(table guard.Table) (*lookup, *store.Source) {
	epoch := e.progress.Tables()
	e.mu.Lock()
	defer e.mu.Unlock()
	last := e.lookups[table]
	if epoch += e.changes; last != nil && last.epoch >= epoch && last.err == nil {
		return last, last.source
	}
	l := &lookup{epoch: epoch, done: make(chan struct{})}
	if last != nil {
		l.source = last.source
	} else if len(e.lookups) >= mostLookups {
		clear(e.lookups)
	}
	e.lookups[table] = l
	go func() {
		source, err := e.worker.Locate(e.ctx, table)
		e.mu.Lock()
		defer e.mu.Unlock()
		if l.err = err; err == nil {
			l.source = &source
		}
		close(l.done)
	}()
	return l, l.source
}

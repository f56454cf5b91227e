package upkeep

import (
	"context"
	"errors"
	"time"

	"github.com/sqlbusrt/sqlbusrt/services/store"
)

const eventsRestart = time.Minute

// retention decides from when on a topic's rows are kept, in all of its tables.
type retention struct {
	*upkeep
	tables  []string
	keepFor time.Duration // 0: any age
	scale   *scale        // nil: any size
}

func (r *retention) include(table string) {
	if r.tables = append(r.tables, table); r.scale != nil {
		r.scale.include(table)
	}
}

// cutoff measures age from the topic's newest row that is not in the future. So neither a clock that is ahead
// of the sensors' nor one sample from years ahead makes the rest look old.
func (r *retention) cutoff(ctx context.Context) (time.Time, error) {
	cutoff := store.Dawn
	if r.scale != nil {
		cutoff = r.scale.cutoff()
	}
	if r.keepFor == 0 {
		return cutoff, nil
	}
	now := r.clock.now(r.keepFor)
	for _, table := range r.tables {
		newest, err := r.keeper.Newest(ctx, table, now)
		if err != nil && !errors.Is(err, store.ErrNoTable) {
			return store.Dawn, err
		}
		if aged := newest.Add(-r.keepFor); aged.After(cutoff) {
			cutoff = aged
		}
	}
	return cutoff, nil
}

func (r *retention) trim(table string, summary *store.Rollup) stepper {
	return r.sweep(func() string { return table }, summary, r.cutoff)
}

// trimSeconds is for a summary by the second that only feeds the one by the minute. A second goes once its
// rows have.
func (r *retention) trimSeconds(table string, second, minute *store.Rollup) stepper {
	return r.sweep(func() string { return second.Table }, minute, func(ctx context.Context) (time.Time, error) {
		oldest, err := r.keeper.Oldest(ctx, table)
		return oldest.Truncate(time.Second), err
	})
}

// sweep deletes from a table's start up to a cutoff, and then begins again. Within a sweep it keeps its place,
// since the server would otherwise walk over all the rows that it has yet to purge.
func (r *retention) sweep(table func() string, summary *store.Rollup, cutoff func(context.Context) (time.Time, error)) stepper {
	from := store.Dawn
	return func(ctx context.Context, rows int) (step store.Step, err error) {
		before, err := cutoff(ctx)
		if err == nil && from.Before(before) {
			from, step, err = r.keeper.Trim(ctx, table(), summary, from, before, rows)
		}
		if err != nil || !step.More {
			from = store.Dawn
		}
		return step, err
	}
}

// trimEvents keeps its place, and goes back for what it has passed over only now and then: that may be a lot.
func (u *upkeep) trimEvents(keepFor time.Duration) stepper {
	var after int64
	restarted := time.Now()
	return func(ctx context.Context, rows int) (step store.Step, err error) {
		after, step, err = u.keeper.TrimEvents(ctx, u.clock.now(keepFor), keepFor, after, rows)
		if !step.More && time.Since(restarted) > eventsRestart {
			after, restarted = 0, time.Now()
		}
		return step, err
	}
}

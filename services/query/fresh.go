package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
	"github.com/sqlbusrt/sqlbusrt/rt"
	"github.com/sqlbusrt/sqlbusrt/services/progress"
)

// A query with a greatest age waits this long for insert, unless a firm deadline comes first.
const freshWait = 2 * time.Second

// basis is what an answer stands on. Its times are absolute, so it holds for a result that is kept.
type basis struct {
	complete           time.Duration // see progress.Watcher.Complete
	newest, validUntil int64         // in nanoseconds since 1970; 0 if there is none
}

// basis is to be taken before the statement runs, which can then only see more.
func (e *engine) basis(r *reach) basis {
	b := basis{complete: e.progress.Complete(r.Scope)}
	for i, topic := range r.Topics {
		if newest, current := e.progress.Newest(topic); current {
			b.include(max(newest, r.newest[i]), e.config.Topics.For(topic).Validity.Duration)
		}
	}
	return b
}

func (b *basis) include(newest int64, validity time.Duration) {
	if newest <= 0 {
		return
	}
	if b.newest = min(cmp.Or(b.newest, newest), newest); validity > 0 {
		b.validUntil = min(cmp.Or(b.validUntil, newest+int64(validity)), newest+int64(validity))
	}
}

func (b *basis) freshness() sqlwire.Freshness {
	now := time.Now().UnixNano()
	f := sqlwire.Freshness{Age: sqlwire.Unknown, Lag: sqlwire.Unknown, Expired: b.validUntil != 0 && now > b.validUntil}
	if b.newest != 0 {
		f.Age = max(0, time.Duration(now-b.newest))
	}
	if b.complete != progress.LongAgo {
		f.Lag = rt.Now() - b.complete
	}
	return f
}

// awaitFresh returns once the tables hold all that was durable at the greatest age before the release.
func (e *engine) awaitFresh(ctx context.Context, scope progress.Scope, timing *sqlwire.Timing, release time.Duration) error {
	if !timing.Fresh || !scope.All && len(scope.Topics) == 0 {
		return nil
	}
	waiting, cancel := context.WithTimeout(ctx, freshWait)
	defer cancel()
	err := e.progress.Await(waiting, scope, release-timing.MaxAge)
	if err == nil || ctx.Err() != nil && !errors.Is(context.Cause(ctx), errMissed) {
		return err
	}
	why := "insert has not stored what the journal held at its start"
	switch complete := e.progress.Complete(scope); {
	case errors.Is(err, progress.ErrAway):
		why = err.Error()
	case complete > release-timing.MaxAge:
		why = "the journal does not answer"
	case complete != progress.LongAgo:
		why = fmt.Sprintf("insert is %v behind", (rt.Now() - complete).Round(time.Millisecond))
	}
	return &sqlwire.Failure{Reason: sqlwire.Stale, Message: fmt.Sprintf("stale: the answer may be %v old at most, and %s", timing.MaxAge, why)}
}

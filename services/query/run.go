package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
	"github.com/sqlbusrt/sqlbusrt/rt"
	"github.com/sqlbusrt/sqlbusrt/services/query/schedule"
	"github.com/sqlbusrt/sqlbusrt/services/query/worker"
)

// An answer of several chunks holds a connection for as long as its client takes to read it.
const mostStreams, streamsPerClient = 64, 8

var (
	errMissed = &sqlwire.Failure{Reason: sqlwire.Missed, Message: "the deadline has passed, and the statement was stopped"}
	errBound  = &sqlwire.Failure{Reason: sqlwire.Missed, Message: "the statement was stopped, since it took longer than its stated cost"}
	errBulky  = fmt.Errorf("the result is over a hard query's limit of %d KiB", worker.ChunkBytes>>10)
)

// run is one execution of a statement:
//
//	wait for fresh data ─▶ wait for a turn ─▶ here, if its answers have been small, or else in the worker ─▶ emit
//
// Until it has emitted something it can be stopped and begun again.
type run struct {
	*engine
	plan       *plan
	parameters []sqlwire.Parameter
	timing     *sqlwire.Timing
	release    time.Duration // when it was asked for, or due
	pool       *pool
	// client holds the permits of the client that sets the pace. Without it the answer is being collected,
	// which never waits and can begin again.
	client permits
	emit   worker.Emit

	reach     reach
	basis     basis
	query     schedule.Query
	ticket    *ticket
	size      schedule.Size // when the ticket was drawn
	began     time.Duration
	took      time.Duration // until the first chunk, or the stop at a deadline
	emitted   bool
	permitted bool
}

func (r *run) onLane() bool { return r.pool != r.shared }

func (r *run) deadline() time.Duration {
	if r.timing.Deadline == 0 {
		return 0
	}
	return r.release + r.timing.Deadline
}

// withDeadline ends a firm query's context at its deadline.
func withDeadline(ctx context.Context, timing *sqlwire.Timing, release time.Duration) (context.Context, context.CancelFunc) {
	if timing.Class != sqlwire.Firm {
		return ctx, func() {}
	}
	return context.WithTimeoutCause(ctx, release+timing.Deadline-rt.Now(), errMissed)
}

func (r *run) execute(ctx context.Context) (err error) {
	if r.reach, err = r.engine.reach(ctx, r.plan, r.onLane()); err != nil {
		return err
	}
	if err := r.awaitFresh(ctx, r.reach.Scope, r.timing, r.release); err != nil {
		return err
	}
	r.query = r.plan.query(r.parameters)
	defer r.returnPermits()
	defer r.finishTicket()
	for workerWasAway := false; ; {
		switch err = r.takeTurn(ctx); {
		case r.emitted:
			return err
		case errors.Is(err, errPreempted), errors.Is(err, errInTheWay):
			// It queues again with the same ticket, and so keeps its rank and its count of restarts.
		case errors.Is(err, errBulky) && !r.onLane() && !workerWasAway:
			r.finishTicket()
		case errors.Is(err, worker.ErrAway) && !workerWasAway:
			workerWasAway = true
			r.finishTicket()
		default:
			return err
		}
	}
}

// takeTurn waits for a turn, and makes one attempt in it.
func (r *run) takeTurn(ctx context.Context) error {
	if r.ticket == nil {
		if err := r.drawTicket(ctx); err != nil {
			return err
		}
	}
	err := r.ticket.await(ctx)
	if least := r.ticket.Cost.Least; errors.Is(err, errCrowded) && least > r.timing.Deadline {
		return &sqlwire.Failure{Reason: sqlwire.Refused, Message: fmt.Sprintf("refused: this query has lately taken at least %v, and its deadline is %v",
			least.Round(10*time.Microsecond), r.timing.Deadline)}
	} else if err != nil {
		return err
	}
	return r.attempt(r.ticket.ctx, r.size == schedule.Small || r.onLane())
}

// drawTicket goes by what is known of the query's size and cost by now.
func (r *run) drawTicket(ctx context.Context) error {
	r.mu.Lock()
	r.size = r.costs.Size(r.query)
	cost := r.costs.Estimate(rt.Now(), r.query)
	r.mu.Unlock()
	if known := cmp.Or(r.plan.cost, r.timing.Cost); known > 0 && (r.plan.cost > 0 || cost.Typical == 0) {
		cost = schedule.Known(known)
	}
	if r.size == schedule.Bulky && r.client != nil && !r.permitted {
		if err := r.awaitPermits(ctx); err != nil {
			return err
		}
	}
	r.ticket = r.pool.newTicket(schedule.Job{
		Deadline: r.deadline(), Firm: r.timing.Class == sqlwire.Firm, Cost: cost,
		Hungry: (r.plan.Hungry || r.reach.views) && !cost.Brief(),
	})
	return nil
}

func (r *run) finishTicket() {
	if r.ticket != nil {
		r.ticket.finish()
		r.ticket = nil
	}
}

func (r *run) attempt(ctx context.Context, here bool) (err error) {
	if r.timing.Cost > 0 && r.timing.Class != sqlwire.Hard {
		stop := r.ticket.stop
		defer time.AfterFunc(r.timing.Cost, func() { stop(errBound) }).Stop()
	}
	statement := worker.Statement{SQL: r.plan.sql, Parameters: r.parameters}
	if r.ticket.Hungry {
		statement.Memory = r.ticket.Memory
	}
	r.basis, r.took = r.engine.basis(&r.reach), 0
	r.mu.Lock()
	r.began, r.runs[r] = rt.Now(), struct{}{}
	r.mu.Unlock()
	if !here {
		err = r.worker.Execute(ctx, statement, r.onChunk)
	} else if reader, failure := r.pool.connections(ctx); failure != nil {
		err = failure
	} else {
		err = worker.Execute(ctx, reader, statement, r.onOnlyChunk)
	}
	if err != nil && ctx.Err() != nil && !errors.Is(err, errBulky) {
		err = context.Cause(ctx)
	}
	now, whole := rt.Now(), r.took > 0
	telling := whole
	if !whole && (errors.Is(err, errMissed) || errors.Is(err, errBound)) {
		// A run that was cut short in a crowd says nothing of the query.
		r.took, telling = now-r.began, !r.ticket.crowded()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if delete(r.runs, r); telling {
		r.costs.Learn(now, r.query, r.took, whole)
	}
	return err
}

func (r *run) noteSize(size schedule.Size) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.costs.NoteSize(r.query, size)
}

// onOnlyChunk gives up an answer that turns out to be too large for this process to read.
func (r *run) onOnlyChunk(chunk *sqlwire.Reply) error {
	if !chunk.Last {
		r.noteSize(schedule.Bulky)
		return errBulky
	}
	return r.onChunk(chunk)
}

func (r *run) onChunk(chunk *sqlwire.Reply) error {
	if r.emitted {
		return r.emit(chunk)
	}
	if !chunk.Last {
		if r.noteSize(schedule.Bulky); r.client == nil {
			return r.emit(chunk)
		}
	}
	switch r.took = max(rt.Now()-r.began, 1); {
	case chunk.Last:
		r.noteSize(schedule.Small)
		r.ticket.leave()
	case !r.tryPermits():
		return errBulky
	case !r.ticket.stream():
		return errPreempted
	}
	r.emitted, chunk.Freshness = true, r.basis.freshness()
	return r.emit(chunk)
}

func (r *run) awaitPermits(ctx context.Context) error {
	if err := r.client.await(ctx); err != nil {
		return err
	}
	err := r.streams.await(ctx)
	if r.permitted = err == nil; !r.permitted {
		r.client.release()
	}
	return err
}

func (r *run) tryPermits() bool {
	if !r.permitted && r.client.try() {
		if r.permitted = r.streams.try(); !r.permitted {
			r.client.release()
		}
	}
	return r.permitted
}

func (r *run) returnPermits() {
	if r.permitted {
		r.client.release()
		r.streams.release()
	}
}

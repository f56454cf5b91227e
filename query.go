package sqlbusrt

import (
	"context"
	"errors"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
)

// At a firm deadline the service has this long to say that it has stopped the statement.
const firmGrace = 20 * time.Millisecond

var errLate = &QueryError{Message: "the deadline has passed before the answer was whole", reason: ErrDeadline}

// Query asks the recorder one SELECT, or a declared query by its name, with an argument for each "?" and any Timing.
// It returns once the answer has begun. The end of ctx stops the statement in the database. It first waits, for up to
// 2 seconds, until what was flushed on this Bus is in its tables.
func (b *Bus) Query(ctx context.Context, sql string, args ...any) (*Rows, error) {
	return b.ask(ctx, "", sql, args)
}

// Latest returns the newest stored sample of a key, from the recorder's memory: one row of its fields and _time, or
// none. The arguments are the key's fields in order, and any Timing. Info tells that sample's age and validity.
func (b *Bus) Latest(ctx context.Context, topic string, key ...any) (*Rows, error) {
	return b.ask(ctx, sqlwire.Latest, topic, key)
}

func (b *Bus) ask(ctx context.Context, kind, text string, args []any) (*Rows, error) {
	request, err := newRequest(text, args)
	if err != nil {
		return nil, err
	}
	if request.Kind, request.Credit = kind, chunksAhead; request.Timing.Standing() {
		return nil, errors.New("the timings Every and On are for Subscribe")
	}
	// The first meeting with the recorder belongs to connecting, and so does not count towards a deadline.
	if !b.queries.met.Load() {
		if _, err := b.queries.find(ctx, b.queries.node); err != nil {
			return nil, err
		}
	}
	rows := &Rows{ctx: ctx, firm: request.Timing.Class == sqlwire.Firm}
	if request.Timing.Deadline > 0 {
		rows.deadline = time.Now().Add(request.Timing.Deadline)
	}
	if err := b.send(rows, &request); err != nil {
		return nil, err
	}
	if rows.fetch(); rows.err != nil {
		return nil, rows.err
	}
	return rows, nil
}

func (b *Bus) send(rows *Rows, request *sqlwire.Request) error {
	ctx := rows.ctx
	if rows.firm {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, rows.deadline, errLate)
		defer cancel()
	}
	if err := b.bus.AwaitFlushed(ctx); err != nil {
		return err
	}
	s, err := b.queries.find(ctx, b.queries.node)
	if err != nil {
		return err
	}
	if !rows.deadline.IsZero() {
		request.Timing.Deadline = max(time.Until(rows.deadline), 1)
	}
	call, err := b.queries.start(ctx, s, request)
	if err != nil {
		return err
	}
	ctx = rows.ctx
	unwatch := context.AfterFunc(ctx, func() { call.abandon(context.Cause(ctx)) })
	if rows.call, rows.release = call, func() { unwatch() }; rows.firm {
		timer := time.AfterFunc(request.Timing.Deadline+firmGrace, func() { call.abandon(errLate) })
		rows.release = func() { unwatch(); timer.Stop() }
	}
	return nil
}

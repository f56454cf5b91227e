package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
	"github.com/sqlbusrt/sqlbusrt/services/latest"
	"github.com/sqlbusrt/sqlbusrt/services/link"
	"github.com/sqlbusrt/sqlbusrt/services/progress"
	"github.com/sqlbusrt/sqlbusrt/services/query/worker"
)

const (
	// An unread answer holds a database connection, so it cannot wait for ever.
	unreadLimit = 30 * time.Second
	// Longer than insert's own searches for a latest sample.
	latestLimit = 7 * time.Second
)

var errInsertSilent = &sqlwire.Failure{Reason: sqlwire.Away, Message: "insert does not answer: see `sqlbus status`"}

// call serves one request, in a goroutine of its own.
type call struct {
	sqlwire.Request
	arrived time.Duration

	*engine
	session *session
	ctx     context.Context
	cancel  context.CancelFunc

	credit   atomic.Uint64
	credited chan struct{}
	sent     uint64
}

func (c *call) begin(s *session) {
	c.engine, c.session, c.credited = s.dispatcher.engine, s, make(chan struct{}, 1)
	c.ctx, c.cancel = context.WithCancel(s.ctx)
	c.credit.Store(c.Credit)
}

func (c *call) steer(r *sqlwire.Request) {
	if r.Cancel {
		c.cancel()
	}
	if credit := c.credit.Load(); credit != 0 && r.Credit > credit {
		c.credit.Store(r.Credit)
		link.Signal(c.credited)
	}
}

func (c *call) run(err error) {
	defer c.cancel()
	if err == nil {
		err = c.serve()
	}
	if err != nil {
		_ = c.send(c.session.ctx, &sqlwire.Reply{Last: true, Failure: worker.FailureOf(err)}) // the session has ended, and with it the client's wait
	}
}

func (c *call) serve() error {
	if err := c.Timing.Settle(); err != nil {
		return err
	}
	// From here on a topic goes by the name under which it is recorded, so that both its names share one publication.
	if c.Timing.On = configs.ShownTopic(c.Timing.On); c.Kind == sqlwire.Latest {
		c.SQL = configs.ShownTopic(c.SQL)
	}
	switch {
	case c.Kind == sqlwire.Events:
		return c.followEvents()
	case c.Kind != "" && (c.Kind != sqlwire.Latest || c.Timing.Standing()):
		return fmt.Errorf("there is no such request of the kind %.20q", c.Kind)
	case c.Timing.Standing():
		return c.subscribe()
	}
	ctx, cancel := withDeadline(c.ctx, &c.Timing, c.arrived)
	defer cancel()
	if c.Kind == sqlwire.Latest {
		return c.answerLatest(ctx)
	}
	return c.answer(ctx)
}

func (c *call) answer(ctx context.Context) error {
	plan, err := c.plan(ctx, &c.Request)
	if err != nil {
		return err
	}
	if v := c.views[plan.name]; v != nil {
		return c.answerFromView(ctx, v, plan)
	}
	r := &run{engine: c.engine, plan: plan, parameters: c.Parameters, timing: &c.Timing, release: c.arrived, pool: c.shared, client: c.session.streams}
	r.emit = func(chunk *sqlwire.Reply) error {
		// The turn's context also ends the wait when the answer's table is to be altered.
		if err := c.awaitCredit(r.ticket.ctx, chunk, unreadLimit); err != nil {
			return err
		}
		if chunk.Last {
			return c.send(ctx, chunk)
		}
		return c.send(r.ticket.ctx, chunk)
	}
	return r.execute(ctx)
}

func (c *call) answerFromView(ctx context.Context, v *view, plan *plan) error {
	if c.Timing.Cost > 0 {
		return fmt.Errorf("the view %s is refreshed for all its readers, so one of them cannot bound its cost", v.Name)
	}
	result, err := v.read(ctx, plan, &c.Timing, c.arrived)
	if err != nil {
		return err
	}
	reply := result.reply()
	reply.Last = true
	return c.send(ctx, reply)
}

func (c *call) answerLatest(ctx context.Context) error {
	scope := progress.Scope{Topics: []string{c.SQL}}
	if err := c.awaitFresh(ctx, scope, &c.Timing, c.arrived); err != nil {
		return err
	}
	var key []string
	for _, p := range c.Parameters {
		key = append(key, string(p.Value))
	}
	basis := basis{complete: c.progress.Complete(scope)}
	asking, cancel := context.WithTimeoutCause(ctx, latestLimit, errInsertSilent)
	defer cancel()
	answer, err := c.latest.Ask(asking, c.SQL, key)
	if errors.Is(err, latest.ErrAway) {
		err = &sqlwire.Failure{Reason: sqlwire.Away, Message: err.Error()}
	}
	if err != nil {
		return cmp.Or(context.Cause(asking), err)
	}
	basis.include(answer.TimeNs, c.config.Topics.For(c.SQL).Validity.Duration)
	chunks := &worker.Chunker{Emit: func(chunk *sqlwire.Reply) error {
		chunk.Freshness = basis.freshness()
		return c.send(ctx, chunk)
	}}
	if err := errors.Join(chunks.Columns(answer.Columns), chunks.Row(answer.Cells)); err != nil {
		return err
	}
	return chunks.End()
}

func (c *call) subscribe() error {
	plan, err := c.plan(c.ctx, &c.Request)
	if err != nil {
		return err
	}
	p, err := c.join(plan, &c.Request)
	if err != nil {
		return err
	}
	defer p.leave()
	return p.serve(c.ctx, plan, func(reply *sqlwire.Reply) error { return c.send(c.ctx, reply) })
}

func (c *call) followEvents() (err error) {
	after := int64(-1)
	if len(c.Parameters) > 0 {
		if after, err = strconv.ParseInt(string(c.Parameters[0].Value), 10, 64); err != nil {
			return fmt.Errorf("%.30q is not an event's id", c.Parameters[0].Value)
		}
	}
	emit := func(chunk *sqlwire.Reply) error {
		if err := c.awaitCredit(c.ctx, chunk, math.MaxInt64); err != nil {
			return err
		}
		return c.send(c.ctx, chunk)
	}
	if c.SQL == sqlwire.Alarms {
		return c.alarms.follow(c.ctx, after, worker.EventRows(emit))
	}
	return c.worker.Events(c.ctx, c.SQL, after, emit)
}

func (c *call) awaitCredit(ctx context.Context, chunk *sqlwire.Reply, limit time.Duration) error {
	for !chunk.Last && c.credit.Load() != 0 && c.sent >= c.credit.Load() {
		select {
		case <-c.credited:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(limit):
			return fmt.Errorf("the answer was given up, since its rows were not read for %v", limit)
		}
	}
	return nil
}

func (c *call) send(ctx context.Context, reply *sqlwire.Reply) error {
	reply.ID, reply.Chunk = c.ID, c.sent
	err := c.session.send(ctx, reply)
	if err == nil {
		c.sent++
	}
	return err
}

package query

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
	"github.com/sqlbusrt/sqlbusrt/rt"
	"github.com/sqlbusrt/sqlbusrt/services/query/schedule"
	"github.com/sqlbusrt/sqlbusrt/services/service"
	"github.com/sqlbusrt/sqlbusrt/services/store"
)

var (
	errPreempted = errors.New("the statement was stopped for a more urgent one")
	errCrowded   = &sqlwire.Failure{Reason: sqlwire.Refused, Message: "refused: the recorder has too much to do to answer in time"}
)

// pool is a scheduler, and this process's connections for the small answers that it schedules.
type pool struct {
	engine    *engine
	onConnect func(thread int) io.Closer
	reader    atomic.Pointer[store.Reader]

	mu        sync.Mutex
	scheduler *schedule.Scheduler
}

func newPool(e *engine, o schedule.Options) *pool {
	return &pool{engine: e, scheduler: schedule.New(o)}
}

func (p *pool) connections(ctx context.Context) (*store.Reader, error) {
	if reader := p.reader.Load(); reader != nil {
		return reader, nil
	}
	account, err := p.engine.worker.Account(ctx)
	if err != nil {
		return nil, err
	}
	reader, err := store.NewReader(service.Target(p.engine.config), account)
	if err != nil {
		return nil, err
	}
	if reader.OnConnect = p.onConnect; !p.reader.CompareAndSwap(nil, reader) {
		_ = reader.Close() // it has no connection yet
	}
	return p.reader.Load(), nil
}

func (p *pool) do(step func(s *schedule.Scheduler, now time.Duration)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	step(p.scheduler, rt.Now())
}

// ticket is a job's way through a pool.
type ticket struct {
	schedule.Job
	pool *pool
	told chan schedule.Verdict
	// ctx ends when the present turn is to.
	ctx  context.Context
	stop context.CancelCauseFunc
}

func (p *pool) newTicket(job schedule.Job) *ticket {
	t := &ticket{Job: job, pool: p, told: make(chan schedule.Verdict, 1)}
	t.Tell = func(v schedule.Verdict) {
		if v == schedule.Stop {
			t.stop(errPreempted)
		} else {
			t.told <- v
		}
	}
	return t
}

// await queues the job, or queues it again, and returns when its turn has come. Call finish in any case.
func (t *ticket) await(ctx context.Context) error {
	var wait time.Duration
	t.pool.do(func(s *schedule.Scheduler, now time.Duration) {
		previous := t.stop
		if t.ctx, t.stop = context.WithCancelCause(ctx); previous == nil {
			s.Submit(now, &t.Job)
		} else {
			previous(nil)
			s.Requeue(now, &t.Job)
		}
		wait = s.NextReview(now, &t.Job) - now
	})
	// A verdict that is there already needs no timer, and counts even if ctx has ended.
	for len(t.told) == 0 {
		select {
		case verdict := <-t.told:
			return refusalIn(verdict)
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(wait):
			t.pool.do(func(s *schedule.Scheduler, now time.Duration) {
				s.Review(now)
				wait = s.NextReview(now, &t.Job) - now
			})
		}
	}
	return refusalIn(<-t.told)
}

func refusalIn(verdict schedule.Verdict) error {
	if verdict == schedule.Refuse {
		return errCrowded
	}
	return nil
}

func (t *ticket) stream() (may bool) {
	t.pool.do(func(s *schedule.Scheduler, now time.Duration) { may = s.Stream(now, &t.Job) })
	return may
}

func (t *ticket) crowded() (was bool) {
	t.pool.do(func(*schedule.Scheduler, time.Duration) { was = t.Crowded() })
	return was
}

// leave gives the turn up, and leaves its context alone.
func (t *ticket) leave() {
	t.pool.do(func(s *schedule.Scheduler, now time.Duration) { s.Finish(now, &t.Job) })
}

func (t *ticket) finish() {
	t.leave()
	t.stop(nil)
}

// permits is a semaphore.
type permits chan struct{}

func (p permits) await(ctx context.Context) error {
	select {
	case p <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (p permits) try() bool {
	select {
	case p <- struct{}{}:
		return true
	default:
		return false
	}
}

func (p permits) release() { <-p }

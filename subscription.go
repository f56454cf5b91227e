package sqlbusrt

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
)

// standing is a request that is made again whenever the query service restarts.
type standing struct {
	client  *client
	request sqlwire.Request
	node    string // another recorder has other rows and other events
	refused bool   // the last call was

	mu     sync.Mutex
	call   *call
	life   context.Context
	cancel context.CancelCauseFunc
}

func (s *standing) begin(ctx context.Context) (first *sqlwire.Reply, err error) {
	s.life, s.cancel = context.WithCancelCause(context.Background())
	if s.call, first, err = s.client.begin(ctx, s.client.node, s.request); err == nil {
		s.node = s.call.service.Node
	}
	return first, err
}

// next returns the next reply, which after a restart is the new call's first. An error of the service's ends the call,
// and the next attempt makes another.
func (s *standing) next(ctx context.Context) (reply *sqlwire.Reply, err error) {
	if s.call != nil && s.life.Err() == nil {
		if reply, err = s.call.next(ctx); reply != nil || ctx.Err() != nil {
			return reply, err
		}
		s.replace(nil)
		if s.refused = err != nil && !errors.Is(err, ErrNoService); s.refused {
			return nil, err
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.life, func() { cancel(ErrClosed) })()
	if s.life.Err() != nil {
		return nil, ErrClosed
	}
	if s.refused {
		if err := s.client.pause(ctx, time.Second); err != nil {
			return nil, err
		}
	}
	call, reply, err := s.client.resume(ctx, s.node, s.request)
	s.refused = err != nil && ctx.Err() == nil
	s.replace(call)
	return reply, err
}

func (s *standing) replace(call *call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.call = call; call != nil && s.life.Err() != nil {
		call.abandon(ErrClosed)
	}
}

func (s *standing) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cancel(ErrClosed); s.call != nil {
		s.call.abandon(ErrClosed)
	}
}

// Subscription is a periodic or triggered query. Next serves one goroutine at a time.
type Subscription struct {
	standing
	id string
}

// Subscribe asks a query again and again, as its Every or On says. Clients that ask the same share one execution.
// ctx bounds only the asking: the subscription lasts until Close.
func (b *Bus) Subscribe(ctx context.Context, sql string, args ...any) (*Subscription, error) {
	request, err := newRequest(sql, args)
	if err != nil {
		return nil, err
	}
	if !request.Timing.Standing() {
		return nil, errors.New("a subscription needs the timing Every or On")
	}
	s := &Subscription{standing: standing{client: b.queries, request: request}}
	first, err := s.begin(ctx)
	if err != nil {
		return nil, err
	}
	s.id = sqlwire.PublicationName(first.Publication)
	return s, nil
}

// ID names the publication. It is the same for all clients of one query, parameters and timing.
func (s *Subscription) ID() string { return s.id }

// Next returns the next result, and at first the latest one. It waits out a restart of the service. A *QueryError
// stands for one result only, and the next may be sound.
func (s *Subscription) Next(ctx context.Context) (*Rows, error) {
	for {
		reply, err := s.next(ctx)
		switch {
		case err != nil:
			return nil, err
		case reply.Chunk == 0:
		case reply.Failure.Message != "":
			return nil, errorOf(&reply.Failure)
		default:
			rows := &Rows{rest: reply.Rows}
			rows.describe(reply)
			return rows, nil
		}
	}
}

// Close leaves the publication, which ends with its last client. Any goroutine may call it.
func (s *Subscription) Close() { s.close() }

package query

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	"github.com/sqlbusrt/sqlbusrt/netio/bus"
	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
)

// A client that goes on asking although it takes no refusal is given up.
const mostCalls, mostRefusals = 256, 1024

// session is one client's. It has a writer of its own, so that a slow client holds up nobody else.
type session struct {
	dispatcher *dispatcher
	id         sessionID
	reader     *rtps.Remote
	replies    *bus.Writer
	codec      sqlwire.Session
	ctx        context.Context
	cancel     context.CancelFunc
	streams    permits

	lastID uint64 // guarded by the bus's lock

	mu    sync.Mutex
	calls map[uint64]*call

	sending sync.Mutex
	payload []byte
}

// take runs with the bus locked, so it never waits.
func (s *session) take(c *call, refusal error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	isNew := c.ID > s.lastID && !c.Cancel
	switch s.lastID = max(s.lastID, c.ID); {
	case !isNew:
		if running := s.calls[c.ID]; running != nil {
			running.steer(&c.Request)
		}
		return
	case len(s.calls) >= mostCalls+mostRefusals:
		slog.Warn("a client sends requests faster than they can be refused; its session starts anew")
		s.dispatcher.restart(s)
		return
	case len(s.calls) >= mostCalls:
		refusal = &sqlwire.Failure{Reason: sqlwire.Refused, Message: fmt.Sprintf("this client already has %d queries open: read or close their rows", mostCalls)}
	}
	s.calls[c.ID] = c
	c.begin(s)
	go func() {
		c.run(refusal)
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.calls, c.ID)
	}()
}

// send waits while the client is a whole backlog behind, or until ctx ends.
func (s *session) send(ctx context.Context, reply *sqlwire.Reply) (err error) {
	s.sending.Lock()
	defer s.sending.Unlock()
	if s.payload, err = s.codec.AppendReply(s.payload[:0], reply); err == nil {
		err = s.replies.Write(ctx, bus.Now, s.payload)
	}
	if err != nil && ctx.Err() == nil {
		slog.Warn("a client's session broke", "error", err)
		s.dispatcher.bus.Do(func(*rtps.Participant) { s.dispatcher.restart(s) })
	}
	return err
}

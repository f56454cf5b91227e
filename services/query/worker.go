package query

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"sync"

	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
	"github.com/sqlbusrt/sqlbusrt/services/link"
	"github.com/sqlbusrt/sqlbusrt/services/service"
	"github.com/sqlbusrt/sqlbusrt/services/store"
)

const (
	maxQueriesPerClient = 256
	// The rest of a client's queries wait, so that its unread answers cannot take every connection.
	runningPerClient = 8
)

// RunWorker runs the dispatcher's queries until ctx ends.
func RunWorker(ctx context.Context, s *service.Service) error {
	reader, err := store.OpenReader(ctx, service.Target(s.Config))
	if err != nil {
		return err
	}
	defer reader.Close()
	listener, err := s.Dir.Listen("unix", workerSocket)
	if err != nil {
		return err
	}
	defer listener.Close()
	go link.Serve(listener, func(conn *net.UnixConn) {
		(&client{reader: reader, conn: conn, running: map[uint64]*answer{}, turns: make(chan struct{}, runningPerClient)}).serve(ctx, s)
	})
	if err := s.Ready(); err != nil {
		return err
	}
	s.Watchdog.Probe(func() bool { return takesSessions(ctx, s) })
	<-ctx.Done()
	return nil
}

// takesSessions opens an empty session and waits for the worker to end it, which needs no database.
func takesSessions(ctx context.Context, s *service.Service) bool {
	conn, err := s.Dir.Dial(ctx, "unix", workerSocket)
	if err != nil {
		return false
	}
	defer conn.Close()
	if err = conn.CloseWrite(); err == nil {
		_, err = io.Copy(io.Discard, conn)
	}
	return err == nil
}

// client is the worker's end of a session.
type client struct {
	reader *store.Reader
	codec  sqlwire.Session
	turns  chan struct{}

	sending sync.Mutex
	conn    *net.UnixConn

	mu      sync.Mutex
	running map[uint64]*answer
}

// serve returns when the session ends, which stops its statements.
func (c *client) serve(ctx context.Context, s *service.Service) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	in := bufio.NewReader(c.conn)
	var greeting hello
	frame, err := readFrame(in, nil)
	if err != nil || json.Unmarshal(frame, &greeting) != nil {
		return
	}
	if c.codec = greeting.Session; greeting.Sealed {
		c.codec.Key = s.Key
	}
	for {
		var t task
		if frame, err = readFrame(in, frame); err != nil || tasks.Decode(frame, &t) != nil {
			return
		}
		c.take(ctx, &t)
	}
}

func (c *client) take(ctx context.Context, t *task) {
	c.mu.Lock()
	defer c.mu.Unlock()
	request := &t.Request
	if !t.New {
		if a := c.running[request.ID]; a != nil {
			a.steer(request)
		}
		return
	}
	if len(c.running) >= maxQueriesPerClient {
		t.Refusal = fmt.Sprintf("this client already has %d queries open: read or close their rows", maxQueriesPerClient)
	}
	a := newAnswer(ctx, request, c.send)
	c.running[request.ID] = a
	go func() {
		a.run(c, t)
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.running, request.ID)
	}()
}

func (c *client) send(payload []byte, reply *sqlwire.Reply) ([]byte, error) {
	payload, err := c.codec.AppendReply(payload[:0], reply)
	if err != nil {
		return payload, err
	}
	c.sending.Lock()
	defer c.sending.Unlock()
	return payload, writeFrame(c.conn, payload)
}

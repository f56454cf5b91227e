// Package worker is the query service's other process, which does what may take long: it parses SQL, reads large
// answers and relays events. It runs at normal priority, and knows nothing of clients or deadlines.
package worker

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"

	"github.com/sqlbusrt/sqlbusrt/configs"
	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
	"github.com/sqlbusrt/sqlbusrt/services/events"
	"github.com/sqlbusrt/sqlbusrt/services/link"
	"github.com/sqlbusrt/sqlbusrt/services/service"
	"github.com/sqlbusrt/sqlbusrt/services/store"
	"github.com/sqlbusrt/sqlbusrt/services/store/guard"
)

type server struct {
	service *service.Service
	reader  *store.Reader
	store   *store.Store
	relay   *events.Relay
	lookups chan struct{} // they are not scheduled, and may each take a connection

	mu          sync.Mutex
	followers   int
	stopNudging context.CancelFunc
}

// Run serves the dispatcher until ctx ends.
func Run(ctx context.Context, s *service.Service) (err error) {
	if err := checkDeclared(s.Config.Query.Declared); err != nil {
		return fmt.Errorf("%s: %w", s.Config.File, err)
	}
	w := &server{service: s, lookups: make(chan struct{}, 4)}
	if w.store, err = store.Open(ctx, service.Target(s.Config)); err != nil {
		return err
	}
	defer w.store.Close()
	if w.reader, err = store.OpenReader(ctx, service.Target(s.Config)); err != nil {
		return err
	}
	defer w.reader.Close()
	listener, err := s.Dir.Listen("unix", socket)
	if err != nil {
		return err
	}
	defer listener.Close()
	w.relay = events.NewRelay(w.store)
	go link.Serve(listener, func(conn *net.UnixConn) { w.serve(ctx, conn) })
	if err := s.Ready(); err != nil {
		return err
	}
	s.Watchdog.Probe(func() bool { return takesConnections(ctx, s) })
	w.relay.Run(ctx)
	return nil
}

func checkDeclared(queries []configs.Declared) error {
	for _, q := range queries {
		description, err := guard.Check(q.SQL)
		if err == nil && q.View && description.Parameters > 0 {
			err = errors.New("a view can have no parameters")
		}
		if err != nil {
			return fmt.Errorf("query.declared: %q: %w", q.Name, err)
		}
	}
	return nil
}

// takesConnections opens an empty one and waits for the worker to end it, which needs no database.
func takesConnections(ctx context.Context, s *service.Service) bool {
	conn, err := s.Dir.Dial(ctx, "unix", socket)
	if err != nil {
		return false
	}
	defer conn.Close()
	if err = conn.CloseWrite(); err == nil {
		_, err = io.Copy(io.Discard, conn)
	}
	return err == nil
}

func (w *server) serve(ctx context.Context, conn *net.UnixConn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	asked := make(chan *task, 1)
	go func() {
		defer close(asked)
		defer cancel()
		in, frames := bufio.NewReader(conn), frames[task]{codec: tasks}
		for t := new(task); frames.read(in, t) == nil; t = new(task) {
			asked <- t
		}
	}()
	out := frames[sqlwire.Reply]{codec: replies}
	emit := func(reply *sqlwire.Reply) error { return out.write(conn, reply) }
	for t := range asked {
		err := w.do(ctx, t, emit)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			_ = emit(&sqlwire.Reply{Last: true, Failure: FailureOf(err)}) // the reading side sees the connection end
		}
	}
}

func (w *server) do(ctx context.Context, t *task, emit Emit) (err error) {
	if t.Kind == kindCheck || t.Kind == kindLocate {
		w.lookups <- struct{}{}
		defer func() { <-w.lookups }()
	}
	var answer any
	switch t.Kind {
	case kindRun:
		return Execute(ctx, w.reader, Statement{t.Text, t.Parameters, t.Number}, emit)
	case kindEvents:
		return w.follow(ctx, t.Text, t.Number, emit)
	case kindAccount:
		answer = w.reader.Account
	case kindCheck:
		answer, err = w.reader.Check(ctx, t.Text)
	case kindLocate:
		answer, err = w.reader.Locate(ctx, guard.Table{Schema: t.Schema, Name: t.Text})
	case kindWaiters:
		answer, err = w.store.Waiters(ctx, w.reader.Account)
	}
	if err != nil {
		return err
	}
	text, err := json.Marshal(answer)
	if err != nil {
		return err
	}
	return emit(&sqlwire.Reply{Last: true, Rows: text})
}

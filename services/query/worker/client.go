package worker

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
	"github.com/sqlbusrt/sqlbusrt/services/link"
	"github.com/sqlbusrt/sqlbusrt/services/state"
	"github.com/sqlbusrt/sqlbusrt/services/store"
	"github.com/sqlbusrt/sqlbusrt/services/store/guard"
)

const (
	restartGrace = 2 * time.Second
	// A task that is given up gets this long to stop its statement, before the next one takes its place.
	stopGrace = 10 * time.Millisecond
	mostIdle  = 16
	askLimit  = 15 * time.Second
)

// ErrAway ends a task whose worker has gone.
var ErrAway = &sqlwire.Failure{Reason: sqlwire.Away, Message: "the query service's worker went away"}

var errSilent = &sqlwire.Failure{Reason: sqlwire.Away, Message: "the query service's worker, or the database, does not answer: see `sqlbus status`"}

// Client is the dispatcher's side. It is safe for concurrent use.
type Client struct {
	dir  state.Dir
	idle chan *connection
}

type connection struct {
	*net.UnixConn
	in      *bufio.Reader
	tasks   frames[task]
	replies frames[sqlwire.Reply]
}

// NewClient returns a client that connects when it is first used.
func NewClient(dir state.Dir) *Client {
	return &Client{dir: dir, idle: make(chan *connection, mostIdle)}
}

// Execute runs a statement in the worker.
func (c *Client) Execute(ctx context.Context, s Statement, emit Emit) error {
	return c.do(ctx, &task{Kind: kindRun, Text: s.SQL, Parameters: s.Parameters, Number: s.Memory}, emit)
}

// Events emits a topic's events as rows, until ctx ends. An id of -1 starts with the next one.
func (c *Client) Events(ctx context.Context, topic string, after int64, emit Emit) error {
	return c.do(ctx, &task{Kind: kindEvents, Text: topic, Number: after}, emit)
}

// Account returns the login for queries.
func (c *Client) Account(ctx context.Context) (store.Account, error) {
	return ask[store.Account](ctx, c, &task{Kind: kindAccount})
}

// Check is store.Reader.Check.
func (c *Client) Check(ctx context.Context, sql string) (*guard.Description, error) {
	return ask[*guard.Description](ctx, c, &task{Kind: kindCheck, Text: sql})
}

// Locate is store.Reader.Locate.
func (c *Client) Locate(ctx context.Context, table guard.Table) (store.Source, error) {
	return ask[store.Source](ctx, c, &task{Kind: kindLocate, Schema: table.Schema, Text: table.Name})
}

// Waiters is store.Store.Waiters.
func (c *Client) Waiters(ctx context.Context) ([]store.Waiter, error) {
	return ask[[]store.Waiter](ctx, c, &task{Kind: kindWaiters})
}

func ask[T any](ctx context.Context, c *Client, t *task) (answer T, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, askLimit, errSilent)
	defer cancel()
	err = c.do(ctx, t, func(reply *sqlwire.Reply) error { return json.Unmarshal(reply.Rows, &answer) })
	return answer, err
}

func (c *Client) do(ctx context.Context, t *task, emit Emit) error {
	for {
		conn, kept, err := c.connect(ctx)
		if err != nil {
			return cmp.Or(context.Cause(ctx), error(ErrAway))
		}
		heard := false
		sound, err := conn.exchange(ctx, t, func(reply *sqlwire.Reply) error {
			heard = true
			return emit(reply)
		})
		if !sound || !c.keep(conn) {
			_ = conn.Close() // it is of no further use
		}
		// A kept connection may be to a worker that has gone since.
		if !kept || heard || !errors.Is(err, ErrAway) {
			return err
		}
	}
}

func (c *Client) connect(ctx context.Context) (conn *connection, kept bool, err error) {
	select {
	case conn = <-c.idle:
		return conn, true, nil
	default:
	}
	ctx, cancel := context.WithTimeout(ctx, restartGrace)
	defer cancel()
	unix, err := link.Dial(ctx, c.dir, "unix", socket)
	return &connection{unix, bufio.NewReader(unix), frames[task]{codec: tasks}, frames[sqlwire.Reply]{codec: replies}}, false, err
}

func (c *Client) keep(conn *connection) bool {
	select {
	case c.idle <- conn:
		return true
	default:
		return false
	}
}

// exchange also reports whether the connection can take another task.
func (c *connection) exchange(ctx context.Context, t *task, emit Emit) (sound bool, err error) {
	giveUp := func() { _ = errors.Join(c.CloseWrite(), c.SetDeadline(time.Now().Add(stopGrace))) } // the reading notices either
	disarm := context.AfterFunc(ctx, giveUp)
	var reply sqlwire.Reply
	for broken := c.tasks.write(c, t); err == nil && !reply.Last; {
		if broken == nil {
			broken = c.replies.read(c.in, &reply)
		}
		switch {
		case ctx.Err() != nil:
			err = context.Cause(ctx)
		case broken != nil:
			err = ErrAway
		case reply.Failure.Message != "":
			return disarm(), &reply.Failure
		default:
			err = emit(&reply)
		}
	}
	if sound = disarm() && err == nil; !sound {
		giveUp()
		_, _ = io.Copy(io.Discard, c.in) // it ends when the worker has stopped the statement, or the grace does
	}
	return sound, err
}

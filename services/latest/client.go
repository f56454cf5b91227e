// Package latest answers, from insert's memory, what a key's newest stored sample is.
//
//	Client ─socket─▶ Cache ─first ask of a key─▶ the topic's tables
//	                   ▲
//	          committed batches
package latest

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/sqlbusrt/sqlbusrt/services/link"
	"github.com/sqlbusrt/sqlbusrt/services/state"
	"github.com/sqlbusrt/sqlbusrt/services/store"
)

const (
	// A client waits this long for an insert that is starting again.
	patience        = 2 * time.Second
	idleConnections = 16
	longestQuestion = 64 << 10
)

// ErrAway means that insert cannot be reached.
var ErrAway = errors.New("the insert service does not answer")

// Refusal is what is wrong with a question: its topic is unknown or raw, or its key does not fit.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Answer is a key's newest sample.
type Answer struct {
	Columns []store.Column // the sample's fields, then _time; none before the topic has a table
	Cells   [][]byte       // nil if the key has no sample
	TimeNs  int64          // the earlier of its source time and its arrival
}

// Client asks insert. It is safe for concurrent use, keeps its connections and outlasts a restart of insert.
type Client struct {
	dir state.Dir

	mu     sync.Mutex
	idle   []*connection
	closed bool
}

// NewClient returns a client that connects when it is first used.
func NewClient(dir state.Dir) *Client { return &Client{dir: dir} }

// Ask returns the newest sample of a key, whose values are given in the order of the type's key fields.
// Its error is a Refusal if the question is at fault.
func (c *Client) Ask(ctx context.Context, topic string, key []string) (*Answer, error) {
	size := len(topic)
	for _, value := range key {
		size += len(value) + 1
	}
	if size > longestQuestion {
		return nil, Refusal(fmt.Sprintf("the topic and key have %d bytes, and the limit is %d", size, longestQuestion))
	}
	r, err := c.call(ctx, &question{Topic: topic, Key: key})
	if err != nil {
		return nil, err
	}
	return r.answer()
}

// Forget makes insert read a topic's keys, or all for "", from the tables again, after somebody else has changed them.
// An insert that is not running has nothing to forget.
func (c *Client) Forget(ctx context.Context, topic string) error {
	conn, err := c.dir.Dial(ctx, network, socket)
	if err != nil {
		return nil
	}
	defer conn.Close()
	_, err = newConnection(conn).call(ctx, &question{Topic: topic, Forget: true})
	return err
}

func (c *Client) call(ctx context.Context, q *question) (*reply, error) {
	for deadline := time.Now().Add(patience); ctx.Err() == nil; {
		conn := c.take()
		kept := conn != nil
		var r *reply
		var err error
		if !kept {
			conn, err = c.dial(ctx, deadline)
		}
		if err == nil {
			if r, err = conn.call(ctx, q); err == nil {
				c.giveBack(conn)
				return r, nil
			}
			_ = conn.Close()
		}
		if ctx.Err() == nil && !kept && time.Now().After(deadline) {
			return nil, fmt.Errorf("%w: %w", ErrAway, err)
		}
	}
	return nil, ctx.Err()
}

func (c *Client) dial(ctx context.Context, deadline time.Time) (*connection, error) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	conn, err := link.Dial(ctx, c.dir, network, socket)
	if err != nil {
		return nil, err
	}
	return newConnection(conn), nil
}

func (c *Client) take() (conn *connection) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if n := len(c.idle); n > 0 {
		conn, c.idle = c.idle[n-1], c.idle[:n-1]
	}
	return conn
}

func (c *Client) giveBack(conn *connection) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || len(c.idle) == idleConnections {
		_ = conn.Close()
	} else {
		c.idle = append(c.idle, conn)
	}
}

// Close closes the idle connections, and the others as their questions are answered.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.idle {
		_ = conn.Close()
	}
	c.idle, c.closed = nil, true
}

// connection carries one question at a time.
type connection struct {
	*net.UnixConn
	in  *gob.Decoder
	out *gob.Encoder
}

func newConnection(conn *net.UnixConn) *connection {
	quiet := link.Quiet(conn)
	return &connection{UnixConn: conn, in: gob.NewDecoder(quiet), out: gob.NewEncoder(quiet)}
}

func (c *connection) call(ctx context.Context, q *question) (*reply, error) {
	release := context.AfterFunc(ctx, func() { _ = c.Close() })
	var r reply
	err := c.out.Encode(q)
	if err == nil {
		err = c.in.Decode(&r)
	}
	if !release() {
		return nil, ctx.Err()
	}
	return &r, err
}

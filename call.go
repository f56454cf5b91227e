package sqlbusrt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/bus"
	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
)

const (
	// The service sends this many chunks ahead of their reader, which bounds the memory that an answer takes.
	chunksAhead = 16
	// A subscription's unread results are dropped, the oldest first, beyond either of these.
	mostUnread, mostUnreadBytes = 1024, 16 << 20
	// How long to leave a service that is restarting alone.
	retryIn = 50 * time.Millisecond
)

// call is one request and its replies.
type call struct {
	client   *client
	service  *service
	id       uint64
	standing bool

	taken, credit uint64

	// These are guarded by the bus's lock.
	chunks   []*sqlwire.Reply
	bytes    int
	received uint64
	ended    bool
	endedAt  time.Time
	endErr   error
}

// add takes a chunk from the bus. One out of turn can only be a replay.
func (c *call) add(reply *sqlwire.Reply) {
	if reply.Chunk != c.received {
		return
	}
	if c.received++; reply.Last && reply.Failure.Message != "" {
		c.end(errorOf(&reply.Failure))
		return
	}
	c.chunks, c.bytes = append(c.chunks, reply), c.bytes+len(reply.Rows)
	for c.standing && c.taken > 0 && (len(c.chunks) > mostUnread || c.bytes > mostUnreadBytes) {
		c.pop()
	}
	if reply.Last {
		c.end(nil)
	}
}

func (c *call) pop() (chunk *sqlwire.Reply) {
	chunk, c.chunks[0], c.chunks = c.chunks[0], nil, c.chunks[1:]
	c.bytes -= len(chunk.Rows)
	c.taken++
	return chunk
}

func (c *call) end(err error) {
	c.ended, c.endedAt, c.endErr = true, time.Now(), err
	delete(c.client.pending, c.id)
}

// next returns the next chunk. After the last one it returns nil, and why the call ended.
func (c *call) next(ctx context.Context) (chunk *sqlwire.Reply, err error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	var taken uint64
	b := c.client.bus
	if err := b.Await(ctx, bus.Forever, func() bool { return len(c.chunks) > 0 || c.ended }); err != nil {
		return nil, err
	}
	b.Do(func(*rtps.Participant) {
		if err = c.endErr; len(c.chunks) > 0 {
			chunk, taken, err = c.pop(), c.taken, nil
		}
	})
	if chunk != nil && !chunk.Last && c.credit != 0 && c.credit < taken+chunksAhead/2 {
		c.credit = taken + chunksAhead
		// The chunk must not be lost with the context. Should this fail, the bus is closed, which the next call reports.
		_ = c.client.steer(context.WithoutCancel(ctx), c.service, &sqlwire.Request{ID: c.id, Credit: c.credit})
	}
	return chunk, err
}

// abandon ends the call, unless all of it has come. Any goroutine may call it.
func (c *call) abandon(cause error) {
	running := false
	c.client.bus.Do(func(*rtps.Participant) {
		if running = !c.ended; running {
			c.end(cause)
		}
	})
	if running { // should this fail, the bus is closed, which ends the call too
		_ = c.client.steer(context.Background(), c.service, &sqlwire.Request{ID: c.id, Cancel: true})
	}
}

// begin sends a request that has no end, and returns its first reply.
func (c *client) begin(ctx context.Context, node string, request sqlwire.Request) (*call, *sqlwire.Reply, error) {
	s, err := c.find(ctx, node)
	if err != nil {
		return nil, nil, err
	}
	call, err := c.start(ctx, s, &request)
	if err != nil {
		return nil, nil, err
	}
	first, err := call.next(ctx)
	if first == nil {
		call.abandon(err)
		return nil, nil, cmp.Or(err, fmt.Errorf("%w gave an answer", ErrNoService))
	}
	return call, first, nil
}

// resume is begin for a request whose service has gone away. It waits for the successor.
func (c *client) resume(ctx context.Context, node string, request sqlwire.Request) (*call, *sqlwire.Reply, error) {
	for {
		call, first, err := c.begin(ctx, node, request)
		if !errors.Is(err, ErrNoService) {
			return call, first, err
		}
		if err := c.pause(ctx, retryIn); err != nil {
			return nil, nil, err
		}
	}
}

func (c *client) pause(ctx context.Context, length time.Duration) error {
	if err := c.bus.Await(ctx, length, func() bool { return false }); !errors.Is(err, bus.ErrTimeout) {
		return err
	}
	return nil
}

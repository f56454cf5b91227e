package query

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
	"github.com/sqlbusrt/sqlbusrt/services/link"
	"github.com/sqlbusrt/sqlbusrt/services/store"
)

const (
	chunkBytes = 48 << 10
	maxRow     = rtps.MaxSampleSize - 1<<20

	// An unread answer holds a database connection and its table's metadata lock, so it cannot wait for ever.
	unreadLimit = 30 * time.Second
)

// answer runs one query, and sends its rows in chunks as far as the client's credit goes.
type answer struct {
	ctx    context.Context
	cancel context.CancelFunc
	send   func(buffer []byte, reply *sqlwire.Reply) ([]byte, error)

	credit   atomic.Uint32
	credited chan struct{}

	reply   sqlwire.Reply
	payload []byte
}

func newAnswer(ctx context.Context, r *sqlwire.Request, send func([]byte, *sqlwire.Reply) ([]byte, error)) *answer {
	a := &answer{send: send, credited: make(chan struct{}, 1), reply: sqlwire.Reply{ID: r.ID}}
	a.ctx, a.cancel = context.WithCancel(ctx)
	a.credit.Store(r.Credit)
	return a
}

func (a *answer) steer(r *sqlwire.Request) {
	if r.Cancel {
		a.cancel()
	}
	if credit := a.credit.Load(); credit != 0 && r.Credit > credit {
		a.credit.Store(r.Credit)
		link.Signal(a.credited)
	}
}

func (a *answer) run(c *client, t *task) {
	defer a.cancel()
	if err := a.execute(c, t); err != nil {
		a.reply.Error, a.reply.Rows = err.Error(), nil
		if refusal, ok := errors.AsType[*store.Error](err); ok {
			a.reply.Code = refusal.Code
		}
	}
	a.reply.Last = true
	_, _ = a.send(a.payload, &a.reply) // the session has ended, and with it the client's wait
}

func (a *answer) execute(c *client, t *task) (err error) {
	if t.Refusal != "" {
		return errors.New(t.Refusal)
	}
	args := make([]any, len(t.Request.Parameters))
	for i, parameter := range t.Request.Parameters {
		if args[i], err = parameter.Argument(); err != nil {
			return fmt.Errorf("parameter %d: %w", i+1, err)
		}
	}
	select {
	case c.turns <- struct{}{}:
		defer func() { <-c.turns }()
	case <-a.ctx.Done():
		return a.ctx.Err()
	}
	return c.reader.Select(a.ctx, t.Request.SQL, args, a)
}

// Columns goes into the first chunk.
func (a *answer) Columns(columns []store.Column) error {
	for _, column := range columns {
		a.reply.Columns = append(a.reply.Columns, sqlwire.Column(column))
	}
	return nil
}

// Row adds to the chunk, and sends that once it is full.
func (a *answer) Row(cells [][]byte) (err error) {
	for _, cell := range cells {
		a.reply.Rows = sqlwire.AppendCell(a.reply.Rows, cell)
	}
	switch size := len(a.reply.Rows); {
	case size < chunkBytes:
		return nil
	case size > maxRow:
		return fmt.Errorf("a row of the answer is over the limit of %d MiB: select a part of it", maxRow>>20)
	}
	if err := a.awaitCredit(); err != nil {
		return err
	}
	a.payload, err = a.send(a.payload, &a.reply)
	a.reply = sqlwire.Reply{ID: a.reply.ID, Chunk: a.reply.Chunk + 1, Rows: a.reply.Rows[:0]}
	return err
}

func (a *answer) awaitCredit() error {
	for a.credit.Load() != 0 && a.reply.Chunk >= a.credit.Load() {
		select {
		case <-a.credited:
		case <-a.ctx.Done():
			return a.ctx.Err()
		case <-time.After(unreadLimit):
			return fmt.Errorf("the answer was given up, since its rows were not read for %v", unreadLimit)
		}
	}
	return nil
}

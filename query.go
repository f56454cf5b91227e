package sqlbusrt

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/netio/bus"
	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
)

// The service sends this many chunks ahead of Next, which bounds the memory that an answer takes.
const chunksAhead = 16

// QueryError is a query's refusal by the database or by the query service.
type QueryError struct {
	Code    int // MySQL's error number, or 0
	Message string
}

func (e *QueryError) Error() string { return e.Message }

// Column describes a column of an answer.
type Column struct {
	Name string
	Type string // the database's name for it, such as BIGINT, DOUBLE or DATETIME
}

// Rows is the answer to a query, read as with database/sql. It serves one goroutine at a time.
type Rows struct {
	ctx     context.Context
	client  *client
	service *service
	id      uint64
	unwatch func() bool

	columns []Column
	rest    []byte // of the current chunk
	cells   [][]byte
	taken   uint32
	credit  uint32
	err     error
	closed  bool

	// These are guarded by the bus's lock.
	chunks   []*sqlwire.Reply
	received uint32
	ended    bool
	endErr   error
}

// Query asks the recorder one SELECT, with an argument for each "?". It returns once the answer has begun.
// The end of ctx stops the statement in the database. It first waits, for up to 2 seconds, until what was
// flushed on this Bus is in its tables.
func (b *Bus) Query(ctx context.Context, sql string, args ...any) (*Rows, error) {
	if strings.TrimSpace(sql) == "" {
		return nil, &QueryError{Message: "the query is empty"}
	}
	request := &sqlwire.Request{SQL: sql, Credit: chunksAhead}
	for i, arg := range args {
		parameter, err := sqlwire.NewParameter(arg)
		if err != nil {
			return nil, fmt.Errorf("argument %d: %w", i+1, err)
		}
		request.Parameters = append(request.Parameters, parameter)
	}
	if err := b.bus.AwaitFlushed(ctx); err != nil {
		return nil, err
	}
	rows, err := b.queries.start(ctx, request)
	if err != nil {
		return nil, err
	}
	if !rows.fetch() && rows.err != nil {
		return nil, rows.err
	}
	return rows, nil
}

// add takes a chunk from the bus. One out of turn can only be a replay.
func (r *Rows) add(reply *sqlwire.Reply) {
	if reply.Chunk != r.received {
		return
	}
	r.received++
	if reply.Error != "" {
		r.end(&QueryError{Code: int(reply.Code), Message: reply.Error})
		return
	}
	if r.chunks = append(r.chunks, reply); reply.Last {
		r.end(nil)
	}
}

func (r *Rows) end(err error) {
	r.ended, r.endErr = true, err
	delete(r.client.pending, r.id)
}

// fetch moves to the next chunk, and closes the rows when there is none.
func (r *Rows) fetch() bool {
	var chunk *sqlwire.Reply
	b := r.client.bus
	if r.err = context.Cause(r.ctx); r.err == nil {
		r.err = b.Await(r.ctx, bus.Forever, func() bool { return len(r.chunks) > 0 || r.ended })
	}
	if r.err == nil {
		b.Do(func(*rtps.Participant) {
			if len(r.chunks) > 0 {
				chunk, r.chunks[0], r.chunks = r.chunks[0], nil, r.chunks[1:]
			} else {
				r.err = r.endErr
			}
		})
	}
	if chunk == nil {
		r.Close()
		return false
	}
	if r.taken++; r.taken == 1 {
		for _, c := range chunk.Columns {
			r.columns = append(r.columns, Column(c))
		}
		r.cells = make([][]byte, len(r.columns))
	}
	if r.rest = chunk.Rows; r.credit-r.taken < chunksAhead/2 && !chunk.Last {
		r.credit = r.taken + chunksAhead
		r.err = r.client.steer(r.ctx, r.service, &sqlwire.Request{ID: r.id, Credit: r.credit})
	}
	return r.err == nil
}

// Columns describes the answer.
func (r *Rows) Columns() []Column { return r.columns }

// Next moves to the next row. When it returns false the rows are closed, and Err says whether all were read.
func (r *Rows) Next() bool {
	for !r.closed && len(r.rest) == 0 && r.fetch() {
	}
	if !r.closed && r.err == nil {
		r.rest, r.err = sqlwire.NextRow(r.rest, r.cells)
	}
	if r.err != nil {
		r.Close()
	}
	return !r.closed
}

// Values returns the current row as the database's text, with nil for NULL. It is valid until Next.
func (r *Rows) Values() [][]byte { return r.cells }

// Scan copies the current row into pointers to numbers, bools, strings, byte slices, time.Time, any, or
// sql.Scanners. A pointer to a pointer to one of these can take NULL.
func (r *Rows) Scan(into ...any) error {
	if r.closed {
		return errors.New("Scan needs a row, and Next returned false")
	}
	if len(into) != len(r.cells) {
		return fmt.Errorf("Scan has %d arguments for %d columns", len(into), len(r.cells))
	}
	for i, column := range r.columns {
		if err := scan(column, r.cells[i], into[i]); err != nil {
			return fmt.Errorf("column %s: %w", column.Name, err)
		}
	}
	return nil
}

// Err is what ended the answer early, or nil.
func (r *Rows) Err() error { return r.err }

// Close stops the query if it is still running. Rows that were read to the end are closed already.
func (r *Rows) Close() {
	r.closed = true
	r.unwatch()
	r.abandon(ErrClosed)
}

// abandon ends the answer, unless all of it has come. Any goroutine may call it.
func (r *Rows) abandon(cause error) {
	running := false
	r.client.bus.Do(func(*rtps.Participant) {
		if running = !r.ended; running {
			r.end(cause)
		}
	})
	if running { // should this fail, the bus is closed, which ends the query too
		_ = r.client.steer(context.WithoutCancel(r.ctx), r.service, &sqlwire.Request{ID: r.id, Cancel: true})
	}
}

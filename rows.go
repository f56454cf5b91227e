package sqlbusrt

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
)

// Column describes a column of an answer.
type Column struct {
	Name string
	Type string // the database's name for it, such as BIGINT, DOUBLE or DATETIME
}

// Rows is the answer to a query, read as with database/sql. It serves one goroutine at a time.
type Rows struct {
	ctx      context.Context
	call     *call // nil once no more can come
	release  func()
	deadline time.Time
	firm     bool

	columns []Column
	info    Info
	rest    []byte // of the chunks so far
	cells   [][]byte
	err     error
	closed  bool
}

func (r *Rows) describe(first *sqlwire.Reply) {
	r.columns, r.cells, r.info = make([]Column, len(first.Columns)), make([][]byte, len(first.Columns)), infoOf(first)
	for i, c := range first.Columns {
		r.columns[i] = Column(c)
	}
}

// fetch adds the next chunk to what is left of the last.
func (r *Rows) fetch() {
	chunk, err := r.call.next(r.ctx)
	if r.err = err; chunk == nil {
		r.Close()
		return
	}
	if chunk.Chunk == 0 {
		r.describe(chunk)
	}
	if len(r.rest) > 0 {
		chunk.Rows = append(r.rest, chunk.Rows...)
	}
	if r.rest = chunk.Rows; !chunk.Last {
		return
	}
	if !r.deadline.IsZero() {
		r.info.Late = max(0, r.call.endedAt.Sub(r.deadline))
	}
	if r.release(); r.firm && r.info.Late > 0 {
		r.err, r.closed = errLate, true
	}
	r.call = nil
}

// Columns describes the answer.
func (r *Rows) Columns() []Column { return r.columns }

// Info says how old the answer's data is, and how late it came.
func (r *Rows) Info() Info { return r.info }

// Next moves to the next row. When it returns false the rows are closed, and Err says whether all were read.
func (r *Rows) Next() bool {
	for !r.closed {
		rest, whole := sqlwire.NextRow(r.rest, r.cells)
		switch {
		case whole && len(rest) < len(r.rest):
			r.rest = rest
			return true
		case r.call != nil:
			r.fetch()
		case len(r.rest) > 0:
			r.err, r.closed = errors.New("a row of the answer is cut short"), true
		default:
			r.closed = true
		}
	}
	return false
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
	if r.closed = true; r.call != nil {
		r.release()
		r.call.abandon(ErrClosed)
		r.call = nil
	}
}

package worker

import (
	"context"
	"errors"
	"fmt"

	"github.com/sqlbusrt/sqlbusrt/netio/sqlwire"
	"github.com/sqlbusrt/sqlbusrt/services/store"
)

// ChunkBytes bounds the rows in a chunk, and so the dispatcher's work for it.
const ChunkBytes = 48 << 10

// Emit takes one chunk of an answer, which is valid only during the call. An error from it stops the statement.
type Emit func(*sqlwire.Reply) error

// Chunker is a store.Sink that cuts an answer into chunks.
type Chunker struct {
	Emit  Emit
	reply sqlwire.Reply
}

// Columns go into the first chunk.
func (c *Chunker) Columns(columns []store.Column) error {
	c.reply.Columns = make([]sqlwire.Column, len(columns))
	for i, column := range columns {
		c.reply.Columns[i] = sqlwire.Column(column)
	}
	return nil
}

// Row adds to the chunk, and emits that once it is full.
func (c *Chunker) Row(cells [][]byte) error {
	rows := c.reply.Rows
	for _, cell := range cells {
		rows = sqlwire.AppendCell(rows, cell)
	}
	rest := rows
	for ; len(rest) > ChunkBytes; rest = rest[ChunkBytes:] {
		c.reply.Rows = rest[:ChunkBytes]
		if err := c.Flush(); err != nil {
			return err
		}
	}
	if len(rest) < len(rows) {
		rows = append(rows[:0], rest...)
	}
	c.reply.Rows = rows
	return nil
}

// Flush emits what there is.
func (c *Chunker) Flush() error {
	err := c.Emit(&c.reply)
	c.reply = sqlwire.Reply{Rows: c.reply.Rows[:0]}
	return err
}

// End emits the last chunk.
func (c *Chunker) End() error {
	c.reply.Last = true
	return c.Flush()
}

// Statement is a query that has been checked, with its parameters as they came.
type Statement struct {
	SQL        string
	Parameters []sqlwire.Parameter
	Memory     int64
}

// Execute runs a statement in the calling process.
func Execute(ctx context.Context, reader *store.Reader, s Statement, emit Emit) (err error) {
	args := make([]any, len(s.Parameters))
	for i, parameter := range s.Parameters {
		if args[i], err = parameter.Argument(); err != nil {
			return fmt.Errorf("parameter %d: %w", i+1, err)
		}
	}
	chunks := &Chunker{Emit: emit}
	if err := reader.Run(ctx, store.Statement{SQL: s.SQL, Args: args, Memory: s.Memory}, chunks); err != nil {
		return err
	}
	return chunks.End()
}

// FailureOf returns an error as it goes over the bus.
func FailureOf(err error) sqlwire.Failure {
	failure := sqlwire.Failure{Message: err.Error()}
	if known, ok := errors.AsType[*sqlwire.Failure](err); ok {
		failure.Code, failure.Reason = known.Code, known.Reason
	} else if refusal, ok := errors.AsType[*store.Error](err); ok {
		failure.Code = refusal.Code
	}
	return failure
}

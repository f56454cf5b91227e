package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
)

// chunkSize is how much is encoded before the server gets to work on it.
const chunkSize = 32 << 10

// ErrMoved means that a batch did not start at the stored position, so that nothing of it was kept.
var ErrMoved = errors.New("the stored position has moved")

// Position is how far a consumer has got in a shard of the journal.
type Position struct {
	Consumer, Shard string
	Offset          int64
}

// Batch is a transaction that stores samples and gaps, and moves a position with them. After any error,
// roll it back, read the position again and get the Tables afresh.
type Batch struct {
	ctx       context.Context // a transaction is bound to the context that began it
	store     *Store
	tx        *sql.Tx
	from      Position
	gaps      []Gap
	undecoded []byte // rows for sqlbus_undecoded
}

// Position returns the offset that the consumer last committed for the shard, or 0.
func (s *Store) Position(ctx context.Context, consumer, shard string) (offset int64, err error) {
	err = s.db.QueryRowContext(ctx, "SELECT coalesce(max(position), 0) FROM sqlbus_positions WHERE consumer = ? AND shard = ?",
		consumer, shard).Scan(&offset)
	return offset, failed("read the position", err)
}

// Begin starts a batch that continues from a position. It is rolled back if ctx ends first.
func (s *Store) Begin(ctx context.Context, from Position) (*Batch, error) {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return nil, failed("begin a batch", err)
	}
	return &Batch{ctx: ctx, store: s, tx: tx, from: from}, nil
}

// Load stores samples in t. It uses each only during its yield. One that cannot be decoded is set aside
// and counted as a gap; one whose time, writer and number are already in the table is skipped.
func (b *Batch) Load(t *Table, samples iter.Seq[*Sample]) error {
	err := t.refit()
	if err == nil {
		err = b.send(t.target, b.encode(t, samples))
	}
	return failed("load table "+t.Name, err)
}

func (b *Batch) encode(t *Table, samples iter.Seq[*Sample]) chunks {
	return func(yield func([]byte) bool) {
		chunk := make([]byte, 0, chunkSize+chunkSize/8)
		for sample := range samples {
			start := len(chunk)
			var err error
			if chunk, err = t.encoder.appendRow(chunk, sample); err != nil {
				b.setAside(t.topic, sample, err)
			} else if !b.canSend(t.target, chunk[start:]) {
				chunk = chunk[:start]
				b.lose(t.topic, sample, causeTooLarge)
			}
			if len(chunk) >= chunkSize {
				if !yield(chunk) {
					return
				}
				chunk = chunk[:0]
			}
		}
		if len(chunk) > 0 {
			yield(chunk)
		}
	}
}

// Commit makes the batch durable and moves the position to offset. It fails with ErrMoved if the stored
// position is not the one that the batch began from.
func (b *Batch) Commit(offset int64) error {
	defer b.Rollback()
	err := b.sendLosses()
	if err == nil {
		err = b.move(offset)
	}
	if err == nil {
		err = b.tx.Commit()
	}
	return failed("commit a batch", err)
}

func (b *Batch) move(offset int64) error {
	statement := "UPDATE sqlbus_positions SET position = ? WHERE consumer = ? AND shard = ? AND position = ?"
	args := []any{offset, b.from.Consumer, b.from.Shard, b.from.Offset}
	if b.from.Offset == 0 {
		statement = "INSERT INTO sqlbus_positions VALUES (?, ?, 0) ON DUPLICATE KEY UPDATE position = position; " + statement
		args = append([]any{b.from.Consumer, b.from.Shard}, args...)
	}
	result, err := b.tx.ExecContext(b.ctx, statement, args...)
	if err != nil {
		return err
	}
	matched, err := result.RowsAffected()
	if err == nil && matched != 1 {
		return fmt.Errorf("%w from %d", ErrMoved, b.from.Offset)
	}
	return err
}

// Rollback drops the batch. After Commit it does nothing.
func (b *Batch) Rollback() {
	_ = b.tx.Rollback() // if it fails, the connection is gone and the server has rolled back
}

package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
)

// transaction holds statements back until an answer is needed, so that a small one is a single round trip.
// The server stops at the first of them that fails.
type transaction struct {
	ctx    context.Context // that of the caller who began it
	store  *Store
	conn   *sql.Conn // nil once it has ended
	queued []byte
}

func (s *Store) begin(ctx context.Context) (*transaction, error) {
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	tx := &transaction{ctx: ctx, store: s, conn: conn}
	// At a higher level, what a trigger reads is locked with the gaps around it, and deadlocks with deletes.
	tx.queue("SET TRANSACTION ISOLATION LEVEL READ COMMITTED; START TRANSACTION")
	return tx, nil
}

func (tx *transaction) queue(statement string) {
	if len(tx.queued) > 0 {
		tx.queued = append(tx.queued, ';')
	}
	tx.queued = append(tx.queued, statement...)
}

func (tx *transaction) flush() error {
	if tx.conn == nil {
		return sql.ErrTxDone
	}
	if len(tx.queued) == 0 {
		return nil
	}
	_, err := tx.conn.ExecContext(tx.ctx, string(tx.queued))
	tx.queued = tx.queued[:0]
	return err
}

// exec runs what is queued, and then a statement.
func (tx *transaction) exec(statement string) error {
	tx.queue(statement)
	return tx.flush()
}

func (tx *transaction) commit() error {
	err := tx.exec("COMMIT")
	if err == nil {
		tx.release()
	}
	return err
}

// Rollback drops the transaction. After a commit it does nothing.
func (tx *transaction) Rollback() {
	if tx.conn == nil {
		return
	}
	if tx.queued = nil; tx.exec("ROLLBACK") != nil {
		// This closes the connection, upon which the server rolls back.
		_ = tx.conn.Raw(func(any) error { return driver.ErrBadConn })
	}
	tx.release()
}

func (tx *transaction) release() {
	_ = tx.conn.Close() // it fails only if it is closed already
	tx.conn = nil
}

// transact gives work a transaction to commit, and another if it loses a deadlock.
func (s *Store) transact(ctx context.Context, work func(*transaction) error) error {
	const attempts = 10
	for attempt := 1; ; attempt++ {
		tx, err := s.begin(ctx)
		if err == nil {
			err = work(tx)
			tx.Rollback()
		}
		if !hasCode(err, codeDeadlocked) || attempt == attempts {
			return err
		}
	}
}

package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sqlbusrt/sqlbusrt/services/store/schema"
)

const (
	alterWatch = 20 * time.Millisecond
	// How often in a row others may be seen waiting while an ALTER does, before it is stopped.
	alterPatience = 3
	killLimit     = 2 * time.Second
)

// ErrNoColumn means that a table lacks the column to index.
var ErrNoColumn = errors.New("it has no such column")

// Index makes sure that a table has an index on a column and _time. If it has to build one, it calls begun once
// that is under way, and reports true.
func (k *Keeper) Index(ctx context.Context, table, column string, begun func()) (built bool, err error) {
	doing := fmt.Sprintf("index column %q of table %s", column, table)
	columns, err := k.describe(ctx, table)
	if err != nil {
		return false, upkeepFailed(doing, err)
	}
	i := slices.IndexFunc(columns, func(c schema.Described) bool { return strings.EqualFold(c.Name, column) })
	if i < 0 {
		return false, failed(doing, ErrNoColumn)
	}
	// An index on the column alone will do, since InnoDB appends the primary key.
	var exists bool
	err = k.own.db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM information_schema.statistics
		WHERE table_schema = DATABASE() AND table_name = ? AND index_type = 'BTREE' GROUP BY index_name
		HAVING max(seq_in_index = 1 AND column_name = ?) AND (count(*) = 1 OR max(seq_in_index <= 2 AND column_name = '_time')))`,
		table, columns[i].Name).Scan(&exists)
	if err == nil && !exists {
		err = k.alter(ctx, schema.AddIndex(table, columns[i].Column), begun)
	}
	return err == nil && !exists, upkeepFailed(doing, err)
}

// alter runs an ALTER TABLE. While that waits for the table, at its start or its end, inserts queue behind it,
// and lock_wait_timeout counts whole seconds; so it is watched, and stopped with ErrBusy if others wait too.
func (k *Keeper) alter(ctx context.Context, statement string, begun func()) error {
	conn, err := k.own.db.Conn(ctx)
	if err != nil {
		return err
	}
	// A late KILL must not meet another statement, so the connection is not used again.
	defer func() { _ = conn.Raw(func(any) error { return driver.ErrBadConn }) }()
	var id int64
	if err := conn.QueryRowContext(ctx, "SELECT connection_id()").Scan(&id); err != nil {
		return err
	}
	running, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	ended := make(chan error, 1)
	go func() {
		_, err := conn.ExecContext(running, statement)
		ended <- err
	}()
	for seen := 0; seen < alterPatience && err == nil; {
		select {
		case err := <-ended:
			return err
		case <-time.After(alterWatch):
		}
		begun()
		var waiters []Waiter
		waiters, err = k.own.Waiters(ctx, Account{})
		if seen++; len(waiters) < 2 || !slices.ContainsFunc(waiters, func(w Waiter) bool { return w.Connection == id }) {
			seen = 0
		}
	}
	// Closing the socket would leave the statement running.
	killing, cancel := context.WithTimeout(running, killLimit)
	defer cancel()
	_, killErr := k.own.db.ExecContext(killing, "KILL QUERY ?", id)
	abandon()
	if <-ended == nil {
		return nil
	}
	if err == nil && killErr == nil {
		return ErrBusy
	}
	return errors.Join(err, killErr)
}

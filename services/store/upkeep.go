package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/sqlbusrt/sqlbusrt/services/store/schema"
)

var (
	// ErrBusy means that upkeep gave way to somebody who holds a lock.
	ErrBusy = errors.New("the table is in use")
	// ErrNoTable means that a table has been dropped, or has not been created yet.
	ErrNoTable = errors.New("the table does not exist")
)

// These enclose every sample's time.
var (
	Dawn = time.Date(1600, 1, 1, 0, 0, 0, 0, time.UTC)
	Dusk = time.Date(2300, 1, 1, 0, 0, 0, 0, time.UTC)
)

// Keeper does the steps of upkeep, on connections of its own that give up a lock rather than wait for it.
type Keeper struct {
	own *Store
}

// Step is the outcome of a step that was given a number of rows to work on.
type Step struct {
	More bool
	Work time.Duration // without the commit; 0 unless there were that many rows
}

// Keeper connects only when it is first used.
func (s *Store) Keeper() (*Keeper, error) {
	db, err := openPool(s.config,
		mysql.AddParam("lock_wait_timeout", "2"),
		mysql.AddParam("innodb_lock_wait_timeout", "1 /*M! - 1 */")) // only MariaDB takes 0
	return &Keeper{own: &Store{config: s.config, db: db}}, err
}

// Close closes the connections.
func (k *Keeper) Close() error { return k.own.Close() }

// upkeepFailed is failed with the errors that pass by themselves told apart.
func upkeepFailed(doing string, err error) error {
	if hasCode(err, codeLockTimedOut, codeDeadlocked) {
		err = ErrBusy
	} else if hasCode(err, codeTableMissing) {
		err = ErrNoTable
	}
	return failed(doing, err)
}

func (k *Keeper) describe(ctx context.Context, table string) ([]schema.Described, error) {
	columns, err := describeTable(ctx, k.own.db, table)
	if err == nil && len(columns) == 0 {
		err = ErrNoTable
	}
	return columns, err
}

// span is the times from one up to, but without, another.
type span struct{ from, before time.Time }

func (s span) condition() string {
	return "_time >= " + sqlTime(s.from) + " AND _time < " + sqlTime(s.before)
}

func sqlTime(t time.Time) string { return t.UTC().Format("'" + time.DateTime + ".000000'") }

func (s span) rowsOf(table string) string {
	return schema.Quote(table) + " FORCE INDEX (PRIMARY) WHERE " + s.condition()
}

// timeAt returns the time of the row at an offset in a span, or the span's end if it has fewer rows.
func (k *Keeper) timeAt(ctx context.Context, table string, s span, offset int) (time.Time, error) {
	at := s.before
	err := k.own.db.QueryRowContext(ctx, fmt.Sprintf("SELECT (SELECT _time FROM %s ORDER BY _time LIMIT 1 OFFSET %d)", s.rowsOf(table), offset)).Scan(utc{&at})
	return at, err
}

// front narrows a span to its first rows, and to more only where they share one time. It is empty, and at the
// end of s, if there are none.
func (k *Keeper) front(ctx context.Context, table string, s span, rows int) (front span, err error) {
	if s.from, err = k.timeAt(ctx, table, s, 0); err != nil || !s.from.Before(s.before) {
		return s, err
	}
	if s.before, err = k.timeAt(ctx, table, s, rows); s.before.Equal(s.from) {
		s.before = s.from.Add(time.Microsecond)
	}
	return s, err
}

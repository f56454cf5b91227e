package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sqlbusrt/sqlbusrt/services/store/schema"
)

// Trim deletes about so many of a table's oldest rows between two times, and returns the time to go on from.
// r is the table's summary, or nil if it is to have none. Rows that the summary has not seen are passed over,
// and so are those that somebody has locked.
func (k *Keeper) Trim(ctx context.Context, table string, r *Rollup, from, before time.Time, rows int) (next time.Time, step Step, err error) {
	if r != nil && (!r.ready || r.source != table) {
		return before, step, nil
	}
	start := time.Now()
	front, err := k.front(ctx, table, span{from, before}, rows)
	if err == nil && front.from.Before(front.before) {
		work := func(tx *transaction) error {
			if step.Work = time.Since(start); !front.before.Before(before) {
				step.Work = 0
			}
			return tx.commit()
		}
		if r == nil {
			err = k.trimPlain(ctx, table, front, work)
		} else {
			front.before, err = k.trimSummed(ctx, r, front, work)
		}
	}
	if errors.Is(err, errUnready) {
		return before, step, nil
	}
	if err = upkeepFailed("delete old rows of table "+table, err); errors.Is(err, ErrBusy) {
		err = nil
	}
	step.More = front.before.Before(before)
	return front.before, step, err
}

func deleteStatement(table string, s span) string {
	return "DELETE " + schema.Quote(table) + " FROM " + s.rowsOf(table)
}

func (k *Keeper) trimPlain(ctx context.Context, table string, s span, commit func(*transaction) error) error {
	// A summary from earlier settings could not be taken up again after this.
	if err := k.release(ctx, table); err != nil {
		return err
	}
	return k.own.transact(ctx, func(tx *transaction) error {
		if err := tx.exec(deleteStatement(table, s)); err != nil {
			return err
		}
		return commit(tx)
	})
}

// trimSummed deletes a span up to its first mark, or passes over a mark at its start. It returns how far it got.
func (k *Keeper) trimSummed(ctx context.Context, r *Rollup, s span, commit func(*transaction) error) (time.Time, error) {
	marks, err := marksIn(ctx, k.own.db, r.source, s, 1)
	if err != nil {
		return s.before, err
	}
	for _, m := range marks {
		if s.before = time.Unix(m.first, 0); !s.before.After(s.from) {
			return time.Unix(m.last+1, 0), nil
		}
	}
	return s.before, k.withSummary(ctx, r, func(tx *transaction, summary *schema.Summary) error {
		tx.queue(summary.Retire(s.condition()))
		if err := tx.exec(deleteStatement(r.source, s)); err != nil {
			return err
		}
		// No gap is locked, so a late row may have come meanwhile. If it was deleted, its mark is there by now.
		if marks, err := marksIn(ctx, tx.conn, r.source, s, 1); err != nil || len(marks) > 0 {
			return err
		}
		return commit(tx)
	})
}

// Oldest returns the time of a table's first row, or Dusk if it has none.
func (k *Keeper) Oldest(ctx context.Context, table string) (time.Time, error) {
	oldest, err := k.timeAt(ctx, table, span{Dawn, Dusk}, 0)
	return oldest, upkeepFailed("find the oldest row of table "+table, err)
}

// Newest returns the time of a table's last row before a time, or Dawn if it has none.
func (k *Keeper) Newest(ctx context.Context, table string, before time.Time) (time.Time, error) {
	newest := Dawn
	err := k.own.db.QueryRowContext(ctx, "SELECT (SELECT _time FROM "+span{Dawn, before}.rowsOf(table)+" ORDER BY _time DESC LIMIT 1)").Scan(utc{&newest})
	return newest, upkeepFailed("find the newest row of table "+table, err)
}

// Stretch is a table's rows from one time up to, but without, another.
type Stretch struct {
	From, Before time.Time
	Rows, Bytes  int64
}

// Weigh measures about so many of a table's rows from a time on. InnoDB's own figures lag, and count the
// space of deleted rows.
func (k *Keeper) Weigh(ctx context.Context, table string, from time.Time, rows int) (s Stretch, step Step, err error) {
	start := time.Now()
	front, err := k.front(ctx, table, span{from, Dusk}, rows)
	if err != nil || front.from.Equal(Dusk) {
		return s, step, upkeepFailed("measure table "+table, err)
	}
	columns, err := k.describe(ctx, table)
	if err == nil {
		err = k.own.db.QueryRowContext(ctx, fmt.Sprintf("SELECT min(_time), max(_time), count(*), coalesce(sum(%s), 0) FROM %s",
			schema.RowBytes(columns), front.rowsOf(table))).Scan(utc{&s.From}, utc{&s.Before}, &s.Rows, &s.Bytes)
	}
	s.Before = s.Before.Add(time.Microsecond)
	if step.More = front.before.Before(Dusk); step.More {
		step.Work = time.Since(start)
	}
	return s, step, upkeepFailed("measure table "+table, err)
}

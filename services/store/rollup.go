package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/sqlbusrt/sqlbusrt/services/store/schema"
)

// A table has at most one summary: a topic's table that by the second, and that one the summary by the minute.
const createRollups = `CREATE TABLE IF NOT EXISTS sqlbus_rollups (
	source VARCHAR(64) PRIMARY KEY,
	table_name VARCHAR(64) NOT NULL UNIQUE,
	seeded BOOLEAN NOT NULL
) ` + schema.Options + `;
CREATE TABLE IF NOT EXISTS sqlbus_stale (
	id BIGINT AUTO_INCREMENT PRIMARY KEY,
	source VARCHAR(64) NOT NULL,
	first_second BIGINT NOT NULL,
	last_second BIGINT NOT NULL,
	KEY (source, first_second, last_second)
) ` + schema.Options

const marksInStep = 1000

// errUnready means that a summary has to be made or altered first.
var errUnready = errors.New("the summary does not fit its source")

// Rollup is a summary that is kept up to date. It belongs to one goroutine.
type Rollup struct {
	Table string // empty until its first step

	stem    string  // the topic's table
	below   *Rollup // what it sums up, if not the topic's table
	seconds int64
	topped  bool // a summary of it is wanted
	source  string
	ready   bool
	warned  bool
}

// NewRollups returns the summary of a topic's table by the second and, if wanted, the one by the minute.
func NewRollups(table string, byMinute bool) (second, minute *Rollup) {
	second = &Rollup{stem: table, source: table, seconds: 1, topped: byMinute}
	if byMinute {
		minute = &Rollup{stem: table, below: second, seconds: 60}
	}
	return second, minute
}

// bucket returns the start of the bucket that holds a second.
func (r *Rollup) bucket(second int64) int64 {
	return second - (second%r.seconds+r.seconds)%r.seconds
}

// RollUp computes the earliest stale buckets again, from about so many rows but at least one whole bucket.
func (k *Keeper) RollUp(ctx context.Context, r *Rollup, rows int) (step Step, err error) {
	if r.below != nil && !r.below.ready {
		return Step{}, nil
	}
	if r.below != nil && r.source != r.below.Table {
		r.source, r.ready = r.below.Table, false
	}
	if r.ready {
		step, err = k.refresh(ctx, r, rows)
	} else {
		step, err = Step{More: true}, k.establish(ctx, r)
	}
	if errors.Is(err, errUnready) {
		return Step{More: true}, nil
	}
	return step, upkeepFailed("roll up table "+r.source, err)
}

func (k *Keeper) refresh(ctx context.Context, r *Rollup, rows int) (step Step, err error) {
	marks, err := marksIn(ctx, k.own.db, r.source, span{Dawn, Dusk}, marksInStep)
	if err != nil || len(marks) == 0 {
		return step, err
	}
	// The first run of buckets that the marks cover.
	first := r.bucket(marks[0].first)
	end := first
	for _, m := range marks {
		if r.bucket(m.first) <= end {
			end = max(end, r.bucket(m.last)+r.seconds)
		}
	}
	start := time.Now()
	front, err := k.front(ctx, r.source, span{time.Unix(first, 0), time.Unix(end, 0)}, rows)
	if err != nil {
		return step, err
	}
	first = r.bucket(front.from.Unix())
	reached := min(end, max(r.bucket(front.before.Unix()), first+r.seconds))
	// Skip what is empty, or the rest of a wide mark would wait behind the live bucket for ever.
	next, err := k.timeAt(ctx, r.source, span{time.Unix(reached, 0), time.Unix(end, 0)}, 0)
	if err != nil {
		return step, err
	}
	reached = r.bucket(next.Unix())
	var done []int64
	rest := mark{first: reached, last: reached - 1}
	for _, m := range marks {
		if m.first < reached {
			done, rest.last = append(done, m.id), max(rest.last, m.last)
		}
	}
	step.More = reached < end || len(done) < len(marks) || len(marks) == marksInStep

	err = k.withSummary(ctx, r, func(tx *transaction, summary *schema.Summary) error {
		if first < reached {
			tx.queue(summary.Refresh(span{time.Unix(first, 0), time.Unix(reached, 0)}.condition()))
			tx.queue(markStatement(r.Table, []mark{{first: first, last: reached - 1}}))
		}
		if rest.first <= rest.last {
			tx.queue(markStatement(r.source, []mark{rest}))
		}
		if err := tx.exec("DELETE sqlbus_stale FROM " + rowsByID("sqlbus_stale", done)); err != nil {
			return err
		}
		if reached < end {
			step.Work = time.Since(start)
		}
		return tx.commit()
	})
	return step, err
}

// withSummary gives work a transaction to commit, in which neither table's columns change and nobody else
// works on the summary.
func (k *Keeper) withSummary(ctx context.Context, r *Rollup, work func(*transaction, *schema.Summary) error) error {
	tx, err := k.own.begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	summary, err := lockSummary(tx, r)
	if errors.Is(err, sql.ErrNoRows) || hasCode(err, codeTableMissing) || err == nil && (summary == nil || summary.Changes()) {
		r.ready = false
		return errUnready
	}
	if err != nil {
		return err
	}
	return work(tx, summary)
}

func lockSummary(tx *transaction, r *Rollup) (*schema.Summary, error) {
	if err := tx.exec(fmt.Sprintf("SELECT 1 FROM %s, %s LIMIT 0", schema.Quote(r.source), schema.Quote(r.Table))); err != nil {
		return nil, err
	}
	err := tx.conn.QueryRowContext(tx.ctx, "SELECT 1 FROM sqlbus_rollups WHERE source = ? AND table_name = ? AND seeded FOR UPDATE",
		r.source, r.Table).Scan(new(int))
	if err != nil {
		return nil, err
	}
	return planSummary(tx.ctx, tx.conn, r)
}

// planSummary returns nil if the summary's name belongs to another table.
func planSummary(ctx context.Context, db querier, r *Rollup) (*schema.Summary, error) {
	source, err := describeTable(ctx, db, r.source)
	if err != nil {
		return nil, err
	}
	if len(source) == 0 {
		return nil, ErrNoTable
	}
	columns, err := describeTable(ctx, db, r.Table)
	if err != nil || len(columns) > 0 && !schema.Summarises(columns, r.source) {
		return nil, err
	}
	return schema.Summarise(r.source, source, r.Table, columns, r.seconds), nil
}

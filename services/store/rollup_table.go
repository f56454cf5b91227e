package store

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"

	"github.com/sqlbusrt/sqlbusrt/services/store/schema"
)

// establish gives a summary its name, its table and its first mark. It picks up wherever a crash left it.
func (k *Keeper) establish(ctx context.Context, r *Rollup) error {
	if _, err := k.describe(ctx, r.source); err != nil {
		return err
	}
	var seeded bool
	err := k.own.db.QueryRowContext(ctx, "SELECT table_name, seeded FROM sqlbus_rollups WHERE source = ?", r.source).Scan(&r.Table, &seeded)
	if errors.Is(err, sql.ErrNoRows) {
		err = k.register(ctx, r)
	}
	if err != nil {
		return err
	}
	summary, err := planSummary(ctx, k.own.db, r)
	if err != nil {
		return err
	}
	exists, ofTopic, err := k.nameUse(ctx, r.Table)
	if err != nil {
		return err
	}
	if summary == nil || ofTopic && !exists {
		return k.release(ctx, r.source)
	}
	if !exists && seeded {
		seeded = false
		_, err = k.own.db.ExecContext(ctx, "UPDATE sqlbus_rollups SET seeded = FALSE WHERE source = ?", r.source)
	}
	if err == nil && summary.Changes() {
		_, err = k.own.db.ExecContext(ctx, summary.Change())
	}
	if err == nil && !seeded {
		err = k.seed(ctx, r)
	}
	if err == nil && !r.topped {
		err = k.release(ctx, r.Table)
	}
	if len(summary.Omitted) > 0 && !r.warned {
		slog.Warn("a rollup has no room for all the numeric fields", "table", r.Table, "omitted", len(summary.Omitted), "first", summary.Omitted[0])
		r.warned = true
	}
	r.ready = err == nil
	return err
}

// register enters a name that nothing else has. Once the table exists, topics pass that name over.
func (k *Keeper) register(ctx context.Context, r *Rollup) error {
	for attempt := 1; ; attempt++ {
		r.Table = schema.SummaryName(r.stem, r.seconds, attempt)
		exists, ofTopic, err := k.nameUse(ctx, r.Table)
		if err != nil {
			return err
		}
		if exists || ofTopic {
			continue
		}
		// An entry whose table is gone has no claim.
		_, err = k.own.db.ExecContext(ctx, "DELETE FROM sqlbus_rollups WHERE table_name = ?; INSERT INTO sqlbus_rollups VALUES (?, ?, FALSE)",
			r.Table, r.source, r.Table)
		return err
	}
}

func (k *Keeper) nameUse(ctx context.Context, name string) (exists, ofTopic bool, err error) {
	err = k.own.db.QueryRowContext(ctx, `SELECT
		EXISTS (SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = ?),
		EXISTS (SELECT 1 FROM sqlbus_topics WHERE table_name = ?)`, name, name).Scan(&exists, &ofTopic)
	return exists, ofTopic, err
}

// seed marks all of the source's time. A batch that looked for the summary before it was registered has left
// no mark, but has held the table since then: an ALTER that changes nothing waits for it.
func (k *Keeper) seed(ctx context.Context, r *Rollup) error {
	if r.below == nil {
		if err := k.alter(ctx, "ALTER TABLE "+schema.Quote(r.source)+" ALTER COLUMN _seq DROP DEFAULT", func() {}); err != nil {
			return err
		}
	}
	return k.own.transact(ctx, func(tx *transaction) error {
		tx.queue(markStatement(r.source, allTime))
		tx.queue("UPDATE sqlbus_rollups SET seeded = TRUE WHERE source = " + literal(r.source))
		return tx.commit()
	})
}

// release stops keeping a table's summary, and that one's. They stay as ordinary tables.
func (k *Keeper) release(ctx context.Context, source string) error {
	var table string
	err := k.own.db.QueryRowContext(ctx, "SELECT table_name FROM sqlbus_rollups WHERE source = ?", source).Scan(&table)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	if err == nil {
		err = k.release(ctx, table)
	}
	if err != nil {
		return err
	}
	slog.Warn("a rollup has ended; its table stays as it is", "table", table)
	return k.own.transact(ctx, func(tx *transaction) error {
		tx.queue("DELETE FROM sqlbus_rollups WHERE source = " + literal(source))
		tx.queue("DELETE FROM sqlbus_stale WHERE source = " + literal(source))
		return tx.commit()
	})
}

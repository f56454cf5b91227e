package store

import (
	"context"
	"fmt"
	"time"
)

// TrimEvents deletes, among so many events with ids above after, those that are older than keep. Their age is
// measured from now or from the newest event, whichever is earlier. It returns the id to go on from.
func (k *Keeper) TrimEvents(ctx context.Context, now time.Time, keep time.Duration, after int64, rows int) (next int64, step Step, err error) {
	const doing = "delete old events"
	const clockSlack = time.Minute // the server stamps the events, and goes on while a sweep does
	start, newest := time.Now(), Dawn
	if err := k.own.db.QueryRowContext(ctx, "SELECT (SELECT time FROM sqlbus_events ORDER BY id DESC LIMIT 1)").Scan(utc{&newest}); err != nil {
		return after, step, upkeepFailed(doing, err)
	}
	cutoff, passed := now.Add(-keep).UTC(), 0
	if newest.Before(now) {
		cutoff = newest.Add(-keep)
	}
	// Events from a clock that was ahead stay, but must not shield those that follow them.
	err = k.own.db.QueryRowContext(ctx, `SELECT coalesce(max(id), 0), count(*)
		FROM (SELECT id, time FROM sqlbus_events WHERE id > ? ORDER BY id LIMIT ?) AS oldest WHERE time NOT BETWEEN ? AND ?`,
		after, rows, cutoff, now.Add(clockSlack).UTC()).Scan(&next, &passed)
	if err != nil || passed == 0 {
		return after, step, upkeepFailed(doing, err)
	}
	err = k.own.transact(ctx, func(tx *transaction) error {
		err := tx.exec(fmt.Sprintf("DELETE sqlbus_events FROM sqlbus_events FORCE INDEX (PRIMARY) WHERE id > %d AND id <= %d AND time < %s",
			after, next, sqlTime(cutoff)))
		if err != nil {
			return err
		}
		if step.More = true; passed == rows {
			step.Work = time.Since(start)
		}
		return tx.commit()
	})
	return next, step, upkeepFailed(doing, err)
}

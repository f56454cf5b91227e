package store

import (
	"context"
	"fmt"

	"github.com/sqlbusrt/sqlbusrt/services/store/schema"
	"github.com/sqlbusrt/sqlbusrt/services/store/tsv"
)

// Retried is what a retry has done, also when it ends in an error.
type Retried struct {
	Stored  map[string]int64 // by topic
	Refused int64
}

// rejectedRow is a row of sqlbus_rejected, made ready for its table.
type rejectedRow struct {
	id      int64
	topic   string
	table   string
	timeNs  int64
	was     Error
	to      target
	row     []byte
	verdict *Error
}

// RetryRejected offers the rejected rows of a topic, or of all if it is "", to their tables again. A row that
// is taken leaves sqlbus_rejected in the same transaction; one that is refused stays, with the new error.
func (s *Store) RetryRejected(ctx context.Context, topic string) (Retried, error) {
	done := Retried{Stored: map[string]int64{}}
	err := s.eachRejected(ctx, topic, func(tx *transaction, stretch string) error {
		rows, err := tx.lockRejected(stretch)
		if err == nil {
			err = tx.retry(rows)
		}
		if err == nil {
			err = tx.settle(rows)
		}
		if err != nil {
			return err
		}
		for _, r := range rows {
			if r.verdict == nil {
				done.Stored[r.topic]++
			} else {
				done.Refused++
			}
		}
		return nil
	})
	return done, err
}

// lockRejected waits for another retry that has the rows, and then finds only those that it left.
func (tx *transaction) lockRejected(condition string) (all []rejectedRow, err error) {
	if err := tx.flush(); err != nil {
		return nil, err
	}
	rows, err := tx.conn.QueryContext(tx.ctx, "SELECT id, topic, table_name, code, error, data, "+identityColumns+
		" FROM sqlbus_rejected FORCE INDEX (PRIMARY) WHERE "+condition+" ORDER BY id FOR UPDATE")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var r rejectedRow
		var data, time, writer []byte
		var rxNs, seq int64
		if err := rows.Scan(&r.id, &r.topic, &r.table, &r.was.Code, &r.was.Message, &data, &time, &r.timeNs, &rxNs, &writer, &seq); err != nil {
			return nil, err
		}
		identity := tsv.Int(tsv.Text(tsv.Int(tsv.Int(tsv.Text(nil, time), r.timeNs), rxNs), writer), seq)
		r.to.table = schema.Quote(r.table)
		if r.to.columns, r.row, err = restoreRow(data, identity); err != nil {
			r.verdict = &Error{Message: err.Error()}
		}
		all = append(all, r)
	}
	return all, rows.Err()
}

// retry gives each row its verdict.
func (tx *transaction) retry(rows []rejectedRow) error {
	for len(rows) > 0 {
		if rows[0].verdict != nil {
			rows = rows[1:]
			continue
		}
		var group [][]byte
		for _, r := range rows[:min(len(rows), groupRows)] {
			if r.to != rows[0].to {
				break
			}
			group = append(group, r.row)
		}
		// Here even a missing table or column is a verdict: the row is as safe where it is.
		verdicts, err := tx.offer(rows[0].to, group, func() error { return nil })
		if err != nil {
			return err
		}
		for i, verdict := range verdicts {
			if verdict != errRepeat {
				rows[i].verdict = verdict
			}
		}
		rows = rows[len(group):]
	}
	return nil
}

// settle brings sqlbus_rejected in line with the verdicts, and commits.
func (tx *transaction) settle(rows []rejectedRow) error {
	var stored []byte
	changed := map[Error][]byte{}
	times := map[string][]int64{} // by table
	for _, r := range rows {
		if r.verdict == nil {
			stored = fmt.Appendf(stored, ",%d", r.id)
			times[r.table] = append(times[r.table], r.timeNs)
		} else if *r.verdict != r.was {
			changed[*r.verdict] = fmt.Appendf(changed[*r.verdict], ",%d", r.id)
		}
	}
	for table, added := range times {
		tx.markStale(table, added)
	}
	if stored != nil {
		tx.queue(fmt.Sprintf("DELETE FROM sqlbus_rejected WHERE id IN (%s)", stored[1:]))
	}
	for why, ids := range changed {
		tx.queue(fmt.Sprintf("UPDATE sqlbus_rejected SET code = %d, error = %s WHERE id IN (%s)", why.Code, literal(readable(why.Message)), ids[1:]))
	}
	return tx.commit()
}

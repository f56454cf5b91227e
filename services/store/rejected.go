package store

import (
	"context"
	"fmt"

	"github.com/sqlbusrt/sqlbusrt/services/store/schema"
)

// createRejected makes the table of the rows that a user's trigger or constraint refused. Its column data is
// a JSON object of all the row's columns but those that have one of their own here.
const createRejected = `CREATE TABLE IF NOT EXISTS sqlbus_rejected (
	id BIGINT AUTO_INCREMENT PRIMARY KEY,
	topic MEDIUMTEXT NOT NULL,
	table_name VARCHAR(64) NOT NULL,
	code SMALLINT UNSIGNED NOT NULL,
	error TEXT NOT NULL,
	data LONGTEXT NOT NULL,
	_time DATETIME(6) NOT NULL,
	_time_ns BIGINT NOT NULL,
	_rx_ns BIGINT NOT NULL,
	_writer ` + schema.HexID + `,
	_seq BIGINT NOT NULL,
	KEY (table_name)
) ` + schema.Options

// Rejection is how many of a topic's rows were refused with one error.
type Rejection struct {
	Topic, Table string
	Count        int64
	Code         uint16
	Error        string // one of the messages, which may differ by the values that they quote
	First, Last  string // source times
}

// RejectedCounts returns how many rows wait in sqlbus_rejected, by table. It reads only an index.
func (s *Store) RejectedCounts(ctx context.Context) (map[string]int64, error) {
	rows, err := collect(ctx, s.db, func(r *Rejection) []any { return []any{&r.Table, &r.Count} },
		"SELECT table_name, count(*) FROM sqlbus_rejected GROUP BY table_name")
	counts := map[string]int64{}
	for _, r := range rows {
		counts[r.Table] = r.Count
	}
	return counts, failed("count the rejected rows", err)
}

// Rejections counts the rejected rows of a topic, or of all if it is "", by error.
func (s *Store) Rejections(ctx context.Context, topic string) ([]Rejection, error) {
	ofTopic, err := s.rejectedOf(ctx, topic)
	if err != nil {
		return nil, err
	}
	// The messages for a duplicate key quote the value, so that each row would be a group.
	all, err := collect(ctx, s.db, func(r *Rejection) []any {
		return []any{&r.Topic, &r.Table, &r.Count, &r.Code, &r.Error, &r.First, &r.Last}
	}, `SELECT min(topic), table_name, count(*), code, min(error), min(_time), max(_time) FROM sqlbus_rejected WHERE `+ofTopic+`
		GROUP BY table_name, code, left(if(code = ?, substring_index(error, ' ', -1), error), 512) ORDER BY 1, 2, 3 DESC, 5`, codeDuplicateKey)
	return all, failed("list the rejected rows", err)
}

// DropRejected deletes a topic's rejected rows, and returns how many there were.
func (s *Store) DropRejected(ctx context.Context, topic string) (dropped int64, err error) {
	err = s.eachRejected(ctx, topic, func(tx *transaction, stretch string) error {
		if err := tx.flush(); err != nil {
			return err
		}
		result, err := tx.conn.ExecContext(ctx, "DELETE FROM sqlbus_rejected WHERE "+stretch)
		if err != nil {
			return err
		}
		count, err := result.RowsAffected()
		if err == nil {
			if err = tx.commit(); err == nil {
				dropped += count
			}
		}
		return err
	})
	return dropped, err
}

// rejectedOf returns the condition for a topic's rows in sqlbus_rejected, or for all if it is "".
func (s *Store) rejectedOf(ctx context.Context, topic string) (string, error) {
	if topic == "" {
		return "TRUE", nil
	}
	var list string
	for _, raw := range []bool{false, true} {
		names, err := s.tablesOf(ctx, topic, raw)
		if err != nil {
			return "", failed("find the topic's tables", err)
		}
		for _, name := range names {
			list += ", " + literal(name)
		}
	}
	if list == "" {
		return "", fmt.Errorf("no topic %q has been recorded: `sqlbus topics` lists them", topic)
	}
	return "table_name IN (" + list[2:] + ")", nil
}

// eachRejected goes through the rows that a topic has in sqlbus_rejected now, oldest first, with a short
// transaction for each stretch of them. work gets the stretch's condition, and commits.
func (s *Store) eachRejected(ctx context.Context, topic string, work func(tx *transaction, stretch string) error) error {
	const doing = "go through the rejected rows"
	ofTopic, err := s.rejectedOf(ctx, topic)
	if err != nil {
		return err
	}
	var last int64
	if err := s.db.QueryRowContext(ctx, "SELECT coalesce(max(id), 0) FROM sqlbus_rejected").Scan(&last); err != nil {
		return failed(doing, err)
	}
	for after := int64(0); ; {
		end, err := s.stretchEnd(ctx, fmt.Sprintf("%s AND id > %d AND id <= %d", ofTopic, after, last))
		if err == nil && end > 0 {
			err = s.transact(ctx, func(tx *transaction) error {
				return work(tx, fmt.Sprintf("%s AND id > %d AND id <= %d", ofTopic, after, end))
			})
		}
		if after = end; err != nil || end == 0 {
			return failed(doing, err)
		}
	}
}

// stretchEnd returns the id up to which the first rows that meet a condition make one transaction, or 0.
func (s *Store) stretchEnd(ctx context.Context, condition string) (end int64, err error) {
	const mostRows, mostBytes = 4 * groupRows, 4 << 20
	type row struct{ id, size int64 }
	rows, err := collect(ctx, s.db, func(r *row) []any { return []any{&r.id, &r.size} },
		"SELECT id, length(data) FROM sqlbus_rejected WHERE "+condition+" ORDER BY id LIMIT ?", mostRows)
	for i, size := 0, int64(0); i < len(rows) && size < mostBytes; i++ {
		end, size = rows[i].id, size+rows[i].size
	}
	return end, err
}

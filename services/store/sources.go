package store

import (
	"context"
	"strconv"

	"github.com/sqlbusrt/sqlbusrt/services/store/guard"
	"github.com/sqlbusrt/sqlbusrt/services/store/schema"
)

// Source is what stands behind a table's name.
type Source struct {
	Topic string // empty unless it is a topic's table
	// Newest is its last row's source time, or the arrival if that was earlier, in nanoseconds since 1970; 0 if unknown.
	Newest int64
	View   bool
}

// firstRow keeps the text of a result's first row.
type firstRow []string

func (*firstRow) Columns([]Column) error { return nil }

func (r *firstRow) Row(cells [][]byte) error {
	for _, cell := range cells[min(len(*r), len(cells)):] {
		*r = append(*r, string(cell))
	}
	return nil
}

// Locate says what a table is. One that is missing, or hidden from this account, is an ordinary table.
func (r *Reader) Locate(ctx context.Context, table guard.Table) (s Source, err error) {
	var found, newest firstRow
	err = r.Run(ctx, Statement{SQL: `SELECT (SELECT topic FROM sqlbus_topics WHERE table_name = ? AND ? IN ('', DATABASE())),
		(SELECT count(*) FROM information_schema.views WHERE table_schema = coalesce(nullif(?, ''), DATABASE()) AND table_name = ?)`,
		Args: []any{table.Name, table.Schema, table.Schema, table.Name}}, &found)
	if err == nil {
		s.Topic, s.View = found[0], found[1] != "0"
	}
	if s.Topic != "" {
		err = r.Run(ctx, Statement{SQL: "SELECT least(_time_ns, _rx_ns) FROM " + schema.Quote(table.Name) + " ORDER BY _time DESC LIMIT 1"}, &newest)
	}
	if len(newest) > 0 {
		s.Newest, _ = strconv.ParseInt(newest[0], 10, 64) // 0 is unknown
	}
	if hasCode(err, codeTableMissing, codeColumnMissing, codeTableDenied, codeColumnDenied) {
		return s, nil
	}
	return s, err
}

// Waiter is a statement that waits for others to let go of a table.
type Waiter struct {
	Connection int64
	Statement  string
}

// Waiters lists those that the owner of the tables can see, except one other account's.
func (s *Store) Waiters(ctx context.Context, except Account) ([]Waiter, error) {
	return collect(ctx, s.db, func(w *Waiter) []any { return []any{&w.Connection, &w.Statement} },
		`SELECT id, left(info, 2000) FROM information_schema.processlist
		WHERE state IN ('Waiting for table metadata lock', 'Waiting for table flush') AND info IS NOT NULL
		AND (user <> ? OR user = ? AND info NOT LIKE 'SELECT%')`, except.User, s.config.User)
}

package store

import (
	"context"

	"github.com/sqlbusrt/sqlbusrt/services/store/schema"
)

// describeTable returns nothing if there is no table of that name.
func describeTable(ctx context.Context, db querier, table string) ([]schema.Described, error) {
	type row struct{ name, columnType, comment string }
	rows, err := collect(ctx, db, func(r *row) []any { return []any{&r.name, &r.columnType, &r.comment} },
		`SELECT column_name, column_type, column_comment FROM information_schema.columns
		WHERE table_schema = DATABASE() AND table_name = ? ORDER BY ordinal_position`, table)
	columns := make([]schema.Described, len(rows))
	for i, r := range rows {
		columns[i] = schema.Described{Column: schema.Column{Name: r.name, Type: schema.ParseType(r.columnType, r.comment)}, Comment: r.comment}
	}
	return columns, err
}

// columnsOf is describeTable without the comments.
func (s *Store) columnsOf(ctx context.Context, table string) (columns []schema.Column, err error) {
	described, err := describeTable(ctx, s.db, table)
	for _, c := range described {
		columns = append(columns, c.Column)
	}
	return columns, err
}

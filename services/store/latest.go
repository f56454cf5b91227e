package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/services/store/schema"
)

// A search for a key reads the table backwards in time, and keeps insert from altering it meanwhile.
const searchSeconds = 3

// Row is a sample as a SELECT of its fields and _time gives it.
type Row struct {
	Columns []Column
	Cells   [][]byte
	Rank    Rank
}

// Rank says which of two samples is the newer, by what a table keeps of them.
type Rank struct {
	TimeNs, RxNs, Seq int64
}

// Rank is the sample's.
func (s *Sample) Rank() Rank { return Rank{s.TimeNs, s.RxNs, s.Seq} }

// After reports whether r is newer than other: by source time, then by arrival, then by number.
func (r Rank) After(other Rank) bool {
	return cmp.Or(cmp.Compare(r.TimeNs, other.TimeNs), cmp.Compare(r.RxNs, other.RxNs), cmp.Compare(r.Seq, other.Seq)) > 0
}

// Stream is one of the types that a topic has been written with.
type Stream struct {
	ID     uint64
	Layout *cdr.Layout
}

// Finder gives the same Row for a sample whether it comes from the table or from its payload. Only Search is
// safe for concurrent use.
type Finder struct {
	store  *Store
	topic  string
	key    []keyField
	tables []*searched // those that have the key's columns
	forms  map[uint64]*streamForm
}

// searched is a table, seen as the columns that hold fields.
type searched struct {
	name    string
	fields  []schema.Column
	columns []Column // with _time
}

// streamForm says how a stream's samples lie in their table.
type streamForm struct {
	tableName string
	places    []schema.Place
	table     *searched // nil if it has another key
	encoder   *encoder
	leaves    []int // for each of the table's fields, or -1
	keyLeaves []int // nil if it lacks one
}

// Finder prepares to look for a topic's samples by the key of the first of the streams that has been stored.
// It returns nil if none has.
func (s *Store) Finder(ctx context.Context, topic string, streams []Stream) (*Finder, error) {
	f := &Finder{store: s, topic: topic, forms: map[uint64]*streamForm{}}
	if err := f.prepare(ctx, streams); err != nil || len(f.forms) == 0 {
		return nil, failed(fmt.Sprintf("look at the tables of topic %q", topic), err)
	}
	return f, nil
}

func (f *Finder) prepare(ctx context.Context, streams []Stream) error {
	names, err := f.store.tablesOf(ctx, f.topic, false)
	if err != nil {
		return err
	}
	columns := map[string][]schema.Column{}
	for _, name := range names {
		if columns[name], err = f.store.columnsOf(ctx, name); err != nil {
			return err
		}
	}
	for _, stream := range streams {
		for _, name := range names {
			plan := asItIs(columns[name], schema.Fields(stream.Layout))
			if plan == nil {
				continue
			}
			form := &streamForm{tableName: name, places: plan.Places, encoder: newEncoder(stream.Layout, plan)}
			if len(f.forms) == 0 {
				f.key = keyOf(stream.Layout, form.encoder)
			}
			f.forms[stream.ID] = form
			break
		}
	}
	for _, name := range names {
		if err := f.include(ctx, name, columns[name]); err != nil {
			return err
		}
	}
	return nil
}

// include adds a table to those that are searched, if it has the key's columns.
func (f *Finder) include(ctx context.Context, name string, columns []schema.Column) (err error) {
	var forms []*streamForm
	for _, form := range f.forms {
		if form.tableName == name {
			forms = append(forms, form)
		}
	}
	table := &searched{name: name, fields: slices.DeleteFunc(columns, func(c schema.Column) bool {
		return !slices.ContainsFunc(forms, func(form *streamForm) bool { return form.leafOf(c.Name) >= 0 })
	})}
	if forms == nil || slices.ContainsFunc(f.key, func(k keyField) bool { return !slices.ContainsFunc(table.fields, k.isIn) }) {
		return nil
	}
	for _, form := range forms {
		form.table = table
		for _, column := range table.fields {
			form.leaves = append(form.leaves, form.leafOf(column.Name))
		}
		for _, k := range f.key {
			form.keyLeaves = append(form.keyLeaves, form.leafOf(k.place.Name))
		}
		if slices.Contains(form.keyLeaves, -1) {
			form.table = nil
		}
	}
	f.tables = append(f.tables, table)
	table.columns, err = f.store.describe(ctx, table.selection()+" FROM "+schema.Quote(name)+" LIMIT 0")
	return err
}

func (form *streamForm) leafOf(column string) int {
	return slices.IndexFunc(form.places, func(p schema.Place) bool { return p.Name == column && !p.Overflow })
}

func (t *searched) selection() string {
	var names []string
	for _, column := range t.fields {
		names = append(names, schema.Quote(column.Name))
	}
	return "SELECT /*+ MAX_EXECUTION_TIME(" + strconv.Itoa(searchSeconds*1000) + ") */ " + strings.Join(append(names, "_time"), ", ")
}

func (s *Store) describe(ctx context.Context, query string) (columns []Column, err error) {
	rows, err := s.db.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	described, err := rows.ColumnTypes()
	for _, column := range described {
		columns = append(columns, Column{Name: column.Name(), Type: column.DatabaseTypeName()})
	}
	return columns, cmp.Or(err, rows.Err())
}

// Knows reports whether a stream's samples go to t in the way that the Finder has found.
func (f *Finder) Knows(stream uint64, t *Table) bool {
	form := f.forms[stream]
	return t.layout == nil || form != nil && form.tableName == t.Name && slices.Equal(form.places, t.places)
}

// Search returns a key's newest row in the tables, or one without cells.
func (f *Finder) Search(ctx context.Context, key Key) (*Row, error) {
	newest := &Row{}
	for _, table := range f.tables {
		row, err := f.searchIn(ctx, table, key)
		if hasCode(err, codeMariaDBTimeLimit, codeMySQLTimeLimit) {
			return nil, fmt.Errorf("the key was not found in table %s within %d s: create an index on (%s, _time)",
				table.name, searchSeconds, f.keyNames())
		} else if err != nil {
			return nil, failed("search table "+table.name, err)
		}
		if newest.Cells == nil || row.Cells != nil && row.Rank.After(newest.Rank) {
			newest = row
		}
	}
	return newest, nil
}

func (f *Finder) searchIn(ctx context.Context, t *searched, key Key) (*Row, error) {
	row := &Row{Columns: t.columns, Cells: make([][]byte, len(t.columns))}
	var targets []any
	for i := range row.Cells {
		targets = append(targets, &row.Cells[i])
	}
	// The inner query follows the primary key and stops at its first match; ordering by the rank would sort them all.
	from := " FROM " + schema.Quote(t.name) + " WHERE " + f.condition(key)
	err := f.store.db.QueryRowContext(ctx, "/*M! SET STATEMENT max_statement_time = "+strconv.Itoa(searchSeconds)+" FOR */ "+
		t.selection()+", _time_ns, _rx_ns, _seq"+from+" AND _time = (SELECT _time"+from+" ORDER BY _time DESC LIMIT 1)"+
		" ORDER BY _time_ns DESC, _rx_ns DESC, _seq DESC LIMIT 1").
		Scan(append(targets, &row.Rank.TimeNs, &row.Rank.RxNs, &row.Rank.Seq)...)
	if errors.Is(err, sql.ErrNoRows) {
		return &Row{Columns: t.columns}, nil
	}
	for i, column := range t.fields {
		if column.Type == schema.Double && row.Cells[i] != nil {
			row.Cells[i] = appendDouble(nil, row.Cells[i])
		}
	}
	return row, err
}

// Row returns the row that a sample has become, given that AppendKey has taken it.
func (f *Finder) Row(stream uint64, s *Sample) *Row {
	form := f.forms[stream]
	values, _ := form.encoder.decoder.Decode(s.Payload)
	row := &Row{Columns: form.table.columns, Cells: make([][]byte, len(form.table.columns)), Rank: s.Rank()}
	for i, leaf := range form.leaves {
		if leaf >= 0 && form.encoder.fields[leaf].stores(&values[leaf]) {
			row.Cells[i] = form.encoder.fields[leaf].appendSelected([]byte{}, &values[leaf])
		}
	}
	row.Cells[len(form.leaves)] = form.encoder.clock.Format(nil, s.TimeNs)
	return row
}

// stores reports whether the field's column gets v, and not NULL.
func (f *field) stores(v *cdr.Value) bool { return !v.Null && f.fits(v) }

// appendSelected writes v as a SELECT of the field's column gives it.
func (f *field) appendSelected(dst []byte, v *cdr.Value) []byte {
	switch f.form {
	case formText, formJSON, formBlob:
		return append(dst, v.Bytes...)
	case formTime:
		return f.clock.Format(dst, v.Int)
	default:
		if label, ok := f.labels[v.Int]; ok {
			return append(dst, label...)
		}
		start := len(dst)
		if dst = f.appendNumber(dst, v); f.place.Type == schema.Double {
			return appendDouble(dst[:start], dst[start:])
		}
		return dst
	}
}

// appendDouble writes a number as it comes back from a DOUBLE column, in which MariaDB keeps no negative zero.
func appendDouble(dst, number []byte) []byte {
	value, _ := strconv.ParseFloat(string(number), 64)
	if value == 0 {
		return append(dst, '0')
	}
	return appendFloat(dst, value, anyDecimals, 64)
}

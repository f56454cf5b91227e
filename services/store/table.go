package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/services/store/schema"
)

// Table is where a topic's samples of one layout go. It belongs to one goroutine at a time.
type Table struct {
	Name   string
	Origin Origin // for the caller to set

	topic  string
	layout *cdr.Layout
	fields []schema.Field
	shape  *shape

	// These follow from the shape's columns.
	fitted  []schema.Column
	places  []schema.Place
	target  target
	encoder *encoder
}

// shape holds a table's columns for all its layouts, since one may widen a column that another writes to.
type shape struct {
	columns []schema.Column
}

// misfit is the reason why a table cannot take a layout.
type misfit struct{ error }

// Table finds, extends or creates the table for a topic's samples of one layout, or for its raw samples if
// layout is nil. Call it before Begin: a table cannot be altered while a batch has rows in it.
func (s *Store) Table(ctx context.Context, topic string, layout *cdr.Layout) (*Table, error) {
	t := &Table{topic: topic, layout: layout, fields: schema.Fields(layout)}
	err := s.place(ctx, t)
	if err == nil {
		shared, _ := s.shapes.LoadOrStore(t.Name, &shape{})
		t.shape = shared.(*shape)
		t.shape.columns, err = s.columnsOf(ctx, t.Name)
	}
	if err == nil {
		err = t.refit()
	}
	if err != nil {
		return nil, failed(fmt.Sprintf("prepare the table of topic %q", topic), err)
	}
	return t, nil
}

// place sets t.Name to the topic's oldest table that takes the fields as it is, or else to the oldest that
// can be changed to, or else to a new one.
func (s *Store) place(ctx context.Context, t *Table) error {
	names, err := s.tablesOf(ctx, t.topic, t.layout == nil)
	if err != nil {
		return err
	}
	existing := make([][]schema.Column, len(names))
	for i, name := range names {
		if existing[i], err = s.columnsOf(ctx, name); err != nil {
			return err
		}
		if asItIs(existing[i], t.fields) != nil {
			t.Name = name
			return nil
		}
	}
	var reason error
	for i, name := range names {
		err := s.adapt(ctx, name, existing[i], t.fields)
		if _, unfit := errors.AsType[misfit](err); !unfit {
			t.Name = name
			return err
		}
		reason = fmt.Errorf("table %s: %w", name, err)
	}

	s.naming.Lock()
	defer s.naming.Unlock()
	if t.Name, err = s.reserve(ctx, t.topic, t.layout == nil); err != nil {
		return err
	}
	if reason != nil {
		slog.Warn("a topic's new type does not fit its table and gets another", "topic", t.topic, "table", t.Name, "reason", reason)
	}
	return s.adapt(ctx, t.Name, nil, t.fields)
}

// adapt alters a table to take the fields, or creates it if it has no columns.
func (s *Store) adapt(ctx context.Context, name string, columns []schema.Column, fields []schema.Field) error {
	plan, err := schema.Fit(columns, fields)
	if err != nil {
		return misfit{err}
	}
	if len(columns) == 0 {
		_, err := s.db.ExecContext(ctx, plan.Create(name))
		return err
	}
	if query := plan.Obstacle(name); query != "" {
		var rounds bool
		if err := s.db.QueryRowContext(ctx, query).Scan(&rounds); err != nil {
			return err
		}
		if rounds {
			return misfit{errors.New("it holds whole numbers that a DOUBLE would round")}
		}
	}
	_, err = s.db.ExecContext(ctx, plan.Alter(name))
	if hasCode(err, codeTooManyColumns, codeRowTooLarge, codeKeyTooLong, codeTextInKey) {
		return misfit{translate(err)}
	}
	return err
}

// refit brings the encoder in line with the table's columns.
func (t *Table) refit() error {
	if t.encoder != nil && slices.Equal(t.fitted, t.shape.columns) {
		return nil
	}
	plan := asItIs(t.shape.columns, t.fields)
	if plan == nil {
		return t.changed()
	}
	t.fitted, t.places = t.shape.columns, plan.Places
	t.target = target{table: schema.Quote(t.Name), columns: plan.ColumnList()}
	t.encoder = newEncoder(t.layout, plan)
	return nil
}

func (t *Table) changed() error {
	return fmt.Errorf("table %s has been changed by somebody else", t.Name)
}

// asItIs returns how a table takes the fields, or nil if it would have to be made or changed for that.
func asItIs(columns []schema.Column, fields []schema.Field) *schema.Plan {
	if plan, err := schema.Fit(columns, fields); err == nil && columns != nil && !plan.Changes() {
		return plan
	}
	return nil
}

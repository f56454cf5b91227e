package samplefile

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"reflect"
	"slices"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

const (
	rowTypeName = "Row"
	maxColumns  = 10000
)

var (
	summaryWords = []string{"total", "totals", "sum", "average", "mean"}
	timeNames    = []string{"time", "timestamp", "time_stamp", "date", "datetime", "date_time", "epoch"}
)

// table infers a type from rows of cells, and converts them.
type table struct {
	source         string
	options        Options
	open           reading // for a new column
	commaSeparated bool

	columns []*column
	names   map[string]bool
	byPath  map[string]int // JSON keys
	stamp   *stamp         // nil without a source time
	started bool           // a row has been examined, so a new column was empty there
	changed bool           // since settle

	typ    *types.Type
	values []cdr.Value
}

func newTable(source string, o Options) (*table, error) {
	open, err := o.readings()
	return &table{source: source, options: o, open: open, names: map[string]bool{}, byPath: map[string]int{}}, err
}

func (t *table) addHeader(headers []string, line int) error {
	for i, name := range headerNames(headers) {
		if err := t.add(headers[i], name); err != nil {
			return errorOn(line, "%v", err)
		}
	}
	return nil
}

func (t *table) add(header, name string) error {
	if len(t.columns) == maxColumns {
		return fmt.Errorf("there are more than %d columns; split them over several topics", maxColumns)
	}
	c := &column{header: header, name: t.uniqueName(name), evidence: evidence{possible: t.open, hasEmpty: t.started}}
	if offset, ok := parseZone(strings.ToUpper(zoneInName.FindString(header))); ok {
		c.offset = offset
	}
	t.columns, t.values, t.changed = append(t.columns, c), append(t.values, cdr.Value{}), true
	return nil
}

func (t *table) examineAll(rows records) error {
	for {
		cells, line, err := rows.next()
		if err == nil {
			err = t.examine(cells, line)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// examine learns from a row, or refuses it.
func (t *table) examine(cells []cell, line int) error {
	if err := t.check(cells, line); err != nil {
		return err
	}
	for i, c := range t.columns {
		before := c.evidence
		c.examine(cells[i], line)
		t.changed = t.changed || c.evidence != before
	}
	t.started = true
	return nil
}

func (t *table) check(cells []cell, line int) error {
	first := t.columns[0]
	isSummary := func(word string) bool { return strings.EqualFold(word, cells[0].text) }
	if first.filled && first.possible != 0 && cells[0].text > "A" && slices.ContainsFunc(summaryWords, isSummary) {
		return errorOn(line, "%s starts a summary, not a sample; remove that row", shown(cells[0].text))
	}
	for i, c := range t.columns {
		if c.key && !cells[i].present {
			return errorOn(line, "the key column %s is empty; fill it in, or choose another --key", c.name)
		}
		// A key cannot be null, so N/A is a name like any other.
		if c.key && c.possible != 0 && cells[i].meansMissing() {
			c.possible, t.changed = 0, true
		}
	}
	if t.stamp == nil {
		return nil
	}
	return t.stamp.check(cells, line)
}

// settle brings the type up to date with the rows examined.
func (t *table) settle() error {
	if !t.changed {
		return nil
	}
	t.changed = false
	var proved reading
	for _, c := range t.columns {
		if c.filled {
			proved |= c.possible.convention()
		}
	}
	typ := &types.Type{Kind: types.Struct, Name: rowTypeName}
	for _, c := range t.columns {
		// Beside commas between cells and points in numbers, a quoted "1,5" is a list.
		if t.commaSeparated && proved&pointReadings != 0 {
			c.possible &^= commaReadings
		}
		if err := c.choose(proved); err != nil {
			return err
		}
		t.advise(c)
		typ.Fields = append(typ.Fields, c.field())
	}
	if !reflect.DeepEqual(typ, t.typ) {
		t.typ = typ
	}
	return nil
}

// advise says once where a column may not have become what its author meant.
func (t *table) advise(c *column) {
	switch {
	case c.warned:
		return
	case c.spoiler.line > 0 && c.values >= c.texts:
		slog.Warn("a column is stored as text, to keep a value as it is written; for a column of numbers, write plain numbers only",
			"file", t.source, "line", c.spoiler.line, "column", c.name, "value", c.spoiler.text)
	case t.stamp == nil && t.options.Time == "" && c.filled && slices.Contains(timeNames, c.name):
		slog.Warn("a column holds no written dates, so rows get the time of publishing; for times since 1970, name it with --time",
			"file", t.source, "column", c.name)
	default:
		return
	}
	c.warned = true
}

func (t *table) row(cells []cell, line int) (row Row, err error) {
	for i, c := range t.columns {
		if !c.convert(cells[i], &t.values[i]) {
			return Row{}, errorOn(line, "%s in column %s was not there when the file was checked; publish a copy that nothing is writing to", shown(cells[i].text), c.name)
		}
	}
	row = Row{Type: t.typ, Values: t.values, Line: line}
	if t.stamp != nil {
		row.Time, err = t.stamp.read(cells, t.values, line)
	}
	return row, err
}

package samplefile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/text/transform"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

const (
	rowTypeName = "Row"
	maxColumns  = 10000
)

var summaryWords = []string{"total", "totals", "grand total", "sum", "average", "mean", "summe", "gesamt", "mittelwert"}

// table infers a type from rows of cells, and converts them.
type table struct {
	source    string
	options   Options
	open      reading // for a new column
	decoder   transform.Transformer
	separator rune // of CSV

	columns []*column
	names   map[string]int // the last number given to each
	byPath  map[string]int // JSON keys and labels
	stamp   *stamp         // nil without a source time
	started bool           // a row has been examined, so a new column was empty there
	changed bool           // since settle

	typ    *types.Type
	values []cdr.Value
}

func newTable(source string, o Options) (*table, error) {
	open, badReading := o.readings()
	decoder, badEncoding := o.decoder()
	t := &table{source: source, options: o, open: open, decoder: decoder, names: map[string]int{}, byPath: map[string]int{}}
	return t, cmp.Or(badReading, badEncoding, o.check())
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
	var zoned bool
	if c.offset, zoned = parseZone(cmp.Or(t.options.Zone, strings.ToUpper(zoneInName.FindString(header)))); !zoned {
		c.offset, c.vagueZone = 0, zoneLetters.FindString(header)
	}
	t.columns, t.changed = append(t.columns, c), true
	return nil
}

// columnAt gives the index of the column for a path, and adds one if the path is new.
func (t *table) columnAt(path []byte, describe func() (header, name string)) (int, error) {
	i, known := t.byPath[string(path)]
	if known {
		return i, nil
	}
	if err := t.add(describe()); err != nil {
		return 0, err
	}
	t.byPath[string(path)] = len(t.columns) - 1
	return len(t.columns) - 1, nil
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
	if first.filled && first.possible != 0 && !first.mostlyText && cells[0].text > "A" && slices.ContainsFunc(summaryWords, isSummary) {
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
		if c.settleText(); c.filled {
			proved |= c.possible.convention()
		}
	}
	typ := &types.Type{Kind: types.Struct, Name: rowTypeName}
	var asides []types.Field
	for _, c := range t.columns {
		// Beside commas between cells and points in numbers, a quoted "1,5" is a list.
		if t.separator == ',' && proved&pointReadings != 0 {
			c.possible &^= commaReadings
		}
		if err := c.choose(proved, t.separator == ';'); err != nil {
			return err
		}
		if typ.Fields = append(typ.Fields, c.field()); c.setsAside() {
			if c.aside == "" {
				c.aside = t.uniqueName(c.name + asideSuffix)
			}
			asides = append(asides, types.Field{Name: c.aside, Type: &types.Type{Kind: types.String}, Optional: true})
		}
		t.advise(c)
	}
	if typ.Fields = append(typ.Fields, asides...); !reflect.DeepEqual(typ, t.typ) {
		t.typ, t.values = typ, make([]cdr.Value, len(typ.Fields))
	}
	return nil
}

// advise says once where a column may not have become what its author meant.
func (t *table) advise(c *column) {
	switch {
	case c.warned:
		return
	case c.setsAside():
		slog.Warn("a column of numbers has text, which is NULL there and kept in a column beside it; --text keeps a whole column as written",
			"file", t.source, "line", c.spoiler.line, "column", c.name, "value", c.spoiler.text, "beside", c.aside)
	case c.spoiler.line > 0 && c.values+c.numerals >= max(1, c.texts):
		slog.Warn("a column is stored as text, to keep a value as it is written; for a column of numbers, write plain numbers only",
			"file", t.source, "line", c.spoiler.line, "column", c.name, "value", c.spoiler.text)
	case t.options.Time != "" || !c.filled && !c.hasText || len(c.name) < len("time") || !timeName.MatchString(c.name):
		return
	case t.stamp == nil:
		slog.Warn("a column holds neither dates nor recent times since 1970, so rows get the time of publishing; see --time and --time-format",
			"file", t.source, "column", c.name)
	case t.stamp.dateOnly && c != t.stamp.column:
		slog.Warn("a column holds no times of day such as 15:04:05, so rows get their date's midnight", "file", t.source, "column", c.name)
	default:
		return
	}
	c.warned = true
}

func (t *table) row(cells []cell, line int) (row Row, err error) {
	asides := t.values[len(t.columns):]
	for i, c := range t.columns {
		fits := c.convert(cells[i], &t.values[i])
		if c.setsAside() {
			if asides[0] = (cdr.Value{Null: true}); !fits {
				t.values[i], asides[0], fits = cdr.Value{Null: true}, c.written(cells[i]), true
			}
			asides = asides[1:]
		}
		if !fits {
			return Row{}, errorOn(line, "%s in column %s was not there when the file was checked; publish a copy that nothing is writing to", shown(cells[i].text), c.name)
		}
	}
	row = Row{Type: t.typ, Values: t.values, Line: line}
	if t.stamp != nil {
		row.Time, err = t.stamp.read(cells, t.values, line)
	}
	return row, err
}

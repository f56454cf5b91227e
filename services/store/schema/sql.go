package schema

import (
	"fmt"
	"slices"
	"strings"
)

// Options ends every CREATE TABLE. The binary collation keeps keys such as "a" and "A" apart.
const Options = "ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin"

// HexID is the type of 16 bytes written as hex digits.
const HexID = "CHAR(32) CHARACTER SET ascii COLLATE ascii_bin NOT NULL"

// Extra names the column that keeps, as a JSON object, the values that their own columns cannot.
const Extra = "_extra"

// systemColumns follow the users' in every topic's table.
var systemColumns = []struct{ name, definition string }{
	{"_time", "DATETIME(6) NOT NULL"},
	{"_time_ns", "BIGINT NOT NULL"},
	{"_rx_ns", "BIGINT NOT NULL"},
	{"_writer", HexID},
	{"_seq", "BIGINT NOT NULL"},
	{Extra, JSON.String()},
}

func systemNames() (names []string) {
	for _, column := range systemColumns {
		names = append(names, column.name)
	}
	return names
}

func isSystem(name string) bool {
	return slices.Contains(systemNames(), name)
}

// define marks a key field's column by its comment, which is where rollups learn what to group by.
func (p *Plan) define(c Column) string {
	if !slices.Contains(p.keys, c.Name) {
		return Quote(c.Name) + " " + c.Type.String()
	}
	if c.Type == JSON {
		return commented(Column{c.Name, Text}, jsonComment+" "+keyComment)
	}
	return commented(c, keyComment)
}

func commented(c Column, comment string) string {
	return Quote(c.Name) + " " + c.Type.String() + " COMMENT '" + strings.NewReplacer(`\`, `\\`, "'", "''").Replace(comment) + "'"
}

// Create returns the statement that makes a table for a plan fitted to no columns.
func (p *Plan) Create(table string) string {
	var parts []string
	for _, column := range p.add {
		parts = append(parts, p.define(column))
	}
	for _, column := range systemColumns {
		parts = append(parts, column.name+" "+column.definition)
	}
	return fmt.Sprintf("CREATE TABLE %s (%s, PRIMARY KEY (_time, _writer, _seq)) %s",
		Quote(table), strings.Join(parts, ", "), Options)
}

// Alter returns the one statement that makes all of the plan's changes.
func (p *Plan) Alter(table string) string {
	var parts []string
	for _, column := range p.widen {
		var unindex string
		if column.Type.isLong() { // only a prefix of it can be indexed, which upkeep will do
			unindex = "/*M! DROP INDEX IF EXISTS " + indexName(column) + ", */ "
		}
		parts = append(parts, unindex+"MODIFY "+p.define(column))
	}
	position := " FIRST"
	if p.after != "" {
		position = " AFTER " + Quote(p.after)
	}
	for _, column := range p.add {
		parts = append(parts, "ADD "+p.define(column)+position)
		position = " AFTER " + Quote(column.Name)
	}
	return "ALTER TABLE " + Quote(table) + " " + strings.Join(parts, ", ")
}

// Obstacle returns a query that selects true if Alter would round a stored value, or "" if it cannot.
func (p *Plan) Obstacle(table string) string {
	if len(p.exact) == 0 {
		return ""
	}
	var tests []string
	for _, name := range p.exact {
		tests = append(tests, fmt.Sprintf("%s NOT BETWEEN %d AND %d", Quote(name), -LargestExact, LargestExact))
	}
	return fmt.Sprintf("SELECT EXISTS (SELECT 1 FROM %s WHERE %s)", Quote(table), strings.Join(tests, " OR "))
}

// ColumnList names the columns of a row in the order in which they are loaded: the fields', then ours.
func (p *Plan) ColumnList() string {
	var names []string
	for _, place := range p.Places {
		if !place.Overflow {
			names = append(names, Quote(place.Name))
		}
	}
	return strings.Join(append(names, systemNames()...), ", ")
}

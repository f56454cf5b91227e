package schema

import (
	"fmt"
	"strconv"
	"strings"
)

const (
	indexedPrefix = 64
	// What InnoDB keeps with each row: its header, and who last changed it.
	rowOverhead = 18
	hexIDSize   = 32
)

// Described is a column with its comment.
type Described struct {
	Column
	Comment string
}

func (t Type) isNumber() bool { return t >= Int8 && t <= Double }

func (t Type) isLong() bool { return t >= Text && t <= Blob }

// RowBytes returns an expression for the least that a row of a topic's table takes. It leaves out the columns
// of types that we do not know.
func RowBytes(columns []Described) string {
	fixed, terms := rowOverhead+hexIDSize, ""
	for _, c := range columns {
		switch {
		case c.Type.isLong():
			terms += " + coalesce(length(" + Quote(c.Name) + "), 0)"
		case isSystem(c.Name) && c.Type != Foreign:
			fixed += typeInfo[c.Type].size
		case c.Type != Foreign:
			terms += fmt.Sprintf(" + %d * (%s IS NOT NULL)", typeInfo[c.Type].size, Quote(c.Name))
		}
	}
	return strconv.Itoa(fixed) + terms
}

// AddIndex returns the statement that indexes a column, and then _time, while rows go on being inserted.
func AddIndex(table string, c Column) string {
	part := Quote(c.Name)
	if c.Type.isLong() {
		part += fmt.Sprintf("(%d)", indexedPrefix)
	}
	return fmt.Sprintf("ALTER TABLE %s ADD INDEX %s (%s, _time), ALGORITHM=INPLACE, LOCK=NONE",
		Quote(table), indexName(c), part)
}

func indexName(c Column) string { return Quote(hashed("by_"+c.Name, strings.ToLower(c.Name))) }

package samplefile

import (
	"strconv"
	"strings"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// column is what the cells so far say about one column.
type column struct {
	header, name string
	key          bool
	offset       time.Duration // of times without a zone, where the header or --zone gives one
	vagueZone    string        // such as CST in the header, without an offset

	evidence
	values          int     // cells that have a reading
	numerals, texts int     // cells that have none: those that still look like data, and plain text
	doubt           example // a cell that the possible readings disagree on
	spoiler         example // the cell that made the column text, or else the first that is set aside
	aside           string  // the name of the field for its text, if it is a column of numbers with some
	numeric         bool    // it has been given out as numbers
	warned          bool

	chosen reading
	buffer []byte
}

// evidence is the part of a column's state that decides its field.
type evidence struct {
	possible    reading
	filled      bool // some cell has a value
	hasEmpty    bool
	hasMissing  bool // such as N/A
	hasName     bool // such as NA, which may be missing or a name
	hasText     bool
	mostlyText  bool
	doubtsComma bool
	doubtful    bool
}

type example struct {
	line int
	text string
}

// examine narrows the column's readings by one cell.
func (c *column) examine(value cell, line int) {
	switch {
	case !value.present:
		c.hasEmpty = true
		return
	case c.possible == 0 && (c.texts > enoughText || c.warned):
		return
	case value.meansMissing():
		c.hasMissing, c.hasName = true, c.hasName || value.mayBeName()
		return
	}
	allowed := allReadings
	if value.quoted {
		allowed = timeReadings
	}
	possible, disagree := readingsOf(value.text, c.possible&allowed)
	if possible == 0 {
		c.examineText(value, line)
		return
	}
	c.values++
	c.mostlyText = c.texts+c.numerals > c.values
	// A doubtful comma is the graver doubt, since a point has a usual meaning.
	if hasComma := disagree && strings.Contains(value.text, ","); disagree && !c.doubtful || hasComma && !c.doubtsComma {
		c.doubt, c.doubtful, c.doubtsComma = example{line, strings.Clone(value.text)}, true, hasComma
	}
	c.possible, c.filled = possible, true
}

// choose settles on a reading, given the conventions that other columns have proved. Once a choice has
// affected a value it is kept, since rows from a pipe may have been published under it.
func (c *column) choose(proved reading, semicolons bool) error {
	if c.doubtful && c.possible != 0 && c.possible.convention() == 0 {
		convention, err := c.resolveDoubt(proved, semicolons)
		if err != nil {
			return err
		}
		c.possible &= convention
	}
	// A column with no value yet gets the narrowest type, which any table can widen or take.
	c.chosen = c.possible.preferred()
	c.numeric = c.filled && c.chosen&numberReadings != 0
	return nil
}

func (c *column) resolveDoubt(proved reading, semicolons bool) (reading, error) {
	if c.possible&timeReadings != 0 {
		if order := (proved & c.possible).convention(); order != 0 {
			return order, nil
		}
		var flags []string
		for _, name := range []string{"dmy", "mdy", "ymd"} {
			if c.possible&dateOrders[name] != 0 {
				flags = append(flags, "--time-format "+name)
			}
		}
		return 0, errorOn(c.doubt.line, "%s in column %s does not show which number is the day and which the month; pass %s",
			shown(c.doubt.text), c.name, strings.Join(flags, " or "))
	}
	switch usesComma := proved&numberReadings == commaReadings; {
	case c.doubtsComma && usesComma:
		return commaReadings, nil
	// Semicolons are what spreadsheets write where 1.234 is over a thousand.
	case !c.doubtsComma && !usesComma && (!semicolons || proved&pointReadings != 0):
		return pointReadings, nil
	}
	return 0, errorOn(c.doubt.line, "%s in column %s could have decimals or thousands; pass --decimal comma or --decimal point to name the decimal mark",
		shown(c.doubt.text), c.name)
}

func (c *column) field() types.Field {
	optional := c.hasEmpty || (c.hasMissing || c.hasText) && c.chosen != 0
	return types.Field{Name: c.name, Type: &types.Type{Kind: c.chosen.kind()}, Key: c.key, Optional: optional && !c.key}
}

// convert reads a cell in the chosen way.
func (c *column) convert(value cell, v *cdr.Value) (ok bool) {
	*v = cdr.Value{}
	switch {
	case !value.present:
		v.Null = true
		return c.hasEmpty
	case c.chosen == 0:
		*v = c.written(value)
		return true
	case value.meansMissing():
		v.Null = true
		return c.hasMissing
	case c.chosen == truthValue:
		truth, known := truthOf(value.text)
		if truth {
			v.Int = 1
		}
		return known
	case c.chosen&timeReadings != 0:
		written, parsed := parseTime(value.text)
		instant, exists := written.at(c.chosen, c.offset)
		v.Int = instant.UnixNano()
		return parsed && exists
	}
	plain, shape := plainNumber(value.text, c.chosen.decimalMark())
	if shape == notNumber || value.quoted {
		return false
	}
	var err error
	switch c.chosen.kind() {
	case types.Int64:
		v.Int, err = strconv.ParseInt(plain, 10, 64)
	case types.Uint64:
		v.Uint, err = strconv.ParseUint(cutSign(plain), 10, 64)
	default:
		v.Float, err = strconv.ParseFloat(plain, 64)
	}
	return err == nil
}

// written is valid until the column's next cell.
func (c *column) written(value cell) cdr.Value {
	c.buffer = append(c.buffer[:0], value.text...)
	return cdr.Value{Bytes: c.buffer}
}

package samplefile

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// enoughText is how many cells of plain text show that a column is meant to be text.
const enoughText = 16

var numberWithUnit = regexp.MustCompile(`^[-+<>$€£]?\d+([.,]\d+)? ?[^\d\s]{1,4}$`)

// column is what the cells so far say about one column.
type column struct {
	header, name string
	key          bool
	offset       time.Duration // of times without a zone, where the header gives one

	evidence
	values, texts int     // cells that look like data, and cells of plain text
	doubt         example // a cell that the possible readings disagree on
	spoiler       example // the cell that made the column text
	warned        bool

	chosen reading
	buffer []byte
}

// evidence is the part of a column's state that decides its field.
type evidence struct {
	possible    reading
	filled      bool // some cell has a value
	hasEmpty    bool
	hasMissing  bool // such as N/A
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
		c.hasMissing = true
		return
	}
	allowed := allReadings
	if value.quoted {
		allowed = timeReadings
	}
	possible, disagree := readingsOf(value.text, c.possible&allowed)
	if possible == 0 && c.possible != 0 {
		c.spoiler = example{line, strings.Clone(value.text)}
	}
	if possible != 0 || c.possible == 0 && !value.quoted && looksMeasured(value.text) {
		c.values++
	} else {
		c.texts++
	}
	// A doubtful comma is the graver doubt, since a point has a usual meaning.
	if hasComma := disagree && strings.Contains(value.text, ","); disagree && !c.doubtful || hasComma && !c.doubtsComma {
		c.doubt, c.doubtful, c.doubtsComma = example{line, strings.Clone(value.text)}, true, hasComma
	}
	c.possible, c.filled = possible, true
}

// looksMeasured reports whether text is a value, or a number with a sign or a short unit stuck to it.
func looksMeasured(text string) bool { return isValue(text) || numberWithUnit.MatchString(text) }

// choose settles on a reading, given the conventions that other columns have proved. Once a choice has
// affected a value it is kept, since rows from a pipe may have been published under it.
func (c *column) choose(proved reading) error {
	if !c.filled && c.hasMissing {
		c.possible = 0
	}
	if c.doubtful && c.possible != 0 && c.possible.convention() == 0 {
		convention, err := c.resolveDoubt(proved)
		if err != nil {
			return err
		}
		c.possible &= convention
	}
	// A column with no value yet gets the narrowest type, which any table can widen or take.
	c.chosen = c.possible.preferred()
	return nil
}

func (c *column) resolveDoubt(proved reading) (reading, error) {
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
	case !c.doubtsComma && !usesComma:
		return pointReadings, nil
	}
	return 0, errorOn(c.doubt.line, "%s in column %s could have decimals or thousands; pass --decimal comma or --decimal point to name the decimal mark",
		shown(c.doubt.text), c.name)
}

func (c *column) field() types.Field {
	optional := c.hasEmpty || c.hasMissing && c.chosen != 0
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
		c.buffer = append(c.buffer[:0], value.text...)
		v.Bytes = c.buffer
		return true
	case value.meansMissing():
		v.Null = true
		return c.hasMissing
	case c.chosen == truthValue:
		if strings.EqualFold(value.text, "true") {
			v.Int = 1
		}
		return v.Int == 1 || strings.EqualFold(value.text, "false")
	case c.chosen&timeReadings != 0:
		written, parsed := parseTime(value.text)
		instant, exists := written.at(c.chosen, c.offset)
		v.Int = instant.UnixNano()
		return parsed && exists
	}
	var err error
	switch plain, _ := plainNumber(value.text, c.chosen.decimalMark()); c.chosen.kind() {
	case types.Int64:
		v.Int, err = strconv.ParseInt(plain, 10, 64)
	case types.Uint64:
		v.Uint, err = strconv.ParseUint(cutSign(plain), 10, 64)
	default:
		v.Float, err = strconv.ParseFloat(plain, 64)
	}
	return err == nil
}

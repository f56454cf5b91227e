package samplefile

import (
	"slices"
	"strings"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/types"
)

// cell is the text of one value.
type cell struct {
	text    string
	present bool
	quoted  bool // a JSON string or array, which is never a number
}

// reading is a way to read a cell, or a set of them. A lower bit is preferred, and no bit means text.
type reading uint16

const (
	intPoint reading = 1 << iota
	uintPoint
	floatPoint
	intComma
	uintComma
	floatComma
	truthValue
	dayFirst
	monthFirst
	yearFirst

	pointToComma   = 3 // as a shift
	pointReadings  = intPoint | uintPoint | floatPoint
	commaReadings  = pointReadings << pointToComma
	numberReadings = pointReadings | commaReadings
	timeReadings   = dayFirst | monthFirst | yearFirst
	allReadings    = numberReadings | truthValue | timeReadings
)

// conventions are the groups of readings that can give one text different values.
var conventions = []reading{pointReadings, commaReadings, dayFirst, monthFirst, yearFirst}

// convention gives the one that all of r lie in, or 0.
func (r reading) convention() reading {
	for _, c := range conventions {
		if r != 0 && r&^c == 0 {
			return c
		}
	}
	return 0
}

func (r reading) preferred() reading { return r & -r }

func (r reading) decimalMark() byte {
	if r&commaReadings != 0 {
		return ','
	}
	return '.'
}

func (r reading) kind() types.Kind {
	switch r {
	case 0:
		return types.String
	case intPoint, intComma:
		return types.Int64
	case uintPoint, uintComma:
		return types.Uint64
	case floatPoint, floatComma:
		return types.Float64
	case truthValue:
		return types.Bool
	default:
		return types.Time
	}
}

// readingsOf gives those among the open readings that accept text, and whether they disagree on its value.
func readingsOf(text string, open reading) (possible reading, disagree bool) {
	if open&pointReadings != 0 {
		plain, shape := plainNumber(text, '.')
		if possible = numberReadingsOf(plain, shape); shape == whole && len(plain) == len(text) {
			return (possible | possible<<pointToComma) & open, false
		}
	}
	if open&commaReadings != 0 {
		possible |= numberReadingsOf(plainNumber(text, ',')) << pointToComma
	}
	if possible &= open; possible != 0 {
		return possible, possible.convention() == 0 && strings.ContainsAny(text, ".,")
	}
	if _, known := truthOf(text); known {
		return open & truthValue, false
	}
	if open&timeReadings == 0 {
		return 0, false
	}
	return timeReadingsOf(text, open&timeReadings)
}

// truthWords are pairs of false and true, as spreadsheets translate them.
var truthWords = []string{"false", "true", "falsch", "wahr", "faux", "vrai"}

func truthOf(text string) (truth, known bool) {
	i := slices.IndexFunc(truthWords, func(word string) bool { return len(word) == len(text) && strings.EqualFold(word, text) })
	return i%2 == 1, i >= 0
}

func timeReadingsOf(text string, open reading) (possible reading, disagree bool) {
	written, ok := parseTime(text)
	if !ok {
		return 0, false
	}
	var previous time.Time
	for order := dayFirst; order <= yearFirst; order <<= 1 {
		if open&order == 0 {
			continue
		}
		if instant, ok := written.at(order, 0); ok && written.order != 0 {
			return open, false
		} else if ok {
			disagree = disagree || possible != 0 && !instant.Equal(previous)
			possible, previous = possible|order, instant
		}
	}
	return possible, disagree
}

// missingWords stand for no value in a column that is not text.
var missingWords = []string{"NA", "N/A", "#N/A", "#NV", "null", "None", "-"}

// meansMissing reports whether the cell is null in a column that is not text.
func (c cell) meansMissing() bool {
	if len(c.text) > 4 || c.text != "" && c.text[0]-'0' <= 9 {
		return false
	}
	return c.text == "" || slices.ContainsFunc(missingWords, func(word string) bool { return strings.EqualFold(word, c.text) })
}

// mayBeName reports whether a cell that means missing could also be an ordinary word, as in a column of countries.
func (c cell) mayBeName() bool {
	return !strings.ContainsAny(c.text, "#/") && !strings.EqualFold(c.text, "null")
}

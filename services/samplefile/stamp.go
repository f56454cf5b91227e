package samplefile

import (
	"cmp"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/bus"
	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
)

const timeRemedy = "or pass --time with another column, or --time none"

// stamp reads the source time: from written times, from a date and a clock column, or from numbers.
type stamp struct {
	index       int
	column      *column
	clockIndex  int // or -1
	clockColumn *column
	numeric     bool
	unit        time.Duration // of numbers, or 0 to tell it from their size
}

// check refuses a row without a source time, which would otherwise be given the present one.
func (s *stamp) check(cells []cell, line int) error {
	value := cells[s.index]
	if !value.present {
		return errorOn(line, "the time column %s is empty; fill it in, %s", s.column.name, timeRemedy)
	}
	if s.numeric {
		instant, err := s.epoch(value.text, line)
		if err != nil {
			return err
		}
		return checkRange(instant, line)
	}
	possible, _ := timeReadingsOf(value.text, s.column.possible&timeReadings)
	if possible == 0 {
		return s.unreadable(value.text, line)
	}
	if s.clockIndex >= 0 && (!isDate(value.text) || !isClock(cells[s.clockIndex].text)) {
		return errorOn(line, "%s and %s in columns %s and %s are not a date and a time of day; write them like 2024-01-31 and 15:04:05, %s",
			shown(value.text), shown(cells[s.clockIndex].text), s.column.name, s.clockColumn.name, timeRemedy)
	}
	written, _ := parseTime(value.text)
	instant, _ := written.at(possible&-possible, s.column.offset) // any order that fits will do for the century
	return checkRange(instant, line)
}

func checkRange(instant time.Time, line int) error {
	if _, err := bus.SourceTime(instant); err != nil {
		return errorOn(line, "%v; correct it, %s", err, timeRemedy)
	}
	return nil
}

func (s *stamp) unreadable(text string, line int) error {
	return errorOn(line, "%s in column %s is not a time, or not written like the others; write it like 2024-01-31 15:04:05 or 2024-01-31T15:04:05+01:00, %s",
		shown(text), s.column.name, timeRemedy)
}

func (s *stamp) read(cells []cell, values []cdr.Value, line int) (time.Time, error) {
	switch text := cells[s.index].text; {
	case s.numeric:
		return s.epoch(text, line)
	case s.clockIndex >= 0:
		written, _ := parseTime(text)
		written.clock, _ = parseClock(cells[s.clockIndex].text)
		instant, ok := written.at(s.column.chosen, cmp.Or(s.clockColumn.offset, s.column.offset))
		if !ok {
			return instant, s.unreadable(text, line)
		}
		return instant, nil
	}
	return time.Unix(0, values[s.index].Int).UTC(), nil
}

func (s *stamp) epoch(text string, line int) (time.Time, error) {
	plain, shape := plainNumber(text, s.column.possible.preferred().decimalMark())
	if shape == notNumber {
		plain, shape = plainNumber(text, ',')
	}
	if shape == notNumber || shape == decimal && numberReadingsOf(plain, shape) == 0 {
		return time.Time{}, s.unreadable(text, line)
	}
	unit := s.unit
	if unit == 0 {
		if unit = epochUnit(plain); unit == 0 {
			return time.Time{}, errorOn(line, "%s in column %s is not a recent time in seconds, or in fractions of them, since 1970; name its unit with --time-format s, ms, us or ns, or write it as a date",
				shown(text), s.column.name)
		}
	}
	instant, ok := parseEpoch(plain, unit)
	if !ok {
		return instant, errorOn(line, "%s in column %s is not a time between 1677 and 2262; check --time-format", shown(text), s.column.name)
	}
	return instant, nil
}

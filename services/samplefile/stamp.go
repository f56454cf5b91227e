package samplefile

import (
	"cmp"
	"strconv"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/bus"
	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
)

const timeRemedy = "or pass --time with another column, or --time none"

// stamp reads the source time: from written times, from a date and a clock column, or from numbers.
type stamp struct {
	index     int
	column    *column
	partIndex int // of the times of day beside dates or the nanoseconds beside seconds, or -1
	part      *column
	dateOnly  bool
	numeric   bool
	guessed   bool          // no flag named the column of numbers
	unit      time.Duration // of numbers, or 0 to tell it from their size
}

// check refuses a row without a source time, which would otherwise be given the present one.
func (s *stamp) check(cells []cell, line int) error {
	value := cells[s.index]
	if !value.present {
		return errorOn(line, "the time column %s is empty; fill it in, %s", s.column.name, timeRemedy)
	}
	if s.numeric {
		instant, err := s.count(cells, line)
		if err != nil {
			return err
		}
		if s.guessed && !isRecent(instant) {
			return errorOn(line, "%s in column %s would be in the year %d, so the column may not hold times since 1970; pass --time %[2]s if it does, %[4]s",
				shown(value.text), s.column.name, instant.Year(), timeRemedy)
		}
		return checkRange(instant, line)
	}
	possible, _ := timeReadingsOf(value.text, s.column.possible&timeReadings)
	if possible == 0 {
		return s.unreadable(value.text, line)
	}
	if s.partIndex >= 0 && (!isDate(value.text) || !isClock(cells[s.partIndex].text)) {
		return errorOn(line, "%s and %s in columns %s and %s are not a date and a time of day; write them like 2024-01-31 and 15:04:05, %s",
			shown(value.text), shown(cells[s.partIndex].text), s.column.name, s.part.name, timeRemedy)
	}
	written, _ := parseTime(value.text)
	zone := s.column.vagueZone
	if s.partIndex >= 0 {
		written.clock, _ = parseClock(cells[s.partIndex].text)
		zone = cmp.Or(zone, s.part.vagueZone)
	}
	if zone != "" && !written.zoned {
		return errorOn(line, "%s in column %s is in %s, which does not settle its offset from UTC; pass that with --zone, as in --zone -06:00", shown(value.text), s.column.name, zone)
	}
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
		return s.count(cells, line)
	case s.partIndex >= 0:
		written, _ := parseTime(text)
		written.clock, _ = parseClock(cells[s.partIndex].text)
		instant, ok := written.at(s.column.chosen, cmp.Or(s.part.offset, s.column.offset))
		if !ok {
			return instant, s.unreadable(text, line)
		}
		return instant, nil
	}
	return time.Unix(0, values[s.index].Int).UTC(), nil
}

// count reads a time that is a number, with its nanoseconds if they have a column.
func (s *stamp) count(cells []cell, line int) (time.Time, error) {
	instant, err := s.epoch(cells[s.index].text, line)
	if err != nil || s.partIndex < 0 {
		return instant, err
	}
	text := cells[s.partIndex].text
	nanoseconds, err := strconv.ParseUint(text, 10, 32)
	if err != nil || time.Duration(nanoseconds) >= time.Second {
		return instant, errorOn(line, "%s in column %s is not the nanoseconds of a second; correct it, %s", shown(text), s.part.name, timeRemedy)
	}
	return instant.Add(time.Duration(nanoseconds)), nil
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
			return time.Time{}, errorOn(line, "%s in column %s is not a recent time in seconds, or in fractions of them, since 1970; name its unit with --time-format s, ms, us or ns and --time, or write it as a date, %s",
				shown(text), s.column.name, timeRemedy)
		}
	}
	instant, ok := parseEpoch(plain, unit)
	if !ok {
		return instant, errorOn(line, "%s in column %s is not a time between 1677 and 2262; check --time-format", shown(text), s.column.name)
	}
	return instant, nil
}

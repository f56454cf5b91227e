package samplefile

import (
	"strings"
	"time"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
)

// date is three numbers as they were written.
type date struct {
	parts [3]int
	order reading // where the writing shows it, as a year of four digits in front does
	short bool    // the year has two digits
}

// clock is a time of day.
type clock struct {
	sinceMidnight time.Duration
	offset        time.Duration // east of UTC
	zoned         bool
}

// writtenTime is a date with or without a clock.
type writtenTime struct {
	date
	clock
}

func parseTime(text string) (t writtenTime, ok bool) {
	if t.date, text, ok = cutDate(text); !ok || text == "" {
		return t, ok
	}
	t.clock, ok = parseClock(strings.TrimLeft(text, "Tt ,_"))
	return t, ok
}

// at gives the instant in the given order of day and month, and at the given offset if it has none.
func (t writtenTime) at(order reading, offset time.Duration) (time.Time, bool) {
	if t.order != 0 {
		order = t.order
	}
	year, month, day := t.parts[0], t.parts[1], t.parts[2]
	switch {
	case order == dayFirst:
		day, year = year, day
	case order == monthFirst:
		month, day, year = year, month, day
	case t.order == 0 && !t.short:
		return time.Time{}, false
	}
	if t.short {
		const pivot = 69 // as in POSIX
		year = 1900 + pivot + (year+100-pivot)%100
	}
	if t.zoned {
		offset = t.offset
	}
	midnight := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	instant := midnight.Add(t.sinceMidnight - offset)
	_, outOfRange := cdr.Nanoseconds(instant)
	exists := month >= 1 && month <= 12 && day >= 1 && (day <= 28 || midnight.Day() == day)
	return instant, exists && outOfRange == nil && !instant.IsZero()
}

func startsWithDate(text string) bool {
	_, _, ok := cutDate(text)
	return ok
}

func isDate(text string) bool {
	_, rest, ok := cutDate(text)
	return ok && rest == ""
}

func isClock(text string) bool {
	_, ok := parseClock(text)
	return ok
}

// cutDate accepts 2024-01-31, 31/01/2024, 1/31/24, 31.01.2024, 31 Jan 2024 and January 31, 2024.
func cutDate(text string) (d date, rest string, ok bool) {
	var digits [3]int // 0 for the name of a month
	var joints [2]byte
	for i := range d.parts {
		if i > 0 {
			if text == "" || strings.IndexByte("-/. ,", text[0]) < 0 {
				return d, "", false
			}
			joints[i-1], text = text[0], strings.TrimPrefix(text[1:], " ")
		}
		if d.parts[i], digits[i], text = cutNumber(text); digits[i] == 0 {
			if d.parts[i], text = cutMonth(text); d.parts[i] == 0 {
				return d, "", false
			}
		}
	}
	named := digits[0] == 0 || digits[1] == 0
	d.short = digits[0] != 4 && digits[2] == 2
	switch {
	case digits[1] > 2 || digits[2] == 0 || !named && (joints[0] != joints[1] || joints[0] == ' ' || joints[0] == ','):
	case digits[0] == 4:
		d.order, ok = yearFirst, digits[2] <= 2
	case digits[0] > 2 || digits[2] != 4 && !d.short:
	case digits[0] == 0:
		d.order, ok = monthFirst, digits[1] > 0
	case named || joints[0] == '.':
		d.order, ok = dayFirst, true
	default:
		ok = true
	}
	// Without a clock, 1.2.24 is more often a version and 10-20-30 a part number.
	return d, text, ok && (!d.short || named || text != "" || joints[0] == '/' || joints[0] == '.' && digits[0]+digits[1] == 4)
}

func cutNumber(text string) (value, digits int, rest string) {
	for ; digits < len(text) && text[digits]-'0' <= 9; digits++ {
		value = 10*value + int(text[digits]-'0')
	}
	return value, digits, text[digits:]
}

func cutMonth(text string) (month int, rest string) {
	for m := time.January; m <= time.December; m++ {
		for _, name := range []string{m.String(), m.String()[:3]} {
			if len(text) >= len(name) && strings.EqualFold(text[:len(name)], name) {
				return int(m), text[len(name):]
			}
		}
	}
	return 0, text
}

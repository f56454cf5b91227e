package samplefile

import (
	"fmt"
	"time"
)

// Options are the flags of `sqlbus pub`. A column is named by its header or by its name in the table.
type Options struct {
	Keys []string // --key
	Time string   // --time: the column with the source time, or "none"
	// TimeFormat is --time-format: "dmy", "mdy" or "ymd" for dates such as 01/02/03, or "s", "ms", "us" or
	// "ns" for the unit of times that are numbers. Without it the values must leave no doubt.
	TimeFormat string
	// Decimal is --decimal: "point" or "comma", for numbers such as 1,234.
	Decimal string
}

const noTimeColumn = "none"

var (
	dateOrders   = map[string]reading{"dmy": dayFirst, "mdy": monthFirst, "ymd": yearFirst}
	epochUnits   = map[string]time.Duration{"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond}
	decimalMarks = map[string]reading{"point": pointReadings, "comma": commaReadings}
)

// readings gives those that the options leave open.
func (o Options) readings() (reading, error) {
	open := allReadings
	if order, ok := dateOrders[o.TimeFormat]; ok {
		open &^= timeReadings &^ order
	} else if o.TimeFormat != "" && epochUnits[o.TimeFormat] == 0 {
		return 0, fmt.Errorf("--time-format %s: it must be dmy, mdy, ymd, s, ms, us or ns", o.TimeFormat)
	} else if o.TimeFormat != "" && o.Time == "" {
		return 0, fmt.Errorf("--time-format %s needs --time, to say which column holds the times", o.TimeFormat)
	}
	if mark, ok := decimalMarks[o.Decimal]; ok {
		open &^= numberReadings &^ mark
	} else if o.Decimal != "" {
		return 0, fmt.Errorf("--decimal %s: it must be point or comma", o.Decimal)
	}
	return open, nil
}

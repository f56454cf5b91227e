package samplefile

import (
	"fmt"
	"strings"
	"time"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/transform"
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
	// Zone is --zone: the offset from UTC, such as "-06:00", of times that are written without one.
	Zone     string
	Encoding string   // --encoding: of a text that is not Unicode, such as "windows-1252"
	Skip     int      // --skip: how many lines at the top to pass over
	Columns  []string // --columns: the names for a file without a header
	Pad      bool     // --pad: a row may end early
	Texts    []string // --text: the columns to keep as they are written

	// Progress, unless nil, hears how far a regular file has been read: once to check it, and again for its rows.
	// An error from it ends the reading.
	Progress func(checking bool, done, size int64) error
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

// decoder gives what turns a text without a byte-order mark into UTF-8.
func (o Options) decoder() (transform.Transformer, error) {
	plain := strings.NewReplacer(" ", "", "-", "").Replace
	if o.Encoding == "" || strings.EqualFold(plain(o.Encoding), "utf8") {
		return transform.Nop, nil
	}
	for _, e := range charmap.All {
		if strings.EqualFold(plain(fmt.Sprint(e)), plain(o.Encoding)) {
			return e.NewDecoder(), nil
		}
	}
	return nil, fmt.Errorf("--encoding %s: it must be a code page such as windows-1252, iso-8859-15 or macintosh", o.Encoding)
}

func (o Options) check() error {
	if _, ok := parseZone(o.Zone); o.Zone != "" && !ok {
		return fmt.Errorf("--zone %s: it must be UTC or an offset from it, such as +01:00 or -06:00", o.Zone)
	}
	if o.Skip < 0 {
		return fmt.Errorf("--skip %d: it must be a number of lines", o.Skip)
	}
	return nil
}

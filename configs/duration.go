package configs

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Duration is a time that is written with its unit, as in "250ms", "1h30m" or "7d".
type Duration struct{ time.Duration }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	compact := strings.ReplaceAll(string(text), " ", "")
	if number, inDays := strings.CutSuffix(compact, "d"); inDays {
		if days, err := strconv.ParseFloat(number, 64); err == nil && !math.IsNaN(days) {
			compact = strconv.FormatFloat(24*days, 'f', -1, 64) + "h"
		}
	}
	if d.Duration, err = time.ParseDuration(compact); err != nil || d.Duration < 0 {
		return fmt.Errorf(`%q is not a length of time; write one such as "250ms", "10s", "1h30m" or "7d"`, text)
	}
	return nil
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

package result

import (
	"math"
	"strconv"
	"time"
)

// FormatTime prints three significant digits and a unit, as in "8.31 µs".
func FormatTime(d time.Duration) string {
	return scaled(float64(d), []string{" ns", " µs", " ms", " s"})
}

// FormatRate prints three significant digits, as in "7.54 M/s".
func FormatRate(perSecond float64) string {
	return scaled(perSecond, []string{"/s", " k/s", " M/s", " G/s"})
}

// FormatRatio prints three significant digits, as in "0.158×".
func FormatRatio(ratio float64) string { return significant(ratio) + "×" }

func scaled(value float64, units []string) string {
	for len(units) > 1 && value >= 999.5 {
		value, units = value/1000, units[1:]
	}
	return significant(value) + units[0]
}

func significant(value float64) string {
	if value >= 1000 {
		return strconv.FormatFloat(math.Round(value), 'f', -1, 64)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64) // it was just printed
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

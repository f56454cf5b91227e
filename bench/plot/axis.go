package plot

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Axis maps values to a panel's side.
type Axis struct {
	Title     string
	Low, High float64
	log       bool
	major     []tick
	minor     []float64
}

type tick struct {
	value float64
	label string
}

// Log returns a logarithmic axis with round ends that has room for the positive values from low to high.
func Log(title string, low, high float64, format func(float64) string) Axis {
	a := Axis{Title: title, log: true}
	var round []float64
	for decade := math.Floor(math.Log10(low)) - 1; decade <= math.Log10(high)+2; decade++ {
		for _, digit := range []float64{1, 2, 5} {
			round = append(round, digit*math.Pow(10, decade))
		}
	}
	first, _ := slices.BinarySearch(round, low/1.05)
	last, _ := slices.BinarySearch(round, high*1.05)
	a.Low, a.High = round[first-1], round[last]
	if a.High/a.Low <= 5 {
		a.major = evenTicks(a.Low, a.High, format)
		return a
	}
	for decade := math.Floor(math.Log10(a.Low)); decade <= math.Log10(a.High)+1; decade++ {
		for digit := 1.0; digit < 10; digit++ {
			switch value := digit * math.Pow(10, decade); {
			case value < a.Low || value > a.High:
			case digit == 1 || a.High/a.Low <= 100 && (digit == 2 || digit == 5):
				a.major = append(a.major, tick{value, format(value)})
			default:
				a.minor = append(a.minor, value)
			}
		}
	}
	return a
}

// Counts returns a logarithmic axis that starts below 1, so that a count of 1 has a height.
func Counts(title string, high float64) Axis {
	a := Log(title, 1, max(high, 60), func(count float64) string {
		if count < 100 || high < 5000 {
			return strconv.Itoa(int(count))
		}
		return "10" + strings.Map(superscript, strconv.Itoa(int(math.Round(math.Log10(count)))))
	})
	a.Low = min(a.Low, math.Pow(a.High, -0.08))
	return a
}

func superscript(digit rune) rune { return []rune("⁰¹²³⁴⁵⁶⁷⁸⁹")[digit-'0'] }

// Linear returns an axis from 0 to high.
func Linear(title string, high float64, format func(float64) string) Axis {
	return Axis{Title: title, High: high, major: evenTicks(0, high, format)}
}

// Percentiles returns an axis for count samples. Its values are Nines.
func Percentiles(title string, count float64) Axis {
	a := Axis{Title: title, High: max(math.Log10(count), 1) * 1.04, major: []tick{{0, "0"}, {1, "90"}}}
	for n := 2; float64(n) <= a.High; n++ {
		a.major = append(a.major, tick{float64(n), strings.TrimSuffix("99."+strings.Repeat("9", n-2), ".")})
	}
	for n := range len(a.major) {
		for tenths := 2.0; tenths < 10; tenths++ {
			if value := float64(n) + Nines(tenths/10); value < a.High {
				a.minor = append(a.minor, value)
			}
		}
	}
	return a
}

// Nines places the percentile that has the given share of the samples above it: 0.001, the 99.9th, is at 3.
func Nines(above float64) float64 { return -math.Log10(above) }

// Names returns an axis with the nth name at the value n.
func Names(title string, names []string) Axis {
	a := Axis{Title: title, Low: -0.5, High: float64(len(names)) - 0.5}
	for i, name := range names {
		a.major = append(a.major, tick{float64(i), name})
	}
	return a
}

// Bare returns the axis without words, for a panel that stands on another with the same axis.
func (a Axis) Bare() Axis {
	a.Title, a.major = "", slices.Clone(a.major)
	for i := range a.major {
		a.major[i].label = ""
	}
	return a
}

func evenTicks(low, high float64, format func(float64) string) []tick {
	step := math.Pow(10, math.Floor(math.Log10((high-low)/6)))
	for _, factor := range []float64{2, 2.5, 2} {
		if (high-low)/step > 6.5 {
			step *= factor
		}
	}
	var ticks []tick
	for n := math.Ceil(low / step * (1 - 1e-9)); n <= high/step+1e-9; n++ {
		ticks = append(ticks, tick{n * step, format(n * step)})
	}
	return ticks
}

// share places a value between 0 and 1. What is beyond an end is drawn at that end.
func (a Axis) share(value float64) float64 {
	value = min(max(value, a.Low), a.High)
	if a.log {
		return math.Log(value/a.Low) / math.Log(a.High/a.Low)
	}
	return (value - a.Low) / (a.High - a.Low)
}

// labelled returns the major ticks whose labels keep apart: all, or else the powers of ten, or else every nth.
func (a Axis) labelled(length float64, size func(label string) float64) []tick {
	candidates := a.major
	powers := slices.DeleteFunc(slices.Clone(a.major), func(t tick) bool { return !a.log || !strings.HasPrefix(fmt.Sprintf("%.1e", t.value), "1.0") })
	if len(powers) > 1 && !a.apart(candidates, length, size) {
		candidates = powers
	}
	for stride := 1; ; stride++ {
		var ticks []tick
		for group := range slices.Chunk(candidates, stride) {
			ticks = append(ticks, group[0])
		}
		if a.apart(ticks, length, size) {
			return ticks
		}
	}
}

func (a Axis) apart(ticks []tick, length float64, size func(label string) float64) bool {
	end := math.Inf(-1)
	for _, t := range ticks {
		middle, half := a.share(t.value)*length, size(t.label)/2
		if middle-half < end {
			return false
		}
		end = middle + half
	}
	return true
}

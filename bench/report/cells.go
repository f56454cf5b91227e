package report

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

// A cell is the text of one figure in a table or a legend. It is empty where there is nothing to say.

const unknown = "–"

func timeCell(nanoseconds float64) string {
	return result.FormatTime(time.Duration(math.Round(nanoseconds)))
}

// statistic is a percentile that summaries have too.
type statistic struct {
	name  string
	needs int64 // this many samples, to differ from the maximum
	of    func(*result.Latency) time.Duration
}

var (
	p50     = statistic{"p50", 2, func(l *result.Latency) time.Duration { return l.P50 }}
	p99     = statistic{"p99", 100, func(l *result.Latency) time.Duration { return l.P99 }}
	p999    = statistic{"p99.9", 1000, func(l *result.Latency) time.Duration { return l.P999 }}
	maximum = statistic{"max", 0, func(l *result.Latency) time.Duration { return l.Max }}
)

// read returns the statistic's cell, and its value if that is exact. Among the overflows it is only a bound.
func (s statistic) read(m *result.Measurement) (cell string, exact time.Duration) {
	value, last := s.of(m.Latency), len(m.Histogram)-1
	switch {
	case s.name == maximum.name:
	case m.Count < s.needs || value == 0 && last < 0:
		return unknown, 0
	case m.Overflows > 0 && (last < 0 || value > m.Histogram[last].Value()):
		return "≤ " + result.FormatTime(value), 0
	}
	return result.FormatTime(value), value
}

func (s statistic) cell(m *result.Measurement) string {
	cell, _ := s.read(m)
	return cell
}

func ratioCell[T time.Duration | float64](value, base T) string {
	if value <= 0 || base <= 0 {
		return ""
	}
	return result.FormatRatio(float64(value) / float64(base))
}

func countCell(count int64) string {
	if count == 0 {
		return ""
	}
	return humanize.Comma(count)
}

func durationCell(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return result.FormatTime(d)
}

func clockCell(m *result.Measurement) string {
	if m.ClockError == 0 {
		return ""
	}
	return "± " + result.FormatTime(m.ClockError)
}

func percentCell(percent float64) string {
	if percent < 9.95 {
		return fmt.Sprintf("%.1f %%", percent)
	}
	return fmt.Sprintf("%.0f %%", percent)
}

// cpuCells returns the use of all processes together, and that of each.
func cpuCells(m *result.Measurement) (total, each string) {
	if len(m.CPU) == 0 {
		return "", ""
	}
	var parts []string
	sum := 0.0
	for _, process := range slices.Sorted(maps.Keys(m.CPU)) {
		sum += m.CPU[process]
		parts = append(parts, process+" "+percentCell(m.CPU[process]))
	}
	return percentCell(sum), strings.Join(parts, ", ")
}

func rateRatioCell(s *series, among []*series) string {
	if base := s.base(among); base != nil {
		return ratioCell(s.PerSecond, base.PerSecond)
	}
	return ""
}

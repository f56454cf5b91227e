package compare

import (
	"fmt"
	"math"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

// figure is one number of a measurement: a percentile, of which max is the 100th, or the rate.
type figure struct {
	name    string
	key     string  // in CSV and JSON, before the unit
	percent float64 // 0 for the rate
}

var (
	p50     = figure{"p50", "p50", 50}
	p90     = figure{"p90", "p90", 90}
	p99     = figure{"p99", "p99", 99}
	p999    = figure{"p99.9", "p999", 99.9}
	p9999   = figure{"p99.99", "p9999", 99.99}
	maximum = figure{"max", "max", 100}
	rate    = figure{"rate", "per_second", 0}

	figures = []figure{p50, p90, p99, p999, p9999, maximum, rate}
)

// reading is a figure's value, in nanoseconds or per second.
type reading struct {
	value   float64
	unknown string // why there is no value
	atMost  bool   // it lies among the overflows, so the value is only a bound
}

func (r reading) exact() bool { return r.unknown == "" && !r.atMost }

// of reads the figure, unless there are too few samples to tell it from the maximum. m may be nil.
func (f figure) of(m *result.Measurement) reading {
	r := f.recorded(m)
	if r.unknown == "" && f != rate && f != maximum {
		if needed := math.Round(100 / (100 - f.percent)); float64(m.Count) < needed {
			return reading{unknown: fmt.Sprintf("it takes %.0f samples and there are %d", needed, m.Count)}
		}
	}
	return r
}

// recorded reads the figure from however few samples.
func (f figure) recorded(m *result.Measurement) reading {
	switch {
	case m == nil:
		return reading{unknown: "it was not measured"}
	case f == rate && m.PerSecond > 0:
		return reading{value: m.PerSecond}
	case m.Count == 0:
		return reading{unknown: "there are no samples"}
	case f == rate:
		return reading{unknown: "it is not a rate"}
	case m.Latency == nil:
		return reading{unknown: "it is not a latency"}
	}
	if value, ok := m.Percentile(f.percent); ok && f != maximum {
		overflowed := len(m.Histogram) == 0 || value > m.Histogram[len(m.Histogram)-1].Value()
		return reading{value: float64(value), atMost: overflowed}
	}
	value := map[figure]time.Duration{p50: m.P50, p99: m.P99, p999: m.P999, maximum: m.Max}[f]
	if value == 0 && len(m.Histogram) == 0 {
		return reading{unknown: "there is no histogram"}
	}
	return reading{value: float64(value)}
}

// ratio is a's figure over b's.
func (f figure) ratio(a, b *result.Measurement) reading {
	if over, under := f.of(a), f.of(b); over.exact() && under.exact() && under.value > 0 {
		return reading{value: over.value / under.value}
	}
	return reading{unknown: "there is no ratio"}
}

func (f figure) format(r reading) string {
	switch {
	case r.unknown != "":
		return ""
	case f == rate:
		return result.FormatRate(r.value)
	}
	return choose(r.atMost, "≤ ", "") + result.FormatTime(time.Duration(r.value))
}

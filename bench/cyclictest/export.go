package cyclictest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

const (
	// MaxLimit is the most rows that cyclictest writes.
	MaxLimit = 1_000_000
	maxCells = 30 * MaxLimit

	// By default there are at least the rows that OSADL's plot shows, and at most some 7 MB of them.
	leastRows, mostRows, mostCells = 400, 100_000, 1_000_000
)

// Export returns a latency as the text of cyclictest -h LIMIT, with a column for each thread, and the number of
// samples that are beyond its rows. With a limit of 0 the rows reach the maximum, within reason.
func Export(run *result.Run, m *result.Measurement, unit time.Duration, limit int64) (text []byte, overflows int64, err error) {
	if !hasHistogram(m) {
		return nil, 0, fmt.Errorf("%s has no histogram of times", m.Title())
	}
	parts := threadsOf(run, m)
	if limit == 0 {
		limit = min(max(int64(m.Max/unit)+1, leastRows), mostRows, mostCells/int64(len(parts)))
	}
	if most := min(MaxLimit, maxCells/int64(len(parts))); limit < 1 || limit > most {
		return nil, 0, fmt.Errorf("the limit must be from 1 to %d", most)
	}
	// Rows beyond a histogram that overflowed would say that nothing was there.
	if m.Overflows > 0 {
		reach := time.Duration(0)
		if len(m.Histogram) > 0 {
			reach = m.Histogram[len(m.Histogram)-1].Value()
		}
		limit = min(limit, int64(reach/unit)+1)
	}
	threads, columns := make([]thread, len(parts)), make([][]int64, len(parts))
	for i, part := range parts {
		threads[i], columns[i] = rebin(part, unit, limit)
		overflows += threads[i].overflows
	}
	return fmt.Appendf(appendFooter(rows(columns), threads), "# %s: %s\n", unitLine, unitNames[unit]), overflows, nil
}

func hasHistogram(m *result.Measurement) bool {
	return m.Latency != nil && (len(m.Histogram) > 0 || m.Overflows > 0)
}

// threadsOf returns the measurement itself unless its threads hold all its samples.
func threadsOf(run *result.Run, m *result.Measurement) []*result.Measurement {
	count := int64(0)
	threads := slices.DeleteFunc(slices.Clone(run.Measurements), func(t *result.Measurement) bool {
		return t.Kind != result.Thread || t.Peer != m.Peer || t.Parent() != m.Name
	})
	for _, t := range threads {
		if hasHistogram(t) {
			count += t.Count
		}
	}
	if count != m.Count {
		return []*result.Measurement{m}
	}
	return threads
}

// rebin rounds down, as cyclictest does.
func rebin(m *result.Measurement, unit time.Duration, limit int64) (t thread, counts []int64) {
	counts = make([]int64, limit)
	if !hasHistogram(m) {
		return t, counts
	}
	t = thread{count: m.Count, min: int64(m.Min / unit), mean: float64(m.Mean / unit), max: int64(m.Max / unit), overflows: m.Overflows}
	add := func(value time.Duration, count int64) {
		if row := int64(value / unit); row < limit {
			counts[row] += count
		} else {
			t.overflows += count
		}
	}
	for _, b := range m.Histogram {
		add(b.Value(), b.Count())
	}
	// A bucket stands at its upper edge, and readers expect the first row to be the minimum.
	if len(m.Histogram) > 0 {
		add(m.Histogram[0].Value(), -1)
		add(m.Min, 1)
	}
	return t, counts
}

func rows(columns [][]int64) []byte {
	text := []byte("# Histogram\n")
	for row := range columns[0] {
		text = fmt.Appendf(text, "%06d ", row)
		for _, column := range columns {
			text = fmt.Appendf(text, "%06d\t", column[row])
		}
		text[len(text)-1] = '\n'
	}
	return text
}

func appendFooter(text []byte, threads []thread) []byte {
	line := func(name string, digits int, value func(thread) int64) {
		var values strings.Builder
		for _, t := range threads {
			fmt.Fprintf(&values, " %0*d", digits, value(t))
		}
		text = fmt.Appendf(text, "# %s:%s\n", name, &values)
	}
	line(totalLine, 9, func(t thread) int64 { return t.count - t.overflows })
	line(minLine, footerDigits, func(t thread) int64 { return t.min })
	line(meanLine, footerDigits, func(t thread) int64 { return int64(t.mean) })
	line(maxLine, footerDigits, func(t thread) int64 { return t.max })
	line(overflowLine, footerDigits, func(t thread) int64 { return t.overflows })
	return text
}

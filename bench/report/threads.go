package report

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/sqlbusrt/sqlbusrt/bench/plot"
	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

// mostThreadRows is the number of threads in a series up to which each gets a row with its figures.
const mostThreadRows = 6

func threadsFigure(f *plot.Figure, all []*series) {
	var times []time.Duration
	most := 0
	for _, s := range all {
		most = max(most, len(s.threads))
		for _, m := range s.threads {
			times = append(times, typical(m.Latency), m.P99, m.Max)
		}
	}
	axis := timeAxis("Latency", times)
	if most <= mostThreadRows {
		threadRows(f, axis, all)
		explain(f, "The marker is the median, the thick line reaches p99 and the thin line the maximum.")
		return
	}
	for i, s := range all {
		threadStrip(f, axis, s, i == len(all)-1)
	}
	explain(f, "A bar runs from the median to p99, and its line goes on to the maximum. The marker is on the worst thread.")
}

// typical is the median, or the mean where a summary has none.
func typical(l *result.Latency) time.Duration {
	if len(l.Histogram) == 0 {
		return cmp.Or(l.P50, l.Mean)
	}
	return l.P50
}

func threadRows(f *plot.Figure, x plot.Axis, all []*series) {
	table := plot.Table{Columns: []string{"p50", "p99", "max", "clock error"}}
	for _, s := range all {
		table.Rows = append(table.Rows, plot.Row{Name: s.label})
		for _, m := range s.threads {
			table.Rows = append(table.Rows, plot.Row{Name: partName(m), Style: s.style, Draw: spread(s.style, typical(m.Latency), m),
				Cells: []string{p50.cell(m), p99.cell(m), result.FormatTime(m.Max), clockCell(m)}})
		}
	}
	f.Chart(x, table)
}

func threadStrip(f *plot.Figure, y plot.Axis, s *series, last bool) {
	var numbers []string
	var bars, whiskers [][]plot.Point
	for i, m := range s.threads {
		numbers = append(numbers, shorten(cmp.Or(strings.TrimLeftFunc(partName(m), unicode.IsLetter), partName(m)), 6))
		at := func(d time.Duration) plot.Point { return plot.Point{X: float64(i), Y: float64(d)} }
		from := typical(m.Latency)
		_, to := p99.read(m)
		bars = append(bars, []plot.Point{at(from), at(max(to, from))})
		whiskers = append(whiskers, []plot.Point{at(from), at(m.Max)})
	}
	worst := slices.MaxFunc(s.threads, func(a, b *result.Measurement) int { return cmp.Compare(a.Max, b.Max) })
	p := strip(f, s, plot.Names("CPU or thread", numbers), y, last, "max "+result.FormatTime(worst.Max)+" on "+partName(worst))
	p.Line(s.style.Solid(1), whiskers...)
	p.Line(s.style.Solid(min(8, 1+300/float64(len(bars)))), bars...)
	p.Mark(s.style, plot.Point{X: float64(slices.Index(s.threads, worst)), Y: float64(worst.Max)})
}

package report

import (
	"slices"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/plot"
	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

// stagesFigure stacks the means, since only they add up. Below, a logarithmic axis shows the small stages too.
func stagesFigure(f *plot.Figure, all []*series) {
	var order []*result.Measurement // the first of each name
	for _, s := range all {
		for _, m := range s.stages {
			if !slices.ContainsFunc(order, named(m.Name)) {
				order = append(order, m)
			}
		}
	}
	stackMeans(f, all, order)

	table := plot.Table{Columns: []string{"share", "mean", "p99", "max", "clock error"}}
	var times []time.Duration
	for _, stage := range order {
		table.Rows = append(table.Rows, plot.Row{Name: partName(stage)})
		for _, s := range all {
			i := slices.IndexFunc(s.stages, named(stage.Name))
			if i < 0 {
				continue
			}
			m, share := s.stages[i], unknown
			if sum := s.sumOfMeans(); sum > 0 {
				share = percentCell(100 * float64(m.Mean) / sum)
			}
			times = append(times, m.Mean, m.P99, m.Max)
			table.Rows = append(table.Rows, plot.Row{Name: s.label, Style: s.style, Draw: spread(s.style, m.Mean, m),
				Cells: []string{share, result.FormatTime(m.Mean), p99.cell(m), result.FormatTime(m.Max), clockCell(m)}})
		}
	}
	f.Chart(timeAxis("Time in the stage", times), table)
	explain(f, "Means add up to the whole; percentiles and maxima do not.",
		"In the lower chart the marker is the mean, the thick line reaches p99 and the thin line the maximum.")
	addRemarks(f, all, func(s *series) []*result.Measurement { return s.stages })
}

func stackMeans(f *plot.Figure, all []*series, order []*result.Measurement) {
	var names []string
	for _, stage := range order {
		names = append(names, partName(stage))
	}
	table, longest := plot.Table{Columns: []string{"sum"}}, 10.0
	for _, s := range all {
		means := make([]float64, len(order))
		for _, m := range s.stages {
			means[slices.IndexFunc(order, named(m.Name))] += float64(m.Mean)
		}
		longest = max(longest, s.sumOfMeans())
		table.Rows = append(table.Rows, plot.Row{Name: s.label, Style: s.style, Cells: []string{timeCell(s.sumOfMeans())},
			Draw: func(l plot.Lane) { l.Stack(means, names) }})
	}
	f.Y += 6
	f.Key(names)
	f.Chart(plot.Linear("Mean time", 1.02*longest, fromZero(timeCell)), table)
}

func named(name string) func(*result.Measurement) bool {
	return func(m *result.Measurement) bool { return m.Name == name }
}

func (s *series) sumOfMeans() float64 {
	sum := 0.0
	for _, m := range s.stages {
		sum += float64(m.Mean)
	}
	return sum
}

// spread draws a latency from its typical value, through its p99 if that is known, to its maximum.
func spread(style plot.Style, typical time.Duration, m *result.Measurement) func(plot.Lane) {
	return func(lane plot.Lane) {
		lane.Span(style.Solid(1), float64(typical), float64(m.Max))
		if _, exact := p99.read(m); exact > 0 {
			lane.Span(style.Solid(4), float64(typical), float64(exact))
		}
		lane.Notch(style.Solid(1.4), float64(m.Max))
		lane.Mark(style, float64(typical))
	}
}

package report

import (
	"github.com/sqlbusrt/sqlbusrt/bench/plot"
	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

const ratioRule = "A ratio is a run's figure over the first run's, or a peer's over its own run's."

func rateFigure(f *plot.Figure, all []*series) {
	table, highest := plot.Table{Columns: []string{"rate", "ratio", "CPU", "lost"}}, 1.0
	for _, s := range all {
		highest = max(highest, s.PerSecond)
		slowest, fastest := s.PerSecond, s.PerSecond
		for _, rate := range s.Rates {
			slowest, fastest, highest = min(slowest, rate), max(fastest, rate), max(highest, rate)
		}
		cpu, _ := cpuCells(s.Measurement)
		table.Rows = append(table.Rows, plot.Row{Name: s.label, Style: s.style,
			Cells: []string{result.FormatRate(s.PerSecond), rateRatioCell(s, all), cpu, countCell(s.Lost)},
			Draw: func(l plot.Lane) {
				l.Bar(s.style, s.PerSecond)
				if slowest < fastest {
					ink := plot.Style{Colour: plot.Ink, Width: 1}
					l.Span(ink, slowest, fastest)
					l.Notch(ink, slowest)
					l.Notch(ink, fastest)
				}
			}})
	}
	f.Chart(plot.Linear("Rate", 1.03*highest, fromZero(result.FormatRate)), table)
	explain(f, "A bar is the median round, and its whisker spans all rounds.", ratioRule, "100 % is one CPU.")
}

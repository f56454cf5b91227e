package report

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/plot"
	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

// The widths suit one column of a paper, and two.
const (
	narrow      = 460
	wide        = 920
	panelHeight = 230
)

type figure struct {
	kind string // ends its file's name
	runs []*result.Run
	*plot.Figure
}

// figures draws those that the section has the data for.
func (s *section) figures() []figure {
	var all []figure
	for _, kind := range []struct {
		name, title string
		width       float64
		series      []*series
		draw        func(*plot.Figure, []*series)
	}{
		{"histogram", "distribution", narrow, s.having((*series).timed), histogramFigure},
		{"tail", "tail", narrow, s.having((*series).timed), tailFigure},
		{"timeline", "latency over time", wide, s.having((*series).hasTimeline), timelineFigure},
		{"stages", "time by stage", wide, s.having(func(s *series) bool { return len(s.stages) > 0 }), stagesFigure},
		{"threads", "latency by thread", wide, s.having(func(s *series) bool { return len(s.threads) > 1 }), threadsFigure},
		{"rate", "rate", wide, s.having((*series).rated), rateFigure},
	} {
		if len(kind.series) == 0 {
			continue
		}
		var runs []*result.Run
		for _, s := range kind.series {
			runs = append(runs, s.run)
		}
		runs = slices.Compact(runs)
		f := newFigure(shorten(s.name, longestName)+": "+kind.title, kind.width, runs)
		kind.draw(f, kind.series)
		addRemarks(f, kind.series, whole)
		all = append(all, figure{kind.name, runs, f})
	}
	return all
}

// explain ends a figure with the sentences that say how to read it.
func explain(f *plot.Figure, sentences ...string) {
	f.Y += 6
	f.Paragraph(strings.Join(sentences, " "), plot.Small)
}

// legend has a row for each series, and its clock error after the cells.
func legend(all []*series, columns []string, cells func(*series) []string) plot.Table {
	t := plot.Table{Columns: append(columns, "clock error", "lost")}
	for _, s := range all {
		row := plot.Row{Name: s.label, Style: s.style, Cells: append(cells(s), clockCell(s.Measurement), countCell(s.Lost))}
		if s.summary() {
			row.Name, row.Style.Width = row.Name+" (summary)", 0
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// timeAxis returns a logarithmic axis for the times. It has no place for 0, which is drawn at its low end.
func timeAxis(title string, times []time.Duration) plot.Axis {
	low, high := math.Inf(1), 0.0
	for _, t := range times {
		if t > 0 {
			low, high = min(low, float64(t)), max(high, float64(t))
		}
	}
	if high == 0 {
		low, high = 1, 1
	}
	// Ticks must be whole nanoseconds.
	return plot.Log(title, max(low, 1.1), max(high, 5), timeCell)
}

// latencyAxis has room for all that the series' histograms and summaries hold.
func latencyAxis(all []*series) plot.Axis {
	var times []time.Duration
	for _, s := range all {
		times = append(times, s.Min, s.P50, s.P99, s.Max)
		for _, b := range s.Histogram {
			times = append(times, max(b.Value(), s.Resolution*6/10), b.Value()+s.Resolution)
		}
	}
	return timeAxis("Latency", times)
}

package report

import (
	"strings"

	"github.com/sqlbusrt/sqlbusrt/bench/plot"
	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

const (
	overviewHeight = 200 // of a row's panels
	overviewLegend = 210 // the most width that a legend may take beside them
)

// overview has a row for each whole latency: its histogram, its tail and their legend.
func (r *report) overview() *plot.Figure {
	f := newFigure(r.Title, wide, r.runs)
	addNotes(f, r.runs)
	for _, note := range r.Notes {
		f.Paragraph(note, plot.Alert)
	}
	ending := "These runs measured no latency."
	for _, s := range r.sections {
		if all := s.having((*series).timed); len(all) > 0 {
			f.Y += 8
			f.Paragraph(shorten(s.name, longestName), plot.Strong)
			overviewRow(f, all)
			ending = "Samples are counted in logarithmic bins. A marker on a histogram's top edge, or at the end of a curve, is a maximum."
		}
	}
	explain(f, ending)
	return f
}

func overviewRow(f *plot.Figure, all []*series) {
	key := legend(all, []string{"max"}, func(s *series) []string { return []string{result.FormatTime(s.Max)} })
	right, beside := f.Width-plot.Margin, key.Width() <= overviewLegend
	end := f.Width
	if beside {
		end = right - overviewLegend + 8
	}
	histogramPanels(f, plot.Margin, 0.53*end, overviewHeight, all)
	bottom := tailPanel(f, 0.53*end, end, overviewHeight, all).Bottom()
	if beside {
		f.Y = max(bottom, f.Legend(right-overviewLegend, right, key))
	} else {
		f.Y = bottom
		f.Y = f.Legend(plot.Margin, min(plot.Margin+key.Width(), right), key)
	}
	f.Paragraph(strings.Join(caveats(all), " "), plot.Small)
	addRemarks(f, all, whole)
}

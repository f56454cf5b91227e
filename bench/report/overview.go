package report

import (
	"strings"

	"github.com/sqlbusrt/sqlbusrt/bench/plot"
	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

// overview has a row for each whole latency: its histogram, its tail and their legend.
func (r *report) overview() *plot.Figure {
	const panelWidth, height = 345, 160
	f := newFigure(r.Title, wide, r.runs)
	for _, note := range r.Notes {
		f.Paragraph(note, plot.Alert)
	}
	ending := "These runs measured no latency."
	for _, s := range r.sections {
		all := s.having((*series).timed)
		if len(all) == 0 {
			continue
		}
		f.Y += 8
		f.Paragraph(shorten(s.name, longestName), plot.Strong)
		histogramPanel(f, plot.Margin, plot.Margin+panelWidth, height, all)
		p := tailPanel(f, plot.Margin+panelWidth+6, 2*panelWidth+6, height, all)
		key := legend(all, []string{"max"}, func(s *series) []string { return []string{result.FormatTime(s.Max)} })
		if left := 2.0*panelWidth + 6; key.Width() <= f.Width-plot.Margin-left {
			f.Y = max(p.Bottom(), f.Legend(left, f.Width-plot.Margin, key))
		} else {
			f.Y = p.Bottom()
			f.Y = f.Legend(plot.Margin, min(plot.Margin+key.Width(), f.Width-plot.Margin), key)
		}
		f.Paragraph(strings.Join(caveats(all), " "), plot.Small)
		ending = "Markers are maxima. Latency and count axes are logarithmic."
	}
	explain(f, ending)
	return f
}

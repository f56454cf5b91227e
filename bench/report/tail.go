package report

import (
	"slices"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/plot"
	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

// samples is how many the histogram stands for, or else the summary.
func (s *series) samples() float64 {
	if s.summary() {
		return float64(max(s.Count, 1))
	}
	total := float64(s.Overflows)
	for _, b := range s.Histogram {
		total += float64(b.Count())
	}
	return max(total, 1)
}

// tail returns the steps of latency against percentile, as far as the histogram goes. Of n samples the longest
// is at 1 - 1/n: they support no higher percentile.
func (s *series) tail() []plot.Point {
	total := s.samples()
	above := total
	var steps []plot.Point
	for _, b := range s.Histogram {
		steps = append(steps, plot.Point{X: plot.Nines(max(above, 1) / total), Y: float64(b.Value())})
		above -= float64(b.Count())
		steps = append(steps, plot.Point{X: plot.Nines(max(above, 1) / total), Y: float64(b.Value())})
	}
	return steps
}

func tailPanel(f *plot.Figure, left, right, height float64, all []*series) *plot.Panel {
	most := 1.0
	for _, s := range all {
		most = max(most, s.samples())
		if s.summary() {
			most = max(most, 100) // for its p99
		}
	}
	p := f.Panel(left, right, height, plot.Percentiles("Percentile (%)", most), latencyAxis(all))
	for _, s := range slices.Backward(all) {
		steps, end := s.tail(), plot.Point{X: plot.Nines(1 / s.samples()), Y: float64(s.Max)}
		p.Line(s.style, steps)
		if s.Overflows > 0 {
			known := plot.Point{Y: float64(s.Min)}
			if len(steps) > 0 {
				known = steps[len(steps)-1]
			}
			p.Line(s.style.Dotted(), []plot.Point{known, end})
		}
		if s.summary() {
			above := []float64{0.5, 0.01, 0.001}
			for i, value := range []time.Duration{s.P50, s.P99, s.P999} {
				if x := plot.Nines(above[i]); value > 0 && x <= p.X.High {
					p.Mark(s.style, plot.Point{X: x, Y: float64(value)})
					end.X = max(end.X, x)
				}
			}
		}
		p.Mark(s.style, end)
	}
	return p
}

func tailFigure(f *plot.Figure, all []*series) {
	f.Y = tailPanel(f, plot.Margin, f.Width, panelHeight, all).Bottom()
	f.Y = f.Legend(plot.Margin, f.Width-plot.Margin, legend(all, []string{"p99", "max"}, func(s *series) []string {
		return []string{p99.cell(s.Measurement), result.FormatTime(s.Max)}
	}))
	explain(f, append([]string{"A curve ends at its maximum, at the highest percentile that its count of samples supports."}, caveats(all)...)...)
}

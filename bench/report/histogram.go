package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/sqlbusrt/sqlbusrt/bench/plot"
	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

// binsAcross is about how many bins fill the axis: each is a few pixels wide, so that one sample can be seen.
const binsAcross = 72

type bin struct{ from, to, height float64 }

// rebin gathers the buckets into perDecade bins to a decade, the first of which starts at low and also takes what
// is below it. A bucket is never split, so a bin of coarse buckets is wider or narrower than it should be. Its
// height is scaled to make up for that, or the outline would be a saw; one sample keeps the height 1.
func rebin(l *result.Latency, low, perDecade float64) []bin {
	resolution := float64(max(l.Resolution, 1))
	edge := func(n int) float64 {
		if n == 0 {
			return low
		}
		return math.Round(low*math.Pow(10, float64(n)/perDecade)/resolution) * resolution
	}
	var bins []bin
	next := 1
	for _, b := range l.Histogram {
		if value := max(float64(b.Value()), low); len(bins) == 0 || value >= bins[len(bins)-1].to {
			for edge(next) <= value {
				next++
			}
			bins = append(bins, bin{from: max(edge(next-1), low), to: edge(next)})
		}
		bins[len(bins)-1].height += float64(b.Count())
	}
	for i, b := range bins {
		bins[i].height = 1 + max(b.height-1, 0)/(perDecade*math.Log10(b.to/b.from))
	}
	return bins
}

// outlines returns a line around each group of bins that touch.
func outlines(bins []bin) [][]plot.Point {
	var lines [][]plot.Point
	var line []plot.Point
	for i, b := range bins {
		if line == nil {
			line = []plot.Point{{X: b.from}}
		}
		line = append(line, plot.Point{X: b.from, Y: b.height}, plot.Point{X: b.to, Y: b.height})
		if i == len(bins)-1 || bins[i+1].from > b.to {
			lines, line = append(lines, append(line, plot.Point{X: b.to})), nil
		}
	}
	return lines
}

func binsPerDecade(x plot.Axis) float64 { return math.Ceil(binsAcross / math.Log10(x.High/x.Low)) }

func histogramPanel(f *plot.Figure, left, right, height float64, all []*series) *plot.Panel {
	x, highest := latencyAxis(all), 1.0
	bins := map[*series][]bin{}
	for _, s := range all {
		bins[s] = rebin(s.Latency, x.Low, binsPerDecade(x))
		highest = max(highest, float64(s.Overflows))
		for _, b := range bins[s] {
			highest = max(highest, b.height)
		}
	}
	p := f.Panel(left, right, height, x, plot.Counts("Samples per bin", 1.5*highest))
	for _, s := range slices.Backward(all) { // the first is on top
		if s.Peer == "" && len(all) <= 6 {
			p.Tint(s.style, outlines(bins[s])...)
		}
		p.Line(s.style, outlines(bins[s])...)
		if s.Overflows > 0 {
			from, count := float64(s.Min), float64(s.Overflows)
			if n := len(bins[s]); n > 0 {
				from = bins[s][n-1].to
			}
			p.Line(s.style.Dotted(), []plot.Point{{X: from}, {X: from, Y: count}, {X: float64(s.Max), Y: count}, {X: float64(s.Max)}})
		}
	}
	for _, s := range slices.Backward(all) {
		p.Flag(s.style, float64(s.Max))
	}
	return p
}

func histogramFigure(f *plot.Figure, all []*series) {
	p := histogramPanel(f, plot.Margin, f.Width, panelHeight, all)
	f.Y = p.Bottom()
	f.Y = f.Legend(plot.Margin, f.Width-plot.Margin, legend(all, []string{"samples", "max"}, func(s *series) []string {
		return []string{countCell(s.Count), result.FormatTime(s.Max)}
	}))
	explain(f, append([]string{fmt.Sprintf("%.0f bins to a decade. A marker on the top edge is a maximum.", binsPerDecade(p.X))}, caveats(all)...)...)
}

// caveats explain what is unusual in the series' histograms and tails.
func caveats(all []*series) []string {
	var sentences []string
	if slices.ContainsFunc(all, (*series).summary) {
		sentences = append(sentences, "A summary has no histogram, so only its known points are marked.")
	}
	if slices.ContainsFunc(all, func(s *series) bool { return len(s.Histogram) > 0 && s.Histogram[0].Value() == 0 }) {
		sentences = append(sentences, "Times recorded as 0 are drawn at the low end of the axis.")
	}
	for _, s := range all {
		if s.Overflows > 0 {
			sentences = append(sentences, fmt.Sprintf("Dotted: %s beyond the histogram's range in %s.", countCell(s.Overflows), s.label))
		}
	}
	return sentences
}

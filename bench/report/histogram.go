package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/sqlbusrt/sqlbusrt/bench/plot"
	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

// mostOverlaid is the number of histograms above which the peers' get a panel of their own.
const mostOverlaid = 3

// histogramPanels draws at Y, and returns the bottom. It does not move Y.
func histogramPanels(f *plot.Figure, left, right, height float64, all []*series) float64 {
	x, highest, drawn := latencyAxis(all), 1.0, 0
	bins := map[*series][]bin{}
	var ours, peers []*series
	for _, s := range all {
		bins[s] = rebin(s.Latency, x.Low, binsPerDecade(x))
		highest = max(highest, float64(s.Overflows))
		for _, b := range bins[s] {
			highest = max(highest, b.height)
		}
		if !s.summary() {
			drawn++
		}
		if s.Peer == "" || s.summary() {
			ours = append(ours, s)
		} else {
			peers = append(peers, s)
		}
	}
	panel := func(title string, height float64, x plot.Axis, all []*series) float64 {
		p := f.Panel(left, right, height, x, plot.Counts(title, 2*highest))
		for _, s := range slices.Backward(all) { // the first is on top
			drawHistogram(p, s, bins[s], len(all))
		}
		for _, s := range slices.Backward(all) {
			p.Flag(s.style, float64(s.Max))
		}
		return p.Bottom()
	}
	if drawn <= mostOverlaid || len(ours) == 0 || len(peers) == 0 {
		return panel("Samples per bin", height, x, all)
	}
	const gap = 16
	top, half := f.Y, (height-gap)/2
	defer func() { f.Y = top }()
	panel("Samples", half, x.Bare(), ours)
	f.Y += half + gap
	return panel("Peers' samples", half, x, peers)
}

func drawHistogram(p *plot.Panel, s *series, bins []bin, overlaid int) {
	if overlaid <= mostOverlaid {
		p.Tint(s.style, outlines(bins)...)
	}
	style := s.style
	style.Width -= 0.3
	p.Line(style, outlines(bins)...)
	from := float64(s.Min)
	if len(bins) > 0 {
		from = bins[len(bins)-1].to
		peak := slices.MaxFunc(bins, func(a, b bin) int { return cmp.Compare(a.height, b.height) })
		p.Mark(s.style, plot.Point{X: math.Sqrt(peak.from * peak.to), Y: peak.height})
	}
	if count, to := float64(s.Overflows), float64(s.Max); count > 0 {
		p.Line(s.style.Dotted(), []plot.Point{{X: from}, {X: from, Y: count}, {X: to, Y: count}, {X: to}})
	}
}

func histogramFigure(f *plot.Figure, all []*series) {
	f.Y = histogramPanels(f, plot.Margin, f.Width, panelHeight, all)
	f.Y = f.Legend(plot.Margin, f.Width-plot.Margin, legend(all, []string{"samples", "max"}, func(s *series) []string {
		return []string{countCell(s.Count), result.FormatTime(s.Max)}
	}))
	explain(f, append([]string{fmt.Sprintf("%.0f bins to a decade. A marker on the top edge is a maximum.", binsPerDecade(latencyAxis(all)))}, caveats(all)...)...)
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
			sentences = append(sentences, fmt.Sprintf("Dotted: the overflows of %[2]s (%[1]s), of which only the longest is known.", countCell(s.Overflows), s.label))
		}
	}
	return sentences
}

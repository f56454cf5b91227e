package report

import (
	"math"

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

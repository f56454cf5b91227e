package report

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/plot"
	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

// Times that are even on a logarithmic axis must give a level outline, whatever the buckets.
func TestCoarseBucketsGiveNoComb(t *testing.T) {
	const perDecade, inDecade = 30, 3e6
	l := &result.Latency{Resolution: µs}
	for n := 0.0; n < 400; n++ {
		l.Histogram = append(l.Histogram, result.Bucket{int64(n) * 1000, int64(inDecade * math.Log10((n+1)/max(n, 0.5)))})
	}
	bins := rebin(l, 500, perDecade)
	if lines := outlines(bins); len(lines) != 1 || lines[0][0].X != 500 {
		t.Errorf("the outline has %d parts, and starts at %v", len(lines), lines[0][0])
	}
	for _, b := range bins[:len(bins)-1] { // the last is only partly filled
		if math.Abs(b.height/(inDecade/perDecade)-1) > 0.01 {
			t.Errorf("%+v is not level with the rest", b)
		}
	}
}

func TestOneOutlierKeepsItsPlaceAndWeight(t *testing.T) {
	const outlier = 50 * time.Millisecond
	s := &series{Measurement: recorded("m", result.Whole, append(slices.Repeat([]time.Duration{10 * µs}, 9999), outlier)...)}
	x := latencyAxis([]*series{s})
	bins := rebin(s.Latency, x.Low, binsPerDecade(x))
	if len(bins) != 2 || math.Abs(bins[0].height-9999) > 10 || bins[1].height != 1 || bins[1].from > float64(outlier) || bins[1].to <= float64(outlier) {
		t.Errorf("the bins are %+v", bins)
	}
	steps := s.tail()
	before, end := steps[len(steps)-3], steps[len(steps)-1]
	if math.Abs(end.X-4) > 1e-9 || end.Y != float64(outlier) || before.X != end.X || before.Y > 10100 {
		t.Errorf("the tail is %v", steps)
	}
}

func TestTailAgreesWithThePercentiles(t *testing.T) {
	s := &series{Measurement: kernels(5001)[1].Find("ingest", "")}
	steps := s.tail()
	for above, want := range map[float64]time.Duration{0.5: s.P50, 0.01: s.P99, 0.001: s.P999} {
		at := steps[slices.IndexFunc(steps, func(p plot.Point) bool { return p.X >= plot.Nines(above) })]
		if at.Y != float64(want) {
			t.Errorf("with %v of the samples above it the curve is at %v, not %d", above, at.Y, want)
		}
	}
}

func TestLongTimelineKeepsItsWorstSlot(t *testing.T) {
	timeline := &result.Timeline{Slot: time.Millisecond, Max: slices.Repeat([]time.Duration{µs}, 10_001)}
	timeline.Max[7777] = time.Second
	bins, _ := slots(timeline)
	worst := bins[slices.IndexFunc(bins, func(b bin) bool { return b.height == float64(time.Second) })]
	if len(bins) > mostSlots || worst.from > 7777e6 || worst.to < 7778e6 {
		t.Errorf("%d slots, and the worst is %+v", len(bins), worst)
	}
}

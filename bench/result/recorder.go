package result

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

const (
	histogramRange = time.Minute
	digits         = 3
	timelineSlots  = 500
)

// Recorder collects times without allocating. One goroutine at a time records, and any may call Progress.
type Recorder struct {
	Measurement
	// OnWorst, unless nil, hears of each time that is the longest so far.
	OnWorst func(time.Duration)

	histogram    *hdrhistogram.Histogram
	overflows    int64
	least        time.Duration
	sum          float64
	count, worst atomic.Int64
	timeline     Timeline
	slotsUsed    int
}

// NewRecorder returns a recorder for a round of the given length, with a sample each period unless that is 0.
func NewRecorder(name string, kind Kind, length, period time.Duration) *Recorder {
	slot := max(length/timelineSlots, period, 1)
	return &Recorder{
		Measurement: Measurement{Name: name, Kind: kind, Period: period},
		histogram:   hdrhistogram.New(1, int64(histogramRange), digits), least: math.MaxInt64,
		timeline: Timeline{slot, make([]time.Duration, max(1, (length+slot-1)/slot))},
	}
}

// Record adds a sample that was due at the given time since the round began. A negative latency, which takes
// two clocks, counts as 0.
func (r *Recorder) Record(due, latency time.Duration) {
	latency = max(latency, 0)
	if latency > histogramRange || r.histogram.RecordValue(int64(latency)) != nil {
		r.overflows++
	}
	slot := min(max(int(due/r.timeline.Slot), 0), len(r.timeline.Max)-1)
	r.timeline.Max[slot], r.slotsUsed = max(r.timeline.Max[slot], latency), max(r.slotsUsed, slot+1)
	r.least, r.sum = min(r.least, latency), r.sum+float64(latency)
	r.count.Add(1)
	if int64(latency) > r.worst.Load() {
		if r.worst.Store(int64(latency)); r.OnWorst != nil {
			r.OnWorst(latency)
		}
	}
}

// Progress returns the number of samples so far, and the longest.
func (r *Recorder) Progress() (count int64, worst time.Duration) {
	return r.count.Load(), time.Duration(r.worst.Load())
}

// Result returns what was recorded.
func (r *Recorder) Result() *Measurement {
	m := r.Measurement
	count, worst := r.Progress()
	if m.Count = count; count == 0 {
		return &m
	}
	m.Latency = &Latency{
		Min: r.least, Mean: time.Duration(math.Round(r.sum / float64(count))), Max: worst, Overflows: r.overflows,
		Timeline: &Timeline{r.timeline.Slot, r.timeline.Max[:r.slotsUsed]},
	}
	for _, bar := range r.histogram.Distribution() {
		if bar.Count > 0 {
			m.Histogram = append(m.Histogram, Bucket{min(bar.To, int64(worst)), bar.Count})
		}
	}
	m.Summarise()
	return &m
}

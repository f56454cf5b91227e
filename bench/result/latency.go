package result

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Latency is a distribution of times. Min, Mean and Max are exact, and the percentiles come from the histogram.
type Latency struct {
	Min  time.Duration `json:"min_ns"`
	Mean time.Duration `json:"mean_ns"`
	P50  time.Duration `json:"p50_ns,omitempty"`
	P99  time.Duration `json:"p99_ns,omitempty"`
	P999 time.Duration `json:"p999_ns,omitempty"`
	Max  time.Duration `json:"max_ns"`

	// Histogram lists the buckets that are not empty, in order. Without one, as from a peer that prints only a
	// summary, a percentile of 0 is unknown.
	Histogram []Bucket `json:"histogram,omitempty"`
	// Resolution is the width of the buckets where all have the same, as in cyclictest's. Ours are 0.1 % wide.
	Resolution time.Duration `json:"resolution_ns,omitempty"`
	// Overflows are the samples above the histogram's range.
	Overflows int64     `json:"overflows"`
	Timeline  *Timeline `json:"timeline,omitempty"`
}

// Bucket is a time in nanoseconds, and how many samples had it.
type Bucket [2]int64

// Value is the bucket's time.
func (b Bucket) Value() time.Duration { return time.Duration(b[0]) }

// Count is its number of samples.
func (b Bucket) Count() int64 { return b[1] }

// Timeline is the worst time in each slot of the run, or 0 for a slot without a sample.
type Timeline struct {
	Slot time.Duration   `json:"slot_ns"`
	Max  []time.Duration `json:"max_ns"`
}

// Percentile returns the least time that p percent of the samples do not exceed, and false without a histogram.
// Among the overflows it returns Max, which is all that is known of them.
func (l *Latency) Percentile(p float64) (time.Duration, bool) {
	total := l.Overflows
	for _, b := range l.Histogram {
		total += b.Count()
	}
	// The small term keeps 99.9 % of 1,000 at 999.
	rank := int64(math.Ceil(p / 100 * float64(total) * (1 - 1e-14)))
	for _, b := range l.Histogram {
		if rank -= b.Count(); rank <= 0 {
			return b.Value(), true
		}
	}
	return l.Max, total > 0
}

// Summarise sets the percentiles from the histogram.
func (l *Latency) Summarise() {
	if p50, ok := l.Percentile(50); ok {
		l.P50 = p50
		l.P99, _ = l.Percentile(99)
		l.P999, _ = l.Percentile(99.9)
	}
}

func (l *Latency) clone() *Latency {
	twin := *l
	twin.Histogram = slices.Clone(l.Histogram)
	if l.Timeline != nil {
		twin.Timeline = &Timeline{l.Timeline.Slot, slices.Clone(l.Timeline.Max)}
	}
	return &twin
}

func (l *Latency) add(count int64, other *Latency, otherCount int64) {
	average := func(a, b time.Duration) time.Duration {
		return time.Duration(math.Round(weighted(float64(a), count, float64(b), otherCount)))
	}
	l.Min, l.Mean, l.Max = min(l.Min, other.Min), average(l.Mean, other.Mean), max(l.Max, other.Max)
	// Summaries can only be averaged. Where there are histograms, Summarise corrects that.
	l.P50, l.P99, l.P999 = average(l.P50, other.P50), average(l.P99, other.P99), average(l.P999, other.P999)
	l.Overflows += other.Overflows
	all := slices.Concat(l.Histogram, other.Histogram)
	slices.SortFunc(all, func(a, b Bucket) int { return cmp.Compare(a[0], b[0]) })
	l.Histogram = nil
	for _, b := range all {
		if last := len(l.Histogram) - 1; last >= 0 && l.Histogram[last][0] == b[0] {
			l.Histogram[last][1] += b[1]
		} else {
			l.Histogram = append(l.Histogram, b)
		}
	}
	l.Summarise()
}

func (t *Timeline) overlay(other *Timeline) {
	for i, worst := range other.Max {
		if i == len(t.Max) {
			t.Max = append(t.Max, 0)
		}
		t.Max[i] = max(t.Max[i], worst)
	}
}

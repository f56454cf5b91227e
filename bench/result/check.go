package result

import (
	"errors"
	"fmt"
	"io/fs"
	"time"
)

// Within these limits a reader's sums, products and ratios stay finite.
const (
	MaxTime  = 366 * 24 * time.Hour
	MaxCount = 1 << 48

	maxMeasurements  = 10_000
	minRate, maxRate = 1e-9, 1e15
)

// Check reports the first figure that is impossible, or that contradicts another.
func (r *Run) Check() error {
	if len(r.Measurements) > maxMeasurements {
		return fmt.Errorf("it has more than %d measurements", maxMeasurements)
	}
	if r.Machine.CPUs < 0 || r.Machine.MemoryBytes < 0 || r.Setup.Duration < 0 || r.Setup.Rounds < 0 || r.Setup.Size < 0 {
		return errors.New("a number in machine or setup is negative")
	}
	seen := map[[2]string]bool{}
	for i, m := range r.Measurements {
		if m == nil {
			return fmt.Errorf("measurement %d is null", i+1)
		}
		key := [2]string{m.Name, m.Peer}
		if seen[key] {
			return fmt.Errorf("measurement %q is there twice", m.Title())
		}
		seen[key] = true
		if err := m.check(); err != nil {
			return fmt.Errorf("measurement %q: %w", m.Title(), err)
		}
	}
	return nil
}

// Title is the name, and the peer if there is one, as in "wakeup [cyclictest]".
func (m *Measurement) Title() string {
	if m.Peer == "" {
		return m.Name
	}
	return m.Name + " [" + m.Peer + "]"
}

func (m *Measurement) check() error {
	switch {
	case !fs.ValidPath(m.Name) || m.Name == ".":
		return errors.New("its name is not words joined by /")
	case m.Kind != Whole && m.Kind != Stage && m.Kind != Thread:
		return fmt.Errorf("there is no kind %q", m.Kind)
	case !within(0, MaxCount, m.Count, m.Lost, m.Missed):
		return errors.New("count, lost or missed is out of range")
	case !within(0, MaxTime, m.Period, m.ClockError):
		return errors.New("period_ns or clock_error_ns is out of range")
	}
	for _, rate := range append([]float64{m.PerSecond}, m.Rates...) {
		if rate != 0 && !within(minRate, maxRate, rate) {
			return fmt.Errorf("a rate of %g a second is out of range", rate)
		}
	}
	for who, percent := range m.CPU {
		if !within(0, maxRate, percent) {
			return fmt.Errorf("the CPU use of %q is out of range", who)
		}
	}
	if m.Latency == nil {
		return nil
	}
	return m.Latency.check(m.Count)
}

func (l *Latency) check(count int64) error {
	switch {
	case !within(0, MaxTime, l.Max, l.Resolution):
		return errors.New("max_ns or resolution_ns is out of range")
	case !within(0, l.Max, l.Min, l.Mean, l.P50, l.P99, l.P999):
		return errors.New("min_ns, mean_ns or a percentile is not from 0 to max_ns")
	case !within(0, count, l.Overflows):
		return errors.New("overflows is not from 0 to count")
	}
	if t := l.Timeline; t != nil {
		if !within(1, MaxTime/time.Duration(max(len(t.Max), 1)), t.Slot) || !within(0, MaxTime, t.Max...) {
			return errors.New("its timeline is out of range")
		}
	}
	total := l.Overflows
	for i, b := range l.Histogram {
		switch total += b.Count(); {
		case !within(0, l.Max, b.Value()):
			return fmt.Errorf("bucket %v is not from 0 to max_ns", b)
		case !within(1, MaxCount, b.Count()) || total > MaxCount:
			return fmt.Errorf("the count of bucket %v is out of range", b)
		case i > 0 && b.Value() <= l.Histogram[i-1].Value():
			return fmt.Errorf("bucket %v is out of order", b)
		}
	}
	if total != 0 && total != count {
		return fmt.Errorf("its histogram and overflows hold %d samples, but count is %d", total, count)
	}
	return nil
}

func within[T ~int64 | ~float64](least, most T, values ...T) bool {
	for _, v := range values {
		if inside := least <= v && v <= most; !inside { // as NaN is not
			return false
		}
	}
	return true
}

// Package cyclictest turns cyclictest's output into a result, and a result into cyclictest's histogram.
package cyclictest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/services/cli"
)

const (
	program     = "cyclictest"
	measurement = "wakeup"
	// unsetMin is where cyclictest's minimum starts, and stays unless a sample is below it.
	unsetMin = 1_000_000
	// A timer that is never less than this many microseconds late is more likely counted in nanoseconds.
	doubtfulMin = 500
)

var unitNames = map[time.Duration]string{time.Microsecond: "us", time.Nanosecond: "ns"}

// ParseUnit reads the name of one of cyclictest's two units.
func ParseUnit(name string) (time.Duration, error) {
	switch name {
	case "us", "µs", "μs":
		return time.Microsecond, nil
	case "ns":
		return time.Nanosecond, nil
	}
	return 0, fmt.Errorf("the unit must be us or ns, not %q", name)
}

// output is what cyclictest said, in any of its forms.
type output struct {
	run     result.Run    // without measurements
	unit    time.Duration // 0 if it does not say
	threads []thread
}

// thread has its times in the output's unit. Without a histogram it has no buckets and no overflows.
type thread struct {
	count, min, max int64
	mean            float64
	period          time.Duration
	buckets         []result.Bucket
	overflows       int64
}

// Import reads cyclictest's text or JSON as a run with the measurements wakeup, wakeup/thread0 and so on.
// With a unit of 0 it takes the one that the output shows, or else microseconds.
func Import(r io.Reader, unit time.Duration) (*result.Run, error) {
	in := bufio.NewReader(cli.WithoutBOM(r))
	start, err := in.Peek(in.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if len(start) == 0 {
		return nil, errors.New("it is empty")
	}
	read := readText
	if bytes.HasPrefix(bytes.TrimSpace(start), []byte("{")) {
		read = readJSON
	}
	out, err := read(in)
	if err != nil {
		return nil, err
	}
	if err := out.settleUnit(unit); err != nil {
		return nil, err
	}
	return out.result()
}

func (o *output) settleUnit(given time.Duration) error {
	quick := func(t thread) bool { return t.count == 0 || t.min < doubtfulMin }
	switch {
	case o.unit != 0 && given != 0 && given != o.unit:
		return fmt.Errorf("it shows that its times are in %s: leave out --unit %s", unitNames[o.unit], unitNames[given])
	case o.unit != 0:
	case given != 0:
		o.unit = given
	case !slices.ContainsFunc(o.threads, quick):
		return fmt.Errorf("it does not say its unit, and no time in it is below %d: give --unit ns if cyclictest ran with -N, or else --unit us", doubtfulMin)
	default:
		o.unit = time.Microsecond
	}
	return nil
}

func (o *output) result() (*result.Run, error) {
	whole := &result.Measurement{Name: measurement, Period: o.threads[0].period}
	o.run.Measurements = []*result.Measurement{whole}
	for i, t := range o.threads {
		if err := t.check(o.unit); err != nil {
			return nil, fmt.Errorf("thread %d: %w", i, err)
		}
		m := &result.Measurement{
			Name: fmt.Sprintf("%s/thread%d", measurement, i), Kind: result.Thread,
			Count: t.count, Period: t.period, Latency: t.latency(o.unit),
		}
		if whole.Merge(m); m.Period != whole.Period {
			whole.Period = 0
		}
		o.run.Measurements = append(o.run.Measurements, m)
	}
	if whole.Count == 0 {
		return nil, errors.New("cyclictest ended before its first sample")
	}
	if len(whole.Histogram) == 0 && whole.Overflows == 0 {
		o.run.Notes = append(o.run.Notes, "there is no histogram, so there are no percentiles: cyclictest makes one with -h")
	}
	if err := o.run.Check(); err != nil {
		return nil, err
	}
	return &o.run, nil
}

// check holds the buckets against the summary, which is how rows lost from a sparse histogram show.
func (t thread) check(unit time.Duration) error {
	switch {
	case t.count == 0 && t.max == 0:
		return nil
	case t.count <= 0:
		return fmt.Errorf("it has a maximum of %d but no samples: part of the output is missing", t.max)
	case t.min < 0 || t.min > t.max || t.max > int64(result.MaxTime/unit) || t.mean < 0 || t.mean > float64(t.max):
		return fmt.Errorf("min %d, average %g and max %d are impossible: the output is damaged, or the clock jumped", t.min, t.mean, t.max)
	case len(t.buckets) == 0:
		return nil
	}
	first, last := t.buckets[0][0], t.buckets[len(t.buckets)-1][0]
	if first < t.min || first > t.min && t.min != unsetMin || last > t.max || last < t.max && t.overflows == 0 {
		return fmt.Errorf("its histogram runs from %d to %d, but its times from %d to %d: rows are missing or changed", first, last, t.min, t.max)
	}
	return nil
}

func (t thread) latency(unit time.Duration) *result.Latency {
	if t.count == 0 {
		return nil
	}
	l := &result.Latency{
		Min: time.Duration(t.min) * unit, Mean: time.Duration(math.Round(t.mean * float64(unit))), Max: time.Duration(t.max) * unit,
		Resolution: unit, Overflows: t.overflows,
	}
	for _, b := range t.buckets {
		l.Histogram = append(l.Histogram, result.Bucket{b[0] * int64(unit), b[1]})
	}
	l.Summarise()
	return l
}

func (t thread) inBuckets() (count int64) {
	for _, b := range t.buckets {
		count += b.Count()
	}
	return count
}

package result

import (
	"flag"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// latencies run from nothing to beyond the histogram, in every order of magnitude.
var latencies = rapid.SliceOfN(rapid.Map(rapid.Float64Range(-1, 11), func(exponent float64) time.Duration {
	return time.Duration(math.Pow(10, exponent))
}), 0, 300)

// recorded takes a sample each millisecond.
func recorded(times []time.Duration) *Measurement {
	r := NewRecorder("wakeup", Whole, 500*time.Millisecond, time.Millisecond)
	for i, latency := range times {
		r.Record(time.Duration(i)*time.Millisecond, latency)
	}
	return r.Result()
}

// agrees holds a measurement against the exact figures of its samples.
func agrees(t *rapid.T, m *Measurement, times []time.Duration) {
	if err := m.check(); err != nil || m.Count != int64(len(times)) || (m.Latency == nil) != (len(times) == 0) {
		t.Fatalf("%d samples became %+v: %v", len(times), m, err)
	}
	if len(times) == 0 {
		return
	}
	sorted, sum := slices.Sorted(slices.Values(times)), time.Duration(0)
	for _, latency := range times {
		sum += latency
	}
	if mean := sum / time.Duration(len(times)); m.Min != sorted[0] || m.Max != sorted[len(sorted)-1] || (m.Mean-mean).Abs() > 3 {
		t.Fatalf("min %v, mean %v and max %v of %v", m.Min, m.Mean, m.Max, sorted)
	}
	p90, _ := m.Percentile(90)
	for perMille, got := range map[int]time.Duration{500: m.P50, 900: p90, 990: m.P99, 999: m.P999} {
		want := sorted[(len(sorted)*perMille+999)/1000-1]
		if want > histogramRange {
			want = m.Max
		}
		if got < want || got > want+want/1000 {
			t.Fatalf("%d per mille is %v, not %v", perMille, got, want)
		}
	}
}

func TestRecorderAgreesWithSorting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		times := latencies.Draw(t, "times")
		agrees(t, recorded(times), times)
	})
}

func TestRoundsAndThreadsAddUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOfN(latencies, 1, 3).Draw(t, "parts")
		rounds, threads, worst := &Measurement{Name: "wakeup"}, &Measurement{Name: "wakeup"}, make([]time.Duration, 300)
		for _, times := range parts {
			part := recorded(times)
			part.Lost, part.Missed = 1, 2
			rounds.Append(part)
			threads.Merge(part)
			agrees(t, part, times)
			for i, latency := range times {
				worst[i] = max(worst[i], latency)
			}
		}
		all := slices.Concat(parts...)
		agrees(t, rounds, all)
		agrees(t, threads, all)
		if n := int64(len(parts)); rounds.Lost != n || threads.Missed != 2*n {
			t.Fatalf("%d parts lost %d and missed %d", n, rounds.Lost, threads.Missed)
		}
		if len(all) > 0 && (!slices.Equal(rounds.Timeline.Max, all) || !slices.Equal(threads.Timeline.Max, worst[:len(threads.Timeline.Max)])) {
			t.Fatalf("the timelines are %v and %v", rounds.Timeline, threads.Timeline)
		}
	})
}

func TestRateIsTheMedianRound(t *testing.T) {
	m := &Measurement{Name: "throughput"}
	for _, count := range []int64{100, 9000, 0, 200} {
		m.Append(Rate("throughput", count, time.Second))
	}
	if m.PerSecond != 200 || m.Count != 9300 || m.Latency != nil {
		t.Errorf("got %+v", m)
	}
}

func TestOneInAThousandIsBeyondP999(t *testing.T) {
	m := recorded(append(slices.Repeat([]time.Duration{-5}, 999), time.Second))
	if m.P999 != 0 || m.Min != 0 || m.Max != time.Second {
		t.Errorf("p99.9 is %v, min %v and max %v", m.P999, m.Min, m.Max)
	}
}

func TestRecordAllocatesNothing(t *testing.T) {
	r, latency := NewRecorder("wakeup", Whole, time.Second, 0), time.Duration(1)
	r.OnWorst = func(time.Duration) {}
	if n := testing.AllocsPerRun(1, func() {
		for range 40 {
			latency *= 2
			latency %= time.Hour
			r.Record(latency, latency)
		}
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestUnits(t *testing.T) {
	for want, got := range map[string]string{
		"0 ns": FormatTime(0), "8.31 µs": FormatTime(8312), "1 ms": FormatTime(999_600), "3600 s": FormatTime(time.Hour),
		"7.54 M/s": FormatRate(7_541_000), "0.5/s": FormatRate(0.5), "0.158×": FormatRatio(0.15811), "1235×": FormatRatio(1234.5),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

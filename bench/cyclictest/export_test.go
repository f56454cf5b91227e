package cyclictest

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

func TestExportIsCyclictestsText(t *testing.T) {
	run, err := Import(strings.NewReader(sparseSummed), 0)
	if err != nil {
		t.Fatal(err)
	}
	want, _, _ := strings.Cut(dense, "# Histogram Overflow at")
	if got, overflows, err := Export(run, run.Measurements[0], time.Microsecond, 0); string(got) != want+"# Unit: us\n" || overflows != 1 {
		t.Errorf("got %d overflows and %v:\n%s", overflows, err, got)
	}
	if _, _, err := Export(run, run.Measurements[0], time.Microsecond, MaxLimit+1); err == nil {
		t.Error("any limit is accepted")
	}
	if _, _, err := Export(run, result.Rate("throughput", 1, time.Second), time.Microsecond, 0); err == nil {
		t.Error("a rate was exported")
	}
}

func TestImportOfExportKeepsCountsAndExtremes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		unit := rapid.SampledFrom([]time.Duration{time.Microsecond, time.Nanosecond}).Draw(t, "unit")
		times := rapid.OneOf(rapid.Int64Range(0, 5000*int64(unit)), rapid.Int64Range(4000*int64(unit), 4010*int64(unit)), rapid.Int64Range(0, 1e11))
		whole := &result.Measurement{Name: "wakeup"}
		run := &result.Run{Measurements: []*result.Measurement{whole}}
		for i := range rapid.IntRange(1, 3).Draw(t, "threads") {
			r := result.NewRecorder(fmt.Sprint("wakeup/cpu", i), result.Thread, time.Second, 0)
			for _, latency := range rapid.SliceOfN(times, 1-min(i, 1), 20).Draw(t, "times") {
				r.Record(0, time.Duration(latency))
			}
			run.Measurements = append(run.Measurements, r.Result())
			whole.Merge(r.Result())
		}
		text, overflows, err := Export(run, whole, unit, rapid.SampledFrom([]int64{1, 400, 4005, 6000}).Draw(t, "limit"))
		if err != nil {
			t.Fatal(err)
		}
		back, err := Import(bytes.NewReader(text), 0)
		if err != nil || len(back.Measurements) != len(run.Measurements) || back.Measurements[0].Overflows != overflows {
			t.Fatalf("got %+v: %v", back, err)
		}
		for i, m := range run.Measurements {
			got := back.Measurements[i]
			if got.Count != m.Count || m.Count > 0 && (got.Max != m.Max.Truncate(unit) || got.Min != m.Min.Truncate(unit)) {
				t.Fatalf("%+v became %+v", m.Latency, got.Latency)
			}
		}
	})
}

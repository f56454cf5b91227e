package report

import (
	"flag"
	"fmt"
	"regexp"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

var anyTime = rapid.Custom(func(t *rapid.T) time.Duration {
	most := rapid.SampledFrom([]time.Duration{0, 3, 2 * µs, time.Millisecond, 2 * time.Minute, result.MaxTime}).Draw(t, "scale")
	return time.Duration(rapid.Int64Range(0, int64(most)).Draw(t, "time"))
})

func anyMeasurement(t *rapid.T, name string, kind result.Kind) *result.Measurement {
	m := recorded(name, kind, rapid.SliceOfN(anyTime, 0, 30).Draw(t, "times")...)
	switch form := rapid.IntRange(0, 5).Draw(t, "form"); {
	case form == 0:
		m = result.Rate(name, rapid.Int64Range(0, 1e6).Draw(t, "count"), anyTime.Draw(t, "took"))
	case m.Latency == nil:
	case form == 1:
		m = coarse(m, anyTime.Draw(t, "limit"))
	case form == 2:
		m.Peer, m.Histogram, m.Overflows, m.Timeline, m.P999 = "summary", nil, 0, nil, 0
	case form == 3 && len(m.Histogram) > 0:
		more := rapid.Int64Range(0, result.MaxCount/2).Draw(t, "more")
		m.Histogram[0][1], m.Count = m.Histogram[0][1]+more, m.Count+more
	}
	m.ClockError = anyTime.Draw(t, "clock error")
	return m
}

var anyRun = rapid.Custom(func(t *rapid.T) *result.Run {
	run := &result.Run{Label: rapid.String().Draw(t, "label")}
	for i, kind := range rapid.SliceOfN(rapid.SampledFrom([]result.Kind{result.Whole, result.Stage, result.Thread}), 0, 10).Draw(t, "kinds") {
		name := fmt.Sprint("m", i)
		if kind != result.Whole {
			name = "m0/" + name
		}
		run.Measurements = append(run.Measurements, anyMeasurement(t, name, kind))
	}
	must(t, run.Check())
	return run
})

var (
	geometry = regexp.MustCompile(` (?:d|x|y|width|height)="([^"%]*)"`)
	length   = regexp.MustCompile(`[^MLHVZ ]+`)
)

func TestAnyValidRunIsDrawn(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		must(t, seed.Value.Set("1"))
	}
	rapid.Check(t, func(t *rapid.T) {
		r, err := newReport(rapid.SliceOfN(anyRun, 1, 3).Draw(t, "runs"), Options{})
		must(t, err)
		page, err := r.page()
		must(t, err)
		if len(page) > 1<<20 || regexp.MustCompile(`NaN|Inf\b|%!\w\(`).MatchString(page) {
			t.Fatalf("the page has %d bytes, or a figure that is no number", len(page))
		}
		figures := []figure{{"overview", r.runs, r.overview()}}
		for _, s := range r.sections {
			figures = append(figures, s.figures()...)
		}
		for _, f := range figures {
			textOf(t, f.SVG())
			for _, attribute := range geometry.FindAllStringSubmatch(f.SVG(), -1) {
				for _, text := range length.FindAllString(attribute[1], -1) {
					if n, err := strconv.ParseFloat(text, 64); err != nil || !(n >= 0 && n <= max(f.Width, f.Y+20)) {
						t.Fatalf("%s has %s", f.Title, attribute[0])
					}
				}
			}
		}
	})
}

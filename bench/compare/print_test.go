package compare

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"
	"unicode"

	"pgregory.net/rapid"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/services/render"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

const us = time.Microsecond

// latency has 999 usual samples and the worst.
func latency(name string, usual, worst time.Duration, changes ...func(*result.Measurement)) *result.Measurement {
	m := &result.Measurement{Name: name, Count: 1000, Latency: &result.Latency{
		Min: usual, Max: worst, Histogram: []result.Bucket{{int64(usual), 999}, {int64(worst), 1}},
	}}
	for _, change := range changes {
		change(m)
	}
	return m
}

func by(peer string) func(*result.Measurement) { return func(m *result.Measurement) { m.Peer = peer } }
func as(kind result.Kind) func(*result.Measurement) {
	return func(m *result.Measurement) { m.Kind = kind }
}

func runOf(label string, measurements ...*result.Measurement) *result.Run {
	return &result.Run{Label: label, Program: "rt-bench v1", Measurements: measurements}
}

func summarised(t rapid.TB, format render.Format, run *result.Run) string {
	var out strings.Builder
	if err := Summary(&out, format, run); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func printed(t rapid.TB, format render.Format, runs ...*result.Run) string {
	var out strings.Builder
	if err := Print(&out, format, runs); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func withPeers() *result.Run {
	return runOf("rt",
		latency("ingest", 20*us, 90*us, func(m *result.Measurement) { m.ClockError, m.Lost = 31*us, 2 }),
		latency("roundtrip", 10*us, 50*us, func(m *result.Measurement) { m.CPU = map[string]float64{"pong": 4.25, "ping": 50} }),
		result.Rate("throughput", 3000, time.Second),
		&result.Measurement{Name: "roundtrip", Peer: "cyclone", Count: 5000, Note: "a summary", Latency: &result.Latency{P50: 40 * us, Max: 500 * us}},
		&result.Measurement{Name: "throughput", Peer: "cyclone", Count: 1000, PerSecond: 1000},
		&result.Measurement{Name: "query"})
}

func TestSummary(t *testing.T) {
	expect(t, "\n"+summarised(t, render.Table, withPeers()), `
measurement       count    p50    p99  p99.9     max  clock error   rate  lost  CPU
----------------  -----  -----  -----  -----  ------  -----------  -----  ----  -------------------
ingest            1,000  20 µs  20 µs  20 µs   90 µs      ± 31 µs            2
roundtrip         1,000  10 µs  10 µs  10 µs   50 µs                         0  ping 50%, pong 4.2%
  cyclone         5,000  40 µs                500 µs                         0
  ours ÷ cyclone         0.25×                  0.1×
throughput        3,000                                            3 k/s     0
  cyclone         1,000                                            1 k/s     0
  ours ÷ cyclone                                                      3×
query                 0                                                      0

ours ÷ peer: a time below 1× is in our favour, and so is a rate above 1×.
roundtrip [cyclone]: a summary
`)
}

func TestSummaryForPrograms(t *testing.T) {
	var peer map[string]any
	if err := json.Unmarshal([]byte(strings.Split(summarised(t, render.JSONL, withPeers()), "\n")[2]), &peer); err != nil {
		t.Fatal(err)
	}
	for key, want := range map[string]any{
		"name": "roundtrip", "peer": "cyclone", "count": 5000.0, "lost": 0.0, "per_second": nil,
		"p50_ns": 40e3, "p999_ns": nil, "max_ns": 500e3, "p50_ours_over_peer": 0.25,
	} {
		if got, ok := peer[key]; !ok || got != want {
			t.Errorf("%s is %v", key, got)
		}
	}
}

func TestSummaryKeepsTheWorstThreads(t *testing.T) {
	run := runOf("rt", latency("wakeup", us, 99*us))
	for cpu := range time.Duration(64) {
		run.Measurements = append(run.Measurements, latency(fmt.Sprintf("wakeup/cpu%d", cpu), us, (2+cpu)*us, as(result.Thread)))
	}
	if got := summarised(t, render.Table, run); strings.Count(got, "wakeup/cpu") != 4 || strings.Count(got, "wakeup/cpu6") != 4 {
		t.Error(got)
	}
	if got := summarised(t, render.CSV, run); strings.Count(got, "wakeup/cpu") != 64 {
		t.Error(got)
	}
}

func TestComparison(t *testing.T) {
	stock := runOf("stock", latency("wakeup", 10*us, 4000*us), result.Rate("throughput", 4000, time.Second))
	rt := runOf("rt", latency("wakeup", 12*us, 40*us), latency("query", 100*us, 200*us), result.Rate("throughput", 3000, time.Second))
	stock.Machine, stock.Setup.Load = result.Machine{Kernel: "6.12", Preemption: "voluntary", Emulated: true}, "cpu"
	rt.Machine, rt.Setup.Load = result.Machine{Kernel: "6.12-rt", Preemption: "rt", Emulated: true}, "none"
	expect(t, "\n"+printed(t, render.Table, stock, rt), `
run    kernel                  load
-----  ----------------------  ----
stock  6.12 preempt=voluntary  cpu
rt     6.12-rt PREEMPT_RT      none

WARNING stock, rt: emulated: the CPU was software, so these are not the times of real hardware

DIFFERENCES OTHER THAN THE KERNEL, any of which could explain a figure:
  load  |  stock: cpu  |  rt: none

measurement   count     p50     p90     p99   p99.9     max
-----------  ------  ------  ------  ------  ------  ------
wakeup
  stock       1,000   10 µs   10 µs   10 µs   10 µs    4 ms
  rt          1,000   12 µs   12 µs   12 µs   12 µs   40 µs
    ÷ stock            1.2×    1.2×    1.2×    1.2×   0.01×
query
  stock      absent
  rt          1,000  100 µs  100 µs  100 µs  100 µs  200 µs

measurement  count   rate
-----------  -----  -----
throughput
  stock      4,000  4 k/s
  rt         3,000  3 k/s
    ÷ stock         0.75×

histogram  log time and log count: ▁ is one or a few, > the worst overflow
---------  ---------------------------------------------------------------
wakeup     |10 µs               |100 µs              |1 ms
  stock    █                                                     ▁
  rt        █          ▁

query      |100 µs
  rt       █      ▁
`)
	if got := printed(t, render.JSONL, stock, rt); !strings.Contains(got, `"max_over_first":0.01,`) {
		t.Error(got)
	}
}

// Whatever Decode lets through can be printed and judged, and none of its text reaches the terminal raw.
func TestAnyResultPrintsSafely(t *testing.T) {
	texts := rapid.SampledFrom([]string{"", "a", "\x1b[2J", "=1+1", "a\r\nb", "\u202e"})
	times := rapid.SampledFrom([]time.Duration{0, 1, 999, 1000, time.Second, result.MaxTime})
	measurement := rapid.Custom(func(t *rapid.T) *result.Measurement {
		m := &result.Measurement{
			Name: rapid.SampledFrom([]string{"a", "a/b", "\x1b/c"}).Draw(t, "name"), Peer: texts.Draw(t, "peer"), Note: texts.Draw(t, "note"),
			Kind:      rapid.SampledFrom([]result.Kind{result.Whole, result.Stage, result.Thread}).Draw(t, "kind"),
			PerSecond: rapid.SampledFrom([]float64{0, 1e-9, 1e15}).Draw(t, "rate"), CPU: map[string]float64{texts.Draw(t, "who"): 1},
			Count: rapid.SampledFrom([]int64{0, 1, 3, result.MaxCount}).Draw(t, "count"), Lost: rapid.Int64Range(0, 1).Draw(t, "lost"),
		}
		if shape := rapid.IntRange(0, 4).Draw(t, "shape"); shape > 0 {
			m.Latency = &result.Latency{Max: times.Draw(t, "max"), Resolution: times.Draw(t, "resolution")}
			if shape > 1 {
				m.Overflows = m.Count * int64(shape-2) / 2
			}
			if shape > 1 && m.Overflows < m.Count {
				m.Histogram = []result.Bucket{{int64(min(m.Max, times.Draw(t, "bucket"))), m.Count - m.Overflows}}
			}
		}
		return m
	})
	run := rapid.Custom(func(t *rapid.T) *result.Run {
		run := runOf(texts.Draw(t, "label"), rapid.SliceOfNDistinct(measurement, 0, 6, (*result.Measurement).Title).Draw(t, "measurements")...)
		text := texts.Draw(t, "text")
		run.Notes, run.Setup.Load = []string{text}, text
		run.Machine = result.Machine{Hostname: text, Kernel: text, CommandLine: text, MemoryBytes: rapid.Int64Range(0, math.MaxInt64).Draw(t, "memory")}
		var file bytes.Buffer
		if err := run.Encode(&file); err != nil {
			t.Fatal(err)
		}
		run, err := result.Decode(&file)
		if err != nil {
			t.Fatal(err)
		}
		return run
	})
	rapid.Check(t, func(t *rapid.T) {
		runs := rapid.SliceOfN(run, 1, 3).Draw(t, "runs")
		Distinguish(runs, nil)
		got := strings.Join(Breaches(runs, rules(t, "1us", "p99=2x", "a/b:p50=1s")), "\n")
		for _, format := range []render.Format{render.Table, render.CSV, render.JSONL} {
			got += strings.ReplaceAll(summarised(t, format, runs[0])+printed(t, format, runs...), choose(format == render.CSV, "\r", "\n"), "\n")
			if format == render.JSONL {
				got = strings.ReplaceAll(got, "\u202e", "") // JSON keeps text as it is
			}
			raw := func(r rune) bool { return r != '\n' && unicode.IsControl(r) || r == '\u202e' }
			if strings.ContainsFunc(got, raw) || strings.Contains(got, "NaN") || strings.Contains(got, "Inf") || strings.Contains(got, ",=1") {
				t.Fatalf("%q", got)
			}
		}
	})
}

package compare

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

func rules(t rapid.TB, texts ...string) []Rule {
	return each(texts, func(text string) Rule {
		rule, err := ParseRule(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		return rule
	})
}

func TestBadRules(t *testing.T) {
	for _, text := range []string{"", "200", "0us", "-1us", "0x", "NaNx", "Infx", "p95=1us", "rate=1x", "wakeup=1us", ":1us", "wakeup:", "1us,2us"} {
		if rule, err := ParseRule(text); err == nil {
			t.Errorf("%q became %+v", text, rule)
		}
	}
}

func TestLimits(t *testing.T) {
	runs := []*result.Run{
		runOf("old", latency("wakeup", 10*us, 100*us), latency("insert/durable", 20*us, 50*us), result.Rate("insert/rate", 5, time.Second)),
		runOf("new", latency("wakeup", 12*us, 80*us), latency("insert/durable", 30*us, 90*us), latency("query", us, 2*us),
			latency("wakeup/cpu0", us, time.Second, as(result.Thread)), latency("wakeup", us, time.Second, by("cyclictest"))),
	}
	for rule, want := range map[string]string{
		"100us":              "",
		"wakeup: P99 = 1.2×": "",
		"p999=30 µs":         "",
		"85us":               "old: wakeup max is 100µs, above 85µs\nnew: insert/durable max is 90µs, above 85µs",
		"insert:p50=1.4x":    "new: insert/durable p50 is 30µs, above 1.4× the 20µs of old",
		"2x":                 "old: query max is unknown: it was not measured",
		"query:1s":           "old: query max is unknown: it was not measured",
		"wakeup/cpu0:1ms":    "old: wakeup/cpu0 max is unknown: it was not measured\nnew: wakeup/cpu0 max is 1s, above 1ms",
		"wakup:1s":           "wakup:1s matches no latency of ours in any file",
		"insert/rate:1x":     "insert/rate:1x matches no latency of ours in any file",
		"wakeup:p99.99=1s":   "old: wakeup p99.99 is unknown: it takes 10000 samples and there are 1000\nnew: wakeup p99.99 is unknown: it takes 10000 samples and there are 1000",
	} {
		expect(t, strings.Join(Breaches(runs, rules(t, rule)), "\n"), want)
	}
}

func TestDoubtDoesNotPass(t *testing.T) {
	good := func(label string) *result.Run {
		return runOf(label, latency("ingest", us, 9*us), latency("ingest/wire", us, 9*us, as(result.Stage)))
	}
	overflow := func(m *result.Measurement) { m.Histogram, m.Overflows, m.Max = nil, m.Count, time.Second }
	for _, c := range []struct {
		rule, want string
		spoil      func(first, second *result.Run)
	}{
		{"1s", "b: the run was interrupted", func(_, b *result.Run) { b.Interrupted = true }},
		{"1s", "b: ingest lost 3 of 1,003", func(_, b *result.Run) { b.Measurements[0].Lost = 3 }},
		{"ingest/wire:1s", "b: ingest lost 3", func(_, b *result.Run) { b.Measurements[0].Lost = 3 }},
		{"1s", "not measured", func(_, b *result.Run) { b.Measurements = nil }},
		{"1s", "no samples", func(_, b *result.Run) { b.Measurements[0] = &result.Measurement{Name: "ingest"} }},
		{"p99=1s", "no histogram", func(_, b *result.Run) { b.Measurements[0].Histogram = nil }},
		{"10us", "9µs ± 2µs", func(_, b *result.Run) { b.Measurements[0].ClockError = 2 * us }},
		{"p99=1ms", "up to 1s", func(_, b *result.Run) { overflow(b.Measurements[0]) }},
		{"p99=2x", "a: ingest p99 is unknown", func(a, _ *result.Run) { overflow(a.Measurements[0]) }},
	} {
		runs := []*result.Run{good("a"), good("b")}
		expect(t, strings.Join(Breaches(runs, rules(t, c.rule)), "\n"), "")
		c.spoil(runs[0], runs[1])
		if got := Breaches(runs, rules(t, c.rule, c.rule)); len(got) != 1 || !strings.Contains(got[0], c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
	expect(t, strings.Join(Breaches([]*result.Run{good("a")}, rules(t, "2x")), "\n"), "2x is a ratio to the first file, and there is no second")
}

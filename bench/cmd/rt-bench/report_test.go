package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
)

func TestReport(t *testing.T) {
	rig := rigtest.New(t)
	save := func(name string, worst time.Duration) string {
		recorder := result.NewRecorder("wakeup", result.Whole, time.Second, time.Millisecond)
		recorder.Record(0, worst)
		var encoded strings.Builder
		rig.Must((&result.Run{Label: "rt", Measurements: []*result.Measurement{recorder.Result()}}).Encode(&encoded))
		return rig.File(name, encoded.String())
	}
	expect := func(name string, words ...string) {
		t.Helper()
		content, err := os.ReadFile(filepath.Join(rig.Dir, name))
		rig.Must(err)
		for _, word := range words {
			if !strings.Contains(string(content), word) {
				t.Errorf("%s lacks %q", name, word)
			}
		}
	}
	before, after := save("before.json", 20*time.Microsecond), save("after.json", 3*time.Millisecond)
	page := filepath.Join(rig.Dir, "report.html")

	rig.Run("rt-bench", "report", before, after, "--out", page, "--svg", filepath.Join(rig.Dir, "figures"), "--title", "R&D")
	expect("report.html", "<h1>R&amp;D</h1>", "rt (before)", "rt (after)", "150×")
	expect("figures/wakeup-tail.svg", "rt (after)", "3 ms")
	expect("figures/overview.svg", "R&amp;D", "20 µs")

	rig.Run("rt-bench", "report", after, "--out", filepath.Join(rig.Dir, "alone.svg"))
	expect("alone.svg", "<svg xmlns", "3 ms")

	rig.Refuses([]string{"rt-bench", "report", "--out", before, after}, "must end in .html or .svg")
	expect("before.json", `"max_ns":20000`)
	rig.Refuses([]string{"rt-bench", "report", rig.File("other.json", "{}"), "--out", page}, "other.json", "not a result")
	expect("report.html", "150×")
	rig.Refuses([]string{"rt-bench", "report"}, "usage")
}

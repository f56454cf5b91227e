package cyclictest

import (
	"flag"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// One run in each form. Thread 0 took 1, 3, 3 and 70 µs, and thread 1 took 3 µs twice.
const (
	dense = "# Histogram\n000000 000000\t000000\n000001 000001\t000000\n000002 000000\t000000\n000003 000002\t000002\n" +
		"# Total: 000000003 000000002\n# Min Latencies: 00001 00003\n# Avg Latencies: 00019 00003\n# Max Latencies: 00070 00003\n" +
		"# Histogram Overflows: 00001 00000\n# Histogram Overflow at cycle number:\n# Thread 0: 00002\n# Thread 1:\n\n"
	sparseSummed = "# Histogram\n000001 000001\t000000\t000001\n000003 000002\t000002\t000004\n" +
		"# Min Latencies: 00001 00003\n# Avg Latencies: 00019 00003\n# Max Latencies: 00070 00003 00070\n" +
		"# Histogram Overflows: 00001 00000 00001\n"
	summary = "T: 0 ( 4321) P:80 I:200 C:      4 Min:      1 Act:    3 Avg:   19 Max:      70\n" +
		"T: 1 ( 4322) P:80 I:200 C:      2 Min:      3 Act:    3 Avg:    3 Max:       3\n"
	banner   = "policy: fifo: loadavg: 0.10 0.20 0.30 1/99 4322          \n\n"
	progress = "# /dev/cpu_dma_latency set to 0us\n" + banner +
		"T: 0 (    0) P:80 I:200 C:      0 Min:1000000 Act:    0 Avg:    0 Max:       0\n" +
		"T: 1 ( 4322) P:80 I:200 C:      1 Min:      3 Act:    3 Avg:    3 Max:       3\n\x1b[4A" + banner + summary
	jsonForm = `{"file_version": 1, "cmdline:": "cyclictest -t2 -i 200 -h4", "rt_test_version:": "2.40",
		"start_time": "Mon, 01 Jan 2024 10:00:00 +0100", "end_time": "Mon, 01 Jan 2024 10:01:00 +0100", "return_code": 0,
		"sysinfo": {"nodename": "rig", "release": "6.12.0-rt", "version": "#1 SMP PREEMPT_RT", "machine": "aarch64", "realtime": 0},
		"num_threads": 2, "resolution_in_ns": 0, "thread": {
		"0": {"histogram": {"3": 2, "1": 1}, "cycles": 4, "min": 1, "max": 70, "avg": 19.25},
		"1": {"histogram": {"3": 2}, "cycles": 2, "min": 3, "max": 3, "avg": 3.00}}}`

	withHistogram = "2 threads, 6 samples, 1µs to 70µs, [[1000 1] [3000 4]] and 1 more"
	without       = "2 threads, 6 samples, 1µs to 70µs, [] and 0 more"
)

func edit(text, pattern, with string) string {
	return regexp.MustCompile(pattern).ReplaceAllString(text, with)
}

func describe(text string, unit time.Duration) string {
	run, err := Import(strings.NewReader(text), unit)
	if err != nil {
		return err.Error()
	}
	m := run.Find("wakeup", "")
	return fmt.Sprintf("%d threads, %d samples, %v to %v, %v and %d more", len(run.Measurements)-1, m.Count, m.Min, m.Max, m.Histogram, m.Overflows)
}

func TestEveryFormGivesTheSameRun(t *testing.T) {
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	for text, want := range map[string]string{
		dense:                        withHistogram,
		sparseSummed:                 withHistogram,
		jsonForm:                     withHistogram,
		progress + dense:             withHistogram,
		edit(dense, "# Total.*", ""): withHistogram,

		edit(dense, "^# Histogram\n", ""):                         withHistogram,
		edit(edit(dense, "# (Min|Avg).*", ""), "cies", "cys"):     withHistogram,
		edit(sparseSummed, "# (Min|Avg).*", ""):                   withHistogram,
		"$ cyclictest -h4\nWARN: x\n" + dense + "# SMIs: 0 0\n$ ": withHistogram,

		summary:                          without,
		progress:                         without,
		edit(summary, "\n", " SMI: 0\n"): without,
		edit(jsonForm, ` -h4|"[13]": [12],?`, ""): without,

		edit(jsonForm, `"[13]": [12],?`, ""): "2 threads, 6 samples, 1µs to 70µs, [] and 6 more",

		// Newer versions print the sum even of one thread.
		"# Histogram\n000005 000002\t000002\n# Min Latencies: 00005\n# Avg Latencies: 00005\n# Max Latencies: 00005\n# Histogram Overflows: 00000\n": "1 threads, 2 samples, 5µs to 5µs, [[5000 2]] and 0 more",
		// Two threads alike are not one and its sum.
		"# Histogram\n000005 000002\t000002\n# Min Latencies: 00005 00005\n# Avg Latencies: 00005 00005\n# Max Latencies: 00005 00005\n# Histogram Overflows: 00000 00000\n": "2 threads, 4 samples, 5µs to 5µs, [[5000 4]] and 0 more",
	} {
		wide, _ := utf16.NewEncoder().String(text)
		for _, saved := range []string{
			text, wide, "\ufeff" + text, edit(text, "\n", "\r\n"), edit(text, "\n", "\r"), edit(text, "\t", "    "),
			edit(text, "[ \t]+", " "), strings.TrimSpace(text),
		} {
			if got := describe(saved, 0); got != want {
				t.Errorf("%q\ngave %s", saved, got)
			}
		}
	}
}

func TestJSONDescribesTheMachine(t *testing.T) {
	for _, text := range []string{jsonForm, edit(jsonForm, `:":`, `":`)} {
		run, err := Import(strings.NewReader(text), 0)
		if err != nil {
			t.Fatal(err)
		}
		m := run.Machine
		got := fmt.Sprintln(run.Program, run.Started, run.Setup.Duration, m.Hostname, m.Kernel, m.Preemption, run.Measurements[0].Period)
		if got != "cyclictest 2.40 2024-01-01 09:00:00 +0000 UTC 1m0s rig 6.12.0-rt rt 200µs\n" || run.Measurements[2].Kind != result.Thread {
			t.Error(got)
		}
	}
}

func TestUnits(t *testing.T) {
	nanoSummary := edit(summary, "(Act|Avg):", "$1:   ")
	slow := "# Histogram\n002000 000001\n# Min Latencies: 02000\n# Avg Latencies: 02000\n# Max Latencies: 02000\n# Histogram Overflows: 00000\n"
	for _, c := range []struct {
		text  string
		given time.Duration
		want  string
	}{
		{dense, time.Nanosecond, "1ns to 70ns"},
		{nanoSummary + dense, 0, "1ns to 70ns"},
		{edit(jsonForm, `in_ns": 0`, `in_ns": 1`), 0, "1ns to 70ns"},
		{nanoSummary, time.Microsecond, "leave out --unit"},
		{summary, time.Nanosecond, "leave out --unit"},
		{slow, 0, "give --unit ns"},
		{slow, time.Microsecond, "2ms to 2ms"},
	} {
		if got := describe(c.text, c.given); !strings.Contains(got, c.want) {
			t.Errorf("%q\ngave %s", c.text, got)
		}
	}
}

func TestDamageIsExplained(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  "empty",
		"hello\n":                           "not cyclictest's",
		`{"a": 1}`:                          "not cyclictest's",
		`{"format": "rt-bench"}`:            "a result already",
		dense + dense:                       "line 15: a second run",
		dense + summary:                     "a second run",
		summary + edit(summary, "43", "55"): "a second run",
		edit(summary, " 70", "170") + dense: "different runs",
		jsonForm + jsonForm:                 "a file of its own",

		edit(dense, "000001 .*\n", ""):               "rows add up to 2",
		edit(sparseSummed, "000001 .*\n", ""):        "rows are missing",
		edit(sparseSummed, "000004", "000005"):       "with or without their sum",
		edit(dense, "000002 000000\t", "000002 "):    "line 4: the row has 1 counts",
		edit(dense, "000002 0", "[ 12.5] usb 0"):     "line 4: inside the histogram",
		edit(dense, "000002 0", "000001 0"):          "repeated",
		edit(summary, "Min:      1", "Min:     -9"):  "clock jumped",
		edit(summary, "T: 0.*\n", ""):                "thread 0 is missing",
		edit(summary, "\nT", " T"):                   "damaged",
		edit(progress, "T: 1.*\n$", ""):              "cut short",
		edit(progress, "(?s)T: 1.*", ""):             "before its first sample",
		edit(jsonForm, `"cycles": 4`, `"cycles": 2`): "2 cycles",
		edit(jsonForm, `"max": 70,`, ""):             "thread 0 lacks",
		edit(jsonForm, `ads": 2`, `ads": 3`):         "thread 2 lacks",
		edit(jsonForm, `"1": 1`, `"1": -1`):          "out of range",
	} {
		if got := describe(text, 0); !strings.Contains(got, want) {
			t.Errorf("%q\ngave %s, without %q", text, got, want)
		}
	}
}

func TestACutLogIsRefusedOrComplete(t *testing.T) {
	firstLine, _, _ := strings.Cut(summary, "\n")
	for text, want := range map[string]string{dense: withHistogram, sparseSummed: withHistogram, jsonForm: withHistogram, firstLine: "an error"} {
		for end := range len(text) {
			if got := describe(text[:end], 0); strings.Contains(got, " samples, ") && got != want {
				t.Errorf("%q\ngave %s", text[:end], got)
			}
		}
	}
}

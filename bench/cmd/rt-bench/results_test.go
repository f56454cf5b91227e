package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/netio/nettest"
	"github.com/sqlbusrt/sqlbusrt/services/rigtest"
)

// wakeupLog has one sample of 5 µs and one of the given time.
func wakeupLog(worst int) string {
	return fmt.Sprintf("# Histogram\n000005 000001\n%06d 000001\n# Min Latencies: 00005\n# Avg Latencies: 00005\n"+
		"# Max Latencies: %05[1]d\n# Histogram Overflows: 00000\n", worst)
}

func importedRun(rig *rigtest.Rig, args ...string) *result.Run {
	rig.T.Helper()
	run, err := result.Decode(strings.NewReader(rig.Run("rt-bench", append([]string{"import", "--out", "-"}, args...)...)))
	rig.Must(err)
	return run
}

func TestImportOfPublicLogs(t *testing.T) {
	rig := rigtest.New(t)
	for name, want := range map[string]string{
		"rpi_5.4_rt.log": "rpi_5.4_rt 5 143999676 148µs", "rpi3b_6.8_rt.log": "rpi3b_6.8_rt 5 143993825 330µs",
	} {
		run := importedRun(rig, rigtest.PublicFile(t, "cyclictest/"+name))
		if m := run.Find("wakeup", ""); fmt.Sprintf("%s %d %d %v", run.Label, len(run.Measurements), m.Count, m.Max) != want {
			t.Errorf("%s has %d measurements, %d samples and a maximum of %v", run.Label, len(run.Measurements), m.Count, m.Max)
		}
	}
}

// The text and the JSON of one run must tell the same.
func TestImportOfRealCyclictest(t *testing.T) {
	rig, cyclictest := rigtest.New(t), rigtest.NeedProgram(t, "cyclictest")
	for _, options := range []string{"-q", "-q -N", "-q -H 100", "-h 100", "-N -H 20000"} {
		document := filepath.Join(t.TempDir(), "run.json")
		p := rig.Start(cyclictest, strings.Fields(options+" --default-system -t 2 -i 500 -d 0 -l 50 -D 5 --json="+document)...)
		nettest.Need(t, "the right to run cyclictest", p.Wait())
		fromText, fromJSON := importedRun(rig, rig.File("run.log", p.Stdout())), importedRun(rig, document)
		figures := func(run *result.Run) string {
			m := run.Find("wakeup", "")
			return fmt.Sprint(len(run.Measurements), m.Count, m.Min, m.Max, m.Resolution, m.Overflows, m.Histogram)
		}
		if figures(fromText) != figures(fromJSON) || len(fromText.Measurements) != 3 || fromJSON.Machine.Kernel == "" {
			t.Errorf("%s: the text gave %s and the JSON %s", options, figures(fromText), figures(fromJSON))
		}
	}
}

func TestImportCompareAndExport(t *testing.T) {
	rig := rigtest.New(t)
	before, after := filepath.Join(rig.Dir, "before.json"), filepath.Join(rig.Dir, "after.json")
	rig.Pipe(wakeupLog(100), "rt-bench", "import", "-", "--out", before, "--label", "=old")
	var figures struct {
		Max time.Duration `json:"max_ns"`
	}
	log := rig.File("new.log", wakeupLog(450))
	rig.Must(json.NewDecoder(strings.NewReader(rig.Run("rt-bench", "import", log, "--out", after, "--format", "jsonl"))).Decode(&figures))
	if figures.Max != 450*time.Microsecond {
		t.Errorf("import printed a maximum of %v", figures.Max)
	}

	if got := rig.Run("rt-bench", "compare", before, after, "--fail-above", "450us"); !strings.Contains(got, "4.5×") {
		t.Error(got)
	}
	if got := rig.Run("rt-bench", "compare", before, "--format", "csv"); !strings.HasPrefix(got, "label,") || !strings.Contains(got, "\n'=old,") {
		t.Error(got)
	}
	rig.Refuses([]string{"rt-bench", "compare", before, after, "--fail-above", "200us", "--fail-above", "wakeup:2x"},
		"new: wakeup max is 450µs, above 200µs\n", "above 2× the 100µs of =old")
	rig.Refuses([]string{"rt-bench", "compare", before, "--fail-above", "200"}, "such as 200us")
	rig.Refuses([]string{"rt-bench", "compare", before, log}, "new.log", "rt-bench import")

	exported := filepath.Join(rig.Dir, "output")
	rig.Run("rt-bench", "export", after, "--out", exported)
	if m := importedRun(rig, exported).Find("wakeup", ""); m.Count != 2 || m.Overflows != 0 || m.Max != figures.Max {
		t.Errorf("the export has %d samples and %+v", m.Count, m.Latency)
	}
	if p := rig.Start("rt-bench", "export", after, "--limit", "10"); !strings.Contains(p.Output(), "000009 000000\n# Total: 000000001\n") ||
		!strings.Contains(p.Stderr(), "1 of 2 samples") {
		t.Error(p.Stdout(), p.Stderr())
	}
	rig.Refuses([]string{"rt-bench", "export", after, "--name", "ingest"}, "which are wakeup")
}

func TestImportAndExportLoseNoFile(t *testing.T) {
	rig := rigtest.New(t)
	log := rig.File("run.log", wakeupLog(9))
	rig.Refuses([]string{"rt-bench", "import", log, "--out", log}, "would replace")
	rig.Refuses([]string{"rt-bench", "export", log, "--out", log}, "would replace")
	rig.Refuses([]string{"rt-bench", "import", rig.File("cut.log", wakeupLog(9)[:40]), "--out", log}, "cut.log", "cut short")
	if got, err := os.ReadFile(log); string(got) != wakeupLog(9) {
		t.Errorf("the log became %q: %v", got, err)
	}
}

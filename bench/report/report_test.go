package report

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

type failer interface {
	Helper()
	Fatal(...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// textOf returns what a figure says, and fails unless it is well-formed XML.
func textOf(t failer, svg string) string {
	t.Helper()
	var figure struct {
		Lines []string `xml:"text"`
	}
	must(t, xml.Unmarshal([]byte(svg), &figure))
	return strings.Join(figure.Lines, " ")
}

func writtenFigures(t *testing.T, runs []*result.Run) map[string]string {
	folder := filepath.Join(t.TempDir(), "figures")
	must(t, WriteSVG(folder, runs, Options{}))
	entries, err := os.ReadDir(folder)
	must(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		must(t, err)
		files[entry.Name()] = string(content)
	}
	return files
}

func TestFiguresSayWhatTheyShow(t *testing.T) {
	runs := kernels(2000)
	runs[0].Find("throughput", "").Note = "a burst rate"
	runs[0].Find("ingest/stamp-to-service", "").Note = "from the actual send"
	files := writtenFigures(t, runs)
	if text := textOf(t, files["throughput-rate.svg"]); !strings.Contains(text, "a burst rate") {
		t.Errorf("the rate lacks its measurement's note: %s", text)
	}
	for name, want := range map[string]string{
		"overview.svg":            result.FormatTime(runs[1].Find("ingest", "").Max),
		"wakeup-histogram.svg":    "the overflows of stock · cyclictest",
		"ingest-stages.svg":       "from the actual send",
		"wakeup-threads.svg":      "cpu1",
		"roundtrip-tail.svg":      "rt · cyclone (summary)",
		"pipeline-timeline.svg":   "± 12 µs",
		"pipeline-histogram.svg":  "± 12 µs",
		"pipeline-stages.svg":     result.FormatTime(runs[0].Find("pipeline/wait", "").P99),
		"throughput-rate.svg":     "1.5 M/s 0.214×",
		"roundtrip-histogram.svg": "Load: all",
	} {
		if text := textOf(t, files[name]); !strings.Contains(text, want) {
			t.Errorf("%s lacks %q: %s", name, want, text)
		}
	}
}

func TestEveryFigureSaysWhatWasEmulated(t *testing.T) {
	runs := kernels(100)
	for _, want := range []string{"Emulated CPU", "full (emulated)", ""} {
		for name, svg := range writtenFigures(t, runs) {
			text := textOf(t, svg)
			if !strings.Contains(text, want) || want == "" && strings.Contains(text, "mulated") || strings.Contains(text, "rt (emulated)") {
				t.Errorf("%s should say %q: %s", name, want, text)
			}
		}
		runs[2].Machine.Emulated = runs[0].Machine.Emulated
		runs[0].Machine.Emulated, runs[1].Machine.Emulated = false, false
	}
}

func TestEveryFigureCarriesTheRunsNotes(t *testing.T) {
	runs := kernels(100)
	for _, run := range runs {
		run.Notes, run.Machine.Kernel, run.Machine.Preemption = []string{"One CPU, in counted time."}, "6.1", "rt"
	}
	runs[1].Interrupted, runs[1].Machine.Preemption = true, "none"
	for name, svg := range writtenFigures(t, runs) {
		text := textOf(t, svg)
		for _, want := range []string{"One CPU, in counted time.", "stock: interrupted", "6.1 PREEMPT_RT (rt, full); 6.1 preempt=none (stock)"} {
			if strings.Count(text, want) != 1 {
				t.Errorf("%s should say %q once: %s", name, want, text)
			}
		}
	}
}

func TestOverviewSuitsAReadme(t *testing.T) {
	runs := kernels(30_000)
	for _, run := range runs {
		run.Measurements = slices.DeleteFunc(run.Measurements, func(m *result.Measurement) bool { return m.Name != "wakeup" && m.Name != "ingest" })
	}
	if size := len(writtenFigures(t, runs)["overview.svg"]); size > 60_000 {
		t.Errorf("it has %d bytes", size)
	}
}

func TestFileNamesAreSafeAndDistinct(t *testing.T) {
	run := &result.Run{}
	names := []string{"a/b", "a-b", "A B", "a-b-2", "../../up", "風洞", "<>", strings.Repeat("x", 300)}
	for _, name := range names {
		run.Measurements = append(run.Measurements, rate(name, "", 5))
	}
	files := writtenFigures(t, []*result.Run{run})
	for name := range files {
		if !regexp.MustCompile(`^[a-z0-9][a-z0-9-]*\.svg$`).MatchString(name) {
			t.Errorf("a file is called %q", name)
		}
	}
	if len(files) != len(names)+1 {
		t.Errorf("%d measurements and the overview gave %d files", len(names), len(files))
	}
}

func TestHeadlineRatios(t *testing.T) {
	summary := func(peer string, p50, worst int) *result.Measurement {
		return &result.Measurement{Name: "m", Peer: peer, Count: 5000, Latency: &result.Latency{P50: time.Duration(p50) * µs, Max: time.Duration(worst) * µs}}
	}
	runs := []*result.Run{
		{Label: "a", Measurements: []*result.Measurement{summary("", 2, 10)}},
		{Label: "b", Measurements: []*result.Measurement{summary("", 4, 300), summary("peer", 1, 600)}},
		{Label: "c", Measurements: []*result.Measurement{recorded("m", result.Whole, µs, time.Hour, time.Hour)}},
	}
	var got []string
	for _, row := range latencyHeadline(sections(runs)).Rows {
		line := ""
		for _, cell := range row.Cells {
			line += cell.Text + "|"
		}
		got = append(got, line)
	}
	want := []string{
		"m|a|2 µs||–|–|10 µs||",
		"|b|4 µs|2×|–|–|300 µs|30×|",
		"|b · peer|1 µs|0.25×|–|–|600 µs|2×|",
		"|c|≤ 3600 s||–|–|3600 s|360000000×|",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestPageWarns(t *testing.T) {
	runs := kernels(100)
	runs[1].Interrupted, runs[2].Setup.Load = true, "memory"
	r, err := newReport(runs, Options{Notes: []string{"rig2 was unreachable"}})
	must(t, err)
	page, err := r.page()
	must(t, err)
	top, _, _ := strings.Cut(page, `class="headline"`)
	for _, want := range []string{"rig2 was unreachable", "<b>stock:</b> interrupted", "<b>rt, stock, full:</b> emulated", ">memory</td>"} {
		if !strings.Contains(top, want) {
			t.Errorf("the top of the page lacks %q", want)
		}
	}
	if WriteHTML(filepath.Join(t.TempDir(), "none.html"), nil, Options{}) == nil {
		t.Error("a report of no runs was written")
	}
}

package report

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/sqlbusrt/sqlbusrt/bench/compare"
	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/rt/tuning"
)

// runFacts is what a run stood on.
type runFacts struct {
	Label, Summary string
	Parts          []titledTable
}

type titledTable struct {
	Title string
	Table table
}

func factsOf(run *result.Run) runFacts {
	summary := []string{compare.Kernel(&run.Machine), run.Machine.Hostname, run.Machine.CPU, when(emulated(run), "emulated")}
	summary = slices.DeleteFunc(summary, func(part string) bool { return part == "" })
	parts := []titledTable{
		{"Run", setup(run)}, {"Machine", machine(&run.Machine)}, {"Real-time rights granted", grants(run)}, {"Audit", audit(&run.Machine)},
	}
	if run.Other != nil {
		parts = append(parts, titledTable{"Far machine", machine(run.Other)}, titledTable{"Far machine's audit", audit(run.Other)})
	}
	return runFacts{run.Label, cmp.Or(strings.Join(summary, ", "), run.Program), parts}
}

// facts is a table, without a head, of the names that have a value.
func facts(pairs [][2]string) table {
	var t table
	for _, pair := range pairs {
		if pair[1] != "" {
			t.Rows = append(t.Rows, row{Cells: []cell{{pair[0], "name"}, {pair[1], "words"}}})
		}
	}
	return t
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func setup(run *result.Run) table {
	s, outlier := run.Setup, ""
	if b := run.Break; b != nil {
		outlier = result.FormatTime(b.Latency) + " in " + b.Name + when(b.Trace != "", ", traced in "+b.Trace)
	}
	return facts([][2]string{
		{"program", run.Program},
		{"started", when(!run.Started.IsZero(), run.Started.UTC().Format("2006-01-02 15:04:05 UTC"))},
		{"each measurement", when(s.Duration > 0, s.Duration.String())},
		{"rounds", countCell(int64(s.Rounds))},
		{"load", s.Load},
		{"load commands", strings.Join(s.LoadCommands, "\n")},
		{"link", s.Link},
		{"port", s.Port},
		{"sample size", when(s.Size > 0, strconv.Itoa(s.Size)+" bytes")},
		{"waiting", s.Wait},
		{"filesystem", s.Filesystem},
		{"kernel tracing", when(s.Traced, "on")},
		{"first outlier", outlier},
	})
}

func machine(m *result.Machine) table {
	return facts([][2]string{
		{"host", m.Hostname},
		{"kernel", compare.Kernel(m)},
		{"kernel build", m.KernelVersion},
		{"command line", m.CommandLine},
		{"architecture", m.Architecture},
		{"CPU", m.CPU},
		{"CPU count", countCell(int64(m.CPUs))},
		{"isolated CPUs", m.Isolated},
		{"memory", when(m.MemoryBytes > 0, humanize.IBytes(uint64(m.MemoryBytes)))},
		{"virtualisation", m.Virtualisation + when(m.Emulated, " (emulated CPU)")},
	})
}

func grants(run *result.Run) table {
	t := table{Columns: slices.Concat(words("process", "policy"), numbers("priority"), words("CPUs", "memory locked", "deep idle off", "missing"))}
	for _, process := range slices.Sorted(maps.Keys(run.Grants)) {
		g := run.Grants[process]
		t.add(process, g.Policy, countCell(int64(g.Priority)), tuning.FormatCPUs(g.CPUs),
			cmp.Or(when(g.MemoryLocked, "yes"), "no"), cmp.Or(when(g.LatencyHeld, "yes"), "no"), g.Advice())
	}
	return t.trimmed()
}

func audit(m *result.Machine) table {
	t := table{Columns: words("check", "state", "found", "wanted", "remedy")}
	for _, f := range m.Audit {
		t.add(f.Check, string(f.State), f.Found, f.Wanted, f.Remedy)
	}
	return t.trimmed()
}

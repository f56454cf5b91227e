package compare

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/rt"
	"github.com/sqlbusrt/sqlbusrt/rt/tuning"
)

func booted(kernel string, memory int64, preemption, hugePages tuning.State) *result.Run {
	run := runOf(kernel, latency("wakeup", us, 2*us, func(m *result.Measurement) { m.Period = time.Millisecond }))
	run.Machine = result.Machine{
		Kernel: kernel, CPU: "A", CPUs: 2, Isolated: "1", MemoryBytes: memory << 20, Virtualisation: "none",
		CommandLine: fmt.Sprintf("BOOT_IMAGE=/%[1]s root=%[1]s sqlbus.kernel=%[1]s preempt=%[1]s quiet threadirqs", kernel),
		Audit:       []tuning.Finding{{Check: "preemption", State: preemption}, {Check: "huge pages", State: hugePages}},
	}
	run.Setup = result.Setup{Duration: time.Minute, Load: "cpu", LoadCommands: []string{"stress-ng --temp-path /tmp/" + kernel}, Link: "veth", Port: "ebpf"}
	run.Grants = map[string]rt.Grant{"wakeup/cpu0": {Policy: "fifo", Priority: 80}, "wakeup/cpu1": {Policy: "fifo", Priority: 80}}
	return run
}

func TestDifferences(t *testing.T) {
	for want, change := range map[string]func(*result.Run){
		"[]":                                  func(r *result.Run) { r.Machine.CommandLine += " sqlbus.once"; r.Setup.Link = "" },
		"[{CPU [A B]}]":                       func(r *result.Run) { r.Machine.CPU = "B" },
		"[{port [ebpf udp]}]":                 func(r *result.Run) { r.Setup.Port = "udp" },
		"[{isolated CPUs [1 none]}]":          func(r *result.Run) { r.Machine.Isolated = "" },
		"[{memory [1.00 GiB 512 MiB]}]":       func(r *result.Run) { r.Machine.MemoryBytes = 512 << 20 },
		"[{command line [threadirqs nosmt]}]": func(r *result.Run) { r.Machine.CommandLine = "nosmt quiet" },
		"[{audit: huge pages [ok fix (always)]}]": func(r *result.Run) {
			r.Machine.Audit[1] = tuning.Finding{Check: "huge pages", State: tuning.Fix, Found: "always"}
		},
		"[{load [cpu none]}]":                func(r *result.Run) { r.Setup.Load, r.Setup.LoadCommands = "none", nil },
		"[{duration [1m0s 1s]}]":             func(r *result.Run) { r.Setup.Duration = time.Second },
		"[{tracing [off on]}]":               func(r *result.Run) { r.Setup.Traced = true },
		"[{period of wakeup [1ms 2ms]}]":     func(r *result.Run) { r.Measurements[0].Period *= 2 },
		"[{far machine [none another one]}]": func(r *result.Run) { r.Other = &result.Machine{CPU: "B"} },
		"[{rights of wakeup/cpu0, wakeup/cpu1 [fifo 80 normal]}]": func(r *result.Run) {
			r.Grants = map[string]rt.Grant{"wakeup/cpu0": {Policy: "normal"}, "wakeup/cpu1": {Policy: "normal"}, "other": {}}
		},
		"[{machine and setup [recorded mostly unknown (imported)]} {program [rt-bench v1 cyclictest]}]": func(r *result.Run) {
			*r = result.Run{Program: "cyclictest", Measurements: []*result.Measurement{latency("wakeup", us, 2*us)}}
		},
	} {
		runs := []*result.Run{booted("stock", 1024, tuning.Note, tuning.OK), booted("rt", 1000, tuning.OK, tuning.NotApplicable)}
		change(runs[1])
		expect(t, fmt.Sprint(Differences(runs)), want)
	}
}

func TestFarMachinesAreCompared(t *testing.T) {
	runs := []*result.Run{{Other: &result.Machine{Kernel: "1", CPUs: 2}}, {Other: &result.Machine{Kernel: "2", CPUs: 4}}}
	expect(t, fmt.Sprint(Differences(runs)), "[{far machine's kernel [1 2]} {far machine's CPU count [2 4]}]")
}

func TestWarnings(t *testing.T) {
	spoil := func(m *result.Measurement) { m.Lost, m.Overflows = 5, 1 }
	run := runOf("rt", latency("ingest", us, 2*us, spoil), latency("ingest/wire", us, 2*us, spoil, as(result.Stage)))
	denied := rt.Grant{Missing: []rt.Missing{{What: "SCHED_FIFO"}}}
	run.Interrupted, run.Notes, run.Grants = true, []string{"query\nfailed\a"}, map[string]rt.Grant{"b": denied, "a": denied}
	expect(t, strings.Join(Warnings(run), "\n"), `interrupted: it measured less than it was asked to
query failed\a
a, b ran without SCHED_FIFO
ingest: lost 5 of 1,005 samples, which are in no figure
ingest: 1 of 1,000 samples overflowed the histogram, and only the longest of them is known`)
}

func TestLabelsBecomeDistinct(t *testing.T) {
	for runs, want := range map[string]string{
		"rt,a,x stock,a,y":     "rt|stock",
		"rt,a,x rt,b,y ,a,z":   "rt (a)|rt (b)|z",
		"rt,a,x rt,a,y rt,b,z": "rt (a) (x)|rt (a) (y)|rt (b)",
		"rt,a,x rt,a,x ,,":     "rt|rt #2|run",
		"\x1b,,":               `\x1b`,
	} {
		var names []string
		all := each(strings.Fields(runs), func(run string) *result.Run {
			parts := strings.Split(run, ",")
			names = append(names, parts[2])
			return &result.Run{Label: parts[0], Machine: result.Machine{Hostname: parts[1]}}
		})
		Distinguish(all, names)
		expect(t, strings.Join(each(all, func(r *result.Run) string { return r.Label }), "|"), want)
	}
}

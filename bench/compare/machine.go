package compare

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/rt/tuning"
)

const (
	// Kernels keep different amounts of one machine's memory for themselves.
	memoryTolerance = 0.05
	kernelCheck     = "preemption"
)

// bootChoices are the options that only name the machine, or choose its kernel and where that and its root come from.
var bootChoices = []string{
	"BOOT_IMAGE", "initrd", "root", "preempt", "systemd.machine_id",
	"sqlbus.slot", "sqlbus.kernel", "sqlbus.once", "sqlbus.trial", "sqlbus.candidate",
}

// Kernel names a machine's kernel and how it preempts, as one printable line that is empty if neither is known.
func Kernel(m *result.Machine) string {
	switch m.Preemption {
	case "":
		return oneLine(m.Kernel)
	case "rt":
		return oneLine(m.Kernel + " PREEMPT_RT")
	}
	return oneLine(m.Kernel + " preempt=" + m.Preemption)
}

func (d *differences) machines(prefix string, machines []*result.Machine) {
	add := func(what string, value func(*result.Machine) string) { d.add(prefix+what, each(machines, value)) }
	add("architecture", func(m *result.Machine) string { return m.Architecture })
	add("CPU", func(m *result.Machine) string { return m.CPU })
	add("CPU count", func(m *result.Machine) string { return unlessZero(m.CPUs, "%d") })
	if memoryDiffers(machines) {
		add("memory", func(m *result.Machine) string {
			return choose(m.MemoryBytes > 0, humanize.IBytesN(uint64(m.MemoryBytes), 3), "")
		})
	}
	add("virtualisation", func(m *result.Machine) string { return m.Virtualisation + choose(m.Emulated, " (emulated)", "") })
	d.add(prefix+"command line", ownWords(machines))
	add("isolated CPUs", func(m *result.Machine) string { return cmp.Or(m.Isolated, choose(m.CPUs > 0, "none", "")) })
	d.audits(prefix, each(machines, findings))
}

func memoryDiffers(machines []*result.Machine) bool {
	sizes := each(machines, func(m *result.Machine) float64 { return float64(m.MemoryBytes) })
	sizes = slices.DeleteFunc(sizes, func(size float64) bool { return size <= 0 })
	return len(sizes) > 1 && slices.Min(sizes) < slices.Max(sizes)*(1-memoryTolerance)
}

// ownWords returns of each command line the words that not all the others have.
func ownWords(machines []*result.Machine) []string {
	words := func(m *result.Machine) []string {
		return slices.Compact(slices.DeleteFunc(slices.Sorted(strings.FieldsSeq(m.CommandLine)), func(word string) bool {
			option, _, _ := strings.Cut(word, "=")
			return slices.Contains(bootChoices, option)
		}))
	}
	lines, linesWith := 0, map[string]int{}
	for _, m := range machines {
		if m.CommandLine != "" {
			lines++
		}
		for _, word := range words(m) {
			linesWith[word]++
		}
	}
	return each(machines, func(m *result.Machine) string {
		own := slices.DeleteFunc(words(m), func(word string) bool { return linesWith[word] == lines })
		return choose(m.CommandLine == "", "", cmp.Or(strings.Join(own, " "), "nothing more"))
	})
}

func findings(m *result.Machine) map[string]tuning.Finding {
	byCheck := map[string]tuning.Finding{}
	for _, f := range m.Audit {
		byCheck[f.Check] = f
	}
	delete(byCheck, kernelCheck)
	return byCheck
}

func (d *differences) audits(prefix string, audits []map[string]tuning.Finding) {
	for _, check := range keys(audits) {
		found := each(audits, func(audit map[string]tuning.Finding) tuning.Finding { return audit[check] })
		// A feature that one kernel lacks is as harmless as one that the other has switched off.
		states := each(found, func(f tuning.Finding) string {
			return choose(f.State == tuning.NotApplicable, string(tuning.OK), string(f.State))
		})
		if differ(states) {
			d.note(prefix+"audit: "+check, each(found, func(f tuning.Finding) string {
				return string(f.State) + choose(f.Found == "", "", " ("+f.Found+")")
			}))
		}
	}
}

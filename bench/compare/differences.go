package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
)

// importedProgram starts the Program of an imported run.
const importedProgram = "cyclictest"

// Difference is something other than the kernel that could explain a figure. Its texts are printable lines.
type Difference struct {
	What   string
	Values []string // one for each run
}

// differences collects them. A value of "" is one that a run does not have, and differs from nothing.
type differences []Difference

// Differences lists what the runs do not have in common, apart from the kernel.
func Differences(runs []*result.Run) []Difference {
	var d differences
	if len(runs) > 1 && slices.ContainsFunc(runs, imported) {
		d = append(d, Difference{"machine and setup", each(runs, func(r *result.Run) string {
			return choose(imported(r), "mostly unknown (imported)", "recorded")
		})})
	}
	d.machines("", each(runs, func(r *result.Run) *result.Machine { return &r.Machine }))
	d.setups(runs)
	d.named("period of ", each(runs, periods))
	d.named("rights of ", each(runs, rights))
	d.named("CPUs of ", each(runs, pinning))

	d.add("far machine", each(runs, func(r *result.Run) string {
		return choose(r.Other != nil, "another one", choose(imported(r), "", "none"))
	}))
	far := each(runs, func(r *result.Run) *result.Machine { return cmp.Or(r.Other, new(result.Machine)) })
	d.add("far machine's kernel", each(far, Kernel))
	d.machines("far machine's ", far)
	return d
}

func (d *differences) setups(runs []*result.Run) {
	add := func(what string, value func(*result.Run) string) { d.add(what, each(runs, value)) }
	allImported := !slices.ContainsFunc(runs, func(r *result.Run) bool { return !imported(r) })
	add("program", func(r *result.Run) string {
		return choose(r.Program == importedProgram && allImported, "", r.Program) // the version is unknown
	})
	add("load", func(r *result.Run) string { return r.Setup.Load })
	// Where the loads have different names, that says enough.
	if !differ(each(runs, func(r *result.Run) string { return r.Setup.Load })) {
		add("load programs", loadPrograms)
	}
	add("duration", func(r *result.Run) string { return unlessZero(r.Setup.Duration, "%v") })
	add("size", func(r *result.Run) string { return unlessZero(r.Setup.Size, "%d bytes") })
	add("wait", func(r *result.Run) string { return r.Setup.Wait })
	add("link", func(r *result.Run) string { return r.Setup.Link })
	add("port", func(r *result.Run) string { return r.Setup.Port })
	add("filesystem", func(r *result.Run) string { return r.Setup.Filesystem })
	add("tracing", func(r *result.Run) string { return choose(r.Setup.Traced, "on", choose(imported(r), "", "off")) })
}

func (d *differences) add(what string, values []string) {
	if differ(values) {
		d.note(what, values)
	}
}

func (d *differences) note(what string, values []string) {
	*d = append(*d, Difference{oneLine(what), each(values, func(v string) string { return cmp.Or(oneLine(v), "unknown") })})
}

// named compares values by name. Names that differ in the same way, as each CPU's process does, share a line.
func (d *differences) named(what string, runs []map[string]string) {
	var ways [][]string
	names := map[string][]string{}
	for _, name := range keys(runs) {
		values := each(runs, func(run map[string]string) string { return run[name] })
		if way := fmt.Sprintf("%q", values); differ(values) {
			if names[way] = append(names[way], name); len(names[way]) == 1 {
				ways = append(ways, values)
			}
		}
	}
	for _, values := range ways {
		d.note(what+some(names[fmt.Sprintf("%q", values)]), values)
	}
}

func differ(values []string) bool {
	return len(slices.Compact(slices.DeleteFunc(slices.Clone(values), func(v string) bool { return v == "" }))) > 1
}

func keys[V any](runs []map[string]V) []string {
	all := map[string]V{}
	for _, run := range runs {
		maps.Copy(all, run)
	}
	return slices.Sorted(maps.Keys(all))
}

func imported(r *result.Run) bool { return strings.HasPrefix(r.Program, importedProgram) }

// loadPrograms leaves out the arguments, which name scratch folders.
func loadPrograms(r *result.Run) string {
	programs := each(r.Setup.LoadCommands, func(command string) string {
		program, _, _ := strings.Cut(command, " ")
		return program[strings.LastIndex(program, "/")+1:]
	})
	slices.Sort(programs)
	return strings.Join(slices.Compact(programs), ", ")
}

func periods(r *result.Run) map[string]string {
	periods := map[string]string{}
	for _, m := range r.Measurements {
		if m.Kind == result.Whole && m.Peer == "" && m.Count > 0 {
			periods[m.Name] = choose(m.Period > 0, m.Period.String(), choose(imported(r), "", "not paced"))
		}
	}
	return periods
}

func rights(r *result.Run) map[string]string {
	rights := map[string]string{}
	for process, g := range r.Grants {
		rights[process] = g.Policy + unlessZero(g.Priority, " %d") +
			choose(g.MemoryLocked, ", memory locked", "") + choose(g.LatencyHeld, ", no deep idle", "")
	}
	return rights
}

func pinning(r *result.Run) map[string]string {
	cpus := map[string]string{}
	for process, g := range r.Grants {
		cpus[process] = cmp.Or(strings.Trim(fmt.Sprint(g.CPUs), "[]"), "any")
	}
	return cpus
}

func choose(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

func unlessZero[T ~int | ~int64](n T, format string) string {
	return choose(n == 0, "", fmt.Sprintf(format, n))
}

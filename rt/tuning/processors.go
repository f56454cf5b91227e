package tuning

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

func serviceCPUs(s *survey) Finding {
	var places []string
	var configured []int
	for rank, service := range s.services() {
		places, configured = append(places, serviceNames[rank]+" "+FormatCPUs(s.placed[rank])), union(configured, service.CPUs)
	}
	f := Finding{State: OK, Found: strings.Join(places, ", ")}
	if err := s.checkOnline(configured); err != nil {
		return f.unless(false, Fix, "mend cpus under [rt] in the configuration: "+err.Error())
	}
	if len(s.isolated) == 0 {
		return f
	}
	f.Wanted = "among " + FormatCPUs(s.isolated)
	return f.unless(len(without(union(s.placed[:]...), s.isolated)) == 0, Note, "leave cpus under [rt] empty to use the isolated CPUs")
}

// governors covers every CPU, since the database runs on the housekeeping ones.
func governors(s *survey) goals {
	const governor = "performance"
	all := goals{absent: "no frequency scaling"}
	for _, cpu := range s.online {
		// CPUs that share a clock share a folder, and must count as one knob.
		dir := s.resolve(fmt.Sprintf("%s/cpu%d/cpufreq", cpuDir, cpu))
		if dir != "" {
			offered := strings.Fields(s.text(dir + "/scaling_available_governors"))
			all.list = append(all.list, goal{
				knob: file(dir + "/scaling_governor"), wanted: governor,
				label: fmt.Sprint("CPU ", cpu), fixed: !slices.Contains(offered, governor),
			})
		}
	}
	return all
}

func deepIdleStates(s *survey) goals {
	const slowestWake = 2 // µs, which keeps the halt state C1
	all := goals{absent: "none"}
	for _, cpu := range union(s.isolated, union(s.placed[:]...)) {
		dir := fmt.Sprintf("%s/cpu%d/cpuidle", cpuDir, cpu)
		for _, n := range s.numbered(dir, "state") {
			state := fmt.Sprintf("%s/state%d", dir, n)
			if latency, _ := strconv.Atoi(s.text(state + "/latency")); latency > slowestWake {
				all.list = append(all.list, goal{knob: knob{Kind: disableFile, Name: state + "/disable"}, wanted: "off", label: fmt.Sprint("CPU ", cpu)})
			}
		}
	}
	return all
}

// throttling never lifts the limit. It costs a service nothing until one takes 95% of a CPU, and then it is what
// lets the kernel's own threads run there. With one CPU it is also what lets the user log in, so it is put back.
func throttling(s *survey) goals {
	period, _ := strconv.Atoi(s.text("/proc/sys/kernel/sched_rt_period_us"))
	usual, mayLift := period/100*95, len(s.reserved) > 0
	g := goal{knob: file("/proc/sys/kernel/sched_rt_runtime_us"), wanted: strconv.Itoa(usual)}
	g.enough = func(found string) bool {
		runtime, _ := strconv.Atoi(found)
		if unlimited := runtime < 0 || runtime >= period; unlimited {
			return mayLift
		}
		return runtime >= usual
	}
	wanted := g.wanted + " or more"
	if !mayLift {
		wanted += ", but a limit"
	}
	return goals{list: []goal{g}, wanted: wanted, absent: notInKernel}
}

func smt(s *survey) Finding {
	var siblings []int
	for _, cpu := range s.ingestCPUs() {
		siblings = union(siblings, without(s.siblings(cpu), s.ingestCPUs()))
	}
	const alone = "ingest alone on its core"
	busy := without(siblings, without(s.isolated, union(s.placed[:]...)))
	if len(busy) == 0 {
		return Finding{State: OK, Found: alone}
	}
	return Finding{
		State: Note, Found: "ingest shares a core with CPU " + FormatCPUs(busy), Wanted: alone,
		Remedy: "isolate two or more whole cores, or boot with nosmt",
	}
}

// slabBatching keeps the slab allocator from giving back a hundred slabs at once. It does so in RCU callbacks, which
// hold the lock that every packet on that CPU needs.
func slabBatching(s *survey) goals {
	const dir = "/sys/kernel/slab"
	all := goals{absent: notInKernel}
	seen := map[string]bool{}
	for _, name := range s.list(dir, "") {
		// Caches that have been merged are links to one folder.
		if cache := s.resolve(dir + "/" + name); !seen[cache] {
			seen[cache] = true
			all.list = append(all.list, goal{knob: file(cache + "/cpu_partial"), wanted: "0", label: fmt.Sprint("cache ", len(all.list))})
		}
	}
	return all
}

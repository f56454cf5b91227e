package tuning

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// bootOption returns the last value of an option on the kernel's command line.
func (s *survey) bootOption(name string) (value string, given bool) {
	for _, word := range strings.Fields(s.text("/proc/cmdline")) {
		if word == "--" { // The rest is for init.
			break
		}
		if key, v, _ := strings.Cut(word, "="); strings.ReplaceAll(key, "-", "_") == name {
			value, given = v, true
		}
	}
	return value, given
}

func (s *survey) builtWith(option string) bool {
	return slices.Contains(strings.Fields(s.text("/proc/sys/kernel/version")), option)
}

// toIsolate respects a choice that has been made.
func (s *survey) toIsolate() []int {
	if len(s.isolated) > 0 {
		return s.isolated
	}
	return s.IdealIsolation()
}

// reboot is one remedy for all that is set at boot, so that one reboot is enough.
func (s *survey) reboot() string {
	const remedy = "add to the kernel's command line, and reboot: "
	if cpus := FormatCPUs(s.toIsolate()); cpus != "" {
		return fmt.Sprintf(remedy+"isolcpus=managed_irq,domain,%s nohz_full=%[1]s rcu_nocbs=%[1]s threadirqs skew_tick=1", cpus)
	}
	return remedy + "threadirqs"
}

func preemption(s *survey) Finding {
	const realTime = "PREEMPT_RT"
	f := Finding{State: OK, Found: "none or voluntary", Wanted: realTime}
	switch {
	case s.builtWith(realTime):
		f.Found = realTime
	case s.builtWith("PREEMPT_DYNAMIC"):
		mode, _ := s.bootOption("preempt")
		// Only root can see a change made since the boot.
		if _, rest, ok := strings.Cut(s.text("/sys/kernel/debug/sched/preempt"), "("); ok {
			mode, _, _ = strings.Cut(rest, ")")
		}
		f.Found = "dynamic, " + cmp.Or(mode, "the kernel's default")
	case s.builtWith("PREEMPT"):
		f.Found = "full"
	}
	return f.unless(f.Found == realTime, Note, "boot a PREEMPT_RT kernel for a bounded worst case; on the appliance, `sqlbus boot rt`")
}

func threadedIRQs(s *survey) Finding {
	if _, forced := s.bootOption("threadirqs"); forced || s.builtWith("PREEMPT_RT") {
		return Finding{State: OK, Found: "on", Wanted: "on"}
	}
	return Finding{State: Fix, Found: "off", Wanted: "on", Remedy: s.reboot()}
}

// covers judges a list of CPUs that is set at boot.
func (s *survey) covers(found []int) Finding {
	wanted := s.toIsolate()
	if len(wanted) == 0 {
		return Finding{State: NotApplicable, Found: noSpareCPU}
	}
	f := Finding{State: OK, Found: cmp.Or(FormatCPUs(found), "none"), Wanted: FormatCPUs(wanted)}
	return f.unless(len(without(wanted, found)) == 0, Fix, s.reboot())
}

func isolation(s *survey) Finding {
	f := s.covers(s.isolated)
	if flags, _ := s.bootOption("isolcpus"); f.State == OK && !strings.Contains(flags, "managed_irq") {
		f.Found += " without managed_irq"
		return f.unless(false, Fix, s.reboot())
	}
	return f
}

func (s *survey) tickless() []int { return s.cpus(cpuDir + "/nohz_full") }

func ticklessCPUs(s *survey) Finding {
	f := s.covers(s.tickless())
	if f.State == Fix && !s.exists(cpuDir+"/nohz_full") {
		f.State, f.Found, f.Remedy = Note, notInKernel, "use a kernel built with CONFIG_NO_HZ_FULL"
	}
	return f
}

// offloadedRCU counts the tickless CPUs, whose callbacks the kernel offloads unasked.
func offloadedRCU(s *survey) Finding {
	list, _ := s.bootOption("rcu_nocbs")
	if len(s.online) > 0 {
		last := FormatCPUs(s.online[len(s.online)-1:])
		list = strings.NewReplacer("all", "0-"+last, "N", last).Replace(list)
	}
	cpus, _ := ParseCPUs(list)
	return s.covers(union(cpus, s.tickless()))
}

package tuning

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

func irqbalance(s *survey) Finding {
	f := Finding{State: OK, Found: "not running", Wanted: "not running"}
	if slices.ContainsFunc(s.tasks, func(t task) bool { return t.name == "irqbalance" }) {
		f.Found = "running"
		return f.unless(len(s.online) == 1, Fix, "it moves IRQs back: systemctl disable --now irqbalance")
	}
	return f
}

func busInterface(s *survey) Finding {
	if s.Interface == "" {
		return Finding{State: NotApplicable, Found: s.whyNoNIC("")}
	}
	if len(s.busNICs) == 0 {
		return Finding{State: Fix, Found: "no " + s.Interface, Wanted: s.Interface, Remedy: "name one that `ip link` lists, or tune again once it is there"}
	}
	f := Finding{State: OK, Found: s.Interface}
	if !slices.Equal(s.busNICs, []string{s.Interface}) {
		f.Found += " on " + strings.Join(s.busNICs, ", ")
	}
	return f
}

// whyNoNIC gives the reason that a check of the NIC has nothing to look at.
func (s *survey) whyNoNIC(otherwise string) string {
	switch {
	case s.Interface == "":
		return "no interface named"
	case len(s.busNICs) == 0:
		return "no such interface"
	}
	return otherwise
}

func (s *survey) whyNoThreads(irqs []int) string {
	switch {
	case len(irqs) == 0:
		return "no IRQ of its own in use"
	case !s.seesKernelThreads():
		return "kernel threads are hidden"
	}
	return "no IRQ threads"
}

func (s *survey) irqCPUs(irqs []int, wanted []int) (list []goal) {
	for _, irq := range irqs {
		name := fmt.Sprintf("/proc/irq/%d/smp_affinity_list", irq)
		// Recent kernels make the file read-only for an IRQ that they place themselves.
		info, err := os.Stat(s.path(name))
		list = append(list, goal{
			knob: knob{Kind: irqFile, Name: name}, wanted: FormatCPUs(wanted),
			label: fmt.Sprint("IRQ ", irq), fixed: err == nil && info.Mode()&0o200 == 0,
		})
	}
	return list
}

func otherIRQCPUs(s *survey) goals {
	return s.offReserved("no IRQs to see", s.irqCPUs(without(s.irqs, s.nicIRQs), s.housekeeping)...)
}

func nicIRQCPUs(s *survey) goals {
	return goals{list: s.irqCPUs(s.nicIRQs, s.ingestCPUs()), absent: s.whyNoNIC(s.whyNoThreads(nil))}
}

func (s *survey) irqThreads(irqs []int, priority int) (list []goal) {
	for _, irq := range irqs {
		for _, t := range s.tasks {
			if t.servesIRQ(irq) {
				list = append(list, goal{knob: knob{Kind: threadPolicy, Thread: t.thread}, wanted: fifo(priority), label: fmt.Sprint("IRQ ", irq)})
			}
		}
	}
	return list
}

func nicIRQPriority(s *survey) goals {
	return goals{list: s.irqThreads(s.nicIRQs, s.nicPriority()), absent: s.whyNoNIC(s.whyNoThreads(s.nicIRQs))}
}

func diskIRQPriority(s *survey) goals {
	return goals{list: s.irqThreads(s.diskIRQs, s.diskPriority()), absent: s.whyNoThreads(s.diskIRQs)}
}

func (s *survey) eachNIC(nics []string, goalOf func(nic string) goal) goals {
	all := goals{absent: s.whyNoNIC("not offered by the driver")}
	for _, nic := range nics {
		g := goalOf(nic)
		if len(nics) > 1 {
			g.label = nic
		}
		all.list = append(all.list, g)
	}
	return all
}

func nicCoalescing(s *survey) goals {
	return s.eachNIC(s.busNICs, func(nic string) goal {
		return goal{knob: knob{Kind: coalescing, Name: nic}, wanted: s.noCoalescing(nic)}
	})
}

func nicEEE(s *survey) goals {
	return s.eachNIC(s.busNICs, func(nic string) goal { return goal{knob: knob{Kind: eee, Name: nic}, wanted: "off"} })
}

// threadedNAPI keeps a burst of frames from being left to ksoftirqd, which every real-time service outranks.
func threadedNAPI(s *survey) goals {
	hardware := slices.DeleteFunc(slices.Clone(s.busNICs), func(nic string) bool { return !s.exists(netDir + nic + "/device") })
	return s.eachNIC(hardware, func(nic string) goal { return goal{knob: file(netDir + nic + "/threaded"), wanted: "1"} })
}

func (s *survey) napiThreads(k kind, wanted string) goals {
	all := goals{absent: s.whyNoNIC("no NAPI threads")}
	for _, t := range s.tasks {
		if slices.ContainsFunc(s.busNICs, t.polls) {
			all.list = append(all.list, goal{knob: knob{Kind: k, Thread: t.thread}, wanted: wanted, label: fmt.Sprint("PID ", t.PID)})
		}
	}
	return all
}

func napiCPUs(s *survey) goals { return s.napiThreads(threadCPUs, FormatCPUs(s.ingestCPUs())) }

func napiPriority(s *survey) goals { return s.napiThreads(threadPolicy, fifo(s.nicPriority())) }

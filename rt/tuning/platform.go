package tuning

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func swap(s *survey) Finding {
	f := Finding{State: OK, Found: "off", Wanted: "off"}
	if strings.Contains(s.text("/proc/swaps"), "\n") { // The first line is a heading.
		f.Found = "on"
	}
	return f.unless(f.Found == f.Wanted, Note, "the services lock their memory, but the database does not: swapoff -a")
}

func clockSource(s *survey) Finding {
	source := s.text("/sys/devices/system/clocksource/clocksource0/current_clocksource")
	if source == "" {
		return Finding{State: NotApplicable, Found: notInKernel}
	}
	slow := slices.Contains([]string{"hpet", "acpi_pm", "pit", "jiffies", "refined-jiffies"}, source)
	return Finding{State: OK, Found: source, Wanted: "a counter in the CPU"}.
		unless(!slow, Note, "reading this clock is slow; `dmesg | grep -i tsc` says why the kernel chose it")
}

func virtualisation(s *survey) Finding {
	f := Finding{State: OK, Found: "none seen", Wanted: "none"}
	if slices.Contains(strings.Fields(s.field("/proc/cpuinfo", "flags")), "hypervisor") || s.text("/sys/hypervisor/type") != "" {
		f.State, f.Found, f.Remedy = Note, "a virtual machine", "the host can delay any CPU, so measure on real hardware"
	}
	return f
}

// capable is false in a user namespace, where capabilities show but do not count for scheduling or locking.
func (s *survey) capable(capability int) bool {
	const everyUser = "0 0 4294967295"
	users := strings.Join(strings.Fields(s.text("/proc/self/uid_map")), " ")
	bits, _ := strconv.ParseUint(s.field("/proc/self/status", "CapEff"), 16, 64)
	return bits&(1<<capability) != 0 && (users == "" || users == everyUser)
}

// right judges what this process may do by a capability or by a hard limit, to which rt.Enter raises the soft one.
func (s *survey) right(capability int, capabilityName, limitLine, limitName string, least uint64) Finding {
	wanted := limitName + " " + strconv.FormatUint(least, 10)
	if least == math.MaxUint64 {
		wanted = limitName + " unlimited"
	}
	f := Finding{State: OK, Found: capabilityName, Wanted: capabilityName + " or " + wanted}
	if s.capable(capability) {
		return f
	}
	var soft, hard string
	_, _ = fmt.Sscan(s.field("/proc/self/limits", limitLine), &soft, &hard)
	limit, _ := strconv.ParseUint(hard, 10, 64)
	f.Found = limitName + " " + hard
	return f.unless(hard == "unlimited" || limit >= least, Fix,
		fmt.Sprintf("to start services as this user, put \"USER - %s\" in /etc/security/limits.conf and log in again", wanted))
}

func fifoRight(s *survey) Finding {
	highest := max(s.Ingest.Priority, s.Journal.Priority, s.Query.Priority, s.Insert.Priority)
	return s.right(unix.CAP_SYS_NICE, "CAP_SYS_NICE", "Max realtime priority", "rtprio", uint64(highest))
}

func lockRight(s *survey) Finding {
	return s.right(unix.CAP_IPC_LOCK, "CAP_IPC_LOCK", "Max locked memory", "memlock", math.MaxUint64)
}

// latencyRight does not open the device, since that would itself be a request.
func latencyRight(s *survey) Finding {
	const device = "/dev/cpu_dma_latency"
	if !s.exists(device) {
		return Finding{State: NotApplicable, Found: "no " + device}
	}
	f := Finding{State: OK, Found: "read and write", Wanted: "read and write"}
	if unix.Access(s.path(device), unix.R_OK|unix.W_OK) != nil {
		f.State, f.Found = Fix, "no access to "+device
		f.Remedy = `to start services as this user, add a udev rule: KERNEL=="cpu_dma_latency", GROUP="GROUP", MODE="0660"`
	}
	return f
}

// Package host describes the machine that a run stands on.
package host

import (
	"cmp"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/bench/result"
	"github.com/sqlbusrt/sqlbusrt/rt/tuning"
)

// Describe returns this machine, audited for the plan. What it cannot learn is left empty.
func Describe(plan tuning.Plan) result.Machine {
	var names unix.Utsname
	var system unix.Sysinfo_t
	_, _ = unix.Uname(&names), unix.Sysinfo(&system) // they cannot fail
	here, processors := tuning.Host(), read("/proc/cpuinfo")
	m := result.Machine{
		Hostname:      unix.ByteSliceToString(names.Nodename[:]),
		Kernel:        unix.ByteSliceToString(names.Release[:]),
		KernelVersion: unix.ByteSliceToString(names.Version[:]),
		Architecture:  unix.ByteSliceToString(names.Machine[:]),
		CommandLine:   withoutSecrets(read("/proc/cmdline")),
		CPU:           cmp.Or(field(processors, "model name"), field(processors, "Model"), field(processors, "CPU part")),
		CPUs:          len(here.Online()),
		Isolated:      tuning.FormatCPUs(here.Isolated()),
		MemoryBytes:   int64(system.Totalram) * int64(system.Unit),
		Audit:         here.Audit(plan),
	}
	m.Preemption = preemption(m.Audit, func() string { return kernelConfig(m.Kernel) })
	m.Virtualisation, m.Emulated = virtualisation()
	return m
}

// Label names the kind of kernel as the appliance's boot menu does: rt, full or stock.
func Label(m result.Machine) string {
	if m.Preemption == "rt" || m.Preemption == "full" {
		return m.Preemption
	}
	return "stock"
}

// Filesystem returns the type of the file system that holds a folder, or nothing if that is unknown.
func Filesystem(dir string) string {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, dir, 0, unix.STATX_MNT_ID, &stat) != nil || stat.Mask&unix.STATX_MNT_ID == 0 {
		return ""
	}
	for line := range strings.Lines(read("/proc/self/mountinfo")) {
		if strings.HasPrefix(line, strconv.FormatUint(stat.Mnt_id, 10)+" ") {
			_, source, _ := strings.Cut(line, " - ")
			kind, _, _ := strings.Cut(source, " ")
			return kind
		}
	}
	return ""
}

// read is empty for a file that cannot be read.
func read(path string) string {
	content, _ := os.ReadFile(path)
	return strings.TrimSpace(string(content))
}

// field returns the value on the first line of the form "key : value".
func field(text, key string) string {
	for line := range strings.Lines(text) {
		if name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == key {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

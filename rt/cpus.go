package rt

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// maxCPUs is the size of a unix.CPUSet.
const maxCPUs = 1024

// DefaultCPUs returns the isolated CPUs if there are any, and otherwise the last CPU that this process may use.
func DefaultCPUs() []int {
	// In a container, the cpuset at the root is the container's own.
	return chooseCPUs(readCPUs("/sys/devices/system/cpu/isolated"), readCPUs("/sys/fs/cgroup/cpuset.cpus.effective"), affinity(0))
}

func chooseCPUs(isolated, cpuset, allowed []int) []int {
	if len(cpuset) > 0 {
		isolated = slices.DeleteFunc(isolated, func(cpu int) bool { return !slices.Contains(cpuset, cpu) })
	}
	if len(isolated) > 0 {
		return isolated
	}
	return allowed[max(len(allowed)-1, 0):]
}

func checkCPUs(cpus []int) error {
	online := readCPUs("/sys/devices/system/cpu/online")
	if len(online) == 0 { // There is no sysfs.
		online = affinity(0)
	}
	for _, cpu := range cpus {
		if !slices.Contains(online, cpu) {
			return fmt.Errorf("CPU %d does not exist or is offline; this machine has CPUs %v", cpu, online)
		}
	}
	return nil
}

// readCPUs returns nothing for a file that is absent.
func readCPUs(file string) []int {
	text, _ := os.ReadFile(file)
	return parseCPUs(string(text))
}

// parseCPUs reads the kernel's list format, as in "0-3,8".
func parseCPUs(list string) (cpus []int) {
	for part := range strings.SplitSeq(strings.TrimSpace(list), ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(to)
		for cpu := first; firstErr == nil && lastErr == nil && cpu <= last; cpu++ {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

// affinity returns the CPUs that a thread may use, or nothing if it has ended.
func affinity(tid int) (cpus []int) {
	var set unix.CPUSet
	_ = unix.SchedGetaffinity(tid, &set)
	for cpu := range maxCPUs {
		if set.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

func cpuSet(cpus []int) (set unix.CPUSet) {
	for _, cpu := range cpus {
		set.Set(cpu)
	}
	return set
}

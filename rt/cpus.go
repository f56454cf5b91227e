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
	cpus, _ := ParseCPUs(string(text))
	return cpus
}

// ParseCPUs reads a list in the kernel's form, as in "0-3,8", and returns each CPU once and in order.
// A blank list has no CPUs.
func ParseCPUs(list string) ([]int, error) {
	if list = strings.TrimSpace(list); list == "" {
		return nil, nil
	}
	var set unix.CPUSet
	for part := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, 16)
		last, lastErr := strconv.ParseUint(to, 10, 16)
		if firstErr != nil || lastErr != nil || first > last || last >= maxCPUs {
			return nil, fmt.Errorf(`%q is not a list of CPUs from 0 to %d, such as "2-3,6"`, list, maxCPUs-1)
		}
		for cpu := first; cpu <= last; cpu++ {
			set.Set(int(cpu))
		}
	}
	return members(&set), nil
}

// affinity returns the CPUs that a thread may use, or nothing if it has ended.
func affinity(tid int) []int {
	var set unix.CPUSet
	_ = unix.SchedGetaffinity(tid, &set)
	return members(&set)
}

func members(set *unix.CPUSet) (cpus []int) {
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

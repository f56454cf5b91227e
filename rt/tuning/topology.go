package tuning

import (
	"errors"
	"fmt"
	"slices"
)

const (
	cpuDir = "/sys/devices/system/cpu"
	// maxIsolatedCores is one for each real-time service.
	maxIsolatedCores = 4
)

// Online returns the CPUs that are running.
func (m Machine) Online() []int { return m.cpus(cpuDir + "/online") }

// Isolated returns the running CPUs that the kernel was told at boot to schedule nothing on unasked.
func (m Machine) Isolated() []int { return common(m.cpus(cpuDir+"/isolated"), m.Online()) }

// IdealIsolation returns the CPUs worth isolating: none of one, the last of two or three, and of more the last
// whole cores, up to four of them and half the machine. CPU 0's core stays with the system.
func (m Machine) IdealIsolation() []int {
	online := m.Online()
	switch len(online) {
	case 0, 1:
		return nil
	case 2, 3:
		return online[len(online)-1:]
	}
	var chosen []int
	cores := m.cores(online)
	for _, core := range slices.Backward(cores[max(1, len(cores)-maxIsolatedCores):]) {
		if 2*(len(chosen)+len(core)) > len(online) {
			break
		}
		chosen = append(chosen, core...)
	}
	slices.Sort(chosen)
	return chosen
}

// CheckIsolation says why the CPUs cannot be isolated, if they cannot.
func (m Machine) CheckIsolation(cpus []int) error {
	if err := m.checkOnline(cpus); err != nil {
		return err
	}
	if slices.Contains(cpus, 0) {
		return errors.New("CPU 0 cannot be isolated, since the kernel keeps time on it")
	}
	return nil
}

func (m Machine) checkOnline(cpus []int) error {
	online := m.Online()
	if absent := without(cpus, online); len(absent) > 0 {
		return fmt.Errorf("CPU %s does not exist or is offline; this machine has CPUs %s", FormatCPUs(absent), FormatCPUs(online))
	}
	return nil
}

// Place returns the default CPU of a real-time service: rank 0 is ingest, 1 journal, 2 query and 3 insert.
// Each gets just one of rt.DefaultCPUs, because the kernel does not balance load between isolated CPUs.
// Ingest has a core to itself where there are two, and the others take whole cores before their siblings.
func (m Machine) Place(rank int) []int {
	cpus := m.defaultCPUs()
	if len(cpus) <= 1 {
		return cpus
	}
	if rank <= 0 {
		return cpus[:1]
	}
	cores, rest := m.cores(cpus), cpus[1:]
	if len(cores) > 1 {
		rest = nil
		for thread := range cpus {
			for _, core := range cores[1:] {
				if thread < len(core) {
					rest = append(rest, core[thread])
				}
			}
		}
	}
	return []int{rest[(rank-1)%len(rest)]}
}

// cores groups CPUs with those of their SMT siblings that are among them, in order of each core's first CPU.
func (m Machine) cores(cpus []int) (cores [][]int) {
	for len(cpus) > 0 {
		core := common(cpus, append(m.siblings(cpus[0]), cpus[0]))
		cores, cpus = append(cores, core), without(cpus, core)
	}
	return cores
}

func (m Machine) siblings(cpu int) []int {
	return m.cpus(fmt.Sprintf("%s/cpu%d/topology/thread_siblings_list", cpuDir, cpu))
}

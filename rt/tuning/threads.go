package tuning

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// thread identifies a thread for as long as it lives. A later one with the same number has another start.
type thread struct {
	PID   int    `json:"pid"`
	Start string `json:"start"`
}

// task is what /proc/PID/stat says.
type task struct {
	thread
	name             string
	inKernel         bool
	policy, priority int
}

// policyNames are in the order of the kernel's numbers.
var policyNames = []string{"normal", "fifo", "rr", "batch", "iso", "idle", "deadline", "ext"}

func (m Machine) task(pid int) (task, error) {
	const flags, start, priority, policy = 9, 22, 40, 41 // as proc(5) numbers the fields
	const kernelThread = 0x200000
	stat, err := m.read(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return task{}, err
	}
	open, end := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	fields := strings.Fields(stat[end+1:])
	if open < 0 || end < open || len(fields) <= policy-3 {
		return task{}, fmt.Errorf("cannot parse /proc/%d/stat", pid)
	}
	number := func(field int) int {
		n, _ := strconv.Atoi(fields[field-3])
		return n
	}
	return task{
		thread: thread{pid, fields[start-3]}, name: stat[open+1 : end],
		inKernel: number(flags)&kernelThread != 0, policy: number(policy), priority: number(priority),
	}, nil
}

func (m Machine) tasks() (tasks []task) {
	for _, pid := range m.numbered("/proc", "") {
		if t, err := m.task(pid); err == nil {
			tasks = append(tasks, t)
		}
	}
	return tasks
}

func (m Machine) living(id thread) (task, error) {
	t, err := m.task(id.PID)
	if err == nil && t.thread != id {
		err = unix.ESRCH
	}
	return t, err
}

// servesIRQ goes by the kernel's flag as well as the name, which any program can take.
func (t task) servesIRQ(irq int) bool {
	return t.inKernel && strings.HasPrefix(t.name, fmt.Sprintf("irq/%d-", irq))
}

func (t task) polls(nic string) bool {
	const cutLength = 15 // of a thread's name before Linux 5.17
	prefix := "napi/" + nic + "-"
	id, named := strings.CutPrefix(t.name, prefix)
	return t.inKernel && (named && strings.Trim(id, "0123456789") == "" || len(t.name) == cutLength && strings.HasPrefix(prefix, t.name))
}

func fifo(priority int) string { return fmt.Sprint("fifo ", priority) }

func getPolicy(m Machine, k knob) (string, error) {
	switch t, err := m.living(k.Thread); {
	case err != nil:
		return "", err
	case t.policy >= len(policyNames):
		return "", fmt.Errorf("scheduling policy %d is unknown", t.policy)
	case t.priority == 0:
		return policyNames[t.policy], nil
	default:
		return fmt.Sprint(policyNames[t.policy], " ", t.priority), nil
	}
}

func setPolicy(m Machine, k knob, value string) error {
	name, digits, _ := strings.Cut(value, " ")
	priority, _ := strconv.Atoi(digits)
	return m.calls.schedule(k.Thread.PID, unix.SchedAttr{Policy: uint32(slices.Index(policyNames, name)), Priority: uint32(priority)})
}

func getThreadCPUs(m Machine, k knob) (string, error) {
	list := m.field(fmt.Sprintf("/proc/%d/status", k.Thread.PID), "Cpus_allowed_list")
	_, err := m.living(k.Thread)
	cpus, _ := ParseCPUs(list)
	// A new thread's mask also has the CPUs that could be plugged in, which the kernel would not take back.
	return FormatCPUs(common(cpus, m.Online())), err
}

func setThreadCPUs(m Machine, k knob, list string) error {
	cpus, err := ParseCPUs(list)
	if err != nil {
		return err
	}
	return m.calls.pin(k.Thread.PID, cpus)
}

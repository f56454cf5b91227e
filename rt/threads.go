package rt

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

const (
	maxPriority = 99
	// cloneGrace lets a thread that was being created under the old settings appear in /proc.
	cloneGrace = time.Millisecond
	// maxPasses ends the search in a program that makes threads all the time. By then they inherit.
	maxPasses = 20
)

// schedule gives every thread the priority and CPUs, and records what they have afterwards.
func (g *Grant) schedule(priority int, cpus []int) error {
	attr, set := unix.SchedAttr{Policy: unix.SCHED_NORMAL}, cpuSet(cpus)
	if priority > 0 {
		attr = unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: uint32(priority)}
		raiseLimit(unix.RLIMIT_RTPRIO)
	}
	var pinErr, priorityErr error
	tids, err := eachThread(func(tid int) {
		pinErr = cmp.Or(pinErr, unlessGone(unix.SchedSetaffinity(tid, &set)))
		if priority > 0 || priorityOf(tid) > 0 {
			priorityErr = cmp.Or(priorityErr, unlessGone(unix.SchedSetAttr(tid, &attr, 0)))
		}
	})
	if err != nil {
		return err
	}
	g.readBack(tids)
	if g.Priority != priority {
		g.miss(fmt.Sprintf("SCHED_FIFO priority %d", priority), priorityErr, priorityRemedy(priority))
	}
	if !slices.Equal(g.CPUs, cpus) {
		g.miss(fmt.Sprintf("CPUs %v", cpus), pinErr,
			"add them to the process's cpuset (AllowedCPUs= in a systemd unit, --cpuset-cpus in a container), or choose others")
	}
	return nil
}

// readBack records the worst case: the lowest priority of any thread, and every CPU that any may use.
func (g *Grant) readBack(tids []int) {
	g.Policy, g.Priority = "fifo", maxPriority
	for _, tid := range tids {
		if priority := priorityOf(tid); priority >= 0 {
			g.Priority = min(g.Priority, priority)
		}
		g.CPUs = append(g.CPUs, affinity(tid)...)
	}
	slices.Sort(g.CPUs)
	g.CPUs = slices.Compact(g.CPUs)
	if g.Priority == 0 {
		g.Policy = "normal"
	}
}

// priorityOf is 0 for a thread that is not under SCHED_FIFO, and -1 for one that has ended.
func priorityOf(tid int) int {
	attr, err := unix.SchedGetAttr(tid, 0)
	switch {
	case errors.Is(err, unix.ESRCH):
		return -1
	case err != nil || attr.Policy != unix.SCHED_FIFO:
		return 0
	}
	return int(attr.Priority)
}

func priorityRemedy(priority int) string {
	if _, err := os.Stat("/sys/fs/cgroup/cpu/cpu.rt_runtime_us"); err == nil && os.Geteuid() == 0 {
		return "grant CAP_SYS_NICE, and give the process's cgroup real-time runtime in cpu.rt_runtime_us"
	}
	return fmt.Sprintf("grant CAP_SYS_NICE, or raise the rtprio limit to %d "+
		"(LimitRTPRIO= in a systemd unit, or /etc/security/limits.conf)", priority)
}

// eachThread calls f for every thread until no new one appears, and returns their ids.
func eachThread(f func(tid int)) ([]int, error) {
	var tids []int
	for range maxPasses {
		tasks, err := os.ReadDir("/proc/self/task")
		if err != nil {
			return nil, err
		}
		known := len(tids)
		for _, task := range tasks {
			if tid, err := strconv.Atoi(task.Name()); err == nil && !slices.Contains(tids, tid) {
				f(tid)
				tids = append(tids, tid)
			}
		}
		if len(tids) == known {
			break
		}
		time.Sleep(cloneGrace)
	}
	return tids, nil
}

func unlessGone(err error) error {
	if errors.Is(err, unix.ESRCH) {
		return nil
	}
	return err
}

// raiseLimit lifts a soft limit to its hard limit, which any process may do, and returns it.
func raiseLimit(resource int) uint64 {
	var limit unix.Rlimit
	if unix.Getrlimit(resource, &limit) == nil && unix.Setrlimit(resource, &unix.Rlimit{Cur: limit.Max, Max: limit.Max}) == nil {
		return limit.Max
	}
	return limit.Cur
}

package rig

import (
	"context"
	"net/netip"
	"os/exec"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/bench/remote"
	"github.com/sqlbusrt/sqlbusrt/bench/worker"
	"github.com/sqlbusrt/sqlbusrt/netio/veth"
	"github.com/sqlbusrt/sqlbusrt/rt"
	"github.com/sqlbusrt/sqlbusrt/rt/tuning"
)

// Site is one end of the link.
type Site struct {
	Interface string
	Addr      netip.Addr
	CPU       int

	namespace *veth.Host
	remote    *remote.Host
}

// Start starts a worker at one of the rig's sites, and tells it where it is.
func (r *Rig) Start(at *Site, role string, task worker.Task) (*worker.Process, error) {
	r.locate(at, &task)
	if at.remote != nil {
		task.Recorder, task.Trace = "", ""
		return worker.Start(at.remote.Command(context.Background(), "rt-bench", "worker", role), (*exec.Cmd).Start, task)
	}
	task.Dir = r.Scratch.Path
	cmd := exec.Command("/proc/self/exe", "worker", role)
	cmd.Args[0] = "rt-bench"
	// In a group of its own it does not get the terminal's Ctrl-C, so the ends stop in the runner's order.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	return worker.Start(cmd, at.start, task)
}

func (r *Rig) locate(at *Site, task *worker.Task) {
	task.Interface, task.Self, task.Other, task.Domain, task.TwoClocks = at.Interface, at.Addr, r.Far.Addr, r.domain, r.Other != nil
	if at == &r.Far {
		task.Other = r.Near.Addr
	}
}

func (s *Site) start(cmd *exec.Cmd) error {
	if s.namespace != nil {
		return s.namespace.Start(cmd)
	}
	return cmd.Start()
}

// CPUs are those that this process may use, and the isolated ones.
func CPUs() (cpus []int) {
	var allowed unix.CPUSet
	_ = unix.SchedGetaffinity(0, &allowed) // the default CPUs remain
	for _, cpu := range tuning.Host().Online() {
		if allowed.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(append(cpus, rt.DefaultCPUs()...))))
}

func spareCPU(taken int) int {
	others := CPUs()
	slices.Reverse(others)
	for _, cpu := range slices.Concat(tuning.Host().Place(1), others) {
		if cpu != taken {
			return cpu
		}
	}
	return taken
}

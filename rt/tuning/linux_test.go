package tuning

import (
	"errors"
	"fmt"
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/netio/nettest"
)

// These tests make real system calls, but only on a process and interfaces of their own.

func TestARealThreadIsScheduledAndPutBack(t *testing.T) {
	child := exec.CommandContext(t.Context(), "sleep", "60")
	must(t, child.Start())
	t.Cleanup(func() { _ = child.Wait() })
	m := Host()
	sleeper, err := m.task(child.Process.Pid)
	must(t, err)
	policy, cpus := knob{Kind: threadPolicy, Thread: sleeper.thread}, knob{Kind: threadCPUs, Thread: sleeper.thread}
	allowed, err := m.get(cpus)
	must(t, err)
	list, err := ParseCPUs(allowed)
	must(t, err)
	must(t, m.set(cpus, fmt.Sprint(list[0])))
	must(t, m.set(cpus, allowed))

	if err = m.set(policy, fifo(7)); errors.Is(err, unix.EPERM) {
		nettest.Need(t, "SCHED_FIFO", err)
	}
	must(t, err)
	if attr, err := unix.SchedGetAttr(sleeper.PID, 0); err != nil || attr.Policy != unix.SCHED_FIFO || attr.Priority != 7 || sleeper.inKernel {
		t.Errorf("got %+v, %v for %+v", attr, err, sleeper)
	}
	must(t, m.set(policy, "normal"))
}

func TestARealDriverIsAsked(t *testing.T) {
	host, _ := nettest.Hosts(t)
	must(t, host.Do(func() error {
		m := Host()
		if link, err := m.askNIC(host.Interface, unix.ETHTOOL_GLINK); err != nil || link[1] != 1 {
			t.Errorf("the link's state is %d, %v", link[1], err)
		}
		for _, kind := range []kind{coalescing, eee} {
			veth, absent := knob{Kind: kind, Name: host.Interface}, knob{Kind: kind, Name: "absent"}
			if _, err := m.get(veth); !veth.refuses(err) {
				t.Errorf("%s of a veth: %v", kind, err)
			}
			if _, err := m.get(absent); !gone(err) {
				t.Errorf("%s of no interface: %v", kind, err)
			}
		}
		return nil
	}))
}

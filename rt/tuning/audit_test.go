package tuning

import (
	"slices"
	"strings"
	"testing"
)

func (f *fake) finding(p Plan, check string) Finding {
	findings := f.Audit(p)
	return findings[slices.IndexFunc(findings, func(f Finding) bool { return f.Check == check })]
}

func (f *fake) expect(p Plan, check string, state State, found, inRemedy string) {
	f.t.Helper()
	if got := f.finding(p, check); got.State != state || got.Found != found || !strings.Contains(got.Remedy, inRemedy) {
		f.t.Errorf("got %+v, want %s, %q, %q", got, state, found, inRemedy)
	}
}

func TestBootOptionsAreAudited(t *testing.T) {
	const line = ": isolcpus=managed_irq,domain,2-3,6-7 nohz_full=2-3,6-7 rcu_nocbs=2-3,6-7 threadirqs skew_tick=1"
	f := newFake(t, 4, 2, "")
	f.put("/proc/cmdline", "preempt=full rcu_nocbs=3 -- threadirqs")
	f.put(cpuDir+"/nohz_full", "(null)")
	f.expect(testPlan, "preemption", Note, "dynamic, full", "PREEMPT_RT")
	f.expect(testPlan, "threaded IRQs", Fix, "off", line)
	f.expect(testPlan, "isolated CPUs", Fix, "none", line)
	f.expect(testPlan, "nohz_full", Fix, "none", line)
	f.expect(testPlan, "rcu_nocbs", Fix, "3", line)
	f.expect(testPlan, "SMT", Note, "ingest shares a core with CPU 3", "nosmt")

	f.put("/proc/sys/kernel/version", "#1 SMP PREEMPT_RT Debian")
	f.put("/proc/cmdline", "isolcpus=3,7 rcu-nocbs=1-N")
	f.put(cpuDir+"/isolated", "3,7")
	f.expect(testPlan, "preemption", OK, "PREEMPT_RT", "")
	f.expect(testPlan, "threaded IRQs", OK, "on", "")
	f.expect(testPlan, "isolated CPUs", Fix, "3,7 without managed_irq", "domain,3,7 ")
	f.expect(testPlan, "rcu_nocbs", OK, "1-7", "")
}

func TestTheSurroundingsAreAudited(t *testing.T) {
	f := newFake(t, 2, 1, "1")
	f.spawn(task{name: "irqbalance"})
	f.put("/proc/swaps", "Filename Type\n/swap file")
	f.put("/proc/cpuinfo", "model\t: 1\nflags\t\t: fpu hypervisor")
	f.put("/sys/devices/system/clocksource/clocksource0/current_clocksource", "hpet")
	f.put("/proc/self/limits", "Max locked memory  8388608  8388608  bytes\nMax realtime priority  0  80")
	p := testPlan
	p.Interface, p.Query.CPUs = "eth9", []int{5}
	f.expect(p, "irqbalance", Fix, "running", "systemctl")
	f.expect(p, "swap", Note, "on", "swapoff")
	f.expect(p, "virtualisation", Note, "a virtual machine", "")
	f.expect(p, "clock source", Note, "hpet", "")
	f.expect(p, "bus interface", Fix, "no eth9", "")
	f.expect(p, "NIC IRQ CPUs", NotApplicable, "no such interface", "")
	f.expect(p, "service CPUs", Fix, "ingest 1, journal 1, query 1, insert 1", "CPU 5 does not exist")
	f.expect(p, "right to lock", OK, "CAP_IPC_LOCK", "")

	f.put("/proc/self/uid_map", "0 1000 1")
	f.expect(p, "right to lock", Fix, "memlock 8388608", "memlock unlimited")
	f.expect(p, "right to FIFO", OK, "rtprio 80", "")
	p.Ingest.Priority = 81
	f.expect(p, "right to FIFO", Fix, "rtprio 80", "rtprio 81")
}

func TestFindingsStayShortOnALargeMachine(t *testing.T) {
	f := newFake(t, 32, 2, "28-31,60-63")
	f.expect(testPlan, "governor", Fix, "powersave (CPU 0-63)", "sqlbus tune")
	f.expect(testPlan, "other IRQ CPUs", Fix, "28 (IRQ 128); 29 (IRQ 129); 30 (IRQ 130); 5 more", "sqlbus tune")
	for irq := 200; irq < 260; irq += 2 {
		f.addIRQ(irq, "scattered", "28")
	}
	f.expect(testPlan, "other IRQ CPUs", Fix, "28 (31 IRQs); 29 (IRQ 129); 30 (IRQ 130); 5 more", "sqlbus tune")
}

func TestAMachineThatShowsNothingIsAudited(t *testing.T) {
	m := Machine{root: t.TempDir(), defaultCPUs: func() []int { return nil }}
	for i, f := range m.Audit(testPlan) {
		if f.Found == "" || checks[i].goals != nil && f.State != NotApplicable {
			t.Errorf("%+v", f)
		}
	}
}

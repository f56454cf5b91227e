package tuning

// check is one line of the audit. It either observes what Tune cannot change, or lists what Tune sets.
type check struct {
	name    string
	observe func(*survey) Finding
	goals   func(*survey) goals
	// makesThreads is set where a change can give the NIC new threads or IRQs, which later checks must see.
	makesThreads bool
}

// socketBuffer is what the bus's sockets ask for.
const socketBuffer = 8 << 20

// checks are tuned in this order, and undone in reverse.
var checks = []check{
	{name: "preemption", observe: preemption},
	{name: "threaded IRQs", observe: threadedIRQs},
	{name: "isolated CPUs", observe: isolation},
	{name: "nohz_full", observe: ticklessCPUs},
	{name: "rcu_nocbs", observe: offloadedRCU},
	{name: "service CPUs", observe: serviceCPUs},

	{name: "irqbalance", observe: irqbalance},
	{name: "default IRQ CPUs", goals: spared(maskFile, "/proc/irq/default_smp_affinity")},
	{name: "other IRQ CPUs", goals: otherIRQCPUs},

	{name: "bus interface", observe: busInterface},
	{name: "NIC coalescing", goals: nicCoalescing, makesThreads: true},
	{name: "NIC EEE", goals: nicEEE, makesThreads: true},
	{name: "NIC IRQ CPUs", goals: nicIRQCPUs},
	{name: "NIC IRQ priority", goals: nicIRQPriority},
	{name: "threaded NAPI", goals: threadedNAPI, makesThreads: true},
	{name: "NAPI CPUs", goals: napiCPUs},
	{name: "NAPI priority", goals: napiPriority},
	{name: "disk IRQ priority", goals: diskIRQPriority},

	{name: "governor", goals: governors},
	{name: "deep idle states", goals: deepIdleStates},
	{name: "unbound workqueues", goals: spared(maskFile, "/sys/devices/virtual/workqueue/cpumask")},
	{name: "writeback workqueue", goals: spared(maskFile, "/sys/devices/virtual/workqueue/writeback/cpumask")},
	{name: "lockup watchdog", goals: spared(plainFile, "/proc/sys/kernel/watchdog_cpumask")},
	{name: "RT throttling", goals: throttling},
	// A service's timer should fire on its own CPU, not on a busy one that then has to wake it.
	{name: "timer migration", goals: exactly("/proc/sys/kernel/timer_migration", "0")},
	{name: "vmstat interval", goals: atLeast("/proc/sys/vm/stat_interval", 10)},
	{name: "slab batching", goals: slabBatching},
	{name: "receive buffers", goals: atLeast("/proc/sys/net/core/rmem_max", socketBuffer)},
	{name: "send buffers", goals: atLeast("/proc/sys/net/core/wmem_max", socketBuffer)},

	// PREEMPT_RT does without these four, so a fair comparison needs them off under other kernels too.
	{name: "huge pages", goals: exactly("/sys/kernel/mm/transparent_hugepage/enabled", "never")},
	{name: "NUMA balancing", goals: exactly("/proc/sys/kernel/numa_balancing", "0")},
	{name: "moving locked pages", goals: exactly("/proc/sys/vm/compact_unevictable_allowed", "0")},
	{name: "unexpedited RCU", goals: exactly("/sys/kernel/rcu_normal", "1")},

	{name: "swap", observe: swap},
	{name: "clock source", observe: clockSource},
	{name: "SMT", observe: smt},
	{name: "virtualisation", observe: virtualisation},
	{name: "right to FIFO", observe: fifoRight},
	{name: "right to lock", observe: lockRight},
	{name: "right to latency", observe: latencyRight},
}

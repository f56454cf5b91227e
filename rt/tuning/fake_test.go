package tuning

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// fake is a /proc and /sys in a temporary folder, and a kernel behind it.
type fake struct {
	Machine
	t       *testing.T
	lastPID int
	// rejects holds the error for writing a file.
	rejects map[string]error
	// drivers holds each NIC's answers to ETHTOOL_GCOALESCE and ETHTOOL_GEEE.
	drivers map[string]map[uint32]ethtoolRequest
	// leastDelay is what the drivers round rx-usecs up to.
	leastDelay uint32
	changes    int
}

// newTopology numbers CPUs as x86 does: the first thread of every core, and then the second.
func newTopology(t *testing.T, cores, threads int, isolated string) *fake {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	f := &fake{t: t, lastPID: 100, rejects: map[string]error{}, drivers: map[string]map[uint32]ethtoolRequest{}}
	f.Machine = Machine{root: root, calls: f, defaultCPUs: func() []int {
		if cpus := f.Isolated(); len(cpus) > 0 {
			return cpus
		}
		return []int{cores*threads - 1}
	}}
	var online []int
	for cpu := range cores * threads {
		var siblings []int
		for thread := range threads {
			siblings = append(siblings, cpu%cores+thread*cores)
		}
		online = append(online, cpu)
		f.put(fmt.Sprintf("%s/cpu%d/topology/thread_siblings_list", cpuDir, cpu), FormatCPUs(siblings))
	}
	f.put(cpuDir+"/online", FormatCPUs(online))
	f.put(cpuDir+"/isolated", isolated)
	return f
}

const (
	pci      = "/sys/devices/pci0000:00/"
	nicPCI   = pci + "0000:00:03.0"
	diskPCI  = pci + "0000:00:04.0"
	thp      = "/sys/kernel/mm/transparent_hugepage/enabled"
	rtLimit  = "/proc/sys/kernel/sched_rt_runtime_us"
	bootID   = "/proc/sys/kernel/random/boot_id"
	workMask = "/sys/devices/virtual/workqueue/cpumask"
)

var testPlan = Plan{
	Interface: "eth0", Dir: "/my data/sqlbus",
	Ingest: Service{Priority: 80}, Journal: Service{Priority: 70}, Query: Service{Priority: 60}, Insert: Service{Priority: 40},
}

// newFake is a stock kernel, booted as the appliance is and untuned. The NIC has IRQs 30 and 31, the disk has 40,
// which the kernel places, and from 100 on there is one on each CPU.
func newFake(t *testing.T, cores, threads int, isolated string) *fake {
	f := newTopology(t, cores, threads, isolated)
	all := FormatCPUs(f.Online())
	for name, text := range map[string]string{
		"/proc/cmdline":            "ro threadirqs isolcpus=managed_irq,domain," + isolated,
		"/proc/sys/kernel/version": "#1 SMP PREEMPT_DYNAMIC Debian", cpuDir + "/nohz_full": isolated,
		"/proc/irq/default_smp_affinity": formatMask(f.Online()), workMask: formatMask(f.Online()),
		"/proc/sys/kernel/watchdog_cpumask": all, "/proc/sys/kernel/numa_balancing": "1", thp: "[always] madvise never",
		rtLimit: "950000", "/proc/sys/kernel/sched_rt_period_us": "1000000", bootID: "first",
		"/proc/sys/net/core/rmem_max": "212992", "/proc/sys/net/core/wmem_max": "16777216",
		"/proc/self/status":    "CapEff:\t000001ffffffffff",
		"/proc/self/mountinfo": "1 0 0:20 / / ro - erofs none ro\n2 1 254:3 / /my\\040data rw - ext4 /dev/vda3 rw\n3 1 0:21 / /my rw - tmpfs none rw",
		"/my data/file":        "", diskPCI + "/msi_irqs/40": "msix", diskPCI + "/virtio1/block/vda/vda3/partition": "3",
		nicPCI + "/msi_irqs/30": "msix", nicPCI + "/msi_irqs/31": "msix", nicPCI + "/irq": "11",
	} {
		f.put(name, text)
	}
	f.link("/sys/dev/block/254:3", diskPCI+"/virtio1/block/vda/vda3")
	f.addNIC("eth0", nicPCI+"/virtio0")
	f.drivers["eth0"] = map[uint32]ethtoolRequest{
		unix.ETHTOOL_GCOALESCE: {rxMicroseconds: 50, rxFrames: 64, rxAdaptive: 1, 5: 77},
		unix.ETHTOOL_GEEE:      {eeeEnabled: 1},
	}
	f.addIRQ(30, "virtio0-input.0", all)
	f.addIRQ(31, "virtio0-output.0", all)
	f.addIRQ(40, "virtio1-req.0", all)
	must(t, os.Chmod(f.path(irqList(40)), 0o444))
	for _, cpu := range f.Online() {
		f.addIRQ(100+cpu, "other", fmt.Sprint(cpu))
		dir, policy := fmt.Sprintf("%s/cpu%d", cpuDir, cpu), fmt.Sprintf("%s/cpufreq/policy%d", cpuDir, cpu%cores)
		f.put(policy+"/scaling_governor", "powersave")
		f.put(policy+"/scaling_available_governors", "performance powersave")
		f.link(dir+"/cpufreq", policy)
		for state, latency := range []string{"0", "2", "133"} {
			f.put(fmt.Sprintf("%s/cpuidle/state%d/latency", dir, state), latency)
			f.put(fmt.Sprintf("%s/cpuidle/state%d/disable", dir, state), "0")
		}
	}
	return f
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func irqList(irq int) string { return fmt.Sprintf("/proc/irq/%d/smp_affinity_list", irq) }

func (f *fake) put(name, text string) {
	must(f.t, os.MkdirAll(filepath.Dir(f.path(name)), 0o755))
	must(f.t, os.WriteFile(f.path(name), []byte(text+"\n"), 0o644))
}

func (f *fake) link(name, target string) {
	must(f.t, os.MkdirAll(filepath.Dir(f.path(name)), 0o755))
	must(f.t, os.MkdirAll(f.path(target), 0o755))
	must(f.t, os.Symlink(f.path(target), f.path(name)))
}

func (f *fake) addNIC(name, device string) {
	f.link(netDir+name, device+"/net/"+name)
	f.link(netDir+name+"/device", device)
	f.put(netDir+name+"/threaded", "0")
}

func (f *fake) addIRQ(irq int, handler, cpus string) {
	f.put(irqList(irq), cpus)
	f.put(fmt.Sprintf("/sys/kernel/irq/%d/actions", irq), handler)
	f.spawn(task{name: fmt.Sprintf("irq/%d-%s", irq, handler), inKernel: true, policy: unix.SCHED_FIFO, priority: 50})
}

func (f *fake) spawn(t task) {
	f.lastPID++
	t.thread = thread{f.lastPID, "1"}
	f.putTask(t)
	must(f.t, f.pin(t.PID, f.Online()))
}

func (f *fake) putTask(t task) {
	flags := map[bool]int{true: 0x208040, false: 0x400100}[t.inKernel]
	f.put(fmt.Sprintf("/proc/%d/stat", t.PID), fmt.Sprintf("%d (%s) S 2 0 0 0 -1 %d %s%s %s%d %d 0 0 0",
		t.PID, t.name, flags, strings.Repeat("0 ", 12), t.Start, strings.Repeat("0 ", 17), t.priority, t.policy))
}

func (f *fake) named(name string) (found task) {
	for _, t := range f.tasks() {
		if t.name == name {
			return t
		}
	}
	return found
}

func (f *fake) write(path, text string) error {
	f.changes++
	name := strings.TrimPrefix(path, f.root)
	if err := f.rejects[name]; err != nil {
		return &fs.PathError{Op: "write", Path: name, Err: err}
	}
	if name == thp {
		text = strings.Replace("always madvise never", text, "["+text+"]", 1)
	}
	if name == netDir+"eth0/threaded" && f.named("napi/eth0-8193").PID == 0 {
		f.spawn(task{name: "napi/eth0-8193", inKernel: true})
	}
	return linux{}.write(path, text)
}

func (f *fake) schedule(pid int, attr unix.SchedAttr) error {
	f.changes++
	t, err := f.task(pid)
	t.policy, t.priority = int(attr.Policy), int(attr.Priority)
	f.putTask(t)
	return err
}

func (f *fake) pin(pid int, cpus []int) error {
	f.changes++
	f.put(fmt.Sprintf("/proc/%d/status", pid), "Cpus_allowed_list:\t"+FormatCPUs(cpus))
	return nil
}

func (f *fake) ethtool(nic string, request *ethtoolRequest) error {
	command, driver := request[0], f.drivers[nic]
	if answer, isGet := driver[command]; isGet {
		*request = answer
		return nil
	}
	if _, isSet := driver[command-1]; !isSet {
		return unix.EOPNOTSUPP
	}
	f.changes++
	if request[0] = 0; command == unix.ETHTOOL_SCOALESCE {
		request[rxMicroseconds] = max(request[rxMicroseconds], f.leastDelay)
	}
	driver[command-1] = *request
	return nil
}

// snapshot is every file but the record, and the drivers' settings.
func (f *fake) snapshot() map[string]string {
	files := map[string]string{"drivers": fmt.Sprint(f.drivers)}
	must(f.t, filepath.WalkDir(f.root, func(path string, entry fs.DirEntry, err error) error {
		if name := strings.TrimPrefix(path, f.root); err == nil && entry.Type().IsRegular() && !strings.HasPrefix(name, recordDir) {
			files[name] = f.text(name)
		}
		return err
	}))
	return files
}

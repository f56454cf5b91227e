package tuning

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func (f *fake) tune(p Plan) []Change {
	f.t.Helper()
	changes, err := f.Tune(p, false)
	must(f.t, err)
	return changes
}

func (f *fake) undo() []Change {
	f.t.Helper()
	changes, err := f.Undo(false)
	must(f.t, err)
	return changes
}

func (f *fake) holds(files map[string]string) {
	f.t.Helper()
	now := f.snapshot()
	for name, want := range files {
		if now[name] != want {
			f.t.Errorf("%s holds %q, want %q", name, now[name], want)
		}
	}
}

func checksWith(changes []Change, result Result) (names []string) {
	for _, c := range changes {
		if c.Result == result {
			names = append(names, c.Check)
		}
	}
	return names
}

func TestTuningMeetsTheAuditAndIsUndone(t *testing.T) {
	for _, c := range []struct {
		cores, threads               int
		isolated, nic, nicCPUs, mask string
	}{
		{1, 1, "", "eth0", "0", "00000001"},
		{2, 1, "1", "eth0", "1", "00000001"},
		{2, 1, "1", "", "0", "00000001"},
		{4, 1, "", "eth0", "3", "00000007"},
		{32, 2, "28-31,60-63", "eth0", "28", "0fffffff,0fffffff"},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			f, p := newFake(t, c.cores, c.threads, c.isolated), testPlan
			p.Interface = c.nic
			before, start := f.snapshot(), f.changes
			f.Audit(p)
			foreseen, err := f.Tune(p, true)
			if err != nil || f.changes != start || f.exists(recordDir) {
				t.Fatalf("the audit or the dry run changed something: %v", err)
			}

			changes := f.tune(p)
			made := slices.DeleteFunc(checksWith(changes, Changed), func(name string) bool { return strings.HasPrefix(name, "NAPI") })
			if !slices.Equal(checksWith(foreseen, WouldChange), made) || checksWith(changes, Failed) != nil {
				t.Errorf("foresaw %v\ndid %v", foreseen, changes)
			}
			f.holds(map[string]string{irqList(30): c.nicCPUs, workMask: c.mask, thp: "always madvise [never]", "/proc/sys/net/core/wmem_max": "16777216"})
			for _, finding := range f.Audit(p) {
				if finding.State == Fix && !strings.Contains(finding.Remedy, "reboot") {
					t.Errorf("still %+v", finding)
				}
			}
			if once := f.changes; checksWith(f.tune(p), Changed) != nil || f.changes != once {
				t.Error("a second run changed something")
			}

			f.undo()
			f.holds(before)
			if again := f.undo(); len(again) > 0 {
				t.Errorf("a second undo did %v", again)
			}
		})
	}
}

func TestThreadsGoAboveTheirServices(t *testing.T) {
	f, p := newFake(t, 4, 1, "2-3"), testPlan
	f.spawn(task{name: "irq/30-a) (user's"})
	expect := func(priorities map[string]int) {
		t.Helper()
		for name, want := range priorities {
			if got := f.named(name); got.PID == 0 || got.priority != want {
				t.Errorf("%s is %+v, want priority %d", name, got, want)
			}
		}
	}
	f.tune(p)
	expect(map[string]int{"irq/30-virtio0-input.0": 85, "napi/eth0-8193": 85, "irq/40-virtio1-req.0": 71, "irq/100-other": 50, "irq/30-a) (user's": 0})
	f.holds(map[string]string{cpuDir + "/cpu2/cpuidle/state2/disable": "1", cpuDir + "/cpu2/cpuidle/state1/disable": "0", cpuDir + "/cpu0/cpuidle/state2/disable": "0"})
	if got := f.drivers["eth0"][unix.ETHTOOL_GCOALESCE]; got != (ethtoolRequest{rxFrames: 1, 5: 77}) {
		t.Errorf("coalescing is %v", got)
	}

	p.Ingest, p.Journal.Priority = Service{Priority: 90, CPUs: []int{3}}, 99
	f.tune(p)
	expect(map[string]int{"irq/30-virtio0-input.0": 91, "napi/eth0-8193": 91, "irq/40-virtio1-req.0": 99})
	f.holds(map[string]string{irqList(31): "3", fmt.Sprintf("/proc/%d/status", f.named("napi/eth0-8193").PID): "Cpus_allowed_list:\t3"})

	// The number of a thread that has ended may be another's by now.
	other := f.named("irq/31-virtio0-output.0")
	other.name, other.Start, other.priority = "other", "2", 10
	f.putTask(other)
	f.undo()
	expect(map[string]int{"irq/30-virtio0-input.0": 50, "napi/eth0-8193": 0, "irq/40-virtio1-req.0": 50, "other": 10})
	f.holds(map[string]string{irqList(31): "0-3"})
}

func TestWhatTheHardwareLacksIsNoFailure(t *testing.T) {
	f := newFake(t, 2, 1, "1")
	f.rejects[irqList(101)], f.rejects[netDir+"eth0/threaded"], f.leastDelay = unix.EIO, unix.EOPNOTSUPP, 1
	delete(f.drivers["eth0"], unix.ETHTOOL_GEEE)
	if changes := f.tune(testPlan); checksWith(changes, Failed) != nil || !slices.Contains(checksWith(changes, Refused), "NIC coalescing") {
		t.Errorf("got %v", changes)
	}
	f.expect(testPlan, "other IRQ CPUs", Note, "0-1 (IRQ 40); 1 (IRQ 101)", "the kernel places")
	f.expect(testPlan, "NIC coalescing", Note, "rx-usecs 1 rx-frames 1 adaptive-rx 0", "driver")
	f.expect(testPlan, "NIC EEE", NotApplicable, "not offered by the driver", "")

	// A NIC that rounded is left in peace, and one that refused is asked again.
	clear(f.rejects)
	f.leastDelay = 0
	if got := checksWith(f.tune(testPlan), Changed); !slices.Equal(got, []string{"other IRQ CPUs", "threaded NAPI", "NAPI CPUs", "NAPI priority"}) {
		t.Errorf("changed %v", got)
	}
}

func TestAFailureStopsNothingElseAndIsTriedAgain(t *testing.T) {
	f := newFake(t, 2, 1, "1")
	before := f.snapshot()
	f.rejects[workMask] = unix.EROFS
	if got := checksWith(f.tune(testPlan), Failed); !slices.Equal(got, []string{"unbound workqueues"}) {
		t.Errorf("failed: %v", got)
	}
	f.expect(testPlan, "unbound workqueues", Fix, "0-1", "sqlbus tune")
	f.rejects[thp] = unix.EBUSY
	if got := checksWith(f.undo(), Failed); !slices.Equal(got, []string{"huge pages"}) {
		t.Errorf("failed to undo: %v", got)
	}
	clear(f.rejects)
	f.undo()
	f.holds(before)
}

func TestNothingChangesWithoutARecord(t *testing.T) {
	for name, text := range map[string]string{recordFile: "{", recordFile + ".new/in the way": "", "/run": ""} {
		f := newFake(t, 2, 1, "1")
		f.put(name, text)
		before := f.snapshot()
		if _, err := f.Tune(testPlan, false); err == nil || !maps.Equal(f.snapshot(), before) {
			t.Errorf("with %s, got %v or a change", name, err)
		}
	}
}

func TestAnotherBootsRecordIsNotUndone(t *testing.T) {
	f := newFake(t, 2, 1, "1")
	f.tune(testPlan)
	f.put(bootID, "second")
	if changes := f.undo(); len(changes) > 0 {
		t.Errorf("undid %v", changes)
	}
}

func TestUndoPassesOverWhatIsGone(t *testing.T) {
	f := newFake(t, 2, 1, "1")
	f.tune(testPlan)
	must(t, os.RemoveAll(f.path("/proc/irq/30")))
	if got := checksWith(f.undo(), Failed); got != nil {
		t.Errorf("failed: %v", got)
	}
}

func TestThrottlingIsNeverLiftedAndReturnsToALoneCPU(t *testing.T) {
	for _, c := range []struct {
		cpus          int
		before, after string
	}{{1, "-1", "950000"}, {1, "1000000", "950000"}, {1, "980000", "980000"}, {2, "-1", "-1"}, {2, "950000", "950000"}, {2, "500000", "950000"}} {
		f := newFake(t, c.cpus, 1, "")
		f.put(rtLimit, c.before)
		f.tune(testPlan)
		f.holds(map[string]string{rtLimit: c.after})
	}
}

func TestMergedSlabCachesAreTunedOnce(t *testing.T) {
	const shared = "/sys/kernel/slab/:0000064"
	f := newFake(t, 2, 1, "1")
	f.put(shared+"/cpu_partial", "120")
	f.link("/sys/kernel/slab/dentry", ":0000064")
	f.tune(testPlan)
	f.holds(map[string]string{shared + "/cpu_partial": "0"})
	f.undo()
	f.holds(map[string]string{shared + "/cpu_partial": "120"})
}

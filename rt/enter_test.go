package rt_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/rt"
)

func read(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	must(t, err)
	return string(text)
}

func status(t *testing.T, proc, key string) string {
	t.Helper()
	return regexp.MustCompile(key + `:\s+(\S+)`).FindStringSubmatch(read(t, proc+"/status"))[1]
}

func expectThreads(t *testing.T, proc string, policy, priority, cpu int) {
	t.Helper()
	tasks, err := filepath.Glob(proc + "/task/*")
	must(t, err)
	if len(tasks) < 8 {
		t.Errorf("the child has only %d threads", len(tasks))
	}
	for _, task := range tasks {
		_, stat, _ := strings.Cut(read(t, task+"/stat"), ") ")
		fields := strings.Fields(stat) // from the third of proc_pid_stat(5)
		got := fmt.Sprint(fields[41-3], " ", fields[40-3], " ", status(t, task, "Cpus_allowed_list"))
		if want := fmt.Sprint(policy, priority, cpu); got != want {
			t.Errorf("%s has policy, priority and CPUs %s, want %s", task, got, want)
		}
	}
}

func oneCPU() []int { return rt.DefaultCPUs()[:1] }

func TestEnterTakesEveryThread(t *testing.T) {
	needPrivileges(t)
	cpus := oneCPU()
	r, proc := start(t, job{Options: []rt.Options{{Priority: 10, CPUs: cpus, Required: true}}})
	want := rt.Grant{Policy: "fifo", Priority: 10, CPUs: cpus, MemoryLocked: true, LatencyHeld: true}
	if !reflect.DeepEqual(r.Grant, want) || r.Error != "" || r.MaxProcs != 1 || r.Grant.Advice() != "" {
		t.Errorf("got %+v, want %+v", r, want)
	}
	expectThreads(t, proc, unix.SCHED_FIFO, 10, cpus[0])
	if status(t, proc, "VmLck") == "0" {
		t.Error("no memory is locked")
	}
	descriptors, _ := filepath.Glob(proc + "/fd/*")
	if !slices.ContainsFunc(descriptors, func(fd string) bool {
		file, _ := os.Readlink(fd)
		return file == "/dev/cpu_dma_latency"
	}) {
		t.Error("the latency request is not held")
	}
}

func TestPriorityZeroIsNormalScheduling(t *testing.T) {
	needPrivileges(t)
	cpus := oneCPU()
	r, proc := start(t, job{Options: []rt.Options{{Priority: 10}, {CPUs: cpus}}})
	want := rt.Grant{Policy: "normal", CPUs: cpus, MemoryLocked: true, LatencyHeld: true}
	if !reflect.DeepEqual(r.Grant, want) {
		t.Errorf("got %+v, want %+v", r.Grant, want)
	}
	expectThreads(t, proc, unix.SCHED_NORMAL, 0, cpus[0])
}

func TestWithoutPrivilegesItRunsAndAdvises(t *testing.T) {
	cpus := oneCPU()
	r, proc := start(t, job{Options: []rt.Options{{Priority: 10, CPUs: cpus}}, Unprivileged: true})
	if g := r.Grant; r.Error != "" || g.Policy != "normal" || g.Priority != 0 || g.MemoryLocked {
		t.Errorf("got %+v", r)
	}
	expectThreads(t, proc, unix.SCHED_NORMAL, 0, cpus[0])
	for _, want := range []string{"SCHED_FIFO priority 10", "CAP_SYS_NICE", "locked memory", "CAP_IPC_LOCK"} {
		if !strings.Contains(r.Grant.Advice(), want) {
			t.Errorf("the advice lacks %q:\n%s", want, r.Grant.Advice())
		}
	}
}

func TestRequiredRefusesWithTheAdvice(t *testing.T) {
	r, _ := start(t, job{Options: []rt.Options{{Priority: 10, Required: true}}, Unprivileged: true})
	if advice := r.Grant.Advice(); advice == "" || !strings.Contains(r.Error, advice) {
		t.Errorf("got %+v", r)
	}
}

func TestHeapAndStackArePrefaulted(t *testing.T) {
	r, _ := start(t, job{Options: []rt.Options{{}}})
	// The child touches over 270 pages, and the runtime a few of its own.
	if r.Faults > 20 {
		t.Errorf("%d page faults", r.Faults)
	}
}

func TestImpossibleOptionsAreErrors(t *testing.T) {
	for want, o := range map[string]rt.Options{
		"CPU 4096 does not exist": {CPUs: []int{oneCPU()[0], 4096}},
		"CPU -1 does not exist":   {CPUs: []int{-1}},
		"priority 100":            {Priority: 100},
	} {
		if r, _ := start(t, job{Options: []rt.Options{o}}); !strings.Contains(r.Error, want) {
			t.Errorf("got %q, want %q", r.Error, want)
		}
	}
}

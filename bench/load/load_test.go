package load

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"pgregory.net/rapid"

	"github.com/sqlbusrt/sqlbusrt/bench/worker"
	"github.com/sqlbusrt/sqlbusrt/netio/nettest"
)

func TestMain(m *testing.M) {
	if os.Getenv("LOAD_TEST_WORKER") == "" {
		m.Run()
	} else if worker.Serve(context.Background(), os.Stdin, os.Stdout, Run) != nil {
		os.Exit(1)
	}
}

type running struct {
	*worker.Process
	cmd *exec.Cmd
	dir string
}

func start(t *testing.T, name string) running {
	nettest.Need(t, "the load's programs", Check(name))
	host, _ := nettest.Hosts(t)
	r := running{cmd: exec.Command(os.Args[0]), dir: t.TempDir()}
	r.cmd.Env = append(os.Environ(), "LOAD_TEST_WORKER=1")
	var err error
	if r.Process, err = worker.Start(r.cmd, host.Start, worker.Task{CPU: -1, Load: name, Dir: r.dir}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = r.Stop() })
	select {
	case <-r.Prepared():
		r.Go()
	case <-r.Done():
		t.Fatal(r.Stop())
	}
	return r
}

// programs finds the load's processes by their working folder, and returns their names by process id.
func (r running) programs() map[int]string {
	found := map[int]string{}
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if target, _ := os.Readlink(link); strings.HasPrefix(target, r.dir) {
			pid, _ := strconv.Atoi(strings.Split(link, "/")[2])
			name, _ := os.ReadFile(filepath.Join(filepath.Dir(link), "comm"))
			found[pid] = strings.TrimSpace(string(name))
		}
	}
	return found
}

func (r running) signal(t *testing.T, name string, signal syscall.Signal) {
	hits := 0
	for pid, program := range r.programs() {
		if program == name && syscall.Kill(pid, signal) == nil {
			hits++
		}
	}
	if hits == 0 {
		t.Fatalf("no %s among %v", name, r.programs())
	}
}

func TestAllWorksAndLeavesNothing(t *testing.T) {
	r := start(t, "all")
	r.signal(t, "stress-ng", syscall.SIGSTOP)
	if _, err := r.Stop(); err != nil {
		t.Error(err)
	}
	if files, _ := os.ReadDir(r.dir); len(files) > 0 || len(r.programs()) > 0 {
		t.Errorf("left %v and %v", files, r.programs())
	}
}

func TestAKilledWorkerTakesTheLoadWithIt(t *testing.T) {
	r := start(t, "cpu")
	r.signal(t, "stress-ng", syscall.SIGSTOP)
	if err := r.cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	for limit := time.Now().Add(time.Minute); len(r.programs()) > 0; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatalf("left %v", r.programs())
		}
	}
}

func TestAProgramThatDiesIsAnError(t *testing.T) {
	r := start(t, "cpu")
	r.signal(t, "stress-ng", syscall.SIGKILL)
	<-r.Done()
	if _, err := r.Stop(); err == nil || !strings.Contains(err.Error(), "stress-ng ended early") {
		t.Errorf("got %v", err)
	}
}

func TestNoneRunsNothing(t *testing.T) {
	r := start(t, "none")
	programs := r.programs()
	if _, err := r.Stop(); err != nil || len(programs) > 0 || Commands("none") != nil {
		t.Errorf("got %v and %v", err, programs)
	}
}

func TestCheckSaysWhatIsWrong(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for name, want := range map[string]string{"disk": "none, cpu, io", "net": "package rt-tests", "io": "package stress-ng"} {
		if err := Check(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}

func TestALoadTakesABoundedShare(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cpus := rapid.IntRange(1, 512).Draw(t, "cpus")
		total := int64(cpus) * rapid.Int64Range(512*mib, 16<<30).Draw(t, "memory for each")
		var memory, disk int64
		for _, j := range plan("all", cpus, total) {
			memory, disk = memory+j.memory, disk+j.disk
		}
		if memory > total/3+8*mib || disk > 160*mib {
			t.Fatalf("takes %d bytes of memory and %d of disk", memory, disk)
		}
	})
	// Two kernels leave slightly different amounts.
	if !slices.Equal(plan("all", 1, 1900*mib), plan("all", 1, 1990*mib)) {
		t.Error("the load differs between boots")
	}
}

func TestALoadWithoutRoomIsRefused(t *testing.T) {
	for want, j := range map[string]job{"of memory": {memory: 1 << 60}, "wants twice": {disk: 1 << 60}} {
		if err := checkRoom([]job{j}, t.TempDir()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if err := checkRoom(nil, filepath.Join(t.TempDir(), "absent")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestAControlGroupLimitsMemory(t *testing.T) {
	total, available := memoryOf(fstest.MapFS{
		"proc/meminfo":                 {Data: []byte("MemTotal:  8000 kB\nMemAvailable:  6000 kB\n")},
		"proc/self/cgroup":             {Data: []byte("0::/a/b\n")},
		"sys/fs/cgroup/a/b/memory.max": {Data: []byte("max\n")},
		"sys/fs/cgroup/a/memory.max":   {Data: []byte("5000\n")},
		"sys/fs/cgroup/a/memory.stat":  {Data: []byte("anon 1000\nfile 3000\n")},
	})
	if total != 5000 || available != 4000 {
		t.Errorf("got %d and %d", total, available)
	}
}

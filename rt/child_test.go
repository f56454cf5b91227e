package rt_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"runtime/metrics"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/netio/nettest"
	"github.com/sqlbusrt/sqlbusrt/rt"
)

// Enter cannot be undone, so each test runs it in a child: this binary, with a job in its environment.
const jobVariable = "RT_TEST_JOB"

type job struct {
	// Enter is called with each in turn.
	Options      []rt.Options
	Unprivileged bool
}

type report struct {
	Grant    rt.Grant
	Error    string
	MaxProcs int
	Faults   int64 // in first using some heap and stack after Enter
}

func TestMain(m *testing.M) {
	if text := os.Getenv(jobVariable); text != "" {
		if err := runJob(text); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}

func runJob(text string) (err error) {
	var j job
	if err := json.Unmarshal([]byte(text), &j); err != nil {
		return err
	}
	if j.Unprivileged {
		if err := dropPrivileges(); err != nil {
			return err
		}
	}
	addThreads()
	rt.CollectOnlyAbove(64 << 20)
	var r report
	for _, o := range j.Options {
		if r.Grant, err = rt.Enter(o); err != nil {
			r.Error = err.Error()
		}
	}
	r.MaxProcs = runtime.GOMAXPROCS(0)
	r.Faults = faultsIn(func() {
		useStack(64)
		sink = bytes.Repeat([]byte{1}, 1<<20)
	})
	addThreads()
	sink = make([]byte, 128<<20) // This is fatal if future mappings are locked under a limit.
	if err := json.NewEncoder(os.Stdout).Encode(r); err != nil {
		return err
	}
	_, _ = os.Stdin.Read(make([]byte, 1)) // The parent looks at /proc meanwhile.
	return nil
}

var sink []byte

func dropPrivileges() error {
	const nobody = 65534
	var memlock unix.Rlimit
	err := unix.Getrlimit(unix.RLIMIT_MEMLOCK, &memlock)
	memlock.Max = min(memlock.Max, 8<<20)
	memlock.Cur = memlock.Max
	err = errors.Join(err, unix.Setrlimit(unix.RLIMIT_MEMLOCK, &memlock), unix.Setrlimit(unix.RLIMIT_RTPRIO, &unix.Rlimit{}))
	if os.Geteuid() == 0 {
		err = errors.Join(err, syscall.Setgroups(nil), syscall.Setgid(nobody), syscall.Setuid(nobody))
	}
	return err
}

func addThreads() {
	for range 4 {
		locked := make(chan struct{})
		go func() {
			runtime.LockOSThread()
			close(locked)
			time.Sleep(time.Hour)
		}()
		<-locked
	}
}

//go:noinline
func useStack(kibibytes int) byte {
	var frame [1024]byte
	if kibibytes > 0 {
		frame[kibibytes] = useStack(kibibytes - 1)
	}
	return frame[len(frame)-1-kibibytes]
}

func faultsIn(f func()) int64 {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var before, after unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_THREAD, &before)
	f()
	_ = unix.Getrusage(unix.RUSAGE_THREAD, &after)
	return after.Minflt + after.Majflt - before.Minflt - before.Majflt
}

func collections() uint64 {
	sample := []metrics.Sample{{Name: "/gc/cycles/total:gc-cycles"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start returns the report and the /proc folder of a child that lives until the test ends.
func start(t *testing.T, j job) (r report, proc string) {
	t.Helper()
	text, err := json.Marshal(j)
	must(t, err)
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	cmd := exec.CommandContext(ctx, "/proc/self/exe")
	cmd.Env = append(os.Environ(), jobVariable+"="+string(text))
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	in, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		defer cancel()
		if err := errors.Join(in.Close(), cmd.Wait()); err != nil || stderr.Len() > 0 {
			t.Errorf("the child ended with %v and printed %q", err, &stderr)
		}
	})
	must(t, json.NewDecoder(out).Decode(&r))
	return r, fmt.Sprint("/proc/", cmd.Process.Pid)
}

// needPrivileges asks the kernel and not Enter, so that a fault in Enter cannot cause a skip.
func needPrivileges(t *testing.T) {
	var sets [2]unix.CapUserData
	must(t, unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]))
	var err error
	if sets[0].Effective&(1<<unix.CAP_IPC_LOCK) == 0 {
		err = unix.EPERM
	}
	nettest.Need(t, "CAP_IPC_LOCK", err)
	nettest.Need(t, "SCHED_FIFO", exec.CommandContext(t.Context(), "chrt", "--fifo", "10", "true").Run())
	nettest.Need(t, "/dev/cpu_dma_latency", unix.Access("/dev/cpu_dma_latency", unix.R_OK|unix.W_OK))
}

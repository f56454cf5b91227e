package rt_test

import (
	"bytes"
	"os"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/rt"
)

func TestNowIsTheKernelsMonotonicClock(t *testing.T) {
	var kernel unix.Timespec
	before := rt.Now()
	must(t, unix.ClockGettime(unix.CLOCK_MONOTONIC, &kernel))
	if got, after := time.Duration(kernel.Nano()), rt.Now(); got < before || got > after {
		t.Errorf("the kernel says %d, between readings of %d and %d", got, before, after)
	}
}

func TestSleepUntilIsNeverEarly(t *testing.T) {
	var done atomic.Bool
	defer done.Store(true)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	go func(tid int) {
		for ; !done.Load(); time.Sleep(100 * time.Microsecond) {
			_ = unix.Tgkill(os.Getpid(), tid, unix.SIGURG)
		}
	}(unix.Gettid())
	for _, d := range []time.Duration{-time.Hour, 0, 2 * time.Millisecond, 10 * time.Millisecond} {
		until := rt.Now() + d
		rt.SleepUntil(until)
		if early := until - rt.Now(); early > 0 {
			t.Errorf("a sleep of %s ended %s early", d, early)
		}
	}
}

func TestOtherGoroutinesGetATurn(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for name, pause := range map[string]func(){"Yield": rt.Yield, "SleepUntil": func() { rt.SleepUntil(0) }} {
		var ran atomic.Bool
		go ran.Store(true)
		// The scheduler now and then resumes the caller first.
		for range 3 {
			pause()
		}
		if !ran.Load() {
			t.Errorf("%s let nothing run", name)
		}
		if n := testing.AllocsPerRun(100, pause); n != 0 {
			t.Errorf("%s allocates %v times", name, n)
		}
	}
}

func TestPrefaultKeepsSharedContents(t *testing.T) {
	want := bytes.Repeat([]byte("ring"), 1<<20)
	fd, err := unix.MemfdCreate("ring", unix.MFD_CLOEXEC)
	must(t, err)
	defer func() { _ = unix.Close(fd) }()
	_, err = unix.Write(fd, want)
	must(t, err)
	for _, protection := range []int{unix.PROT_READ, unix.PROT_READ | unix.PROT_WRITE} {
		shared, err := unix.Mmap(fd, 0, len(want), protection, unix.MAP_SHARED)
		must(t, err)
		rt.Prefault(nil)
		rt.Prefault(shared[1:])
		var same bool
		if faults := faultsIn(func() { same = bytes.Equal(shared, want) }); faults > 8 || !same {
			t.Errorf("protection %d: %d faults, contents kept: %v", protection, faults, same)
		}
		must(t, unix.Munmap(shared))
	}
}

func TestCollectOnlyAbove(t *testing.T) {
	// As after Enter. With more processors, the loop below can outrun a collection that has begun.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	defer rt.CollectOnlyAbove(1<<63 - 1)
	collectionsFor := func(mebibytes int) uint64 {
		before := collections()
		for range mebibytes * 16 {
			sink = make([]byte, 64<<10)
			runtime.Gosched()
		}
		return collections() - before
	}
	debug.FreeOSMemory()
	rt.CollectOnlyAbove(64 << 20)
	if n := collectionsFor(32); n != 0 {
		t.Errorf("%d collections below the threshold", n)
	}
	if n := collectionsFor(128); n == 0 {
		t.Error("no collection above the threshold")
	}
	live := make([]byte, 96<<20)
	if n := collectionsFor(256); n > 50 {
		t.Errorf("%d collections with live data above the threshold", n)
	}
	runtime.KeepAlive(live)
}

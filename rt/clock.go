package rt

import (
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// timerMargin is the part of a sleep that is not left to Go's timers, which can be a millisecond late.
const timerMargin = 3 * time.Millisecond

// The time package hides this clock's origin, which the kernel's absolute sleeps and eBPF's stamps need.
//
//go:linkname nanotime runtime.nanotime
func nanotime() int64

// Now reads CLOCK_MONOTONIC without a system call. All processes on a machine share this clock.
func Now() time.Duration { return time.Duration(nanotime()) }

// SleepUntil returns when Now has reached t. Other goroutines get their turn first; for the last 3 ms the caller
// keeps its thread and processor, so that the kernel wakes it directly and nothing can be in its way.
func SleepUntil(t time.Duration) {
	if now := Now(); t > now+timerMargin {
		time.Sleep(t - now - timerMargin)
	}
	until := unix.NsecToTimespec(int64(t))
	// A signal ends the sleep early, and may be the runtime asking for the processor.
	for runtime.Gosched(); Now() < t; {
		_, _, errno := unix.RawSyscall6(unix.SYS_CLOCK_NANOSLEEP, unix.CLOCK_MONOTONIC, unix.TIMER_ABSTIME,
			uintptr(unsafe.Pointer(&until)), 0, 0, 0)
		if errno != 0 {
			runtime.Gosched()
		}
	}
}

// Yield lets other goroutines run, and then other threads of the same priority, the runtime's own among them.
// A polling loop must call it regularly.
func Yield() {
	runtime.Gosched()
	_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
}

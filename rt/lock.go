package rt

import (
	"errors"
	"fmt"
	"os"
	"regexp"

	"golang.org/x/sys/unix"
)

const latencyDevice = "/dev/cpu_dma_latency"

// latencyRequest lasts for as long as the file is open, so it is kept until the process ends.
var latencyRequest *os.File

func (g *Grant) lockMemory() {
	err := checkLockLimit()
	if err == nil {
		// Without ONFAULT the runtime's sparse tables, some 70 MiB, would become resident.
		err = unix.Mlockall(unix.MCL_CURRENT | unix.MCL_FUTURE | unix.MCL_ONFAULT)
	}
	status, _ := os.ReadFile("/proc/self/status")
	if g.MemoryLocked = err == nil && regexp.MustCompile(`VmLck:\s+[1-9]`).Match(status); !g.MemoryLocked {
		g.miss("locked memory", err, "grant CAP_IPC_LOCK, or make the memlock limit unlimited "+
			"(LimitMEMLOCK=infinity in a systemd unit, or /etc/security/limits.conf)")
	}
}

// checkLockLimit fails if a limit binds this process, because the runtime dies when a later mapping exceeds it.
// It tries to lock more than the limit, since CAP_IPC_LOCK shows in a user namespace without counting there.
func checkLockLimit() error {
	limit := raiseLimit(unix.RLIMIT_MEMLOCK)
	if limit == unix.RLIM_INFINITY {
		return nil
	}
	probe, err := unix.Mmap(-1, 0, int(limit)+os.Getpagesize(), unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err == nil {
		const onFault = 1 // MLOCK_ONFAULT
		if _, _, errno := unix.Syscall(unix.SYS_MLOCK2, address(probe), uintptr(len(probe)), onFault); errno != 0 {
			err = errno
		}
		_ = unix.Munmap(probe)
	}
	if err != nil {
		return fmt.Errorf("the limit is %d KiB", limit>>10)
	}
	return nil
}

func (g *Grant) holdLatency() {
	const what = "a CPU wake-up latency of 0"
	err := requestZeroLatency()
	switch {
	case err == nil:
		g.LatencyHeld = true
	case errors.Is(err, os.ErrNotExist):
		g.miss(what, err, "pass the device into the container, or use a kernel with CONFIG_CPU_IDLE")
	default:
		g.miss(what, err, "let this user read and write the device "+
			`(a udev rule such as KERNEL=="cpu_dma_latency", GROUP="sqlbus", MODE="0660")`)
	}
}

func requestZeroLatency() (err error) {
	if latencyRequest == nil {
		if latencyRequest, err = os.OpenFile(latencyDevice, os.O_RDWR, 0); err != nil {
			return err
		}
	}
	var microseconds [4]byte
	if _, err := latencyRequest.Write(microseconds[:]); err != nil {
		return err
	}
	if _, err := latencyRequest.ReadAt(microseconds[:], 0); err != nil {
		return err
	}
	if microseconds != [4]byte{} {
		return errors.New(latencyDevice + " does not read back as 0")
	}
	return nil
}

package rt

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	heapReserve  = 4 << 20
	stackReserve = 120 << 10 // a larger variable would be moved to the heap
	// bssReserve bounds the zeroed globals that are prefaulted. Go's crypto adds 32 MiB that it hardly ever uses.
	bssReserve = 1 << 20
)

// Prefault makes the pages of b resident, and writable if their mapping is, so that using them takes no page
// fault. It does not write to them, so other processes may be using them meanwhile. Before Linux 5.14 it spares
// only the faults of reading.
func Prefault(b []byte) {
	start := address(b)
	if len(b) == 0 || populate(start, start+uintptr(len(b)), unix.MADV_POPULATE_WRITE) {
		return
	}
	sum := b[len(b)-1]
	for i := 0; i < len(b); i += os.Getpagesize() {
		sum += b[i]
	}
	runtime.KeepAlive(sum)
}

func address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

func populate(start, end, advice uintptr) bool {
	start &^= uintptr(os.Getpagesize() - 1)
	_, _, errno := unix.Syscall(unix.SYS_MADVISE, start, end-start, advice)
	return errno == 0
}

// prefaultProcess covers code, data, the heap as it stands, and room for the heap and this stack to grow.
func prefaultProcess() {
	reserve := make([]byte, heapReserve)
	Prefault(reserve)
	prefaultMappings(address(reserve))
	runtime.GC() // This hands the reserve back to the allocator, still resident.
	growStack(0)
}

func prefaultMappings(heap uintptr) {
	maps, _ := os.ReadFile("/proc/self/maps")
	program, _ := os.Executable()
	var dataEnd uintptr
	for line := range strings.Lines(string(maps)) {
		var start, end uintptr
		var mode string
		if _, err := fmt.Sscanf(line, "%x-%x %s", &start, &end, &mode); err != nil {
			continue
		}
		inProgram, writable := program != "" && strings.Contains(line, program), mode == "rw-p"
		switch {
		case inProgram && writable:
			populate(start, end, unix.MADV_POPULATE_WRITE)
			dataEnd = end
		case inProgram, mode == "r-xp":
			populate(start, end, unix.MADV_POPULATE_READ)
		case writable && start <= heap && heap < end:
			populate(start, end, unix.MADV_POPULATE_WRITE)
		case writable && start == dataEnd:
			populate(start, min(end, start+bssReserve), unix.MADV_POPULATE_WRITE)
		}
	}
}

// growStack takes an index so that the compiler has to keep, and clear, the whole frame.
//
//go:noinline
func growStack(i int) byte {
	var frame [stackReserve]byte
	frame[i] = 1
	return frame[stackReserve-1-i]
}

package ingest

import (
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/netio/rtps"
	"github.com/sqlbusrt/sqlbusrt/rt"
)

const busyLimit = 20 * time.Millisecond

// poller waits for input. While samples are coming it hides its waits from Go's scheduler, which would
// otherwise wake two more threads to take the P away each time. Once they stop it waits in the open, so that
// the runtime can sleep too.
type poller struct {
	busy bool
}

func (p *poller) poll(fds []unix.PollFd, deadline rtps.Time) error {
	wait := max(0, deadline-rt.Now())
	var ready uintptr
	var errno unix.Errno
	if p.busy {
		limit := unix.NsecToTimespec(int64(min(wait, busyLimit)))
		ready, _, errno = unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&fds[0])), uintptr(len(fds)), uintptr(unsafe.Pointer(&limit)), 0, 0, 0)
	} else {
		limit := unix.NsecToTimespec(int64(min(wait, time.Hour)))
		ready, _, errno = unix.Syscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&fds[0])), uintptr(len(fds)), uintptr(unsafe.Pointer(&limit)), 0, 0, 0)
	}
	if p.busy = errno == 0 && ready > 0; errno != 0 && errno != unix.EINTR {
		return os.NewSyscallError("ppoll", errno)
	}
	return nil
}

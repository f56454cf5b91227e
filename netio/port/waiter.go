package port

import (
	"os"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// waiter parks a goroutine until one of its sockets has input.
//
// Go's poller watches a descriptor for ever and in both directions, so it would wake an idle thread for every
// datagram sent or received, even while the port is being polled. It is therefore given only a private epoll
// descriptor, in which each socket is armed for one event at a time.
type waiter struct {
	file   *os.File
	conn   syscall.RawConn
	check  func(epoll uintptr) bool // w.poll, bound once so that wait allocates nothing
	inputs []watchedInput
	events []unix.EpollEvent

	interrupted atomic.Bool
}

type watchedInput struct {
	fd    int
	event unix.EpollEvent
	armed bool
	seen  atomic.Bool
}

func newWaiter(fds []int) (*waiter, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	err = unix.SetNonblock(epoll, true) // This is what makes NewFile give it to the poller.
	w := &waiter{
		file:   os.NewFile(uintptr(epoll), "epoll"),
		inputs: make([]watchedInput, len(fds)),
		events: make([]unix.EpollEvent, len(fds)),
	}
	w.check = w.poll
	for i := 0; i < len(fds) && err == nil; i++ {
		w.inputs[i].fd = fds[i]
		w.inputs[i].event = unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLONESHOT, Fd: int32(i)}
		err = unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, fds[i], &unix.EpollEvent{Events: unix.EPOLLONESHOT, Fd: int32(i)})
	}
	if err == nil {
		w.conn, err = w.file.SyscallConn()
	}
	if err != nil {
		_ = w.Close()
		return nil, os.NewSyscallError("epoll", err)
	}
	return w, nil
}

func (w *waiter) wait() {
	if w.conn.Read(w.check) != nil {
		// An interrupt that comes between these two lines has ended this wait too.
		_ = w.file.SetReadDeadline(time.Time{})
		w.interrupted.Store(false)
	}
}

// poll arms the sockets and reports whether any has input.
func (w *waiter) poll(epoll uintptr) bool {
	for i := range w.inputs {
		if in := &w.inputs[i]; !in.armed {
			in.armed = unix.EpollCtl(int(epoll), unix.EPOLL_CTL_MOD, in.fd, &in.event) == nil
		}
	}
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, epoll,
		uintptr(unsafe.Pointer(&w.events[0])), uintptr(len(w.events)), 0, 0, 0)
	if errno != 0 {
		return true
	}
	for _, event := range w.events[:n] {
		w.inputs[event.Fd].armed = false
		w.inputs[event.Fd].seen.Store(true)
	}
	return n > 0
}

// sawInput reports whether a wait has found socket i readable since the last call.
func (w *waiter) sawInput(i int) bool {
	seen := &w.inputs[i].seen
	return seen.Load() && seen.Swap(false)
}

// interrupt uses a deadline in the past, which readies the goroutine without a trip through the kernel.
func (w *waiter) interrupt() {
	if !w.interrupted.Swap(true) {
		_ = w.file.SetReadDeadline(time.Unix(1, 0))
	}
}

// Close returns once no wait is using the sockets.
func (w *waiter) Close() error { return w.file.Close() }

package port

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// pollingAfter is how many receives without a wait show that the port is being polled.
const pollingAfter = 64

// waiter parks a goroutine until one of its sockets has input.
//
// Go's poller watches a descriptor for ever and in both directions, so it would wake an idle thread for every
// datagram sent or received, even while the port is being polled. It is therefore given only a private epoll
// descriptor. That watches the sockets for input alone, from the first wait until polling takes over.
type waiter struct {
	epoll int
	file  *os.File
	conn  syscall.RawConn
	check func(uintptr) bool // w.ready, bound once so that wait allocates nothing
	fds   []int

	mu       sync.Mutex // held throughout a wait
	watching bool
	parked   bool
	events   []unix.EpollEvent

	receives    atomic.Uint32 // since the last wait
	seen        atomic.Uint32 // a bit for each socket that a wait found readable, and woken
	interrupted atomic.Bool
}

// woken says that a wait parked, so that what it woke for has only just arrived.
const woken = 1 << 31

func newWaiter(fds []int) (*waiter, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	err = unix.SetNonblock(epoll, true) // This is what makes NewFile give it to the poller.
	w := &waiter{epoll: epoll, file: os.NewFile(uintptr(epoll), "epoll"), fds: fds, events: make([]unix.EpollEvent, len(fds))}
	w.check = w.ready
	if err == nil {
		err = w.file.SetReadDeadline(time.Time{}) // This fails if the poller did not take it.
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
	w.mu.Lock()
	defer w.mu.Unlock()
	w.parked = false
	if w.conn.Read(w.check) != nil {
		// An interrupt that comes between these two lines has ended this wait too.
		_ = w.file.SetReadDeadline(time.Time{})
		w.interrupted.Store(false)
	}
	w.receives.Store(0)
}

// ready is asked before parking and after. Afterwards it does not spend a system call on which socket has
// input: if that is not the main one, the next wait finds it.
func (w *waiter) ready(uintptr) bool {
	if w.parked {
		w.seen.Or(woken)
		return true
	}
	if !w.watching {
		if w.watching = w.control(unix.EPOLL_CTL_ADD); !w.watching {
			return true // Polling is better than never waking.
		}
	}
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(w.epoll),
		uintptr(unsafe.Pointer(&w.events[0])), uintptr(len(w.events)), 0, 0, 0)
	if errno != 0 {
		return true
	}
	for _, event := range w.events[:n] {
		w.seen.Or(1 << event.Fd)
	}
	w.parked = n == 0
	return n > 0
}

// control adds or removes every socket, and reports whether all are then as asked.
func (w *waiter) control(operation int) bool {
	ok := true
	for i, fd := range w.fds {
		err := unix.EpollCtl(w.epoll, operation, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(i)})
		ok = ok && (err == nil || errors.Is(err, unix.EEXIST))
	}
	return ok
}

// receiving must be called by each Receive, and never after Close. It returns what waits have seen since the
// last call.
func (w *waiter) receiving() (seen uint32) {
	if w.receives.Add(1) == pollingAfter && w.mu.TryLock() {
		if w.watching {
			w.control(unix.EPOLL_CTL_DEL)
			w.watching = false
		}
		w.mu.Unlock()
	}
	if w.seen.Load() == 0 {
		return 0
	}
	return w.seen.Swap(0)
}

// interrupt uses a deadline in the past, which readies the goroutine without a trip through the kernel.
func (w *waiter) interrupt() {
	if !w.interrupted.Swap(true) {
		_ = w.file.SetReadDeadline(time.Unix(1, 0))
	}
}

// Close returns once no wait is using the sockets.
func (w *waiter) Close() error { return w.file.Close() }

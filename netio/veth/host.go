package veth

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"

	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

// Host is one network namespace of a Pair.
type Host struct {
	// Interface and Addr are its end of the link.
	Interface string
	Addr      netip.Addr

	namespace netns.NsHandle
	mu        sync.RWMutex  // keeps namespace open while a thread enters it
	closed    chan struct{} // releases the threads that started commands
}

func newHost(name string, addr netip.Addr) (*Host, error) {
	h := &Host{Interface: name, Addr: addr, closed: make(chan struct{})}
	err := <-onSpareThread(func() (err error) {
		h.namespace, err = netns.New()
		return err
	}, nil)
	if err != nil {
		return nil, fmt.Errorf("make a network namespace (needs CAP_SYS_ADMIN): %w", err)
	}
	return h, nil
}

// Do runs f on a thread inside the namespace. Sockets that f opens stay there, whoever uses them afterwards;
// goroutines that f starts run outside it.
func (h *Host) Do(f func() error) error {
	return <-onSpareThread(h.inside(f), nil)
}

// Start starts cmd inside the namespace. Unless cmd has its own Pdeathsig, it is killed when the Pair is closed
// or this process dies.
func (h *Host) Start(cmd *exec.Cmd) error {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	if cmd.SysProcAttr.Pdeathsig == 0 {
		cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	}
	// The signal is sent when the starting thread ends, so that thread has to last as long as the host.
	return <-onSpareThread(h.inside(cmd.Start), h.closed)
}

func (h *Host) inside(f func() error) func() error {
	return func() error {
		if err := h.enter(); err != nil {
			return fmt.Errorf("enter the namespace of %s: %w", h.Addr, err)
		}
		return f()
	}
}

func (h *Host) enter() error {
	h.mu.RLock()
	defer h.mu.RUnlock()
	if !h.namespace.IsOpen() {
		return os.ErrClosed
	}
	return netns.Set(h.namespace)
}

func (h *Host) close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.namespace.IsOpen() {
		return nil
	}
	close(h.closed)
	return h.namespace.Close()
}

// onSpareThread runs f on a thread that then ends, so that no other goroutine inherits its namespace. If f
// succeeds and hold is not nil, the thread lasts until hold is closed. The result is nil if f leaves by
// runtime.Goexit, as a failing test does.
func onSpareThread(f func() error, hold <-chan struct{}) <-chan error {
	result := make(chan error, 1)
	go func() {
		defer close(result)
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() {
			// The main thread never ends, and /proc/self shows its namespace. Occupy it while another is found.
			defer runtime.UnlockOSThread()
			result <- <-onSpareThread(f, hold)
			return
		}
		err := f()
		result <- err
		if err == nil && hold != nil {
			<-hold
		}
	}()
	return result
}

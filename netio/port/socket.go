package port

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// socketBuffer is asked for in each direction. It rides out some 60 ms of a full gigabit link.
const socketBuffer = 8 << 20

// sockets is what the UDP and raw ports share. Its descriptors are unknown to Go's poller,
// so using one costs a system call and nothing else.
type sockets struct {
	addr          netip.AddrPort
	input         int
	receiveBuffer int
	waiter        *waiter

	// The locks are contended only by Close, which must not free a descriptor's number while it is in use.
	closed    atomic.Bool
	receiving sync.Mutex
	inbox     *inbox
	sending   sync.Mutex
	outbox    *outbox

	owned []io.Closer
}

// descriptor closes a bare file descriptor.
type descriptor int

func (d descriptor) Close() error { return unix.Close(int(d)) }

// option is an integer socket option.
type option struct{ level, name, value int }

// ownGroupsOnly stops a socket hearing every multicast group that any program on the host has joined.
var ownGroupsOnly = option{unix.IPPROTO_IP, unix.IP_MULTICAST_ALL, 0}

// open makes a socket that Close will close.
func (s *sockets) open(kind int, options ...option) (int, error) {
	fd, err := unix.Socket(unix.AF_INET, kind|unix.SOCK_CLOEXEC, unix.IPPROTO_UDP)
	if err != nil {
		return -1, os.NewSyscallError("socket", err)
	}
	s.owned = append(s.owned, descriptor(fd))
	for _, o := range options {
		if err := unix.SetsockoptInt(fd, o.level, o.name, o.value); err != nil {
			return -1, fmt.Errorf("set socket option %d of level %d: %w", o.name, o.level, err)
		}
	}
	// Each of these is an improvement that a kernel may lack or refuse.
	_ = unix.SetsockoptInt(fd, unix.IPPROTO_UDP, unix.UDP_GRO, 1)
	for _, size := range [][2]int{{unix.SO_RCVBUFFORCE, unix.SO_RCVBUF}, {unix.SO_SNDBUFFORCE, unix.SO_SNDBUF}} {
		if unix.SetsockoptInt(fd, unix.SOL_SOCKET, size[0], socketBuffer) != nil {
			_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, size[1], socketBuffer)
		}
	}
	return fd, nil
}

// bind returns the address that the socket really got.
func bind(fd int, addr netip.AddrPort) (netip.AddrPort, error) {
	ip, err := localIP(addr)
	if err != nil {
		return netip.AddrPort{}, err
	}
	if err := unix.Bind(fd, &unix.SockaddrInet4{Addr: ip.As4(), Port: int(addr.Port())}); err != nil {
		return netip.AddrPort{}, fmt.Errorf("bind %s: %w", netip.AddrPortFrom(ip, addr.Port()), err)
	}
	name, err := unix.Getsockname(fd)
	if err != nil {
		return netip.AddrPort{}, os.NewSyscallError("getsockname", err)
	}
	return netip.AddrPortFrom(ip, uint16(name.(*unix.SockaddrInet4).Port)), nil
}

// localIP is the IPv4 address to listen on, where none means every address.
func localIP(addr netip.AddrPort) (netip.Addr, error) {
	ip := addr.Addr().Unmap()
	if !ip.IsValid() {
		return netip.IPv4Unspecified(), nil
	}
	if !ip.Is4() {
		return ip, fmt.Errorf("listen on %s: only IPv4 is supported", addr)
	}
	return ip, nil
}

// start readies the port to send by output and to receive from inputs, of which the first is the main one.
func (s *sockets) start(output int, sendWait time.Duration, inputs ...int) error {
	s.input = inputs[0]
	size, err := unix.GetsockoptInt(s.input, unix.SOL_SOCKET, unix.SO_RCVBUF)
	if err != nil {
		return os.NewSyscallError("getsockopt", err)
	}
	s.receiveBuffer = size / 2 // The kernel reports double, the other half being for its bookkeeping.
	s.inbox = newInbox()
	s.outbox = newOutbox(output, sendWait, &s.closed)
	if s.waiter, err = newWaiter(inputs); err != nil {
		return err
	}
	// It is closed first, so that no Wait is still watching the sockets when they go.
	s.owned = append([]io.Closer{s.waiter}, s.owned...)
	return nil
}

// beginReceive empties the inbox and returns what waits have seen. The caller holds s.receiving.
func (s *sockets) beginReceive() (seen uint32, err error) {
	if s.closed.Load() {
		return 0, net.ErrClosed
	}
	seen = s.waiter.receiving()
	s.inbox.reset(seen&woken != 0)
	return seen, nil
}

// Send implements Port.
func (s *sockets) Send(batch []Datagram) error {
	s.sending.Lock()
	defer s.sending.Unlock()
	if s.closed.Load() {
		return net.ErrClosed
	}
	return s.outbox.send(batch)
}

// Wait implements Port.
func (s *sockets) Wait() { s.waiter.wait() }

// Interrupt implements Port.
func (s *sockets) Interrupt() { s.waiter.interrupt() }

// Addr implements Port.
func (s *sockets) Addr() netip.AddrPort { return s.addr }

// FD is the descriptor to poll for unicast input, for a caller that has its own loop in place of Wait.
// It is valid until Close.
func (s *sockets) FD() int { return s.input }

// ReceiveBuffer is the size in bytes that the kernel granted, in the unit of net.core.rmem_max.
func (s *sockets) ReceiveBuffer() int { return s.receiveBuffer }

// Close ends a Wait in progress, and makes Receive, Send and Close return net.ErrClosed.
func (s *sockets) Close() error {
	if s.closed.Swap(true) {
		return net.ErrClosed
	}
	s.receiving.Lock()
	defer s.receiving.Unlock()
	s.sending.Lock()
	defer s.sending.Unlock()
	var err error
	for _, c := range s.owned {
		err = errors.Join(err, c.Close())
	}
	return err
}

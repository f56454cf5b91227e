package peers

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sqlbusrt/sqlbusrt/bench/perf"
	"github.com/sqlbusrt/sqlbusrt/bench/role"
	"github.com/sqlbusrt/sqlbusrt/bench/worker"
	"github.com/sqlbusrt/sqlbusrt/rt"
)

const (
	// LargestDatagram is the most that UDP carries.
	LargestDatagram = 65507

	// A receive gives the rest of its process a turn this often.
	lookUpAfter = 100 * time.Millisecond
	lookUpEvery = 1024
)

// bareSocket is a UDP socket without Go's poller, so that nothing but the kernel is in its times.
type bareSocket struct {
	fd, port, flags, calls int
	buffer                 []byte
}

func newBareSocket(s *worker.Session) (*bareSocket, error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	b, timeout := &bareSocket{fd: fd, buffer: make([]byte, s.Size)}, unix.NsecToTimeval(int64(lookUpAfter))
	if s.Wait == perf.Poll {
		b.flags = unix.MSG_DONTWAIT
	}
	if err := errors.Join(unix.Bind(fd, address(s.Self, 0)), unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &timeout)); err != nil {
		return nil, err
	}
	bound, err := unix.Getsockname(fd)
	if err != nil {
		return nil, err
	}
	b.port = bound.(*unix.SockaddrInet4).Port
	return b, nil
}

func address(addr netip.Addr, port int) *unix.SockaddrInet4 {
	return &unix.SockaddrInet4{Addr: addr.As4(), Port: port}
}

func (b *bareSocket) call(number uintptr, flags int) unix.Errno {
	_, _, errno := unix.RawSyscall6(number, uintptr(b.fd), uintptr(unsafe.Pointer(&b.buffer[0])), uintptr(len(b.buffer)), uintptr(flags), 0, 0)
	return errno
}

func (b *bareSocket) send() error {
	if errno := b.call(unix.SYS_SENDTO, 0); errno != 0 {
		return fmt.Errorf("send: %w", errno)
	}
	return nil
}

func (b *bareSocket) receive(ctx context.Context) error {
	for {
		errno := b.call(unix.SYS_RECVFROM, b.flags)
		if b.calls++; b.calls%lookUpEvery == 0 || errno != 0 && b.flags == 0 {
			if rt.Yield(); ctx.Err() != nil {
				return context.Cause(ctx)
			}
		}
		switch errno {
		case 0:
			return nil
		case unix.EAGAIN, unix.EINTR:
		default:
			return fmt.Errorf("receive: %w", errno)
		}
	}
}

// SocketPing is role.Ping with a bare datagram, which nobody sends again if it is lost.
func SocketPing(ctx context.Context, s *worker.Session) error {
	b, err := newBareSocket(s)
	if err != nil {
		return err
	}
	// This first datagram only tells the echo whom to answer.
	if err := errors.Join(unix.Connect(b.fd, address(s.Other, s.Port)), b.send()); err != nil {
		return err
	}
	var sent uint64
	return role.TimeTrips(ctx, s, func(ctx context.Context) error {
		sent++
		binary.NativeEndian.PutUint64(b.buffer, sent)
		err := b.send()
		for answered := false; err == nil && !answered; answered = binary.NativeEndian.Uint64(b.buffer) == sent {
			err = b.receive(ctx)
		}
		return err
	})
}

// SocketEcho answers SocketPing, and nobody else.
func SocketEcho(ctx context.Context, s *worker.Session) error {
	b, err := newBareSocket(s)
	if err != nil {
		return err
	}
	if err := s.Begin(ctx, b.port); err != nil {
		return err
	}
	for connected := false; !connected && ctx.Err() == nil; {
		if _, from, _ := unix.Recvfrom(b.fd, b.buffer, 0); from != nil && from.(*unix.SockaddrInet4).Addr == s.Other.As4() {
			connected, err = true, unix.Connect(b.fd, from)
		}
	}
	for err == nil {
		if err = b.receive(ctx); err == nil {
			err = b.send()
		}
	}
	return err
}

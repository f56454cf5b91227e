package port

import (
	"encoding/binary"
	"net"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	outboxSlots = 64
	// closeCheck is how long a Send that waits for room can keep Close waiting.
	closeCheck = 10 * time.Millisecond
)

// outbox turns a batch into as few messages and system calls as the routes allow.
type outbox struct {
	fd       int
	patience time.Duration
	deadline time.Time // of the Send in progress, once it has had to wait
	closed   *atomic.Bool
	refusals refusals

	headers [outboxSlots]mmsghdr
	slots   [outboxSlots]struct {
		to      sockaddr
		segment segmentControl
		count   int // datagrams in the message
	}
	vectors [4 * maxSegments]unix.Iovec
}

// segmentControl is a UDP_SEGMENT control message.
type segmentControl struct {
	unix.Cmsghdr
	size uint16
}

func newOutbox(fd int, patience time.Duration, closed *atomic.Bool) *outbox {
	out := &outbox{fd: fd, patience: patience, closed: closed}
	for i := range out.slots {
		slot := &out.slots[i]
		slot.segment.Cmsghdr = unix.Cmsghdr{
			Len: uint64(unix.CmsgLen(2)), Level: unix.IPPROTO_UDP, Type: unix.UDP_SEGMENT,
		}
		out.headers[i].Msghdr = unix.Msghdr{
			Name: (*byte)(unsafe.Pointer(&slot.to)), Namelen: unix.SizeofSockaddrInet4,
			Control: (*byte)(unsafe.Pointer(&slot.segment)),
		}
	}
	return out
}

// send returns bare error numbers, since wrapping one would allocate just when the network is in trouble.
func (out *outbox) send(batch []Datagram) (first error) {
	out.deadline = time.Time{}
	for len(batch) > 0 {
		done, errno := out.transmit(batch)
		switch {
		case errno == 0:
		case errno == unix.EINTR, errno == unix.EAGAIN && out.awaitRoom():
			continue
		case out.closed.Load():
			return net.ErrClosed
		case done > 1 && out.refusals.learn(&batch[0], errno):
			continue
		case first == nil:
			first = errno
		}
		batch = batch[done:]
	}
	return first
}

// transmit makes one system call. It returns how many datagrams were sent or, with an error, how many were in
// the message that failed.
func (out *outbox) transmit(batch []Datagram) (int, unix.Errno) {
	if len(batch) == 1 {
		// This spares the kernel copying a header and a vector.
		d, to := &batch[0], &out.slots[0].to
		to.set(d)
		_, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, uintptr(out.fd),
			uintptr(unsafe.Pointer(unsafe.SliceData(d.Data))), uintptr(len(d.Data)), unix.MSG_DONTWAIT,
			uintptr(unsafe.Pointer(to)), unix.SizeofSockaddrInet4)
		return 1, errno
	}
	messages := out.pack(batch)
	sent, _, errno := unix.RawSyscall6(unix.SYS_SENDMMSG, uintptr(out.fd),
		uintptr(unsafe.Pointer(&out.headers)), uintptr(messages), unix.MSG_DONTWAIT, 0, 0)
	if errno != 0 {
		return out.slots[0].count, errno
	}
	done := 0
	for i := range sent {
		done += out.slots[i].count
	}
	return done, 0
}

// pack describes as much of the batch as fits, one message a run, and returns the number of messages.
func (out *outbox) pack(batch []Datagram) (messages int) {
	free := out.vectors[:]
	for ; len(batch) > 0 && messages < outboxSlots && len(free) >= maxSegments; messages++ {
		header, slot := &out.headers[messages], &out.slots[messages]
		slot.count = out.refusals.run(batch)
		slot.to.set(&batch[0])
		header.Controllen = 0
		if slot.count > 1 {
			slot.segment.size = uint16(len(batch[0].Data))
			header.Controllen = uint64(unsafe.Sizeof(slot.segment))
		}
		used := gather(free, batch[:slot.count])
		header.Iov, header.Iovlen = &free[0], uint64(used)
		free, batch = free[used:], batch[slot.count:]
	}
	return messages
}

// gather points vectors at the datagrams, one for each stretch that is contiguous in memory.
func gather(vectors []unix.Iovec, run []Datagram) (used int) {
	var end uintptr
	for i := range run {
		base, length := unsafe.SliceData(run[i].Data), len(run[i].Data)
		start := uintptr(unsafe.Pointer(base))
		if used == 0 || start != end {
			vectors[used] = unix.Iovec{Base: base}
			used++
		}
		vectors[used-1].Len += uint64(length)
		end = start + uintptr(length)
	}
	return used
}

// set takes the datagram's destination. One that is not IPv4 gets a family that the kernel refuses.
func (a *sockaddr) set(d *Datagram) {
	ip := d.Addr.Addr().Unmap()
	if !ip.Is4() {
		a.family = unix.AF_INET6
		return
	}
	a.family, a.ip = unix.AF_INET, ip.As4()
	binary.BigEndian.PutUint16(a.port[:], d.Addr.Port())
}

// awaitRoom waits for the socket's buffer to drain, and reports whether to try again.
func (out *outbox) awaitRoom() bool {
	if out.deadline.IsZero() {
		out.deadline = time.Now().Add(out.patience)
	}
	left := time.Until(out.deadline)
	if left <= 0 || out.closed.Load() {
		return false
	}
	timeout := unix.NsecToTimespec(int64(min(left, closeCheck)))
	_, _ = unix.Ppoll([]unix.PollFd{{Fd: int32(out.fd), Events: unix.POLLOUT}}, &timeout, nil)
	return true
}

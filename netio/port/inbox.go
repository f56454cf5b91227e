package port

import (
	"encoding/binary"
	"net/netip"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	inboxSlots = 16
	// slotSize holds any IP packet. The extra cache line keeps the slots' first bytes in different cache sets.
	slotSize = 1<<16 + 64
	// mostCoalesced is the most datagrams that a kernel packs into one message.
	mostCoalesced = 128
)

// mmsghdr is the kernel's struct of that name.
type mmsghdr struct {
	unix.Msghdr
	length uint32
}

// sockaddr is the kernel's sockaddr_in.
type sockaddr struct {
	family uint16
	port   [2]byte
	ip     [4]byte
	_      [8]byte
}

// inbox holds one batch of received messages, and the datagrams cut from them.
type inbox struct {
	headers [inboxSlots]mmsghdr
	slots   [inboxSlots]struct {
		vector  unix.Iovec
		from    sockaddr
		control [controlSize]byte
		data    []byte
	}
	filled    int
	quiet     bool // the sockets were empty a moment ago
	datagrams []Datagram
}

func newInbox() *inbox {
	in := &inbox{datagrams: make([]Datagram, 0, inboxSlots*mostCoalesced)}
	memory := make([]byte, inboxSlots*slotSize)
	for i := range in.slots {
		slot := &in.slots[i]
		slot.data = memory[i*slotSize:][:slotSize]
		slot.vector = unix.Iovec{Base: &slot.data[0], Len: slotSize}
		in.headers[i].Msghdr = unix.Msghdr{
			Name: (*byte)(unsafe.Pointer(&slot.from)), Namelen: unix.SizeofSockaddrInet4,
			Iov: &slot.vector, Iovlen: 1,
			Control: &slot.control[0], Controllen: controlSize,
		}
	}
	return in
}

// reset empties the inbox. The kernel has touched only the headers that it filled.
func (in *inbox) reset(justWoken bool) {
	in.quiet = justWoken || in.filled == 0
	for i := range in.filled {
		in.headers[i].Controllen = controlSize
	}
	in.filled = 0
	in.datagrams = in.datagrams[:0]
}

// read takes the socket's waiting messages until the inbox holds limit of them.
func (in *inbox) read(fd, limit int) error {
	return in.took(in.fill(fd, in.headers[in.filled:limit], unix.MSG_DONTWAIT))
}

// await is read for a socket that blocks, and that is unlikely to have more than one message when it has any.
func (in *inbox) await(fd int) error {
	in.quiet = true
	return in.took(in.fill(fd, in.headers[in.filled:], 0))
}

func (in *inbox) took(n int, errno unix.Errno) error {
	switch errno {
	case 0:
		in.filled += n
	case unix.EAGAIN, unix.EINTR:
	default:
		return os.NewSyscallError("receive", errno)
	}
	return nil
}

// fill hands over the first message after a quiet spell alone, as looking for a second would delay it.
func (in *inbox) fill(fd int, free []mmsghdr, flags uintptr) (int, unix.Errno) {
	if in.quiet {
		length, _, errno := unix.RawSyscall(unix.SYS_RECVMSG, uintptr(fd), uintptr(unsafe.Pointer(&free[0])), flags)
		free[0].length = uint32(length)
		return 1, errno
	}
	n, _, errno := unix.RawSyscall6(unix.SYS_RECVMMSG, uintptr(fd), uintptr(unsafe.Pointer(&free[0])), uintptr(len(free)), flags, 0, 0)
	return int(n), errno
}

// message returns the bytes, source and control data of a filled slot.
func (in *inbox) message(i int) ([]byte, netip.AddrPort, control) {
	header, slot := &in.headers[i], &in.slots[i]
	from := netip.AddrPortFrom(netip.AddrFrom4(slot.from.ip), binary.BigEndian.Uint16(slot.from.port[:]))
	return slot.data[:header.length], from, parseControl(slot.control[:header.Controllen])
}

// split adds the datagrams that the kernel coalesced into d. All are segment bytes long but the last; a
// segment of 0 means that d is a single one.
func (in *inbox) split(d Datagram, segment int) {
	rest := d.Data
	for segment > 0 && len(rest) > segment {
		d.Data, rest = rest[:segment:segment], rest[segment:]
		in.datagrams = append(in.datagrams, d)
	}
	d.Data = rest[:len(rest):len(rest)]
	in.datagrams = append(in.datagrams, d)
}

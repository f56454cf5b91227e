package port

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// groupEvery is how many polls pass between looks at a quiet group socket, each of which is a system call.
	groupEvery = 64
	// groupSlots bounds the group's share of a batch, so that a flood of multicast leaves room for unicast.
	groupSlots = inboxSlots / 2
	// groupSeen is the waiter's bit for the group socket, which is its second.
	groupSeen = 1 << 1
)

// UDPOptions configures ListenUDP.
type UDPOptions struct {
	// Addr is bound exclusively. Port 0 picks a free one.
	Addr netip.AddrPort
	// Group, if valid, is a multicast group to hear as well. Other programs may share it.
	Group netip.AddrPort
	// Interface is where Group is joined and where multicast leaves.
	Interface *Interface
	// Stamps asks for the kernel's receive stamp on every datagram.
	Stamps bool
	// SendWait is how long one Send may wait in all for room in the socket's buffer.
	SendWait time.Duration
}

// UDP is a Port on ordinary sockets. It needs no privilege.
type UDP struct {
	sockets
	stamps     bool
	group      int // -1 without a group
	untilGroup int // polls left before the group socket is read
}

// ListenUDP opens a UDP port. Its error matches unix.EADDRINUSE when the address is taken.
func ListenUDP(o UDPOptions) (*UDP, error) {
	u := &UDP{stamps: o.Stamps, group: -1}
	if err := u.listen(o); err != nil {
		_ = u.Close()
		return nil, err
	}
	return u, nil
}

func (u *UDP) listen(o UDPOptions) error {
	options := []option{ownGroupsOnly}
	if o.Stamps {
		options = append(options, stampOption)
	}
	fd, err := u.open(unix.SOCK_DGRAM, options...)
	if err != nil {
		return err
	}
	if u.addr, err = bind(fd, o.Addr); err != nil {
		return err
	}
	// The kernel rounds this up to its tick, for which it needs no timer interrupt of its own.
	if err := unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &unix.Timeval{Usec: 1000}); err != nil {
		return os.NewSyscallError("setsockopt", err)
	}
	if !o.Group.IsValid() {
		return u.start(fd, o.SendWait, fd)
	}
	if err := u.join(fd, o, options); err != nil {
		return fmt.Errorf("join multicast group %s: %w", o.Group, err)
	}
	return u.start(fd, o.SendWait, fd, u.group)
}

// join opens the group socket and points the sender's multicast at the interface. The kernel's defaults
// already loop it back and give it a TTL of 1.
func (u *UDP) join(sender int, o UDPOptions, options []option) (err error) {
	if o.Interface == nil {
		return errors.New("no interface was named")
	}
	// A program that is already there may have chosen either way of sharing the port.
	options = append(options,
		option{unix.SOL_SOCKET, unix.SO_REUSEADDR, 1}, option{unix.SOL_SOCKET, unix.SO_REUSEPORT, 1})
	if u.group, err = u.open(unix.SOCK_DGRAM, options...); err != nil {
		return err
	}
	if _, err := bind(u.group, o.Group); err != nil {
		return err
	}
	request := &unix.IPMreqn{
		Multiaddr: o.Group.Addr().As4(),
		Address:   o.Interface.Prefix.Addr().As4(),
		Ifindex:   int32(o.Interface.Index),
	}
	if err := unix.SetsockoptIPMreqn(u.group, unix.IPPROTO_IP, unix.IP_ADD_MEMBERSHIP, request); err != nil {
		return err
	}
	return unix.SetsockoptIPMreqn(sender, unix.IPPROTO_IP, unix.IP_MULTICAST_IF, request)
}

// Receive implements Port.
func (u *UDP) Receive() ([]Datagram, error) { return u.receive(false) }

// ReceiveSoon is Receive, except that it waits for up to two of the kernel's ticks. It keeps its thread and Go's
// processor meanwhile, which is what makes it wake sooner than Wait does. Interrupt does not end it.
func (u *UDP) ReceiveSoon() ([]Datagram, error) { return u.receive(true) }

func (u *UDP) receive(block bool) ([]Datagram, error) {
	u.receiving.Lock()
	defer u.receiving.Unlock()
	seen, err := u.beginReceive()
	if err != nil {
		return nil, err
	}
	in := u.inbox
	if u.groupIsDue(seen) {
		if err := in.read(u.group, groupSlots); err != nil {
			return nil, err
		}
		if in.filled > 0 {
			u.untilGroup = 0
		}
	}
	if block && in.filled == 0 {
		err = in.await(u.input)
	} else {
		err = in.read(u.input, inboxSlots)
	}
	if err != nil {
		return nil, err
	}
	for i := range in.filled {
		data, from, c := in.message(i)
		var stamp Stamp
		if u.stamps {
			stamp = c.stamp()
		}
		in.split(Datagram{Data: data, Addr: from, Stamp: stamp}, c.segment)
	}
	return in.datagrams, nil
}

func (u *UDP) groupIsDue(seen uint32) bool {
	if u.group < 0 {
		return false
	}
	u.untilGroup--
	if seen&groupSeen == 0 && u.untilGroup > 0 {
		return false
	}
	u.untilGroup = groupEvery
	return true
}

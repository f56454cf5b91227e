package port

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

// fragmentsTracked is how many fragmented datagrams can be under way before one loses its eBPF stamp.
const fragmentsTracked = 4096

// RawOptions configures ListenRaw.
type RawOptions struct {
	// Interface is where frames are stamped, besides loopback.
	Interface *Interface
	// Port is held on every address. 0 picks a free one.
	Port uint16
}

// Raw is a Port whose datagrams are stamped by eBPF as they enter the network stack:
//
//	TCX ingress: tag ─▶ firewall, reassembly ─┬─▶ raw socket, filtered by port ─▶ Receive
//	                                          └─▶ UDP socket, which drops it   ◀─ Send
//
// The UDP socket keeps the port number ours, and stops the kernel answering "port unreachable". Nothing is
// pinned, so the programs detach when the process ends, however it ends.
type Raw struct {
	sockets
	clock tagClock
}

// ListenRaw opens a raw port. It needs Linux 6.6, CAP_NET_RAW, CAP_BPF and CAP_NET_ADMIN, and its error says
// which is missing. The error matches unix.EADDRINUSE when the port is taken.
func ListenRaw(o RawOptions) (*Raw, error) {
	r := new(Raw)
	if err := r.listen(o); err != nil {
		_ = r.Close()
		return nil, fmt.Errorf("raw port: %w", err)
	}
	return r, nil
}

func (r *Raw) listen(o RawOptions) error {
	if o.Interface == nil {
		return errors.New("needs a named interface")
	}
	holder, err := r.hold(o.Port)
	if err != nil {
		return err
	}
	// Stamping starts first, so that no coalesced packet reaches the raw socket without its tag.
	if err := r.attachStamper(o.Interface); err != nil {
		return err
	}
	input, err := r.open(unix.SOCK_RAW, ownGroupsOnly, stampOption)
	if err != nil {
		return lacking(err, "open a raw socket", "CAP_NET_RAW", "raw IP sockets")
	}
	filter, err := r.load("sqlbus_filter", ebpf.SocketFilter, filterProgram(r.addr.Port(), o.Interface.Index))
	if err != nil {
		return err
	}
	if err := unix.SetsockoptInt(input, unix.SOL_SOCKET, unix.SO_ATTACH_BPF, filter.FD()); err != nil {
		return fmt.Errorf("attach the socket filter: %w", err)
	}
	return r.start(holder, 0, input)
}

// hold opens the UDP socket. Like every socket of ours it takes coalesced packets, which here saves the kernel
// cutting up what it is about to drop.
func (r *Raw) hold(port uint16) (int, error) {
	fd, err := r.open(unix.SOCK_DGRAM, ownGroupsOnly)
	if err != nil {
		return -1, err
	}
	dropAll := &unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K}}
	if err := unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, dropAll); err != nil {
		return -1, fmt.Errorf("attach the socket filter: %w", err)
	}
	r.addr, err = bind(fd, netip.AddrPortFrom(netip.IPv4Unspecified(), port))
	return fd, err
}

func (r *Raw) attachStamper(on *Interface) error {
	fragments, err := ebpf.NewMap(&ebpf.MapSpec{
		Name: "sqlbus_frags", Type: ebpf.LRUHash, KeySize: fragmentKeySize, ValueSize: 4, MaxEntries: fragmentsTracked,
	})
	if err != nil {
		return lacking(err, "create an eBPF map", "CAP_BPF", "CONFIG_BPF_SYSCALL")
	}
	r.owned = append(r.owned, fragments)
	program, err := r.load("sqlbus_stamp", ebpf.SchedCLS, stampProgram(r.addr.Port(), fragments.FD()))
	if err != nil {
		return err
	}
	for _, index := range slices.Compact([]int{on.Index, loopbackIndex}) {
		// At the head, since a program before ours could end the chain.
		attached, err := link.AttachTCX(link.TCXOptions{
			Interface: index, Program: program, Attach: ebpf.AttachTCXIngress, Anchor: link.Head(),
		})
		if err != nil {
			return lacking(err, "attach to "+on.Name+" and lo", "CAP_NET_ADMIN", "TCX (Linux 6.6, CONFIG_NET_XGRESS)")
		}
		r.owned = append(r.owned, attached)
	}
	return nil
}

func (r *Raw) load(name string, kind ebpf.ProgramType, code asm.Instructions) (*ebpf.Program, error) {
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{Name: name, Type: kind, Instructions: code, License: "Apache-2.0"})
	if err != nil {
		return nil, lacking(err, "load the eBPF program "+name, "CAP_BPF and CAP_NET_ADMIN", "eBPF for networking (Linux 6.6)")
	}
	r.owned = append(r.owned, program)
	return program, nil
}

// lacking names the capability or the kernel feature whose absence explains err.
func lacking(err error, action, capability, feature string) error {
	switch {
	case errors.Is(err, unix.EPERM):
		// The library's own text blames the memlock limit, which kernels with TCX do not apply to eBPF.
		return fmt.Errorf("%s: needs %s: %w", action, capability, unix.EPERM)
	case errors.Is(err, ebpf.ErrNotSupported), errors.Is(err, unix.ENOSYS), errors.Is(err, unix.EINVAL):
		return fmt.Errorf("%s: needs a kernel with %s: %w", action, feature, err)
	}
	return fmt.Errorf("%s: %w", action, err)
}

// Receive implements Port.
func (r *Raw) Receive() ([]Datagram, error) {
	r.receiving.Lock()
	defer r.receiving.Unlock()
	if _, err := r.beginReceive(); err != nil {
		return nil, err
	}
	in := r.inbox
	if err := in.read(r.input, inboxSlots); err != nil || in.filled == 0 {
		return nil, err
	}
	r.clock.update()
	for i := range in.filled {
		packet, _, c := in.message(i)
		stamp, segment := r.clock.read(c)
		if d, ok := parsePacket(packet, r.addr.Port(), segment > 0); ok {
			d.Stamp = stamp
			in.split(d, segment)
		}
	}
	return in.datagrams, nil
}

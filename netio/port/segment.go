package port

import (
	"net/netip"

	"golang.org/x/sys/unix"
)

const (
	// maxPayload is the most that UDP carries over IPv4, in one datagram or in one run.
	maxPayload = 65507
	// maxSegments is the longest run that every kernel with UDP_SEGMENT takes.
	maxSegments = 64
)

// refusals remembers the hosts whose routes would not segment, so that each refusal is paid for once. It is
// indexed by an address's last byte; a host that loses its entry to another is merely tried again.
type refusals [256]struct {
	host netip.Addr
	size int // the smallest segment refused
}

// run returns how many datagrams at the head of the batch can go as one message for the kernel or the NIC to
// cut up: they have one destination and one length, except that the last may be shorter.
func (r *refusals) run(batch []Datagram) int {
	to, size := batch[0].Addr, len(batch[0].Data)
	if known := &r[lastByte(to)]; known.host == to.Addr() && size >= known.size {
		return 1
	}
	n, total := 1, size
	for ; n < min(len(batch), maxSegments) && batch[n].Addr == to; n++ {
		next := len(batch[n].Data)
		if total += next; next == 0 || next > size || total > maxPayload {
			break
		}
		if next < size {
			return n + 1
		}
	}
	return n
}

// learn reports whether errno, from sending the run that d begins, means that it should go unsegmented.
func (r *refusals) learn(d *Datagram, errno unix.Errno) bool {
	known := &r[lastByte(d.Addr)]
	switch errno {
	case unix.EMSGSIZE, unix.EINVAL: // The segment exceeds the route's MTU; older kernels give the latter.
		known.size = len(d.Data)
	case unix.EIO: // The route has no checksum offload, or goes through IPsec.
		known.size = 0
	default:
		return false
	}
	known.host = d.Addr.Addr()
	return true
}

func lastByte(addr netip.AddrPort) byte { return addr.Addr().As16()[15] }

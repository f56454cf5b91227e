package port

import (
	"encoding/binary"
	"math/bits"
	"net/netip"

	"golang.org/x/sys/unix"
)

// Offsets and masks in the IPv4 and UDP headers.
const (
	ipID          = 4
	ipFragment    = 6
	ipProtocol    = 9
	ipSource      = 12
	ipDestination = 16
	ipHeaderSize  = 20

	ipMoreFragments = 0x2000
	ipOffsetMask    = 0x1fff

	udpDestination = 2
	udpLength      = 4
	udpChecksum    = 6
	udpHeaderSize  = 8
)

// parsePacket makes the checks that UDP would make, which a raw socket skips, and returns the payload and source
// of an IP packet for the port. The kernel made the header of a coalesced packet, from datagrams that it had
// checked or sent itself, and its length and checksum mean nothing.
func parsePacket(packet []byte, port uint16, coalesced bool) (d Datagram, ok bool) {
	if len(packet) < ipHeaderSize {
		return d, false
	}
	order := binary.BigEndian
	udp := packet[min(int(packet[0]&0x0f)*4, len(packet)):]
	if len(udp) < udpHeaderSize || order.Uint16(udp[udpDestination:]) != port {
		return d, false
	}
	if !coalesced {
		length := int(order.Uint16(udp[udpLength:]))
		if length < udpHeaderSize || length > len(udp) || !checksumHolds(packet[ipSource:ipHeaderSize], udp[:length]) {
			return d, false
		}
		udp = udp[:length]
	}
	source := netip.AddrFrom4([4]byte(packet[ipSource:]))
	return Datagram{Data: udp[udpHeaderSize:], Addr: netip.AddrPortFrom(source, order.Uint16(udp))}, true
}

// checksumHolds also accepts a datagram without a checksum, and one that holds only the pseudo-header's sum: it
// was left for a NIC to finish, and then never crossed one.
func checksumHolds(addresses, udp []byte) bool {
	stated := binary.BigEndian.Uint16(udp[udpChecksum:])
	pseudo := sum(addresses, unix.IPPROTO_UDP+uint64(len(udp)))
	return stated == 0 || stated == pseudo || sum(udp, uint64(pseudo)) == 0xffff
}

// sum adds b's big-endian 16-bit words to total in ones' complement, eight bytes at a time.
func sum(b []byte, total uint64) uint16 {
	order := binary.BigEndian
	var carry uint64
	for ; len(b) >= 32; b = b[32:] {
		total, carry = bits.Add64(total, order.Uint64(b), carry)
		total, carry = bits.Add64(total, order.Uint64(b[8:]), carry)
		total, carry = bits.Add64(total, order.Uint64(b[16:]), carry)
		total, carry = bits.Add64(total, order.Uint64(b[24:]), carry)
	}
	total = total>>32 + total&0xffffffff + carry
	for ; len(b) >= 2; b = b[2:] {
		total += uint64(order.Uint16(b))
	}
	if len(b) == 1 {
		total += uint64(b[0]) << 8
	}
	for total > 0xffff {
		total = total>>16 + total&0xffff
	}
	return uint16(total)
}

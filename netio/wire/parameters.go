package wire

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"slices"
	"time"
)

const (
	pidSentinel           = 0x0001
	pidLease              = 0x0002
	pidTimeFilter         = 0x0004
	pidTopicName          = 0x0005
	pidStrength           = 0x0006
	pidTypeName           = 0x0007
	pidDomain             = 0x000f
	pidProtocolVersion    = 0x0015
	pidVendor             = 0x0016
	pidReliability        = 0x001a
	pidLiveliness         = 0x001b
	pidDurability         = 0x001d
	pidOwnership          = 0x001f
	pidPresentation       = 0x0021
	pidDeadline           = 0x0023
	pidDestinationOrder   = 0x0025
	pidLatencyBudget      = 0x0027
	pidPartition          = 0x0029
	pidLifespan           = 0x002b
	pidUserData           = 0x002c
	pidUnicastLocator     = 0x002f
	pidDefaultUnicast     = 0x0031
	pidMetatrafficUnicast = 0x0032
	pidHistory            = 0x0040
	pidParticipantGUID    = 0x0050
	pidBuiltinEndpoints   = 0x0058
	pidEndpointGUID       = 0x005a
	pidKeyHash            = 0x0070
	pidStatusInfo         = 0x0071
	pidRepresentation     = 0x0073
	pidTypeInformation    = 0x0075

	// Ours, in the range left to vendors and clear of the ids that other stacks read whatever the vendor.
	pidTraits = 0xb501
	pidIDL    = 0xb502
	pidSite   = 0xb503
)

const (
	encapsulationListBE = 0x02
	encapsulationListLE = 0x03
	locatorUDPv4        = 1
	maxLocators         = 16
)

// parameters walks through a parameter list. Its getters return zero and set err when the value is too short.
type parameters struct {
	order
	id    uint16
	value []byte
	rest  []byte
	err   error
}

func openParameters(payload []byte) parameters {
	if len(payload) < 4 || payload[0] != 0 || payload[1]&^1 != encapsulationListBE {
		return parameters{err: ErrMalformed}
	}
	return parameters{order: order{big: payload[1] == encapsulationListBE}, rest: payload[4:]}
}

func (p *parameters) next() bool {
	if p.err != nil || len(p.rest) < 4 {
		p.err = ErrMalformed
		return false
	}
	id, length := p.uint16(p.rest), int(p.uint16(p.rest[2:]))
	p.rest = p.rest[4:]
	if id == pidSentinel {
		return false
	}
	if length > len(p.rest) {
		p.err = ErrMalformed
		return false
	}
	p.id, p.value, p.rest = id, p.rest[:length], p.rest[length:]
	return true
}

// take consumes n bytes of the value, at most 24.
func (p *parameters) take(n int) []byte {
	if n > len(p.value) {
		p.err = ErrMalformed
		return make([]byte, n)
	}
	taken := p.value[:n]
	p.value = p.value[n:]
	return taken
}

func (p *parameters) number() uint32            { return p.uint32(p.take(4)) }
func (p *parameters) guid() GUID                { return GUIDFrom([16]byte(p.take(16))) }
func (p *parameters) span() time.Duration       { return p.duration(p.take(8)) }
func (p *parameters) text() string              { return string(bytes.TrimSuffix(p.octets(), []byte{0})) }
func (p *parameters) copyOfOctets() (b []byte)  { return append(b, p.octets()...) }
func (p *parameters) more(count, i uint32) bool { return i < count && p.err == nil }

func (p *parameters) octets() []byte {
	length := int64(p.number())
	if length > int64(len(p.value)) {
		p.err = ErrMalformed
		return nil
	}
	octets := p.value[:length]
	p.value = p.value[min(len(p.value), int(length)+padding(int(length))):]
	return octets
}

// locator adds the value to list if it is a UDP address over IPv4.
func (p *parameters) locator(list []netip.AddrPort) []netip.AddrPort {
	kind, port, address := p.number(), p.number(), p.take(16)
	if kind != locatorUDPv4 || port == 0 || port > 0xffff || len(list) == maxLocators {
		return list
	}
	return append(list, netip.AddrPortFrom(netip.AddrFrom4([4]byte(address[12:])), uint16(port)))
}

func startParameters() []byte { return []byte{0, encapsulationListLE, 0, 0} }

func appendParameter(b []byte, id uint16, value []byte) []byte {
	start := len(b)
	return closeLength(appendPadded(le.AppendUint32(b, uint32(id)), value), start)
}

func appendGUID(b []byte, id uint16, g GUID) []byte {
	value := g.Bytes()
	return appendParameter(b, id, value[:])
}

func appendLocators(b []byte, id uint16, list []netip.AddrPort) []byte {
	for _, a := range list {
		b = appendParameter(b, id, slices.Concat(number(locatorUDPv4), number(uint32(a.Port())), make([]byte, 12), a.Addr().AsSlice()))
	}
	return b
}

func number(n uint32) []byte { return binary.LittleEndian.AppendUint32(nil, n) }
func octets(b []byte) []byte { return appendPadded(number(uint32(len(b))), b) }
func text(s string) []byte   { return octets(append([]byte(s), 0)) }
